"""Fitting rows to the columns that a model was trained on. A misfit would be tagged, and wrongly."""

import numpy as np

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


def label_share(model: Model, column: Column) -> float:
    """The share of tokens whose value is one of the model's labels."""
    return float(np.mean(column.numbered(model.labels.numbers) >= 0))


def _holds_stray_labels(model: Model, column: Column) -> bool:
    """Labels may be features, as when one model corrects another, but then training met them there."""
    if label_share(model, column) < 0.9:
        return False
    met = model.shape.labels_in_features
    if met is None:  # an imported model, whose attributes are the only witness
        strings = b"".join(each.strings.content.data for each in (model.features.nodes, model.features.edges))
        met = tuple(value for value in column.values.as_texts() if to_bytes(value) in strings)
    return bool(np.mean(column.numbered(dict.fromkeys(met, 0)) < 0) > 0.5)


def check_gold(model: Model, sentences: Sentences) -> None:
    """Of the first batch of a file to score. A column that the user named is taken on trust."""
    blanks = {sentences.reading.blank, *unknown_markers(sentences, model.labels.names)}
    share = label_share(model, sentences.labels) + sentences.labels.share(blanks.__contains__)
    is_guessed = sentences.reading.label_column is None and not sentences.layout.tokeniser
    if is_guessed and (share == 0 or (share < 0.05 and sentences.tokens > 100)):
        cause = f"column {sentences.layout.label} does not hold the model's labels"
        raise sentences.error(f"{cause}; add the gold labels, or name their column with --label-column")
