"""All numba code: arrays in, arrays out. Kernels allocate nothing and check no index."""
