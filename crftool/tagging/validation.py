"""Checks that a program's data is nested as deeply as a call expects: no more, and no less."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from crftool.base.errors import InputError
from crftool.model.model import Model

# Python iterates over these too, but not over tokens in their order.
NOT_SEQUENCES = (str, bytes, Mapping, set, frozenset)
BATCH = "a batch must be a list of sequences, each a list of tokens"
LABELS = "the labels must be a list of sequences, each a list of labels"
ROWS_JUDGED = 4  # A few rows show what the columns hold, and every call pays for them.


class ShapeError(InputError, ValueError):
    """An error in the shape of data. Callers of scikit-learn and python-crfsuite catch it as a ValueError."""


def sentence_of(given: Any) -> Sequence[Any]:
    """Return one sentence's tokens, as a list or tuple."""
    tokens = given if type(given) in (list, tuple) else _listed(given, "a sentence must be a list of tokens")
    first = tokens[0] if tokens else None
    if type(first) is list and first and type(first[0]) in (list, tuple, dict):
        raise ShapeError("a sentence must be a list of tokens, and this is a list of sentences; give one")
    return tokens


def sentences_of(given: Any) -> list[Sequence[Any]]:
    """Return a batch's sentences, each as a list or tuple."""
    return [sentence_of(each) for each in sequences_of(given, BATCH)]


def sequences_of(given: Any, expected: str, may_be_strings: bool = False) -> list[Sequence[Any]]:
    """Return a list of sequences. `expected` describes them, in the error for anything else."""
    return [_member(each, expected, may_be_strings) for each in _listed(given, expected)]


def label_sequence_of(given: Any) -> Sequence[Any]:
    """Return one sequence's labels. As in python-crfsuite, a string stands for labels of one letter each."""
    return given if isinstance(given, str) else _listed(given, "a sequence's labels must be a list")


def labelled(sequences: Any, labels: Any) -> Iterator[tuple[Sequence[Any], Sequence[Any]]]:
    """Yield each sequence with its labels.

    A sequence that makes its tokens on demand is not read until its turn comes.
    """
    xs = _listed(sequences, BATCH)
    ys = _listed(labels, LABELS)
    for number, (x, y) in enumerate(zip(xs, ys, strict=False), 1):
        tokens, gold = _member(x, BATCH), _member(y, LABELS, may_be_string=True)
        if len(gold) != len(tokens):
            found = f"the string {gold!r}" if isinstance(gold, str) else f"{len(gold):,} labels"
            cause = f"sequence {number:,} has {len(tokens):,} tokens and {found}"
            raise ShapeError(f"{LABELS}; {cause}, and must have the same number of each")
        yield tokens, gold
    if len(xs) != len(ys):
        raise ShapeError(f"X and y must have the same sequences, but have {len(xs):,} and {len(ys):,}")


def _member(given: Any, expected: str, may_be_string: bool = False) -> Sequence[Any]:
    """Return one member of a batch as a sequence, without copying it if it is one already."""
    is_ready = type(given) in (list, tuple) or (may_be_string and isinstance(given, str))
    return given if is_ready else _listed(given, expected, is_member=True)


def _listed(given: Any, expected: str, is_member: bool = False) -> list[Any]:
    """Return an ordered iterable as a list. Anything else gets an error that starts with `expected`."""
    _refuse_table(given)
    if np.iterable(given) and not isinstance(given, NOT_SEQUENCES):
        return list(given)
    type_name = type(given).__name__
    if is_member:
        raise ShapeError(
            f"{expected}, not a flat list of {type_name}; put each sequence in a list of its own"
        )
    found = (
        "one string; for raw text, see spans()" if isinstance(given, str) else f"a value of type {type_name}"
    )
    raise ShapeError(f"{expected}, not {found}")


class RowCheck:
    """A check that tells a sentence of rows from a list of sentences of words, which is nested as deeply.

    Rows may have more columns than training's had before its labels. Those further columns hold labels or
    tags, where a sentence would have words.
    """

    def __init__(self, model: Model) -> None:
        self._labels = model.labels.numbers
        shape = model.shape
        # The number of input columns may stay unknown, as an imported model need not read all that it had.
        self._inputs: int | None = None
        if shape.columns:
            self._inputs = shape.columns - 1 if shape.label_column is None else shape.columns
        elif model.features.template.columns_read <= {0}:
            self._inputs = 1

    def check(self, rows: Sequence[Any]) -> None:
        """Refuse rows whose further columns mostly hold words."""
        inputs = self._inputs
        if not inputs or not len(rows) or type(rows[0]) not in (list, tuple) or len(rows[0]) <= inputs:
            return
        if isinstance(last := rows[0][-1], str) and last in self._labels:
            return
        judged = [row for row in rows[:ROWS_JUDGED] if type(row) in (list, tuple)]
        further = [cell for row in judged for cell in row[inputs:] if isinstance(cell, str)]
        if 2 * sum(map(self._is_word, further)) > len(further):
            expected = "a list of words" if inputs == 1 else "a list of rows, one for each token"
            found = f"{list(rows[0][: inputs + 2])!r} looks like the start of a sentence, and not a token"
            raise ShapeError(
                f"a sentence must be {expected}, but {found}; for a list of sentences, use a method such as"
                " tag_batch, or else leave out the further columns"
            )

    def _is_word(self, cell: str) -> bool:
        """Whether a cell looks like a word. Tags such as NNP, B-PER, 12 and _ have no letter but capitals."""
        return cell not in self._labels and not cell.isupper() and any(map(str.isalpha, cell))


def checked_texts(texts: Iterable[str]) -> list[str]:
    _refuse_table(texts)
    checked = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else None
    if checked is None or not all(isinstance(text, str) for text in checked):
        raise ShapeError("a text must be one string, and a batch a list of them")
    return checked


def _refuse_table(given: Any) -> None:
    """Refuse a DataFrame, since iterating over one gives the names of its columns."""
    if hasattr(given, "columns"):
        raise ShapeError('this takes a list, not a table; give one column of it, such as table["text"]')
