"""Stochastic descent on the WARP loss, which ranks a token's gold label above the others."""

import itertools

import numpy as np

from crftool.arrays import zeros
from crftool.kernels.learning import warp
from crftool.learners.objective import Objective
from crftool.learners.progress import Pass, Passes, Start
from crftool.settings import Settings

RATE = 0.1  # for a token with one attribute
RADIUS = 2.0  # the bound on an embedding's norm
SLICE_DRAWS = 1 << 28  # floats that one call may multiply, which Ctrl-C must wait for


def memory(objective: Objective) -> int:
    return 4 * 3 * objective.network.size + 8 * objective.data.tokens


def learn(objective: Objective, settings: Settings, start: Start) -> Passes:
    data, labels, placement = objective.data, objective.chain.labels, objective.structure.nodes.placement
    weights, random = start.weights, np.random.default_rng(settings.seed)
    label_points = objective.network.layers(weights)["labels"].ravel()
    rank_weights = np.append(0.0, np.cumsum(1 / np.arange(1, labels)))
    scratch, mean = (zeros(placement.width), zeros(placement.width)), zeros(len(weights))
    first_rate = RATE / max(len(data.nodes.ids) / data.tokens, 1)
    calls = -(-data.tokens * labels * placement.width // SLICE_DRAWS)
    for done in itertools.count():
        steps, loss, rate = 0, 0.0, first_rate / (1 + done / 2)
        for order in np.array_split(random.permutation(data.tokens), calls):
            seed = int(random.integers(1 << 62))
            stepped, lost = warp.rank_steps(
                data.nodes,
                placement,
                data.gold,
                order,
                rank_weights,
                rate,
                RADIUS,
                seed,
                weights,
                label_points,
                *scratch,
            )
            steps, loss = steps + stepped, loss + lost
        mean = mean + (weights - mean) * np.float32(3 / (done + 3))  # later passes count for more
        yield Pass("warp", mean, loss)
        if not steps:
            break
    return "every gold label leads by the margin"
