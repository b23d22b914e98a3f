"""The short way through features/dicts.py, for a few tokens that are made of Python's plainest types."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crftool.corpus.strings import StringSet, to_bytes, with_slack
from crftool.features.dataset import UNIT_VALUES
from crftool.kernels.lattices.scoring import Bags

LARGEST_VALUE = 1e15  # its square must fit in float32


def encode_plain_tokens(tokens: Sequence[Any], attributes: StringSet) -> Bags | None:
    """Unknown attributes are left out. None if the tokens hold anything unusual, or wrong."""
    names: list[str] = []
    values: dict[int, float] = {}  # by place among the names; the others are 1
    starts = [0]
    try:
        for token in tokens:
            if type(token) is dict:
                _collect(token, "", names, values)
            elif type(token) in (list, tuple):
                names += token
            else:
                return None
            starts.append(len(names))
        text = to_bytes("\0".join(["", *names, ""]))
    except (TypeError, UnicodeError):
        return None
    marks = np.flatnonzero(np.frombuffer(text, np.uint8) == 0)
    if len(marks) != len(names) + 1:
        return None
    numbers = attributes.find(with_slack(text), marks[:-1] + 1, marks[1:], add=False)
    known, amounts = np.flatnonzero(numbers >= 0), UNIT_VALUES
    if values:
        amounts = np.ones(len(names), np.float32)
        amounts[list(values)] = list(values.values())
        amounts = amounts[known]
    return Bags(known.searchsorted(starts), numbers[known], amounts)


def _collect(token: dict[str, Any], prefix: str, names: list[str], values: dict[int, float]) -> None:
    """Raises TypeError at anything unusual."""
    for key, value in token.items():
        kind = type(value)
        if kind is str:
            names.append(prefix + key + ":" + value)
        elif kind is bool:
            if value:
                names.append(prefix + key)
        elif kind in (float, int) and abs(value) < LARGEST_VALUE:
            if value != 1:
                values[len(names)] = value
            names.append(prefix + key)
        elif kind is dict:
            _collect(value, prefix + key + ":", names, values)
        elif kind in (list, tuple):
            names += [prefix + key + ":" + member for member in value]
        else:
            raise TypeError
