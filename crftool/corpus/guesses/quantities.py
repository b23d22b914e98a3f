"""Guessing which columns hold quantities, such as coordinates, and not words or numbered tags."""

import numpy as np

from crftool.corpus.guesses.contents import MAJORITY, PLACEHOLDERS
from crftool.corpus.guesses.tokens import SAMPLE_TOKENS
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.numbers import numbers_in

FEW_NUMBERS = 20  # A model can learn so many values one by one.
MISSING = {*PLACEHOLDERS, "na", "n/a", "nan", "none", "null"}


def quantity_columns(corpus: Sentences) -> list[int]:
    """Return the columns of quantities, among those that the automatic template reads after the first."""
    first, *others = corpus.layout.useful_inputs or [0]
    sample = slice(SAMPLE_TOKENS)
    words = corpus.columns[first].take(sample)
    return [k for k in others if _holds_quantities(corpus.columns[k].take(sample), words)]


def _holds_quantities(column: Column, words: Column) -> bool:
    column = column.compacted()
    if len(column.values) <= FEW_NUMBERS:
        return False
    values = Column(column.values, np.arange(len(column.values), dtype=np.int32))
    filled = values.take(np.flatnonzero(~values.where(lambda value: value.lower() in MISSING)))
    numbers = numbers_in(filled)
    if np.isnan(numbers).any():
        return False
    return bool((numbers % 1).any()) or not _follows_the_words(column, words)


def _follows_the_words(column: Column, words: Column) -> bool:
    """Whether a word mostly has the value that it had the last time, as it has its tag or its cluster."""
    order = np.argsort(words.codes, kind="stable")
    is_same_word, is_same_value = (np.diff(each.codes[order]) == 0 for each in (words, column))
    return bool(np.count_nonzero(is_same_word & is_same_value) > MAJORITY * np.count_nonzero(is_same_word))
