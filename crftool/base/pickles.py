"""The module names that pickles record.

A pickle finds a class by its module's name, so moving the class would break it. A class that users get
therefore records its documented path. Release 0.2.0 recorded private paths, which `OldModules` serves.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TypeVar

Class = TypeVar("Class", bound=type)

# Each module that 0.2.0's pickles name and that is gone, with the module that offers its classes now.
MOVED = {
    "crftool.annotation.review": "crftool",
    "crftool.annotation.suggestion": "crftool",
    "crftool.errors": "crftool.base.errors",
    "crftool.estimator.crf": "crftool",
    "crftool.estimator.fitted": "crftool.compat.estimator.fitted",
    "crftool.evaluation.bootstrap": "crftool",
    "crftool.evaluation.comparison": "crftool",
    "crftool.evaluation.scores": "crftool",
    "crftool.inspection.explanation": "crftool",
    "crftool.labels.chunks": "crftool.corpus.labels.chunks",
    "crftool.labels.label_set": "crftool.corpus.labels.label_set",
    "crftool.pycrfsuite.dump": "crftool.pycrfsuite",
    "crftool.pycrfsuite.instances": "crftool.compat.crfsuite.items",
    "crftool.pycrfsuite.items": "crftool.pycrfsuite",
    "crftool.pycrfsuite.log": "crftool.pycrfsuite",
    "crftool.pycrfsuite.tagger": "crftool.pycrfsuite",
    "crftool.pycrfsuite.trainer": "crftool.pycrfsuite",
    "crftool.tagging.predictor": "crftool",
    "crftool.text.strings": "crftool.corpus.text.strings",
    "crftool.text.tokeniser": "crftool.corpus.text.tokeniser",
    "crftool.training.tuning": "crftool",
    "crftool.vectors.table": "crftool.features.vectors.table",
}


def public(module: str) -> Callable[[Class], Class]:
    """Return a decorator that makes pickles name a class by the documented module that exports it."""

    def rename(cls: Class) -> Class:
        cls.__module__ = module
        return cls

    return rename


class OldModules:
    """A finder and loader, for `sys.meta_path`, of the modules in MOVED and of their packages."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if any(old == name or old.startswith(f"{name}.") for old in MOVED):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to Python to make an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        if new := MOVED.get(module.__name__):
            vars(module)["__getattr__"] = partial(getattr, import_module(new))
