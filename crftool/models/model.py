"""A trained model: plain, immutable data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crftool.arrays import Floats, Offsets
from crftool.corpus.shape import RowShape
from crftool.errors import ModelError, OptionError
from crftool.features.dataset import Dataset
from crftool.features.feature_map import FeatureMap
from crftool.features.template import NODE
from crftool.kernels.text.strings import ABSENT
from crftool.labels.label_set import LabelSet
from crftool.models.table import WeightTable
from crftool.models.window import WindowLayer
from crftool.system.mapped_file import MappedFile


@dataclass(frozen=True, eq=False)
class Model:
    type: str
    features: FeatureMap
    labels: LabelSet
    nodes: WeightTable
    edges: WeightTable
    layers: Mapping[str, Floats] = field(default_factory=dict)  # what the type has besides
    shape: RowShape = field(default_factory=RowShape)
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made, for people to read
    file: MappedFile | None = None  # in which the arrays lie
    window: WindowLayer | None = None  # of a neural model with word vectors, whose other weights are linear

    def __getstate__(self) -> dict[str, Any]:
        self.check_file()
        return vars(self) | {"file": None}

    def check_file(self) -> None:
        """Before the arrays are used."""
        if self.file:
            self.file.check_unchanged()

    def table(self, kind: str) -> WeightTable:
        return self.nodes if kind == NODE else self.edges

    def window_scores(self, data: Dataset, start: int, end: int) -> Floats:
        """[end - start, L]"""
        vectors = self.features.template.vectors
        assert self.window and vectors
        return self.window.scores(vectors.points, data, start, end)

    @property
    def attribute_count(self) -> int:
        return self.nodes.count + self.edges.count

    @property
    def weight_count(self) -> int:
        count = len(self.nodes.weights) + len(self.edges.weights) + sum(x.size for x in self.layers.values())
        return count + (self.window.weight_count if self.window else 0)

    def in_hash_order(self) -> "Model":
        """Fit to hand out. The order in which training met the attributes would spell the text."""
        self.check_file()
        nodes, edges = self.features.nodes.hash_order(), self.features.edges.hash_order()
        return self._with_tables((self.nodes.take(nodes), nodes), (self.edges.take(edges), edges))

    def without_zeros(self) -> "Model":
        """The same model, less the weights that are zero and the attributes that have no other."""
        return self._with_tables(*(table.only(table.weights != 0) for table in (self.nodes, self.edges)))

    def pruned(self, threshold: float) -> "Model":
        """Likewise, less the weights that are smaller in size than the threshold."""
        if not 0 < threshold < np.inf:
            raise OptionError(f"the size under which weights are pruned must be above 0, not {threshold:g}")
        self.check_file()
        large_nodes, large_edges = (np.abs(table.weights) >= threshold for table in (self.nodes, self.edges))
        if self.window:  # the attributes that it reads must stay
            large_nodes[self.nodes.firsts()[self.window.rows != ABSENT]] = True
        tables = self.nodes.only(large_nodes), self.edges.only(large_edges)
        pruned = self._with_tables(*((table.densified_if_smaller(), kept) for table, kept in tables))
        if not pruned.attribute_count:
            raise OptionError(f"pruning at {threshold:g} would leave no weight; give a smaller size")
        return replace(pruned, training={**self.training, "pruned": threshold})

    def _with_tables(self, nodes: tuple[WeightTable, Offsets], edges: tuple[WeightTable, Offsets]) -> "Model":
        """Each table comes with the present numbers of its attributes."""
        (node_table, node_numbers), (edge_table, edge_numbers) = nodes, edges
        features = self.features.restricted(node_numbers, edge_numbers)
        window = self.window.take(node_numbers) if self.window else None
        if (len(features.nodes), len(features.edges)) != (node_table.count, edge_table.count):
            raise ModelError("the model is damaged (an attribute is listed twice); copy or train it again")
        return replace(self, features=features, nodes=node_table, edges=edge_table, window=window, file=None)
