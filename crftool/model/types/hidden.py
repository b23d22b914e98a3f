"""A hidden layer under the chain (Peng, Bo and Xu, NIPS 2009).

units = logistic(sum of the attributes' rows + unit_bias); scores = units @ output + label_bias.
"""

import numpy as np

from crftool.base.arrays import Floats, zeros
from crftool.base.settings import Settings
from crftool.features.template import Template
from crftool.kernels.lattices.matrices import multiply
from crftool.kernels.layers import logistic, through_logistic
from crftool.model.types.linear import Layers, Linear, Shapes

DEFAULT_UNITS = 32
INITIAL_NORM = 10  # Each unit's random weights start with about this norm, or less if attributes are few.
STEEPEST_SLOPE = 0.25  # the largest derivative of the logistic function


class HiddenLayer(Linear):
    """A CRF whose node rows feed a layer of logistic units, from which the label scores are computed."""

    learners = ("lbfgs",)
    options = ("hidden",)
    passes = 200  # Its objective creeps down long after its predictions have settled.
    is_linear = False

    @staticmethod
    def node_width(labels: int, settings: Settings) -> int:
        return DEFAULT_UNITS if settings.hidden is None else settings.hidden

    @staticmethod
    def layer_shapes(template: Template | None, labels: int, node_width: int) -> Shapes:
        return {"unit_bias": (node_width,), "output": (node_width, labels), "label_bias": (labels,)}

    @staticmethod
    def label_scores(layers: Layers, sums: Floats, tokens: int) -> Floats:
        units, stride = layers["output"].shape
        scores = np.empty((tokens, stride), np.float32)
        logistic(sums, tokens, layers["unit_bias"])
        multiply(sums, tokens, units, units, 1, layers["output"].ravel(), stride, scores.ravel())
        scores += layers["label_bias"]
        return scores.ravel()

    @staticmethod
    def gains(layers: Layers, node_width: int) -> Floats:
        gains: Floats = STEEPEST_SLOPE * np.abs(layers["output"]).max(axis=1)
        return gains

    def initial_weights(self, random: np.random.Generator) -> Floats:
        weights = zeros(self.size)
        block = self.structure.nodes
        units = len(block.places)
        rows = weights[: block.size].reshape(block.count, block.placement.width)
        spread = min(1.0, INITIAL_NORM / (block.count + 1) ** 0.5)
        rows[:, :units] = spread * random.standard_normal((block.count, units), np.float32)
        output = self.trimmed_layers(weights)["output"]
        output[:] = random.standard_normal(output.shape)
        return weights

    def backpropagate(
        self, layers: Layers, sums: Floats, residuals: Floats, tokens: int, out: Floats
    ) -> Layers:
        units, stride = layers["output"].shape
        real_units, _ = self.shapes["output"]
        multiply(residuals, tokens, stride, stride, 1, layers["output"].T.flatten(), units, out)
        through_logistic(out, sums, tokens * units)
        output = np.zeros((units, stride), np.float32)
        multiply(sums, real_units, 1, tokens, units, residuals, stride, output.ravel())
        return {
            "unit_bias": _column_sums(out, tokens, units),
            "output": output,
            "label_bias": _column_sums(residuals, tokens, stride),
        }


def _column_sums(rows: Floats, count: int, stride: int) -> Floats:
    """Return the sum of the rows of a flat [count, stride] matrix."""
    sums = np.empty(stride, np.float32)
    multiply(np.ones(1, np.float32), 1, 0, count, 0, rows, stride, sums)
    return sums
