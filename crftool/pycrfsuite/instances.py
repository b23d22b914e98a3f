"""The labelled sequences that a trainer has been given."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from crftool.corpus.dicts import Token, spell
from crftool.features.dataset import Dataset
from crftool.features.dicts import DictCollector
from crftool.pycrfsuite.errors import BadValueError
from crftool.tagging.shapes import label_sequence_of, sentence_of
from crftool.text.strings import StringSet, to_text


class Instances:
    """Each is numbered at once, so its dicts may change or go. Labels are in order of arrival."""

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
        """A negative number names no group."""
        return any(group < 0 or own != group for own in self._groups)

    def split(self, group: int) -> tuple[Dataset, Dataset | None]:
        """Those to learn from; and those of that group, unless it is negative or has none."""
        data = replace(self._collector.dataset(), gold=np.array(self._gold, np.int32))
        is_held_out = np.array(self._groups) == group
        if group < 0 or not is_held_out.any():
            return data, None
        return data.subset(np.flatnonzero(~is_held_out)), data.subset(np.flatnonzero(is_held_out))
