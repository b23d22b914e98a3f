"""A trained model, as plain and immutable data.

A token's label scores are a sum of terms: that of its sparse attributes, which have their rows in `nodes`,
and that of the dense network, if the model has one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crftool.base.arrays import Flags, Floats, Offsets
from crftool.base.errors import ModelError
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.shape import RowShape
from crftool.features.feature_map import FeatureMap
from crftool.features.template import EDGE, NODE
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
    # A model of nested spans has two *heads* with the same features. It finds the outermost itself, and
    # this one finds the innermost.
    inner: "Model | None" = None

    @property
    def heads(self) -> list["Model"]:
        """This model and any inner one."""
        return [self, self.inner] if self.inner else [self]

    @property
    def chunk_types(self) -> list[str]:
        """The types of all the heads' labels, in order. They include the outside label's, which is empty."""
        return sorted({name for head in self.heads for name in head.labels.chunking.types})

    def table(self, kind: str) -> WeightTable:
        """Return the weights of the NODE or the EDGE attributes."""
        return self.nodes if kind == NODE else self.edges

    @property
    def attribute_count(self) -> int:
        return self.nodes.count + self.edges.count

    @property
    def weight_count(self) -> int:
        count = len(self.nodes.weights) + len(self.edges.weights) + sum(x.size for x in self.layers.values())
        count += self.inner.weight_count if self.inner else 0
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
        return self._with_attributes(self.features.nodes.hash_order(), self.features.edges.hash_order())

    def without_zeros(self) -> "Model":
        """Return the model without its zero weights, and without the attributes that have no others."""
        return self.only(lambda head: (head.nodes.weights != 0, head.edges.weights != 0))

    def only(self, kept: Callable[["Model"], tuple[Flags, Flags]]) -> "Model":
        """Return a sparse model of the node and edge weights that `kept` marks in each head.

        An attribute that has no weight left is dropped.
        """

        def sparse(head: Model) -> Model:
            nodes, edges = kept(head)
            inner = head.inner and sparse(head.inner)
            return replace(head, nodes=head.nodes.only(nodes), edges=head.edges.only(edges), inner=inner)

        model = sparse(self)
        nodes, edges = (
            np.flatnonzero(sum(np.diff(head.table(kind).placement.starts) for head in model.heads))
            for kind in (NODE, EDGE)
        )
        return model._with_attributes(nodes, edges)

    def with_each_head(self, change: Callable[["Model"], "Model"]) -> "Model":
        """Return the model with the same change made to it and to any inner one."""
        return replace(change(self), inner=self.inner and change(self.inner))

    def known_largest_values(self) -> Floats:
        """Return `largest_values`, also for a model that records none. A template's values are all 1."""
        if self.largest_values is not None:
            return self.largest_values
        return np.full(self.nodes.count, 0 if self.features.template.takes_attributes else 1, np.float32)

    def _with_attributes(self, nodes: Offsets, edges: Offsets) -> "Model":
        """Return the model with only the attributes that have these numbers, in this order."""
        features = self.features.restricted(nodes, edges)
        if (len(features.nodes), len(features.edges)) != (len(nodes), len(edges)):
            raise ModelError("the model is damaged (an attribute is listed twice); copy or train it again")
        return self.with_each_head(
            lambda head: replace(
                head,
                features=features,
                nodes=head.nodes.take(nodes),
                edges=head.edges.take(edges),
                dense_network=head.dense_network and head.dense_network.take(nodes),
                largest_values=None if head.largest_values is None else head.largest_values[nodes],
            )
        )
