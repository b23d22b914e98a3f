"""All that imports numba: dispatchers, their cache, and the machine code of `access` and `simd`."""
