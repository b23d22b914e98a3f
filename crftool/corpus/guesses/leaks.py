"""Finding columns that give the label away. A model that read them would be right only on labelled text."""

import re

import numpy as np

from crftool.corpus.guesses import headings
from crftool.corpus.guesses.contents import MAJORITY, chunking_of, has_outside_label, holds_labels
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.layout import Layout
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column

# A column leaks if it leaves under this share of the errors that a guess without it would make.
LEAK_ERRORS = 0.05
FEWEST_ERRORS = 10  # The guess must make so many errors for their absence to be more than luck.
EMAIL_ADDRESS = re.compile(r"\S+@\S+\.\w+")


def gives_label_away(sample: Sentences, layout: Layout, k: int) -> bool:
    """Whether column k comes from the labelling rather than from the text."""
    assert layout.label is not None
    column, labels = sample.columns[k], sample.columns[layout.label]
    return (
        _is_named_for_labelling(layout, k)
        or column.share(EMAIL_ADDRESS.fullmatch) > MAJORITY
        or _repeats_labels(column, labels)
        or _recodes_labels(column, labels)
        or _is_filled_only_in_chunks(column, labels)
    )


def _is_named_for_labelling(layout: Layout, k: int) -> bool:
    """Whether column k is named as a prediction, an annotator or the label's number, as tag_id is."""
    name = layout.name_of(k) or ""
    stem, is_number = headings.NUMBER_SUFFIX.subn("", name)
    numbers_labels = bool(is_number) and stem.lower() == (layout.name_of(layout.label or 0) or "").lower()
    return numbers_labels or any(each.fullmatch(name) for each in (headings.PREDICTION, headings.ANNOTATOR))


def _repeats_labels(column: Column, labels: Column) -> bool:
    """Whether a column mostly agrees with the labels, as a model's predictions or a second opinion do."""
    if not holds_labels(column, set(labels.values.as_texts())):
        return False
    own, gold = Column.chain([column, labels]).codes.reshape(2, -1)
    is_informative = gold != np.bincount(gold).argmax()  # Any column of O agrees with the commonest label.
    compared, agreeing = is_informative.sum(), np.sum((own == gold) & is_informative)
    return bool(compared >= FEWEST_ERRORS and agreeing > MAJORITY * compared)


def _recodes_labels(column: Column, labels: Column) -> bool:
    """Whether each value stands for one label, as a label's number does. Lemmas have too many to tell."""
    if len(column.values) > len(labels.values) + 1:
        return False
    pairs, counts = np.unique(
        column.codes.astype(np.int64) * len(labels.values) + labels.codes, return_counts=True
    )
    right = np.zeros(len(column.values), np.int64)  # how often each value has its commonest label
    np.maximum.at(right, pairs // len(labels.values), counts)
    errors_without = len(labels.codes) - labels.counts().max()
    errors = len(labels.codes) - right.sum()
    return bool(errors_without >= FEWEST_ERRORS and errors <= LEAK_ERRORS * errors_without)


def _is_filled_only_in_chunks(column: Column, labels: Column) -> bool:
    """Whether a column is empty outside the chunks, as entity links and finer types are.

    So is the flag of a precise gazetteer. But that misses most chunks, and has few values.
    """
    if not has_outside_label(labels):
        return False
    is_outside = labels.where(Chunking(labels.values.as_texts()).outside.__eq__)
    is_filled = column.codes != np.bincount(column.codes[is_outside]).argmax()
    errors_without = is_filled.sum() * is_outside.mean()
    if errors_without < FEWEST_ERRORS or np.sum(is_filled & is_outside) > LEAK_ERRORS * errors_without:
        return False
    misses_most = is_filled[~is_outside].mean() < MAJORITY
    return not misses_most or len(column.values) > len(labels.values) or chunking_of(column) is not None
