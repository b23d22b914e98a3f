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

Layers = Mapping[str, Floats]  # a type's parameters besides the attributes' weights, by name
Shapes = dict[str, tuple[int, ...]]  # each layer's shape, without padding


class Linear:
    """The linear-chain CRF, whose methods the other types of model override.

    The class attributes say what a type supports. The static methods need no instance, so tagging calls them
    on the class. An instance serves one training run, and interprets its flat vector of weights.
    """

    # These learners can train the type, and the best comes first.
    learners: ClassVar[tuple[str, ...]] = ("dual", "lbfgs", "sgd", "mira", "pa", "arow", "perceptron")
    # Of the options that only some types take, this type takes these.
    options: ClassVar[tuple[str, ...]] = ("l1", "sparse", "anchor")
    has_dense_network: ClassVar[bool] = False
    passes: int | None = None  # the type's default limit on passes, in place of the learner's
    spare_vectors = 0  # how many more arrays of the weights' size it holds while training
    has_transitions = True
    has_probabilities = True
    is_linear = True  # whether a trained model's node rows are label scores

    def __init__(self, structure: Structure, template: Template | None, origins: Origins) -> None:
        self.structure = structure
        self.shapes = self.layer_shapes(template, structure.chain.labels, len(structure.nodes.places))

    @staticmethod
    def node_width(labels: int, settings: Settings) -> int:
        """Return the number of weights in a node attribute's dense row."""
        return labels

    @staticmethod
    def layer_shapes(template: Template | None, labels: int, node_width: int) -> Shapes:
        """Return the name and shape of each array of parameters besides the attributes' weights."""
        return {}

    @staticmethod
    def pad_layers(layers: Layers) -> Layers:
        """Return a trained model's layers in the padded form that `label_scores` takes."""
        return {name: np.pad(x, [(0, padded(n) - n) for n in x.shape]) for name, x in layers.items()}

    @staticmethod
    def label_scores(layers: Layers, sums: Floats, tokens: int) -> Floats:
        """Return flat node scores [tokens, P] from each token's sum of rows. It may overwrite `sums`."""
        return sums

    @staticmethod
    def gains(layers: Layers, node_width: int) -> Floats:
        """Return, for each cell of a node row, the most that a change of 1 in its sum moves any score."""
        return np.ones(node_width, np.float32)

    @property
    def size(self) -> int:
        """The length of the flat vector of weights, with the layers and all padding."""
        return self.structure.size + sum(_padded_size(shape) for shape in self.shapes.values())

    @property
    def weight_count(self) -> int:
        """The number of parameters, not counting padding."""
        nodes, edges = self.structure.nodes, self.structure.edges
        in_attributes = int(nodes.weight_counts().sum() + edges.weight_counts().sum())
        in_layers = sum(int(np.prod(shape)) for shape in self.shapes.values())
        return in_attributes + in_layers

    def layers(self, weights: Floats) -> Layers:
        """Return views of the layers within `weights`, padded to whole SIMD vectors along every axis."""
        views = {}
        start = self.structure.size
        for name, shape in self.shapes.items():
            views[name] = weights[start : start + _padded_size(shape)].reshape([padded(n) for n in shape])
            start += _padded_size(shape)
        return views

    def trimmed_layers(self, weights: Floats) -> Layers:
        """Return views of the layers within `weights`, without their padding."""
        return {name: x[tuple(map(slice, self.shapes[name]))] for name, x in self.layers(weights).items()}

    def initial_weights(self, random: np.random.Generator) -> Floats:
        return zeros(self.size)

    def effective(self, weights: Floats) -> Floats:
        """Return the weights whose rows are summed, which a type may derive from the trained ones."""
        return weights

    def effective_gradient(self, gradient: Floats) -> Floats:
        """Return the array to which the derivatives with respect to the effective weights are added."""
        return gradient

    def pull_back(self, weights: Floats, gradient: Floats) -> None:
        """Apply the chain rule to the derivatives in `effective_gradient`, and add the result to `gradient`.

        A type whose effective weights are the trained ones need do nothing.
        """

    def backpropagate(
        self, layers: Layers, sums: Floats, residuals: Floats, tokens: int, out: Floats
    ) -> Layers:
        """Fill `out` with the derivatives with respect to the sums, and return those for the layers.

        The residuals [tokens, P] are the derivatives with respect to the label scores. A linear type need do
        nothing, for `out` is then `residuals` itself.
        """
        return {}

    def by_weight(self, factors: Floats) -> Floats:
        """Return for each weight its node attribute's factor from `factors` [A], or 1 if it has none."""
        starts = self.structure.nodes.starts()
        spread = np.ones(self.size, np.float32)
        spread[: starts[-1]] = np.repeat(factors, np.diff(starts))
        return spread

    def place(self, nodes: Entries, edges: Entries) -> Floats:
        """Return a flat vector that holds these weights of a trained model, and zeros elsewhere."""
        structure = self.structure
        weights = zeros(self.size)
        node_weights, edge_weights, _ = structure.split(weights)
        node_weights[structure.nodes.positions(nodes.attributes, nodes.cells)] = nodes.weights
        edge_weights[structure.edges.positions(edges.attributes, edges.cells)] = edges.weights
        return weights

    def export(self, weights: Floats) -> tuple[WeightTable, WeightTable, Layers]:
        """Return the node table, the edge table and the layers that a `Model` keeps of these weights."""
        nodes, edges, _ = self.structure.split(self.effective(weights))
        layers = {name: x.copy() for name, x in self.trimmed_layers(weights).items()}
        node_table = self.structure.nodes.to_table(nodes, keeps_rows=self.structure.pruning is not None)
        return node_table, self.structure.edges.to_table(edges), layers


def _padded_size(shape: tuple[int, ...]) -> int:
    return int(np.prod([padded(n) for n in shape]))
