"""K-means by cosine. Centres are fitted to a sample, and every point then joins its nearest."""

import numpy as np

from crftool.arrays import Array, Floats, Offsets
from crftool.system.threads import Workers
from crftool.vectors.reduction import unit_rows
from crftool.vectors.table import CLUSTER_COUNTS

SAMPLE_POINTS = 30_000
ROUNDS = 8
PART_POINTS = 512  # whose cosines stay in cache
LEAST_MEMBERS = 2  # of an average cluster, so that few words still give clusters and not single words


def cluster(points: Array, workers: Workers) -> Array:
    """[R, len(CLUSTER_COUNTS)] each point's cluster in each clustering."""
    random = np.random.default_rng(0)
    sample = unit_rows(points[_sample(len(points), random)])
    clusters = np.empty((len(points), len(CLUSTER_COUNTS)), np.uint16)
    for level, count in enumerate(CLUSTER_COUNTS):
        # With few points, all the counts shrink alike.
        count = min(count, max(2, count * len(points) // (LEAST_MEMBERS * CLUSTER_COUNTS[-1])))
        centres = sample[random.permutation(len(sample))[:count]]
        for _ in range(ROUNDS):
            centres = _centres(sample, _nearest(sample, centres, workers), len(centres))
        clusters[:, level] = _nearest(points, centres, workers)
    return clusters


def _sample(count: int, random: np.random.Generator) -> Offsets:
    """Half from the start, where most files have the frequent words, and half from all the rest."""
    if count <= SAMPLE_POINTS:
        return np.arange(count)
    half = SAMPLE_POINTS // 2
    return np.concatenate([np.arange(half), half + random.choice(count - half, half, replace=False)])


def _nearest(points: Array, centres: Floats, workers: Workers) -> Offsets:
    columns = np.ascontiguousarray(centres.T)

    def of_part(start: int) -> Array:
        nearest: Array = (points[start : start + PART_POINTS] @ columns).argmax(axis=1)
        return nearest

    return np.concatenate(workers.map(of_part, range(0, len(points), PART_POINTS)))


def _centres(sample: Floats, clusters: Offsets, count: int) -> Floats:
    sums = np.stack([np.bincount(clusters, axis, count) for axis in sample.T], axis=1)
    return unit_rows(sums.astype(np.float32))
