"""Intervals from the paired bootstrap (Koehn, EMNLP 2004)."""

from typing import NamedTuple

import numpy as np

from crftool.arrays import Doubles

RESAMPLES = 2_000
TAILS = (2.5, 97.5)  # percentiles


class Estimate(NamedTuple):
    """A fraction, and its 95% interval."""

    value: float
    low: float
    high: float


def resampled_sums(counts: Doubles) -> Doubles:
    """From [items, ...] to [1 + RESAMPLES, ...]: the sum of the items as they are, and then of each draw."""
    random = np.random.default_rng(0)
    items = len(counts)
    flat = counts.reshape(items, -1)
    sums = [np.bincount(random.integers(items, size=items), minlength=items) @ flat for _ in range(RESAMPLES)]
    return np.reshape([flat.sum(axis=0), *sums], (-1, *counts.shape[1:]))


def estimate(samples: Doubles) -> Estimate:
    """From a score of each of those sums."""
    return Estimate(float(samples[0]), *np.percentile(samples[1:], TAILS).tolist())
