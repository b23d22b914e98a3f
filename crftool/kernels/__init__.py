"""All the numba code, as kernels that read and write arrays. They allocate nothing and check no index."""
