"""The plain CRF, where a label's score is the sum of its attributes' weights; and the base of every type.

A type turns weights into scores and residuals into gradients. Summing the rows of a token's attributes is
common to all, so a type says only what comes before that sum (`effective`) and after it (`label_scores`).
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from crftool.base.arrays import Floats, padded, zeros
from crftool.base.settings import Settings
from crftool.features.feature_map import Origins
from crftool.features.template import Template
from crftool.model.structure import Structure
from crftool.model.table import Entries, WeightTable

Layers = Mapping[str, Floats]
Shapes = dict[str, tuple[int, ...]]


class Linear:
    # The best first.
    learners: ClassVar[tuple[str, ...]] = ("dual", "lbfgs", "sgd", "mira", "pa", "arow", "perceptron")
    options: ClassVar[tuple[str, ...]] = ("l1", "sparse", "anchor")  # of those that not every type takes
    dense_learner: ClassVar[str | None] = None  # It trains the dense network, if the type has one.
    passes: int | None = None  # its own default limit, in place of the learner's
    spare_vectors = 0  # the size of the weights, which it holds while training
    has_transitions = True
    has_probabilities = True
    is_linear = True  # once trained, its node rows are label scores

    def __init__(self, structure: Structure, template: Template | None, origins: Origins) -> None:
        self.structure = structure
        self.shapes = self.layer_shapes(template, structure.chain.labels, len(structure.nodes.places))

    @staticmethod
    def sparse_settings(settings: Settings) -> Settings:
        """Return the settings under which the attributes' weights are trained."""
        return settings

    @staticmethod
    def node_width(labels: int, settings: Settings) -> int:
        return labels

    @staticmethod
    def layer_shapes(template: Template | None, labels: int, node_width: int) -> Shapes:
        """The parameters besides the attributes' weights."""
        return {}

    @staticmethod
    def pad_layers(layers: Layers) -> Layers:
        """A trained model's layers as `label_scores` takes them."""
        return {name: np.pad(x, [(0, padded(n) - n) for n in x.shape]) for name, x in layers.items()}

    @staticmethod
    def label_scores(layers: Layers, sums: Floats, tokens: int) -> Floats:
        """Node scores [tokens, P] from the sums of attribute rows, which it may overwrite."""
        return sums

    @staticmethod
    def gains(layers: Layers, node_width: int) -> Floats:
        """For each place in a node row, the most that a label's score changes when its sum changes by 1."""
        return np.ones(node_width, np.float32)

    @property
    def size(self) -> int:
        return self.structure.size + sum(_padded_size(shape) for shape in self.shapes.values())

    @property
    def weight_count(self) -> int:
        blocks = int(self.structure.nodes.weight_counts().sum() + self.structure.edges.weight_counts().sum())
        return blocks + sum(int(np.prod(shape)) for shape in self.shapes.values())

    def layers(self, weights: Floats) -> Layers:
        """Views of the layers' parameters, padded to whole vectors in every direction."""
        views = {}
        start = self.structure.size
        for name, shape in self.shapes.items():
            views[name] = weights[start : start + _padded_size(shape)].reshape([padded(n) for n in shape])
            start += _padded_size(shape)
        return views

    def trimmed_layers(self, weights: Floats) -> Layers:
        return {name: x[tuple(map(slice, self.shapes[name]))] for name, x in self.layers(weights).items()}

    def initial_weights(self, random: np.random.Generator) -> Floats:
        return zeros(self.size)

    def effective(self, weights: Floats) -> Floats:
        """The weights that attributes score with."""
        return weights

    def effective_gradient(self, gradient: Floats) -> Floats:
        """Where the derivatives by the effective weights are to be added."""
        return gradient

    def pull_back(self, weights: Floats, gradient: Floats) -> None:
        """Add to `gradient` what follows from those derivatives."""

    def backpropagate(
        self, layers: Layers, sums: Floats, residuals: Floats, tokens: int, out: Floats
    ) -> Layers:
        """Fill `out` with the derivatives by the sums, and return those by the layers.

        A linear type need do nothing, for `out` is then `residuals` itself.
        """
        return {}

    def by_weight(self, factors: Floats) -> Floats:
        """For each weight, its node attribute's factor [A]; 1 for the weights that have none."""
        starts = self.structure.nodes.starts()
        spread = np.ones(self.size, np.float32)
        spread[: starts[-1]] = np.repeat(factors, np.diff(starts))
        return spread

    def place(self, nodes: Entries, edges: Entries) -> Floats:
        """Weights that are zero but for those of a trained model."""
        structure = self.structure
        weights = zeros(self.size)
        node_weights, edge_weights, _ = structure.split(weights)
        node_weights[structure.nodes.positions(nodes.attributes, nodes.cells)] = nodes.weights
        edge_weights[structure.edges.positions(edges.attributes, edges.cells)] = edges.weights
        return weights

    def export(self, weights: Floats) -> tuple[WeightTable, WeightTable, Layers]:
        nodes, edges, _ = self.structure.split(self.effective(weights))
        layers = {name: x.copy() for name, x in self.trimmed_layers(weights).items()}
        return self.structure.nodes.to_table(nodes), self.structure.edges.to_table(edges), layers


def _padded_size(shape: tuple[int, ...]) -> int:
    return int(np.prod([padded(n) for n in shape]))
