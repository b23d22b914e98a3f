"""Finding the columns of a table that only count or name tokens, sentences, documents and offsets."""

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

NUMBER = re.compile(r"(?:\d+-)?(\d{1,17})(?:\.0+)?")  # WebAnno writes 1-7, and a spreadsheet may write 7.0.
RANGE_START = re.compile(r"(\d{1,17})-\d+")
NOT_A_NUMBER = -9  # This is negative, and not -1, so that no number seems to follow it.
WORD_AND_OFFSETS = 3  # the columns that a word, its start and its end take up
ROWS_PER_ID = 2  # An id of sentences or documents covers at least so many rows on average.
FINER_DIVISION = 2  # Numbering replaces blank lines if it gives so many times as many sentences.
FEWEST_COUNTER_ROWS = 2  # It takes so many rows to show that a column counts.
COUNTER_ROWS_JUDGED = 5  # A counter has a number within so many first rows.
COUNTING_SHARE = 0.95  # In at least this share of its steps, a counter goes up by one or starts again.
RISING_SHARE = 0.3  # In at least this share, it goes up by one.
KNOWN_LABEL_SHARE = 0.9  # A column with this share of known labels holds labels, and not words.
MATCHING_LENGTH_SHARE = 0.9  # Offsets give the word's length in more than this share of the rows.


def numbering_among(
    sample: Sentences, free: list[int], labels: Collection[str], expected: Expectation
) -> list[int]:
    """Return those of the free columns that are numbering, the surest first.

    Counters and ids that have no name must come before the word. A start and an end may follow it.
    """
    if expected.shape.are_examples:
        return []
    layout, columns = sample.layout, sample.columns
    found = headings.headed(layout, headings.SENTENCE, free) + headings.headed(layout, headings.ID, free)
    for k, after in pairwise([k for k in free if k not in found]):
        column, following = columns[k], columns[after]
        if sample.tokens == 1:  # The first sentence on a pipe may be all that there is to judge by.
            may_count = k in expected.shape.numbering or not following[0].isupper()
            is_numbering = column[0] in ("0", "1") and may_count
        else:
            is_numbering = _counts_up(column) or _names_runs(column) or _are_ranges_of(column, following)
        if not is_numbering or not _may_be_words(following, labels):
            break
        found.append(k)
    rest = [k for k in free if k not in found]
    if len(rest) >= WORD_AND_OFFSETS:
        word, start, end = rest[:WORD_AND_OFFSETS]
        if _are_offsets_of(columns[word], columns[start], columns[end]):
            found += [start, end]
    return found


def with_sentence_ends(layout: Layout, sample: Sentences) -> Layout:
    """Return the layout with the numbering columns that end sentences, if any do.

    They do if a header says so, or if they divide the rows far more finely than blank lines do.
    """
    named = headings.headed(layout, headings.SENTENCE, layout.numbering)
    others = [k for k in layout.numbering if k not in named]
    columns = sample.columns
    counter = next((k for k in others if _counts_up(columns[k]) and _restarts(columns[k])[1:].any()), None)
    ids = [k for k in others if k != counter and ROWS_PER_ID * _changes(columns[k]).sum() <= sample.tokens]
    divided = replace(layout, sentence_ids=(*named, *ids), token_counter=counter)
    if named or sentence_starts(columns, divided).sum() >= FINER_DIVISION * len(sample):
        return divided
    return layout


def sentence_starts(columns: Sequence[Column], layout: Layout) -> Flags:
    """Return [N] flags for the rows at which the numbering starts a sentence."""
    starts = np.zeros(len(columns[0].codes), bool)
    for k in layout.sentence_ids:
        starts |= _changes(columns[k])
    if layout.token_counter is not None:
        starts |= _restarts(columns[layout.token_counter])
    return starts


def _changes(ids: Column) -> Flags:
    """Return [N] flags for the rows with a new id. An id may be on all its rows, or only on the first."""
    filled = np.flatnonzero(ids.where(str.strip))
    changes = np.zeros(len(ids.codes), bool)
    changes[filled[np.diff(ids.codes[filled], prepend=-1) != 0]] = True
    return changes


def _restarts(counter: Column) -> Flags:
    """Return [N] flags for the rows whose number is no greater than the one before."""
    numbers = _numbers(counter)
    restarts: Flags = (np.diff(numbers, prepend=numbers[:1]) <= 0) & (numbers != NOT_A_NUMBER)
    return restarts


def _numbers(column: Column, pattern: re.Pattern[str] = NUMBER) -> Offsets:
    """Return [N] the number that the pattern finds in each row, or NOT_A_NUMBER."""
    matches = map(pattern.fullmatch, column.values.as_texts())
    return np.array([int(match[1]) if match else NOT_A_NUMBER for match in matches], np.int64)[column.codes]


def _counts_up(column: Column) -> bool:
    """Whether nearly every value is one more than the last, or starts again from 0 or 1."""
    first_rows = range(min(len(column.codes), COUNTER_ROWS_JUDGED))
    has_number = any(NUMBER.fullmatch(column[row]) for row in first_rows)
    if len(first_rows) < FEWEST_COUNTER_ROWS or not has_number:
        return False
    numbers = _numbers(column)
    goes_on = np.diff(numbers) == 1
    starts_again = numbers[1:] == numbers.min(where=numbers >= 0, initial=1)
    return bool((goes_on | starts_again).mean() >= COUNTING_SHARE and goes_on.mean() >= RISING_SHARE)


def _names_runs(column: Column) -> bool:
    """Whether each value has a digit, names one run of rows, and never comes back."""
    if ROWS_PER_ID * len(column.values) > len(column.codes) or not _has_digit(column[0]):
        return False
    names = [value for value in column.values.as_texts() if value.strip()]
    return all(map(_has_digit, names)) and _changes(column).sum() == len(names)


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def _may_be_words(column: Column, labels: Collection[str]) -> bool:
    """Whether a column may hold words or more numbering, rather than the tags of numeric tokens."""
    is_varied = len(column.values) > 1 or len(column.codes) == 1 or column[0].isdecimal()
    are_labels = len(column.values) <= len(labels) and column.share(labels.__contains__) >= KNOWN_LABEL_SHARE
    return is_varied and not are_labels


def _are_offsets_of(words: Column, starts: Column, ends: Column) -> bool:
    return starts[0].isdecimal() and _are_lengths_of(words, _numbers(ends) - _numbers(starts))


def _are_ranges_of(ranges: Column, words: Column) -> bool:
    """Whether a column holds the words' ranges, such as 4-8 for a word of four characters."""
    if not RANGE_START.fullmatch(ranges[0]):
        return False
    return _are_lengths_of(words, _numbers(ranges) - _numbers(ranges, RANGE_START))


def _are_lengths_of(words: Column, lengths: Offsets) -> bool:
    own = np.array([len(word) for word in words.values.as_texts()])[words.codes]
    return bool(np.mean(own == lengths) > MATCHING_LENGTH_SHARE)
