"""python-crfsuite's errors and ItemSequence, and the labelled sequences that a trainer collects."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from crftool.base.errors import CrftoolError
from crftool.base.pickles import public
from crftool.corpus.attributes import Token, flat, spell
from crftool.corpus.text.strings import StringSet, to_text
from crftool.features.dataset import Dataset
from crftool.features.dicts import DictCollector
from crftool.kernels.lattices.gold import Targets
from crftool.tagging.validation import label_sequence_of, sentence_of

CRFSuiteError = CrftoolError


class BadValueError(CrftoolError, ValueError):
    """An error that python-crfsuite's callers catch as a ValueError."""


class BadStateError(CrftoolError, RuntimeError):
    """An error that python-crfsuite's callers catch as a RuntimeError."""


@public("crftool.pycrfsuite")
class ItemSequence:
    """A sequence of items, each of which is a token as corpus/attributes.py describes it."""

    def __init__(self, pyseq: Iterable[Token]) -> None:
        self._tokens = [flat(token) for token in sentence_of(pyseq)]

    def items(self) -> list[dict[str, float]]:
        return [{to_text(name): value for name, value in token.items()} for token in self._tokens]

    def __iter__(self) -> Iterator[Token]:
        return iter(self._tokens)

    def __len__(self) -> int:
        return len(self._tokens)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


class Instances:
    """The labelled sequences that a trainer has collected, each in a numbered group.

    A sequence's attributes are numbered at once, so the caller may then change or drop its dicts. Labels are
    numbered in order of arrival.
    """

    def __init__(self) -> None:
        self.attributes = StringSet()
        self.labels = dict[str, int]()
        self._collector = DictCollector(self.attributes, add=True)
        self._gold: list[int] = []
        self._groups: list[int] = []

    def append(self, xseq: Iterable[Token], yseq: Iterable[str | bytes], group: int) -> None:
        tokens = list(sentence_of(xseq))
        labels = [to_text(label) if isinstance(label, bytes) else label for label in label_sequence_of(yseq)]
        if len(tokens) != len(labels):
            counts = f"there are {len(tokens)} tokens and {len(labels)} labels"
            raise BadValueError(f"a sequence must have the same number of each, but {counts}")
        if not all(isinstance(label, str) for label in labels):
            raise BadValueError("labels must be strings")
        if tokens:
            self._collector.append(spell(tokens))
            self._gold += [self.labels.setdefault(str(label), len(self.labels)) for label in labels]
            self._groups.append(group)

    def has_any_besides(self, group: int) -> bool:
        """Whether any sequence is outside this group. A negative number names no group."""
        return any(group < 0 or own != group for own in self._groups)

    def split(self, group: int) -> tuple[Dataset, Dataset | None]:
        """Return the sequences to learn from, and those of the held-out group.

        The second is None if the group is negative or has no sequences.
        """
        data = replace(self._collector.dataset(), targets=Targets(np.array(self._gold, np.int32)))
        is_held_out = np.array(self._groups) == group
        if group < 0 or not is_held_out.any():
            return data, None
        return data.subset(np.flatnonzero(~is_held_out)), data.subset(np.flatnonzero(is_held_out))
