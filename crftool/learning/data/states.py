"""Turning a corpus's labels into the states that a model tells apart."""

import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from crftool.base.arrays import Ids, Offsets
from crftool.base.errors import OptionError
from crftool.base.parts import Parts
from crftool.base.safe_text import quoted
from crftool.base.settings import Settings
from crftool.corpus.labels import schemes
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.labels.schemes import Pair
from crftool.corpus.notes import Note
from crftool.corpus.text.strings import to_bytes
from crftool.features.dataset import Dataset, Sizes
from crftool.kernels.lattices.gold import UNKNOWN, Targets
from crftool.model.model import Model

Coded = tuple[Ids, Offsets]  # each token's label by number, or UNKNOWN; and the sentences' offsets
State = tuple[str, str]  # a state's name, and the user's label for it


@dataclass(frozen=True)
class _StateNamer:
    """A function from coded labels to the names of the states, and each token's index among them."""

    names: list[str]
    outside: str | None
    enriched_scheme: str | None  # the labels' scheme, if states mark each token's place in its chunk

    def __call__(self, coded: Coded) -> tuple[list[State], Ids]:
        codes, offsets = coded
        if self.enriched_scheme is None:
            return [(name, name) for name in self.names], codes
        return schemes.iobes_states(self.names, codes, offsets, self.enriched_scheme, self.outside)

    def states(self, coded: Coded) -> set[State]:
        return set(self(coded)[0])


@dataclass(frozen=True)
class StateCoding:
    """A model's states, and the rule that gives each token of the corpus its state."""

    labels: LabelSet
    namer: _StateNamer

    def gold(self, coded: Coded) -> Ids:
        """Return each token's state by number, or UNKNOWN."""
        states, codes = self.namer(coded)
        # UNKNOWN is -1, so as an index it picks the last item.
        return np.array([*self.labels.numbers_of(states), UNKNOWN], np.int32)[codes]

    def applied(self, data: Dataset, codes: Ids) -> Dataset:
        """Return the data with the targets that the tokens' label codes give.

        Next to an unknown label, a token's place in its chunk is open, so any state of its label is allowed.
        """
        labels = self.labels
        gold = self.gold((codes, data.offsets))
        is_unknown = gold == UNKNOWN
        if not (labels.is_enriched and is_unknown.any()):
            return replace(data, targets=Targets(gold))
        follows_unknown, precedes_unknown = np.roll(is_unknown, 1), np.roll(is_unknown, -1)
        follows_unknown[data.offsets[:-1]] = precedes_unknown[data.offsets[1:] - 1] = False
        is_open = (follows_unknown | precedes_unknown) & ~is_unknown
        states_of_label = np.arange(len(labels.names))[:, None] == labels.name_of_state
        # The first rows allow one state each, and the rest allow all the states of one label.
        allowed = np.vstack([np.eye(len(labels), dtype=bool), states_of_label])
        rows = np.where(is_open, len(labels) + labels.name_of_state[gold], gold)
        return replace(data, targets=Targets.of_sets(rows, allowed))


def settle_labels(
    names: list[str],
    corpus: Parts[Coded],
    settings: Settings,
    initial: Model | None,
    may_ban: bool,
    outside: str | None = None,
) -> StateCoding:
    """Choose the states, and the scheme by which transitions are banned.

    The corpus's codes are indices into `names`. States are sorted by their labels' bytes.
    """
    old = initial.labels if initial else LabelSet.plain([])
    all_names = list(dict.fromkeys([*names, *old.names]))
    outside = outside or old.outside
    if outside is not None and outside not in all_names:
        raise OptionError(f"--outside names {quoted(outside)}, which is not a label of the corpus")
    scheme = None
    allowed = set[Pair]()
    wants_scheme = may_ban and (settings.scheme != "none" or old.is_enriched)
    if wants_scheme and schemes.may_have_one(all_names, outside):
        pairs = corpus.fold(partial(_count_pairs, len(all_names)), operator.add)
        among = [old.scheme] if old.scheme else schemes.SCHEMES
        scheme, allowed = schemes.nearest_scheme(all_names, pairs, outside, among)

    namer = _StateNamer(names, outside, None)
    found = {(name, name) for name in names}
    if (settings.scheme == "iobes" or old.is_enriched) and scheme != "iobes":
        if scheme is None:
            raise OptionError(
                "--scheme needs chunk labels, such as B-NP and I-NP, that follow IOB or IOE rules"
            )
        namer = _StateNamer(all_names, outside, scheme)
        found = corpus.fold(namer.states, operator.or_)
    every = sorted({*found, *old.pairs}, key=lambda x: (to_bytes(x[1]), x[0]))
    states, outputs = zip(*every, strict=True)
    exceptions = tuple(sorted({*allowed, *old.allowed}, key=str)) if scheme else ()
    return StateCoding(LabelSet(states, outputs, scheme, exceptions, outside), namer)


def _count_pairs(labels: int, coded: Coded) -> Offsets:
    return schemes.count_pairs(*coded, labels)


def notes_on_unknown_labels(sizes: Sizes) -> tuple[Note, ...]:
    text = (
        f"{sizes.unknown:,} of {sizes.tokens:,} labels are unknown, and will be summed over (see --unknown)."
    )
    return (Note(text),) if sizes.unknown else ()


def notes_on_bans(labels: LabelSet) -> tuple[Note, ...]:
    if labels.banned is None or labels.scheme is None:
        return ()

    def shown(before: str | None, after: str | None) -> str:
        return f"{after or 'the end'} after {before or 'the start'}"

    outputs = [*labels.outputs, None]
    before, after = np.argwhere(labels.banned)[-1]
    text = f"The labels follow {labels.scheme.upper()}, so tagging will ban what that forbids"
    text += f", such as {shown(outputs[before], outputs[after])}"
    if labels.allowed:
        text += f", except {len(labels.allowed):,} pairs that the corpus allows, such as"
        text += f" {shown(*labels.allowed[0])}"
    return (Note(f"{text}; --scheme none bans nothing."),)
