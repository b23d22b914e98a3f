"""Encoding a program's sentences for a model, whether their tokens are rows of text or dicts of features.

Both encoders have two methods. `sentences` gives what a file's reader would, and `encode` gives the decoder's
input for non-empty sentences. For the Shortcut, each has a third, which takes one sentence.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import accumulate, chain
from typing import Any

import numpy as np

from crftool.corpus.attributes import Token, spell
from crftool.corpus.formats import program
from crftool.corpus.open_file import Purpose
from crftool.corpus.sentences import Row, Sentences
from crftool.features.dataset import Dataset
from crftool.features.dicts import dataset_of
from crftool.kernels.text.marshalled import Spelled
from crftool.model.model import Model
from crftool.tagging.fit import expectation_of, fitted, is_stray_label
from crftool.tagging.scorer import Rows, rows_of
from crftool.tagging.validation import RowCheck

SEQUENCE_TYPES = {list, tuple}


class DictEncoder:
    """An encoder for a model without a template. Its tokens are as corpus/attributes.py describes them."""

    def __init__(self, model: Model) -> None:
        self._attributes = model.features.nodes

    def sentences(self, sentences: Sequence[Sequence[Token]]) -> Sentences:
        return program.of_tokens(sentences)

    def encode(self, sentences: Sequence[Sequence[Token]]) -> Dataset:
        return dataset_of(map(self.spell, sentences), self._attributes)

    def spell(self, sentence: Sequence[Token]) -> Spelled:
        return spell(list(sentence))


class RowEncoder:
    """An encoder of rows of text, for a model with a template.

    Rows are checked and fitted to the model as a file's are, which takes longer than tagging a sentence. So
    it remembers how rows of each width were fitted, and later rows that raise no doubt skip that step.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._row_check = RowCheck(model)
        self._labels = frozenset(model.labels.names)
        self._is_stray = cache(partial(is_stray_label, model))
        # For rows of each width, this maps a column that the template reads to its place in the row.
        self._sources: dict[int, dict[int, int]] = {}

    def sentences(self, sentences: Sequence[Sequence[Row]]) -> Sentences:
        self._row_check.check(next(filter(len, sentences), ()))
        rows = program.to_tag(sentences, expectation_of(self._model, Purpose.TAG))
        return rows.as_examples() if self._model.shape.are_examples else rows

    def encode(self, sentences: Sequence[Sequence[Row]]) -> Rows:
        if set(map(type, sentences)) <= SEQUENCE_TYPES:
            rows = list(chain.from_iterable(sentences))
            if cells := self.plain_cells(rows):
                are_examples = self._model.shape.are_examples
                offsets = range(len(rows) + 1) if are_examples else [0, *accumulate(map(len, sentences))]
                with suppress(UnicodeError):  # The checked way mends a lone surrogate.
                    return Rows.of(self._model.features, cells, np.array(offsets, np.int64))
        return self._encode_checked(sentences)

    def _encode_checked(self, sentences: Sequence[Sequence[Row]]) -> Rows:
        """Encode sentences with all the checks of a file, and remember how their columns were fitted."""
        model = self._model
        rows = self.sentences(sentences)
        arranged = fitted(model, rows)
        # In other cases the columns' roles depend on what the rows hold, and not on their width alone.
        if model.shape.word == 0 or len(rows.columns) == 1:
            read = model.features.template.columns_read
            self._sources[len(rows.columns)] = {k: rows.columns.index(arranged.columns[k]) for k in read}
        return rows_of(model, arranged)

    def plain_cells(self, rows: Sequence[Any]) -> dict[int, Sequence[str]] | None:
        """Return the cells of each column that the template reads, or None if the rows need all checks."""
        self._row_check.check(rows)
        columns = _columns_of(rows)
        sources = self._sources.get(len(columns))
        if sources is None or self._may_be_stray_labels(columns, sources):
            return None
        return {column: columns[source] for column, source in sources.items()}

    def _may_be_stray_labels(self, columns: list[Sequence[str]], sources: dict[int, int]) -> bool:
        """Whether a column is perhaps missing, and the template would read the labels in its place."""
        last = len(columns) - 1
        if not last or last not in sources.values():
            return False
        return any(map(self._is_stray, self._labels.intersection(columns[last])))


def _columns_of(rows: Sequence[Any]) -> list[Sequence[str]]:
    """Return the rows' columns, or an empty list unless the rows are equally wide and hold only strings."""
    row_types = set(map(type, rows))
    if row_types == {str}:
        return [rows]
    try:
        columns: list[Sequence[str]] = list(zip(*rows, strict=True)) if row_types <= SEQUENCE_TYPES else []
        for column in columns:
            "".join(column)  # This is the quickest test that all are strings.
    except (TypeError, ValueError):
        return []
    return columns
