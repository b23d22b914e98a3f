"""Kernels for the gates of a gated CRF and the logistic units of a hidden layer."""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Floats, Ids, Offsets
from crftool.kernels.runtime.jit import kernel, light_kernel, streaming_kernel
from crftool.kernels.runtime.simd import exp, load, maximum, splat, store


class Gates(NamedTuple):
    """The gates of a gated CRF, each of which scales the weights of some attributes.

    Gate g is the logistic function of the sum of weights[starts[g]:starts[g + 1]], or 1 if that is empty.
    """

    starts: Offsets  # [G + 1] where each gate's parameters begin among the weights
    of_nodes: Ids  # [A] each node attribute's gate
    of_edges: Ids  # each edge attribute's gate
    values: Floats  # [G] scratch for each gate's value
    derivatives: Floats  # [G] scratch for the loss's derivative by each gate's value


@light_kernel(lambda rows, bias, **_: 2 * rows * len(bias))
def logistic(units: Floats, rows: int, bias: Floats) -> None:
    """Set units = 1 / (1 + exp(-units - bias)) in each row. The result is finite for any input."""
    for row in range(0, rows * len(bias), len(bias)):
        for j in range(0, len(bias), LANES):
            bounded = maximum(load(units, row + j) + load(bias, j), splat(-30))
            store(units, row + j, splat(1) / (exp(bounded * -1) + 1))


@kernel
def through_logistic(derivatives: Floats, units: Floats, size: int) -> None:
    """Turn derivatives by the units' outputs into derivatives by their inputs."""
    for k in range(0, size, LANES):
        output = load(units, k)
        store(derivatives, k, load(derivatives, k) * output * (splat(1) - output))


@streaming_kernel
def through_gate(weights: Floats, gate: np.float32, derivatives: Floats, gradient: Floats) -> float:
    """Backpropagate through gate * weights, and return the derivative by the gate.

    The `derivatives` are by the products, and are cleared. Those by the weights are added to
    `gradient`.
    """
    total = 0.0
    for i in range(len(weights)):
        total += np.float64(derivatives[i] * weights[i])
        gradient[i] += gate * derivatives[i]
        derivatives[i] = 0
    return total
