"""A step of Adam (Kingma and Ba, ICLR 2015)."""

import numpy as np

from crftool.arrays import Floats
from crftool.kernels.runtime.jit import streaming_kernel

KEPT_SLOPE, KEPT_SQUARE = np.float32(0.9), np.float32(0.999)  # of the running means, at each step
NEW_SLOPE, NEW_SQUARE = np.float32(1 - KEPT_SLOPE), np.float32(1 - KEPT_SQUARE)
TINY = np.float32(1e-12)  # keeps zero out of the divisor, and slow denormal numbers out of both means


@streaming_kernel
def adam_step(weights: Floats, gradient: Floats, slopes: Floats, squares: Floats, rate: np.float32) -> None:
    for i in range(len(weights)):
        slopes[i] = KEPT_SLOPE * slopes[i] + NEW_SLOPE * gradient[i] + TINY
        squares[i] = KEPT_SQUARE * squares[i] + NEW_SQUARE * gradient[i] * gradient[i] + TINY
        weights[i] -= rate * slopes[i] / np.sqrt(squares[i])
