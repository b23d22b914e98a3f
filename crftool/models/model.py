"""A trained model: plain, immutable data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from crftool.arrays import Floats
from crftool.corpus.schemes import LabelSet
from crftool.corpus.shape import RowShape
from crftool.features.feature_map import FeatureMap
from crftool.features.template import NODE
from crftool.models.table import WeightTable


@dataclass(frozen=True, eq=False)
class Model:
    type: str
    features: FeatureMap
    labels: LabelSet
    nodes: WeightTable
    edges: WeightTable
    layers: Mapping[str, Floats] = field(default_factory=dict)  # what the type has besides
    rows: RowShape = field(default_factory=RowShape)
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
