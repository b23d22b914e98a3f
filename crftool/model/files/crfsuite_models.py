"""Conversion between our models and the contents of CRFsuite's files."""

from typing import BinaryIO

import numpy as np

from crftool.base.arrays import Array
from crftool.base.errors import ModelError
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.shape import ATTRIBUTES_SHAPE
from crftool.corpus.text.strings import Strings
from crftool.features.feature_map import FeatureMap
from crftool.model.files import checks, crfsuite
from crftool.model.files.crfsuite import FEATURE, STATE, TRANSITION, Contents
from crftool.model.model import Model
from crftool.model.table import Entries, WeightTable
from crftool.model.types.catalogue import TYPES


def read(file: BinaryIO, encoding: str) -> Model:
    return to_model(crfsuite.read(file.read()), encoding)


def write(model: Model, file: BinaryIO, encoding: str | None) -> None:
    file.write(crfsuite.write(to_contents(model, encoding)))


def to_model(contents: Contents, encoding: str) -> Model:
    labels = len(contents.labels)
    attributes = contents.attributes
    checks.check_label_count(labels, has_edges=True)
    names = [checks.foreign_text(name, encoding) for name in contents.labels.as_bytes()]
    checks.require(len(set(names)) == labels, "a label is listed twice")
    if checks.attribute_encoding(encoding) == "utf-8":
        checks.foreign_text(attributes.content.tobytes(), encoding)
    else:
        attributes = Strings.of(checks.foreign_text(name, encoding) for name in attributes.as_bytes())

    states, transitions = contents.of_kind(STATE), contents.of_kind(TRANSITION)
    nodes = Entries(states["source"].astype(np.int64), states["label"], states["weight"].astype(np.float32))
    pairs = transitions["source"].astype(np.int64) * labels + transitions["label"]
    edges = Entries(np.zeros_like(pairs), pairs, transitions["weight"].astype(np.float32))
    return Model(
        "crf",
        FeatureMap.of_given(checks.attribute_set(attributes)),
        LabelSet.plain(names),
        WeightTable.of_entries(len(attributes), labels, nodes),
        WeightTable.of_entries(1, labels**2, edges),
        shape=ATTRIBUTES_SHAPE,
        training={"imported from": "CRFsuite"},
    )


def to_contents(model: Model, encoding: str | None) -> Contents:
    """Return the model as CRFsuite stores it, or raise an error if that would change its predictions.

    The encoding is that of the attributes that CRFsuite will be given; by default, UTF-8.
    """
    if obstacle := obstacle_to_export(model):
        raise ModelError(f"an export would change its predictions: {obstacle}")
    nodes = model.nodes.entries()
    edges = model.edges.entries()
    labels = len(model.labels)
    used, sources = np.unique(nodes.attributes, return_inverse=True)
    features = np.concatenate(
        [
            _features(STATE, sources, nodes.cells, nodes.weights),
            _features(TRANSITION, edges.cells // labels, edges.cells % labels, edges.weights),
        ]
    )
    names = Strings.of(model.labels.outputs)
    attributes = model.features.nodes.strings.take(used)
    return Contents(_encoded(names, encoding), _encoded(attributes, encoding), features)


def obstacle_to_export(model: Model) -> str | None:
    """Return why CRFsuite would not predict what the model does, or None if it would."""
    if not model.features.template.takes_attributes:
        return "CRFsuite's models hold no template; train on a file of attributes, or use --to crfpp"
    if not TYPES[model.type].is_linear:
        return f"CRFsuite has no {model.type} models"
    if model.labels.banned is not None:
        return "CRFsuite cannot ban a label at a sentence's edge; train without --scheme"
    if "\0" in "".join(model.labels.outputs) or not model.features.nodes.strings.content.all():
        return "CRFsuite would cut a label or attribute short at its NUL"
    return None


def _features(kind: int, sources: Array, labels: Array, weights: Array) -> Array:
    features = np.empty(len(weights), FEATURE)
    features["kind"] = kind
    features["source"] = sources
    features["label"] = labels
    features["weight"] = weights
    return features


def _encoded(strings: Strings, encoding: str | None) -> Strings:
    """Return UTF-8 strings in another encoding, in which they must stay distinct and free of NUL."""
    if checks.attribute_encoding(encoding or "utf-8") == "utf-8":
        return strings
    try:
        texts = [text.encode(str(encoding)) for text in strings.as_texts()]
    except UnicodeError:
        raise ModelError(f"some of its text cannot be written in {encoding}; leave out --encoding") from None
    if len(set(texts)) < len(texts) or any(b"\0" in text for text in texts):
        raise ModelError(f"CRFsuite could not tell its attributes apart in {encoding}; leave out --encoding")
    return Strings.of_bytes(texts)
