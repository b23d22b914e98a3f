"""The helper that scripts import from sklearn_crfsuite.utils."""

from collections.abc import Iterable
from typing import TypeVar

Label = TypeVar("Label")


def flatten(y: Iterable[Iterable[Label]]) -> list[Label]:
    return [label for labels in y for label in labels]
