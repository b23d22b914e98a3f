"""Fast sequence labelling with conditional random fields."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crftool.errors import CrftoolError

if TYPE_CHECKING:
    from crftool.api import Tagger, load, train
    from crftool.estimator import CRF as CRF

__version__ = "0.2.0"
__all__ = ["CrftoolError", "Tagger", "load", "train"]

# Imported on first use, so that `crftool --help` does not wait for numba.
_HOMES = {"Tagger": "api", "load": "api", "train": "api", "CRF": "estimator"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crftool' has no attribute {name!r}")
    return getattr(import_module(f"crftool.{_HOMES[name]}"), name)
