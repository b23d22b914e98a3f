"""The only modules that import numba. A process needs them only if it has something to compile."""
