"""Fitting rows to the columns that a model was trained on. A misfit would be tagged, and wrongly."""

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


def expectation_of(model: Model, purpose: Purpose) -> Expectation:
    return Expectation(purpose, model.labels, model.shape, model.features.template.columns_read)


def fitted(model: Model, sentences: Sentences) -> Sentences:
    """With the columns where the model's template reads them."""
    read, inputs = model.features.template.columns_read, sentences.layout.inputs
    arranged = model.shape.arranged(sentences, read)
    is_last_read = len(inputs) == model.shape.inputs_needed(read) > 1 and sentences.layout.label is None
    is_in_doubt = is_last_read and sentences.reading.label_column != NONE
    if is_in_doubt and _holds_stray_labels(model, sentences.columns[inputs[-1]]):
        cause = f"column {inputs[-1]} holds labels, but the template reads it as a feature"
        raise sentences.error(f"{cause}; add the column that is missing, or use tag --label-column none")
    return arranged


def check_attributes(model: Model, sentences: Sentences, data: Dataset) -> None:
    """Columns with tabs between them can pass for CRFsuite's data, and so can its lines less their labels."""
    if not sentences.attributes:
        return
    if len(sentences.attributes.values) >= 20 and not len(data.nodes.ids):
        cause = "the model knows none of these attributes"
        raise sentences.error(f"{cause}; give it CRFsuite's data, made as for its training")
    labels = sentences.labels
    are_attributes = (model.features.nodes.numbers(labels.values) >= 0)[labels.codes]
    if np.mean(are_attributes & (labels.numbered(model.labels.numbers) < 0)) > 0.3:
        raise sentences.error("these lines start with an attribute; put a label, or just a tab, before it")


def is_stray_label(model: Model, label: str) -> bool:
    """Return whether training never met this label in the last column that the template reads.

    Labels may be features there, as when one model corrects another.
    """
    if model.shape.labels_in_features is not None:
        return label not in model.shape.labels_in_features
    # An imported model does not record them, so its attributes are searched.
    tables = model.features.nodes, model.features.edges
    return to_bytes(label) not in b"".join(table.strings.content.data for table in tables)


def _holds_stray_labels(model: Model, column: Column) -> bool:
    labels = model.labels.numbers
    if not holds_labels(column, labels):  # This spares most columns the search of an imported model.
        return False
    found = labels.keys() & column.values.as_texts()
    return holds_labels(column, {label for label in found if is_stray_label(model, label)})


def check_gold(model: Model, sentences: Sentences) -> None:
    """Of the first batch of a file to score. A column that the user named is taken on trust."""
    blanks = {sentences.reading.blank, *unknown_markers(sentences, model.labels.names)}
    share = sentences.labels.share({*model.labels.names, *blanks}.__contains__)
    is_guessed = sentences.reading.label_column is None and not sentences.layout.tokeniser
    if is_guessed and (share == 0 or (share < 0.05 and sentences.tokens > 100)):
        cause = f"column {sentences.layout.label} does not hold the model's labels"
        raise sentences.error(f"{cause}; add the gold labels, or name their column with --label-column")
