"""Fitting rows to the columns that a model was trained on, and refusing rows that do not fit."""

import numpy as np

from crftool.corpus.guesses.contents import holds_labels
from crftool.corpus.guesses.unknown import unknown_markers
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reading import NONE
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import to_bytes
from crftool.features.dataset import Dataset
from crftool.model.model import Model

MIN_ATTRIBUTES_JUDGED = 20  # Of so many distinct attributes, a model should know at least one.
MAX_ATTRIBUTE_SHARE = 0.3  # the share of lines that may start with an attribute in place of a label
MIN_GOLD_SHARE = 0.05  # the share of a gold column that must be the model's labels, or blank
FEW_GOLD_TOKENS = 100  # In a batch of no more tokens, one such label is enough.


def expectation_of(model: Model, purpose: Purpose) -> Expectation:
    """Return what a reader should expect of a file that is read for this model."""
    takes_overlaps = purpose is not Purpose.COMPLETE or model.inner is not None
    read = model.features.template.columns_read
    return Expectation(purpose, model.labels, model.shape, read, takes_overlaps=takes_overlaps)


def fitted(model: Model, sentences: Sentences) -> Sentences:
    """Return the sentences with their columns where the model's template reads them."""
    read, inputs = model.features.template.columns_read, sentences.layout.inputs
    arranged = model.shape.arranged(sentences, read)
    needed = model.shape.inputs_needed(read)
    is_last_read = needed > 1 and len(inputs) == needed and sentences.layout.label is None
    is_in_doubt = is_last_read and sentences.reading.label_column != NONE
    if is_in_doubt and _holds_stray_labels(model, sentences.columns[inputs[-1]]):
        cause = f"column {inputs[-1]} holds labels, but the template reads it as a feature"
        raise sentences.error(f"{cause}; add the column that is missing, or use tag --label-column none")
    return arranged


def check_attributes(model: Model, sentences: Sentences, data: Dataset) -> None:
    """Refuse sentences that were read as CRFsuite's data, but seem to be something else.

    Columns with tabs between them can pass for such data, and so can its lines without their labels.
    """
    if not sentences.attributes:
        return
    if len(sentences.attributes.values) >= MIN_ATTRIBUTES_JUDGED and not len(data.nodes.ids):
        cause = "the model knows none of these attributes"
        raise sentences.error(f"{cause}; give it CRFsuite's data, made as for its training")
    labels = sentences.labels
    are_attributes = (model.features.nodes.numbers(labels.values) >= 0)[labels.codes]
    are_unknown_labels = labels.numbered(model.labels.numbers) < 0
    if np.mean(are_attributes & are_unknown_labels) > MAX_ATTRIBUTE_SHARE:
        raise sentences.error("these lines start with an attribute; put a label, or just a tab, before it")


def is_stray_label(model: Model, label: str) -> bool:
    """Whether training never met this label in the last column that the template reads.

    Labels may be features there, as when one model corrects another.
    """
    if model.shape.labels_in_features is not None:
        return label not in model.shape.labels_in_features
    # An imported model does not record them, so its attributes are searched.
    tables = model.features.nodes, model.features.edges
    return to_bytes(label) not in b"".join(table.strings.content.data for table in tables)


def _holds_stray_labels(model: Model, column: Column) -> bool:
    """Whether the column mostly holds labels that training never met as features."""
    labels = model.labels.numbers
    if not holds_labels(column, labels):  # This spares most columns the search of an imported model.
        return False
    found = labels.keys() & column.values.as_texts()
    return holds_labels(column, {label for label in found if is_stray_label(model, label)})


def check_gold(model: Model, sentences: Sentences) -> None:
    """Refuse the first batch of a file to score if its label column does not hold the model's labels.

    A column that the user named is taken on trust.
    """
    blanks = {sentences.reading.blank, *unknown_markers(sentences, model.labels.names)}
    share = sentences.labels.share({*model.labels.names, *blanks}.__contains__)
    is_guessed = sentences.reading.label_column is None and not sentences.layout.tokeniser
    has_too_few = share == 0 or (share < MIN_GOLD_SHARE and sentences.tokens > FEW_GOLD_TOKENS)
    if is_guessed and has_too_few:
        cause = f"column {sentences.layout.label} does not hold the model's labels"
        raise sentences.error(f"{cause}; add the gold labels, or name their column with --label-column")
