"""CRF++'s Python binding. Write `from crftool import CRFPP` in place of `import CRFPP`."""

from crftool.compat.crfpp import VERSION, Model, Tagger

__all__ = ["VERSION", "Model", "Tagger"]
