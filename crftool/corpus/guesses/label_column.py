"""Guessing which column of a table holds the labels. A *free* column is one that has no other role."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from crftool.base.errors import InputError
from crftool.corpus.guesses import headings
from crftool.corpus.guesses.contents import (
    chunking_of,
    has_only_marks,
    has_outside_label,
    holds_labels,
    is_blank,
    is_note,
    label_the_same_types,
)
from crftool.corpus.guesses.leaks import gives_label_away
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column

# Chunk labels in the first column are the labels if the last has over so many times as many values.
WORDS_PER_LABEL = 2
FEWEST_WORD_VALUES = 3  # A first column with so many distinct values may hold words.


def to_learn(sample: Sentences, free: list[int], read: Collection[int]) -> int:
    """Return the label column of a training file: the last, unless the labels are plainly elsewhere.

    A column that the template reads is not counted as a rival to the last.
    """
    columns = sample.columns
    headed = headings.headed(sample.layout, headings.LABEL, free)
    if len(headed) > 1:
        raise _ambiguity_error(sample, headed[0], headed[1], "are both named as labels")
    if headed:
        return headed[0]
    chunked = [k for k in free if chunking_of(columns[k])]
    if chunked == free[:1] and len(columns[free[-1]].values) > WORDS_PER_LABEL * len(columns[free[0]].values):
        return free[0]

    label = free[-1]
    notes = [k for k in free if chunked and k > chunked[-1]]
    # One column that is mostly - may well be the labels. Notes come in pairs, or in numbered files.
    are_surely_notes = len(notes) > 1 or bool(sample.layout.numbering) or is_blank(columns[label])
    if notes and are_surely_notes and all(is_note(columns[k]) for k in notes):
        label = chunked[-1]
    if len(chunked) == 1 and chunked[0] not in (label, free[0], *read):
        label = _chunks_or_last(sample, chunked[0], label)
    for other in chunked:
        if other not in (label, free[0], *read) and label_the_same_types(columns[other], columns[label]):
            raise _ambiguity_error(sample, other, label, "both hold labels of the same types")
    return label


def _chunks_or_last(sample: Sentences, chunked: int, last: int) -> int:
    """Choose between the only column of chunk labels and the last column, or ask."""
    chunking, rival = chunking_of(sample.columns[chunked]), sample.columns[last]
    # Bare roles may be a feature, such as a character's place in its word.
    has_types = chunking is not None and any(parts.type for parts in chunking.parts.values())
    if not has_types or has_outside_label(rival):
        return last
    if has_only_marks(rival) or gives_label_away(sample, replace(sample.layout, label=chunked), last):
        return chunked
    raise _ambiguity_error(sample, chunked, last, "may both be the labels")


def of_model(
    sample: Sentences, free: list[int], spare: int, known: Collection[str], expected: Expectation
) -> int | None:
    """Return the column that holds a model's labels or is left blank for them, or None if there is none.

    `spare` is how many of the free columns the model does not need as inputs.
    """
    layout = sample.layout
    shape = expected.shape
    columns = sample.columns
    if named := [k for k in free if layout.names and layout.name_of(k) == shape.label_name]:
        return named[0]
    if spare < 1:
        return None
    holding = [k for k in free if holds_labels(columns[k], known)]
    if layout.width == shape.columns and shape.label in free:
        first_is_varied = len(columns[free[0]].values) >= FEWEST_WORD_VALUES
        has_words_there = shape.label == free[0] and first_is_varied and bool(shape.inputs)
        if shape.label in holding or not (holding or has_words_there or is_blank(columns[free[0]])):
            return shape.label

    varied = [k for k in holding if len(columns[k].values) > 1]  # This leaves out a column of only O.
    if expected.purpose is Purpose.SCORE and spare > 1 and varied[-2:] == free[-2:]:
        raise sample.error("the last two columns both hold labels; use --tagged, or --label-column")
    if varied or holding:
        return (varied or holding)[-1]  # Words may look like labels too, and they come earlier.
    return free[0] if is_blank(columns[free[0]]) else free[-1]


def of_gold(sample: Sentences, free: list[int], known: Collection[str]) -> int:
    """Return the column of gold labels in a file that ends in predictions. It is usually the one before."""
    if headings.headed(sample.layout, headings.PREDICTION, free):
        raise sample.error("the predictions must be the last column; move them there")
    holding = [k for k in free if holds_labels(sample.columns[k], known)]
    if not holding:
        return free[-1]
    predicted = sample.columns[-1]
    nearest = max(reversed(holding), key=lambda k: _agreement(sample.columns[k], predicted))
    if nearest != holding[-1]:
        raise _ambiguity_error(sample, nearest, holding[-1], "may both be the gold labels")
    return nearest


def _agreement(one: Column, other: Column) -> float:
    """Return the share of tokens that have the same value in both columns."""
    first, second = Column.chain([one, other]).codes.reshape(2, -1)
    return float(np.mean(first == second))


def _ambiguity_error(sample: Sentences, first: int, second: int, what: str) -> InputError:
    first, second = sorted((first, second))
    choice = f"choose with --label-column {first} or --label-column {second}"
    return sample.error(f"columns {first} and {second} {what}; {choice}")
