"""WSABIE: attributes and labels are points of one space; a label scores its dot product with their sum."""

import numpy as np

from crftool.base.arrays import Floats, zeros
from crftool.base.settings import Settings
from crftool.features.template import Template
from crftool.kernels.lattices.matrices import multiply
from crftool.model.types.linear import Layers, Linear, Shapes

DEFAULT_DIMENSIONS = 64


class JointEmbedding(Linear):
    """A model whose node rows are the attributes' points, and whose one layer holds the labels' points."""

    learners = ("warp",)
    options = ("dim",)
    has_transitions = False
    has_probabilities = False
    is_linear = False

    @staticmethod
    def node_width(labels: int, settings: Settings) -> int:
        return DEFAULT_DIMENSIONS if settings.dim is None else settings.dim

    @staticmethod
    def layer_shapes(template: Template | None, labels: int, node_width: int) -> Shapes:
        return {"labels": (labels, node_width)}

    @staticmethod
    def pad_layers(layers: Layers) -> Layers:
        return {"columns": np.ascontiguousarray(Linear.pad_layers(layers)["labels"].T)}

    @staticmethod
    def label_scores(layers: Layers, sums: Floats, tokens: int) -> Floats:
        dimensions, stride = layers["columns"].shape
        scores = np.empty(tokens * stride, np.float32)
        multiply(sums, tokens, dimensions, dimensions, 1, layers["columns"].ravel(), stride, scores)
        return scores

    @staticmethod
    def gains(layers: Layers, node_width: int) -> Floats:
        gains: Floats = np.abs(layers["labels"]).max(axis=0)
        return gains

    def initial_weights(self, random: np.random.Generator) -> Floats:
        """Return random points for the labels, and the origin for the attributes.

        An attribute that training never corrects then adds no noise.
        """
        weights = zeros(self.size)
        labels = self.trimmed_layers(weights)["labels"]
        labels[:] = random.standard_normal(labels.shape) / labels.shape[1] ** 0.5
        return weights
