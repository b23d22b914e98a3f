"""Cutting vectors down to a byte for each of their principal axes."""

import numpy as np

from crftool.arrays import Array, Floats
from crftool.vectors.table import POINT_SPREAD

DIMENSIONS = 96


def unit_rows(vectors: Array) -> Floats:
    """Each at length 1, or 0. A vector's length tells more of its word's frequency than of its meaning."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    factors = 1 / np.maximum(lengths, np.finfo(np.float32).tiny)
    units: Floats = vectors * factors.astype(np.float32)[:, None]
    return units


class Reduction:
    def __init__(self, sample: Floats) -> None:
        units = unit_rows(sample)
        self._centre = units.mean(axis=0, dtype=np.float64).astype(np.float32)
        units -= self._centre
        variances, axes = np.linalg.eigh((units.T @ units).astype(np.float64) / len(units))  # rising
        spread = np.sqrt(max(variances[-DIMENSIONS:].mean(), 1e-12))
        self._axes = (axes[:, ::-1][:, :DIMENSIONS] * (POINT_SPREAD / spread)).astype(np.float32)

    def points(self, vectors: Floats) -> Array:
        """[any, D] int8"""
        projected = (unit_rows(vectors) - self._centre) @ self._axes
        points: Array = np.rint(projected).clip(-127, 127).astype(np.int8)
        return points
