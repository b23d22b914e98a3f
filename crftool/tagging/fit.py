"""Whether rows have the columns that a model was trained on. A misfit would be tagged, and wrongly."""

import numpy as np

from crftool.corpus.sentences import Column, Sentences
from crftool.corpus.strings import to_bytes
from crftool.models.model import Model


def check_features(model: Model, sentences: Sentences) -> None:
    rows, needed, found = model.rows, model.features.template.columns_needed, len(sentences.columns)
    if rows.is_conllu != sentences.is_conllu and needed > 1:
        wanted = "CoNLL-U" if rows.is_conllu else "plain columns"
        raise sentences.error(f"the model reads more than the word, from {wanted}; give it {wanted}")
    if found < needed:
        raise sentences.error(
            f"expected at least {needed} columns, found {found}; add those that training had"
        )
    if rows.label_column is not None and rows.label_column < needed and found < (rows.columns or 0):
        advice = f"keep column {rows.label_column}, the label's, and fill it with _"
        raise sentences.error(f"expected {rows.columns} columns, found {found}; {advice}")
    if found == needed > 1 and _holds_stray_labels(model, sentences.columns[-1]):
        cause = f"column {found - 1} holds labels, but the template reads it as a feature"
        raise sentences.error(f"{cause}; add the column that is missing")


def label_share(model: Model, column: Column) -> float:
    """The share of tokens whose value is one of the model's labels."""
    return float(np.mean(column.numbered(model.labels.numbers) >= 0))


def _holds_stray_labels(model: Model, column: Column) -> bool:
    """Labels may be features, as when one model corrects another, but then training met them there."""
    if label_share(model, column) < 0.9:
        return False
    met = model.rows.labels_in_features
    if met is None:  # an imported model, whose attributes are the only witness
        strings = b"".join(each.strings.content.data for each in (model.features.nodes, model.features.edges))
        met = tuple(value for value in column.values.as_texts() if to_bytes(value) in strings)
    return bool(np.mean(column.numbered(dict.fromkeys(met, 0)) < 0) > 0.5)


def check_gold(model: Model, sentences: Sentences, column: int) -> None:
    """Of the first batch of a file to score."""
    share = label_share(model, sentences.columns[column])
    if share == 0 or (share < 0.05 and sentences.tokens > 100):
        raise sentences.error(f"column {column} does not hold the model's labels; add the gold labels")
    is_extra = (
        column
        == len(sentences.columns) - 1
        >= max(model.rows.columns or 0, model.features.template.columns_needed + 1)
    )
    if is_extra and not sentences.is_conllu and label_share(model, sentences.columns[column - 1]) > 0.5:
        raise sentences.error("the last two columns both hold labels; use --tagged, or --label-column")
