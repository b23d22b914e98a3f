"""The implementation of `crftool.pycrfsuite`."""
