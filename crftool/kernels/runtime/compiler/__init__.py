"""All that imports numba, which only a process that has something to compile needs."""
