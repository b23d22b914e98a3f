"""Stochastic descent on the WARP loss, which ranks a token's gold label above the others.

A token whose label is unknown is left out.
"""

import itertools
import math

import numpy as np

from crftool.arrays import zeros
from crftool.kernels.learning.warp import Space, rank_steps
from crftool.learners.interface import Job, Pass, Passes, Stop
from crftool.learners.store import Store

RATE = 0.1  # for a token with one attribute
RADIUS = 2.0  # the bound on an embedding's norm
CALL_FLOATS = 1 << 28  # that one call may multiply, which Ctrl-C must wait for


def memory(size: int, store: Store) -> int:
    return 4 * 3 * size + 64 * store.tokens


def learn(job: Job, store: Store) -> Passes:
    problem, weights = store.problem, job.weights
    labels, dimensions = problem.chain.labels, problem.node_placement.width
    space = Space(
        attributes=weights,
        labels=job.network.layers(weights)["labels"].ravel(),
        radius=RADIUS,
        rank_weights=np.append(0.0, np.cumsum(1 / np.arange(1, labels))),
        token=zeros(dimensions),
        apart=zeros(dimensions),
    )
    random = np.random.default_rng(job.settings.seed)
    first_rate = RATE / max(len(problem.nodes.ids) / store.tokens, 1)
    calls = math.ceil(store.tokens * labels * dimensions / CALL_FLOATS)
    visits = (problem.gold >= 0).astype(int)
    mean = zeros(len(weights))
    for done in itertools.count():
        rate = first_rate / (1 + done / 2)
        loss = 0.0
        for order in np.array_split(store.order(visits, random), calls):
            loss += rank_steps(problem, order, rate, int(random.integers(1 << 62)), space)
        mean = mean + (weights - mean) * np.float32(3 / (done + 3))  # later passes count for more
        yield Pass(mean, loss)
        if loss == 0:
            break
    return Stop("every gold label leads by the margin")
