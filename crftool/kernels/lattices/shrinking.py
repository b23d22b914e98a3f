"""The soft threshold: x moves towards zero by the threshold, and no further. None leaves it as it is."""

from typing import Any

import numpy as np

from crftool.kernels.runtime.jit import inlined
from crftool.kernels.runtime.simd import maximum, minimum

Threshold = np.float32 | None


@inlined
def shrunk(x: np.float32, threshold: Threshold) -> np.float32:
    if threshold is None:
        return x
    return x - max(min(x, threshold), -threshold)


@inlined
def shrunk_lanes(x: Any, threshold: Threshold) -> Any:
    if threshold is None:
        return x
    return x - maximum(minimum(x, threshold), -threshold)
