"""Kernels that turn bytes into cells, strings and attribute numbers."""
