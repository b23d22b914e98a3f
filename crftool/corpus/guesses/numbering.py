"""Which columns of a table only count or name things: tokens, sentences, documents and offsets."""

import re
from collections.abc import Collection
from itertools import pairwise

import numpy as np

from crftool.arrays import Flags, Offsets
from crftool.corpus.column import Column
from crftool.corpus.guesses.table import ID_HEADING, SENTENCE_HEADING
from crftool.corpus.open_file import Expectation
from crftool.corpus.sentences import Sentences

NUMBER = re.compile(r"(?:\d+-)?(\d{1,17})(?:\.0+)?")  # WebAnno writes 1-7, and a spreadsheet may write 7.0
NOT_A_NUMBER = -9


def find_numbering(
    sample: Sentences,
    free: list[int],
    most: int,
    sentence: int | None,
    labels: Collection[str],
    expected: Expectation,
) -> tuple[tuple[int, ...], int | None]:
    """Up to `most` of the free columns; and the one that tells sentences apart, unless blank lines do."""
    columns, names = sample.columns, dict(enumerate(sample.layout.names))
    if expected.shape.are_examples:
        return (), None
    headed = [k for k in free if k in names and SENTENCE_HEADING.fullmatch(names[k])]
    found = headed + [k for k in free if k in names and ID_HEADING.fullmatch(names[k])]

    # Without names, such columns come first.
    others = [k for k in free if k not in found]
    for k, after in pairwise(others):
        is_counter = _counts_up(columns[k]) or (sample.tokens == 1 and k in expected.shape.numbering)
        if not (is_counter or _names_runs(columns[k])) or not _may_be_words(columns[after], labels):
            break
        found.append(k)
    found += _offset_columns(sample, [k for k in others if k not in found])
    found = found[: max(most, 0)]

    if sentence is not None:
        return tuple(sorted({*found, sentence})), sentence
    # An id of documents divides too, but less finely than blank lines or the sentences' own.
    counts = {k: int(sentence_starts(columns[k]).sum()) for k in found}
    dividing = [k for k in found if 2 * len(sample) <= counts[k] < sample.tokens]
    sentence = next((k for k in headed if k in found), max(dividing, key=counts.__getitem__, default=None))
    return tuple(sorted(found)), sentence


def sentence_starts(column: Column) -> Flags:
    """[N] the rows where a sentence's name changes, or where its tokens are numbered afresh.

    A name may stand on every row of its sentence, or on the first alone.
    """
    if _counts_up(column):
        numbers = _numbers(column)
        return np.diff(numbers, prepend=numbers[0] + 1) <= 0
    named = np.flatnonzero(column.where(str.strip))
    starts = np.zeros(len(column.codes), bool)
    starts[named[np.diff(column.codes[named], prepend=-1) != 0]] = True
    return starts


def _numbers(column: Column) -> Offsets:
    matches = map(NUMBER.fullmatch, column.values.as_texts())
    numbers = [int(match[1]) if match else NOT_A_NUMBER for match in matches]
    return np.array(numbers, np.int64)[column.codes]


def _counts_up(column: Column) -> bool:
    """Each value is one more than the last, or starts again from 0 or 1."""
    first_rows = range(min(len(column.codes), 5))
    if len(first_rows) < 2 or not any(NUMBER.fullmatch(column[row]) for row in first_rows):
        return False
    numbers = _numbers(column)
    steps = np.diff(numbers)
    is_in_order = (steps == 1) | ((numbers[1:] == numbers.min(where=numbers >= 0, initial=1)) & (steps <= 0))
    return bool(is_in_order.mean() >= 0.95 and (steps == 1).mean() >= 0.5)


def _names_runs(column: Column) -> bool:
    """Each value has a digit, names a run of rows, and does not come back."""
    if 2 * len(column.values) > len(column.codes) or not any(map(str.isdecimal, column[0])):
        return False
    names = [value for value in column.values.as_texts() if value.strip()]
    return all(any(map(str.isdecimal, name)) for name in names) and sentence_starts(column).sum() == len(
        names
    )


def _may_be_words(column: Column, labels: Collection[str]) -> bool:
    """Or further numbering; as opposed to the tags or labels of tokens that happen to be numbers."""
    is_varied = len(column.values) > 1 or len(column.codes) == 1 or column[0].isdecimal()
    return is_varied and (len(column.values) > len(labels) or column.share(labels.__contains__) < 0.9)


def _offset_columns(sample: Sentences, free: list[int]) -> list[int]:
    """Where each word starts and ends in its text, if the two columns after the words say that."""
    if len(free) < 3 or not all(sample.columns[k][0].isdecimal() for k in free[1:3]):
        return []
    words, starts, ends = (sample.columns[k] for k in free[:3])
    lengths = np.array([len(word) for word in words.values.as_texts()])[words.codes]
    return free[1:3] if np.mean(_numbers(ends) - _numbers(starts) == lengths) > 0.9 else []
