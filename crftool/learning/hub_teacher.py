"""A Hugging Face token-classification model as a teacher: a `Model` that lives only in memory."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from crftool.base.files import PathLike
from crftool.base.lazy import cached_property
from crftool.base.settings import COLUMNS
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.shape import RowShape
from crftool.corpus.text.normalisation import NFC
from crftool.corpus.text.tokeniser import ALWAYS_CUT, Tokeniser
from crftool.features.dense import DenseSource
from crftool.features.encoder.classifier import Classifier
from crftool.features.feature_map import FeatureMap
from crftool.features.template import Template
from crftool.model.dense_network import DenseNetwork
from crftool.model.model import Model
from crftool.model.table import WeightTable, dense_placement

HUB_NAME = re.compile(r"[\w-]+/[\w.-]+")
# The teacher reads words alone, and raw text is cut into sentences for it.
SHAPE = RowShape(
    COLUMNS, columns=2, inputs=(0,), tokeniser=Tokeniser(whole_up_to=ALWAYS_CUT, normal_form=NFC)
)


def names_hub_model(teacher: PathLike) -> bool:
    """Whether a teacher's name is that of a folder, or is owner/model where `owner` is no folder."""
    path = Path(teacher)
    return path.is_dir() or (bool(HUB_NAME.fullmatch(os.fspath(teacher))) and not path.parent.exists())


def load_hub_teacher(name: PathLike) -> Model:
    """Return a model whose label scores are the named model's logits. It has no transitions and no bans."""
    classifier = Classifier(os.fspath(name))
    count = classifier.width
    # The template only marks the column of the words. None of its attributes is known.
    template = replace(Template.of([(1, "U:%x[0,0]")], os.fspath(name)), normalises=True)
    return Model(
        type="neural",
        features=_ClassifierFeatures(template, classifier=classifier),
        labels=LabelSet.plain(classifier.labels),
        nodes=WeightTable.blank(0, dense_placement(count)),
        edges=WeightTable.blank(0, dense_placement(count**2)),
        shape=SHAPE,
        dense_network=_identity_network(count),
    )


@dataclass(frozen=True, eq=False)
class _ClassifierFeatures(FeatureMap):
    """A feature map whose dense inputs are a classifier's logits."""

    classifier: Classifier = field(kw_only=True)

    @cached_property
    def dense_source(self) -> DenseSource | None:
        return self.classifier


def _identity_network(width: int) -> DenseNetwork:
    """Return a network whose scores are its inputs, since x = max(0, x) - max(0, -x)."""
    identity = np.eye(width, dtype=np.float32)
    return DenseNetwork(
        rows=np.zeros(0, np.int32),
        attributes=WeightTable.blank(0, dense_placement(2 * width)),
        input=np.hstack([identity, -identity]),
        bias=np.zeros(2 * width, np.float32),
        output=np.vstack([identity, -identity]),
    )
