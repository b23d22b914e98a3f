"""Stochastic descent on the WARP loss, which ranks a token's gold label above the others.

A token whose label is unknown is left out.
"""

import math

import numpy as np

from crftool.base.arrays import zeros
from crftool.kernels.learning.warp import Space, rank_steps
from crftool.learning.learners.interface import Job, Pass, Passes, Stop
from crftool.learning.learners.store import Extent, Store, random_order

RATE = 0.1  # the first learning rate, for a token with one attribute
RADIUS = 2.0  # the bound on an embedding's norm
# This bounds the multiplications in one call to the kernel, which Ctrl-C must wait for.
CALL_FLOATS = 1 << 28
VECTORS = 4  # They are the mean, the last pass's copy of it, and two temporaries.
ORDER_BYTES = 64  # Drawing the order of visits takes this much for each token.


def bytes_needed(size: int, extent: Extent) -> int:
    return 4 * VECTORS * size + ORDER_BYTES * extent.tokens


def learn(job: Job, store: Store) -> Passes:
    """Yield the running mean of the embeddings after each pass, until no margin is violated."""
    extent = store.extent
    random = job.random
    weights = job.state.keep("weights", job.weights)
    labels, dimensions = extent.chain.labels, job.network.structure.nodes.placement.width
    space = Space(
        attributes=weights,
        labels=job.network.layers(weights)["labels"].ravel(),
        radius=RADIUS,
        rank_weights=np.append(0.0, np.cumsum(1 / np.arange(1, labels))),
        token=zeros(dimensions),
        difference=zeros(dimensions),
    )
    first_rate = RATE / max(extent.entries / extent.tokens, 1)
    mean = job.state.keep("mean", zeros(len(weights)))
    passes = job.state.number("passes")
    while True:
        rate = first_rate / (1 + int(passes) / 2)
        loss = 0.0
        for batch in store.batches(random):
            visits = batch.problem.targets.is_single.astype(int)
            calls = math.ceil(batch.tokens * labels * dimensions / CALL_FLOATS)
            for order in np.array_split(random_order(visits, random), calls):
                loss += rank_steps(batch.problem, order, rate, int(random.integers(1 << 62)), space)
        mean += (weights - mean) * np.float32(3 / (passes + 3))  # Later passes count for more.
        passes += 1
        yield Pass(mean.copy(), loss)
        if loss == 0:
            return Stop("every gold label leads by the margin")
