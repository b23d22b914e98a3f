"""The inner loops of training the dense network. A dropout factor is 0 for what is dropped.

Each of these stands for several of numpy's calls, between which threads would queue for the interpreter.
"""

import numpy as np

from crftool.base.arrays import LANES, Array, Floats, Ids, Offsets
from crftool.kernels.lattices.scoring import Bags, entries
from crftool.kernels.runtime.access import item, set_item
from crftool.kernels.runtime.jit import kernel, streaming_kernel
from crftool.kernels.runtime.simd import load, maximum, splat, store


@kernel
def take_inputs(
    table: Array, scale: np.float32, rows: Ids, tokens: Offsets, factors: Floats, out: Floats
) -> None:
    """Fill out [tokens, W, E] with those tokens' dense inputs, times their dropout factors.

    A token's inputs are `scale` times the rows of `table` [R, E] that it lists in `rows` [N, W].
    """
    for t, token in enumerate(tokens):
        for place, row in enumerate(rows[token]):
            vector, own_factors, own = table[max(row, 0)], factors[t, place], out[t, place]
            size = scale if row >= 0 else np.float32(0)
            for d in range(len(own)):
                own[d] = np.float32(vector[d]) * size * own_factors[d]


@kernel
def take_bags(bags: Bags, tokens: Offsets, factors: Floats, out: Bags) -> None:
    """Fill `out` with those tokens' attributes that are not dropped, each with its factor as its value."""
    met = kept = 0
    for t, token in enumerate(tokens):
        for entry in entries(bags, token):
            set_item(out.ids, kept, item(bags.ids, entry))
            set_item(out.values, kept, item(factors, met))
            kept += int(item(factors, met) > 0)
            met += 1
        set_item(out.starts, t + 1, kept)


@kernel
def rectify(units: Floats, sums: Floats, bias: Floats, factors: Floats) -> None:
    """Set units = max(0, units + sums + bias) * factors."""
    for row in range(0, len(units), len(bias)):
        for j in range(0, len(bias), LANES):
            total = load(units, row + j) + load(sums, row + j) + load(bias, j)
            store(units, row + j, maximum(total, splat(0)) * load(factors, row + j))


@kernel
def through_rectifier(derivatives: Floats, units: Floats, factors: Floats) -> None:
    """Turn derivatives by the units' outputs into derivatives by their inputs."""
    for k in range(len(derivatives)):
        derivatives[k] *= factors[k] * np.float32(units[k] > 0)


# Adam's decay rates for the running means of the gradient and of its square (Kingma and Ba, ICLR 2015).
BETA_1, BETA_2 = np.float32(0.9), np.float32(0.999)
ONE_LESS_BETA_1, ONE_LESS_BETA_2 = np.float32(1 - BETA_1), np.float32(1 - BETA_2)
TINY = np.float32(1e-12)  # It keeps zero out of the divisor, and slow denormal numbers out of both means.


@streaming_kernel
def adam_step(weights: Floats, gradient: Floats, means: Floats, squares: Floats, rate: np.float32) -> None:
    """Update Adam's running means and the weights. `rate` must include the bias correction."""
    for i in range(len(weights)):
        means[i] = BETA_1 * means[i] + ONE_LESS_BETA_1 * gradient[i] + TINY
        squares[i] = BETA_2 * squares[i] + ONE_LESS_BETA_2 * gradient[i] * gradient[i] + TINY
        weights[i] -= rate * means[i] / np.sqrt(squares[i])
