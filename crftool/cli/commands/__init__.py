"""A file for each command of `crftool`."""
