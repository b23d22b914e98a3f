"""The macros that read cells as numbers: %number, %magnitude and %change."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from crftool.base.arrays import Floats, Offsets
from crftool.corpus.text.column import Column
from crftool.corpus.text.numbers import number_in, numbers_in
from crftool.kernels.text import expansion

NUMBER_MACROS = ("number", "magnitude", "change")
NOT_A_NUMBER = "_none"


def magnitude(number: float) -> str:
    """Return a number rounded towards zero to a power of two, such as 256 for 300."""
    if math.isnan(number):
        return NOT_A_NUMBER
    return f"{math.copysign(math.ldexp(0.5, math.frexp(number)[1]), number):g}" if number else "0"


def presence(cell: str) -> str:
    """Return the text of %number. It is empty for a number, which is the attribute's value instead."""
    return NOT_A_NUMBER if math.isnan(number_in(cell)) else ""


def changes(column: Column, offsets: Offsets) -> Column:
    """Return the magnitude of each token's number less that of the token before."""
    differences = np.diff(numbers_in(column), prepend=math.nan)
    differences[offsets[:-1][np.diff(offsets) > 0]] = math.nan
    # Differences with the same sign and exponent have one name, so only one of them is spelled.
    fractions, exponents = np.frexp(differences)
    rounded, codes = np.unique(np.ldexp(np.sign(fractions) / 2, exponents), return_inverse=True)
    return Column.of(map(magnitude, rounded.tolist())).take(codes)


def values_at(
    reads: Sequence[tuple[int, int, bool]], column_of: Callable[[int], Column], offsets: Offsets
) -> Floats:
    """Return the values [N, K] of K lines of %number, each of which reads a (column, row, absolute).

    Where there is no number, a line gives another attribute, such as that of the padding, with the value 1.
    """
    tokens = offsets.item(-1)
    numbers = {k: np.nan_to_num(numbers_in(column_of(k)), nan=1) for k in {k for k, _, _ in reads}}
    own, sources = np.arange(tokens, dtype=np.int32), np.empty(tokens, np.int32)
    values = np.empty((tokens, len(reads)), np.float32)
    for line, (column, row, absolute) in enumerate(reads):
        expansion.shift(own, offsets, row, absolute, tokens, sources)
        values[:, line] = np.append(numbers[column], 1).take(sources, mode="clip")
    return values
