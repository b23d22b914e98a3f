"""Cells as real numbers."""

import math
import re

import numpy as np

from crftool.base.arrays import Doubles
from crftool.corpus.text.column import Column
from crftool.corpus.text.normalisation import normalised
from crftool.kernels.text.marshalled import LARGEST_VALUE

DECIMAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")


def number_in(cell: str) -> float:
    """Return the number that a cell spells, or NaN if it spells none that a model could weigh."""
    text = normalised(cell).strip().replace("\N{MINUS SIGN}", "-")
    number = float(text) if DECIMAL.fullmatch(text) else math.nan
    return number if abs(number) < LARGEST_VALUE else math.nan


def numbers_in(column: Column) -> Doubles:
    """Return each token's number [N], or NaN."""
    return np.fromiter(map(number_in, column.values.as_texts()), np.float64)[column.codes]
