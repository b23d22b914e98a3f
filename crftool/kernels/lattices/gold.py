"""Training targets: one state, a set of allowed states, or a distribution over states for each token."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import Array, Flags, Floats, Ids, Offsets, offsets_of
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.runtime.access import item, set_item
from crftool.kernels.runtime.jit import everywhere, inlined, inner

# A token's target takes one number. From 0 up it is a state, and only this module reads the others.
UNKNOWN = -1  # Every state is allowed.
_SOFT = -2  # The token's row of `probabilities` is its target.
_FIRST_SET = -3  # From here down, the number names a row of `sets`.


class Targets(NamedTuple):
    """What each of N tokens should be labelled. `Targets(states)` gives each one state, or UNKNOWN.

    In a sentence, either every token has a distribution or none has. The tables are flat, so that a kernel
    is compiled once for all kinds of target.
    """

    codes: Ids = np.zeros(0, np.int32)  # [N] A token's code is its state wherever `is_single` holds.
    labels: int = 0  # L, or 0 if both tables are empty
    sets: Flags = np.zeros(0, bool)  # [K, L] the states that each set allows
    probabilities: Floats = np.zeros(0, np.float32)  # [N, L], or empty if no token has a distribution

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
    def of_distributions(cls, probabilities: Array) -> "Targets":
        """Give each token a distribution over states: its row of `probabilities` [N, L], which sums to 1."""
        tokens, labels = probabilities.shape
        codes = np.full(tokens, _SOFT, np.int32)
        return cls(codes, labels, probabilities=probabilities.astype(np.float32).ravel())

    @classmethod
    def joined(cls, parts: Sequence["Targets"]) -> "Targets":
        """Concatenate the parts' targets. All parts that have any sets must have the same table of them."""
        labels = max(part.labels for part in parts)
        sets = max((part.sets for part in parts), key=len)
        targets = cls(np.concatenate([part.codes for part in parts]), labels, sets)
        if not any(len(part.probabilities) for part in parts):
            return targets
        # Resizing fills an empty table with zeros.
        tables = [np.resize(part.probabilities, len(part.codes) * labels) for part in parts]
        return targets._replace(probabilities=np.concatenate(tables))

    @property
    def is_single(self) -> Flags:
        """[N] Whether each token's target is one state."""
        return self.codes >= 0

    @property
    def is_unknown(self) -> Flags:
        """[N] Whether each token may have any state."""
        return self.codes == UNKNOWN

    @property
    def is_soft(self) -> Flags:
        """[N] Whether each token's target is a distribution."""
        return self.codes == _SOFT

    def take(self, tokens: Offsets) -> "Targets":
        """Return the targets of those tokens. Unlabelled data has none to return."""
        taken = self._replace(codes=self.codes[tokens]) if len(self.codes) else self
        if not len(self.probabilities):
            return taken
        return taken._replace(probabilities=self.probabilities.reshape(-1, self.labels)[tokens].ravel())

    def known_states(self) -> Bags:
        """Return the states that each token's target allows, or none for a token that is unknown.

        If any token has a distribution, the values are the states' probabilities, and 1 for other tokens.
        """
        is_set, is_soft = self.codes <= _FIRST_SET, self.is_soft
        width = max(self.labels, 1)
        allowed = self.sets.reshape(-1, width)[_set_row(self.codes[is_set])]
        soft = self.probabilities.reshape(-1, width)[np.flatnonzero(is_soft)]
        counts = self.is_single.astype(np.int64)
        counts[is_set] = allowed.sum(axis=1)
        counts[is_soft] = np.count_nonzero(soft, axis=1)
        states = np.repeat(self.codes, counts)
        states[states <= _FIRST_SET] = np.nonzero(allowed)[1]
        values = np.ones(len(states) if len(soft) else 0, np.float32)
        if len(soft):
            values[states == _SOFT] = soft[soft != 0]
            states[states == _SOFT] = np.nonzero(soft)[1]
        return Bags(offsets_of(counts), states, values)


@everywhere
def _set_row(code: Any) -> Any:
    """Return the row of `sets` that a code names, or the rows for an array of codes."""
    return _FIRST_SET - code


@everywhere
def between(targets: Targets, start: int, end: int) -> Targets:
    """Return the targets of the tokens [start, end)."""
    probabilities = targets.probabilities[start * targets.labels : end * targets.labels]
    return Targets(targets.codes[start:end], targets.labels, targets.sets, probabilities)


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
def are_distributions(targets: Targets) -> bool:
    """Whether one sentence's targets are distributions."""
    return item(targets.codes, 0) == _SOFT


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
