"""A trained model: plain, immutable data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from crftool.arrays import Floats
from crftool.corpus.schemes import LabelSet
from crftool.corpus.sentences import Sentences
from crftool.features.feature_map import FeatureMap
from crftool.features.template import NODE
from crftool.models.table import WeightTable


@dataclass(frozen=True)
class RowShape:
    """What a model knows of the rows that it was trained on. An imported model knows nothing."""

    columns: int | None = None
    label_column: int | None = None  # None: the last
    is_conllu: bool = False
    are_examples: bool = False  # each row stood by itself
    labels_in_features: tuple[str, ...] | None = None  # labels that were also values of the last column read

    def label_column_in(self, sentences: Sentences) -> int:
        remembered = self.label_column if self.is_conllu == sentences.is_conllu else None
        return sentences.usual_label_column if remembered is None else remembered


@dataclass(frozen=True, eq=False)
class Model:
    type: str
    features: FeatureMap
    labels: LabelSet
    nodes: WeightTable
    edges: WeightTable
    layers: Mapping[str, Floats] = field(default_factory=dict)  # what the type has besides
    rows: RowShape = RowShape()
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made, for people to read

    def table(self, kind: str) -> WeightTable:
        return self.nodes if kind == NODE else self.edges

    @property
    def weight_count(self) -> int:
        return len(self.nodes.weights) + len(self.edges.weights) + sum(x.size for x in self.layers.values())

    def without_zeros(self) -> "Model":
        """The same model, less the weights that are zero and the attributes that have no other."""
        (nodes, kept_nodes), (edges, kept_edges) = self.nodes.without_zeros(), self.edges.without_zeros()
        known = self.features
        features = known.restricted(
            known.nodes.strings.take(kept_nodes), known.edges.strings.take(kept_edges)
        )
        return replace(self, features=features, nodes=nodes, edges=edges)
