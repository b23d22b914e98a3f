"""A trained model, as plain and immutable data.

A token's label scores are a sum of terms: that of its sparse attributes, which have their rows in `nodes`,
and that of the dense network, if the model has one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crftool.base.arrays import Floats, Offsets
from crftool.base.errors import ModelError
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.shape import RowShape
from crftool.features.feature_map import FeatureMap
from crftool.features.template import NODE
from crftool.model.dense_network import DenseNetwork
from crftool.model.table import WeightTable


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that tagging needs: the features, the labels and the weights."""

    type: str  # a name in `types.catalogue.TYPES`
    features: FeatureMap
    labels: LabelSet
    nodes: WeightTable  # a row for each node attribute: scores of labels and parts, or inputs of `layers`
    edges: WeightTable  # a row for each edge attribute: L * L scores of pairs of labels
    layers: Mapping[str, Floats] = field(default_factory=dict)  # the type's other parameters, by name
    shape: RowShape = field(default_factory=RowShape)  # the layout of the training corpus's rows
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made, for people to read
    dense_network: DenseNetwork | None = None
    # [A] The largest size of each given node attribute's values in training: at least 1, or 0 if unknown.
    largest_values: Floats | None = None
    candidates: int = 0  # how many states each token keeps in a pruned lattice, or 0 if it keeps all

    def table(self, kind: str) -> WeightTable:
        """Return the weights of the NODE or the EDGE attributes."""
        return self.nodes if kind == NODE else self.edges

    @property
    def attribute_count(self) -> int:
        return self.nodes.count + self.edges.count

    @property
    def weight_count(self) -> int:
        count = len(self.nodes.weights) + len(self.edges.weights) + sum(x.size for x in self.layers.values())
        return count + (self.dense_network.weight_count if self.dense_network else 0)

    def label_rows(self) -> Floats:
        """Return a linear model's node weights as a matrix [A, L], with each label's parts added to it."""
        rows, labels = self.nodes.rows(), self.labels
        if not labels.parts:
            return rows
        has_cell = np.eye(labels.cell_count, len(labels), dtype=np.float32)
        for state, cells in enumerate(labels.part_cells):
            has_cell[cells, state] = 1
        return rows @ has_cell

    def in_hash_order(self) -> "Model":
        """Return the model with its attributes in the order of their hashes, as it is saved.

        The order in which training met the attributes would give away the training text.
        """
        nodes, edges = self.features.nodes.hash_order(), self.features.edges.hash_order()
        return self.with_tables((self.nodes.take(nodes), nodes), (self.edges.take(edges), edges))

    def without_zeros(self) -> "Model":
        """Return the model without its zero weights, and without the attributes that have no others."""
        return self.with_tables(*(table.only(table.weights != 0) for table in (self.nodes, self.edges)))

    def known_largest_values(self) -> Floats:
        """Return `largest_values`, also for a model that records none. A template's values are all 1."""
        if self.largest_values is not None:
            return self.largest_values
        return np.full(self.nodes.count, 0 if self.features.template.takes_attributes else 1, np.float32)

    def with_tables(self, nodes: tuple[WeightTable, Offsets], edges: tuple[WeightTable, Offsets]) -> "Model":
        """Return the model with other tables, each paired with its attributes' numbers in this model."""
        (node_table, node_numbers), (edge_table, edge_numbers) = nodes, edges
        features = self.features.restricted(node_numbers, edge_numbers)
        network = self.dense_network.take(node_numbers) if self.dense_network else None
        if (len(features.nodes), len(features.edges)) != (node_table.count, edge_table.count):
            raise ModelError("the model is damaged (an attribute is listed twice); copy or train it again")
        values = None if self.largest_values is None else self.largest_values[node_numbers]
        return replace(
            self,
            features=features,
            nodes=node_table,
            edges=edge_table,
            dense_network=network,
            largest_values=values,
        )
