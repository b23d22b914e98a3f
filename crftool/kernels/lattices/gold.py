"""Training targets: one state, or a set of allowed states, for each token."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import Flags, Floats, Ids, Offsets, offsets_of
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.runtime.access import item, set_item
from crftool.kernels.runtime.jit import everywhere, inlined, inner

# A token's target takes one number. From 0 up it is a state, and only this module reads the others.
UNKNOWN = -1  # Every state is allowed.
_FIRST_SET = -2  # From here down, the number names a row of `sets`.


class Targets(NamedTuple):
    """What each of N tokens should be labelled. `Targets(states)` gives each one state, or UNKNOWN.

    The table of sets is flat, so that a kernel is compiled once for both kinds of target.
    """

    codes: Ids = np.zeros(0, np.int32)  # [N] A token's code is its state wherever `is_single` holds.
    labels: int = 0  # L, or 0 if there are no sets
    sets: Flags = np.zeros(0, bool)  # [K, L] the states that each set allows

    @classmethod
    def of_sets(cls, rows: Ids, allowed: Flags) -> "Targets":
        """Allow token t the states marked in allowed[rows[t]], or any state if rows[t] is UNKNOWN.

        Each row of `allowed` [any, L] must mark at least one state.
        """
        is_set = allowed.sum(axis=1) > 1
        codes = allowed.argmax(axis=1)
        codes[is_set] = _FIRST_SET - np.arange(is_set.sum())
        codes = np.where(rows == UNKNOWN, UNKNOWN, codes[rows])
        return cls(codes.astype(np.int32), allowed.shape[1], allowed[is_set].ravel())

    @classmethod
    def joined(cls, parts: Sequence["Targets"]) -> "Targets":
        """Concatenate the parts' targets. All parts that have any sets must have the same table of them."""
        labels = max(part.labels for part in parts)
        sets = max((part.sets for part in parts), key=len)
        return cls(np.concatenate([part.codes for part in parts]), labels, sets)

    @property
    def is_single(self) -> Flags:
        """[N] Whether each token's target is one state."""
        return self.codes >= 0

    @property
    def is_unknown(self) -> Flags:
        """[N] Whether each token may have any state."""
        return self.codes == UNKNOWN

    def take(self, tokens: Offsets) -> "Targets":
        """Return the targets of those tokens. Unlabelled data has none to return."""
        return self._replace(codes=self.codes[tokens]) if len(self.codes) else self

    def known_states(self) -> Bags:
        """Return the states that each token's target allows, or none for a token that is unknown."""
        is_set = self.codes <= _FIRST_SET
        allowed = self.sets.reshape(-1, max(self.labels, 1))[_set_row(self.codes[is_set])]
        counts = self.is_single.astype(np.int64)
        counts[is_set] = allowed.sum(axis=1)
        states = np.repeat(self.codes, counts)
        states[states <= _FIRST_SET] = np.nonzero(allowed)[1]
        return Bags(offsets_of(counts), states, np.zeros(0, np.float32))


@everywhere
def _set_row(code: Any) -> Any:
    """Return the row of `sets` that a code names, or the rows for an array of codes."""
    return _FIRST_SET - code


@everywhere
def between(targets: Targets, start: int, end: int) -> Targets:
    """Return the targets of the tokens [start, end)."""
    return Targets(targets.codes[start:end], targets.labels, targets.sets)


@inlined
def has_one_state(targets: Targets, t: int) -> bool:
    return item(targets.codes, t) >= 0


@inlined
def is_one_path(targets: Targets) -> bool:
    """Whether every token's target is one state."""
    lowest = 0
    for t in range(len(targets.codes)):
        lowest = min(lowest, item(targets.codes, t))
    return lowest >= 0


@inlined
def best_allowed(targets: Targets, t: int, scores: Floats) -> int:
    """Return token t's state, or the one of its set that scores highest, or UNKNOWN."""
    code = item(targets.codes, t)
    if code > _FIRST_SET:
        return code
    best = UNKNOWN
    for j in range(targets.labels):
        is_allowed = targets.sets[_set_row(code) * targets.labels + j]
        if is_allowed and (best == UNKNOWN or item(scores, j) > item(scores, best)):
            best = j
    return best


@inner
def ban_all_but_gold(chain: Chain, targets: Targets, nodes: Floats) -> None:
    """Give a score of -inf to every state that its token's target does not allow."""
    for t in range(len(targets.codes)):
        code = item(targets.codes, t)
        if code == UNKNOWN:
            continue
        for j in range(chain.labels):
            is_allowed = j == code if code >= 0 else targets.sets[_set_row(code) * chain.labels + j]
            if not is_allowed:
                set_item(nodes, t * chain.stride + j, -np.inf)
