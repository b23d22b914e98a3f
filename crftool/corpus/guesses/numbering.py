"""Which columns of a table only count or name things: tokens, sentences, documents and offsets."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crftool.base.arrays import Flags, Offsets
from crftool.corpus.guesses import headings
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import Expectation
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column

NUMBER = re.compile(r"(?:\d+-)?(\d{1,17})(?:\.0+)?")  # WebAnno writes 1-7, and a spreadsheet may write 7.0
RANGE_START = re.compile(r"(\d{1,17})-\d+")
NOT_A_NUMBER = -9


def numbering_among(
    sample: Sentences, free: list[int], labels: Collection[str], expected: Expectation
) -> list[int]:
    """The surest first. Where columns have no names, such ones come before the word."""
    if expected.shape.are_examples:
        return []
    layout, columns = sample.layout, sample.columns
    found = headings.headed(layout, headings.SENTENCE, free) + headings.headed(layout, headings.ID, free)
    for k, after in pairwise([k for k in free if k not in found]):
        column, following = columns[k], columns[after]
        if sample.tokens == 1:  # a first sentence on a pipe
            looks_so = column[0] in ("0", "1") and (
                k in expected.shape.numbering or not following[0].isupper()
            )
        else:
            looks_so = _counts_up(column) or _names_runs(column) or _are_ranges_of(column, following)
        if not looks_so or not _may_be_words(following, labels):
            break
        found.append(k)
    rest = [k for k in free if k not in found]
    if len(rest) > 2 and _are_offsets_of(*(columns[k] for k in rest[:3])):
        found += rest[1:3]
    return found


def with_sentence_ends(layout: Layout, sample: Sentences) -> Layout:
    """Numbering ends the sentences if a header says so, or if it divides far finer than blank lines."""
    named = headings.headed(layout, headings.SENTENCE, layout.numbering)
    others = [k for k in layout.numbering if k not in named]
    counter = next(
        (k for k in others if _counts_up(sample.columns[k]) and _restarts(sample.columns[k])[1:].any()), None
    )
    ids = [k for k in others if k != counter and 2 * _changes(sample.columns[k]).sum() <= sample.tokens]
    divided = replace(layout, sentence_ids=(*named, *ids), token_counter=counter)
    return divided if named or sentence_starts(sample.columns, divided).sum() >= 2 * len(sample) else layout


def sentence_starts(columns: Sequence[Column], layout: Layout) -> Flags:
    """[N] by the numbering."""
    starts = np.zeros(len(columns[0].codes), bool)
    for k in layout.sentence_ids:
        starts |= _changes(columns[k])
    if layout.token_counter is not None:
        starts |= _restarts(columns[layout.token_counter])
    return starts


def _changes(ids: Column) -> Flags:
    """An id may stand on every row that it names, or on the first alone."""
    filled = np.flatnonzero(ids.where(str.strip))
    changes = np.zeros(len(ids.codes), bool)
    changes[filled[np.diff(ids.codes[filled], prepend=-1) != 0]] = True
    return changes


def _restarts(counter: Column) -> Flags:
    numbers = _numbers(counter)
    restarts: Flags = (np.diff(numbers, prepend=numbers[:1]) <= 0) & (numbers != NOT_A_NUMBER)
    return restarts


def _numbers(column: Column, pattern: re.Pattern[str] = NUMBER) -> Offsets:
    matches = map(pattern.fullmatch, column.values.as_texts())
    return np.array([int(match[1]) if match else NOT_A_NUMBER for match in matches], np.int64)[column.codes]


def _counts_up(column: Column) -> bool:
    """Each value is one more than the last, or starts again from 0 or 1."""
    first_rows = range(min(len(column.codes), 5))
    if len(first_rows) < 2 or not any(NUMBER.fullmatch(column[row]) for row in first_rows):
        return False
    numbers = _numbers(column)
    goes_on = np.diff(numbers) == 1
    starts_again = numbers[1:] == numbers.min(where=numbers >= 0, initial=1)
    return bool((goes_on | starts_again).mean() >= 0.95 and goes_on.mean() >= 0.3)


def _names_runs(column: Column) -> bool:
    """Each value has a digit, names a run of rows, and does not come back."""
    if 2 * len(column.values) > len(column.codes) or not _has_digit(column[0]):
        return False
    names = [value for value in column.values.as_texts() if value.strip()]
    return all(map(_has_digit, names)) and _changes(column).sum() == len(names)


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def _may_be_words(column: Column, labels: Collection[str]) -> bool:
    """Or further numbering; as opposed to the tags or labels of tokens that happen to be numbers."""
    is_varied = len(column.values) > 1 or len(column.codes) == 1 or column[0].isdecimal()
    are_labels = len(column.values) <= len(labels) and column.share(labels.__contains__) >= 0.9
    return is_varied and not are_labels


def _are_offsets_of(words: Column, starts: Column, ends: Column) -> bool:
    return starts[0].isdecimal() and _are_lengths_of(words, _numbers(ends) - _numbers(starts))


def _are_ranges_of(ranges: Column, words: Column) -> bool:
    """Such as 4-8, for a word of four characters."""
    if not RANGE_START.fullmatch(ranges[0]):
        return False
    return _are_lengths_of(words, _numbers(ranges) - _numbers(ranges, RANGE_START))


def _are_lengths_of(words: Column, lengths: Offsets) -> bool:
    own = np.array([len(word) for word in words.values.as_texts()])[words.codes]
    return bool(np.mean(own == lengths) > 0.9)
