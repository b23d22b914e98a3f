"""The word vectors around each token, which a hidden layer reads."""

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets
from crftool.features.vectors.table import POINT_SPREAD
from crftool.kernels.text.strings import ABSENT

REACH = 2
WORDS = 2 * REACH + 1


def windows_of(rows: Ids, offsets: Offsets) -> Ids:
    """[N, WORDS] from each token's row among the vectors. Beyond its sentence's ends they are ABSENT."""
    sentences = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    places = np.arange(len(rows)) + REACH * (sentences + 1)  # with a gap before each sentence
    spaced = np.full(len(rows) + REACH * len(offsets), ABSENT, np.int32)
    spaced[places] = rows
    windows: Ids = spaced[places[:, None] + np.arange(-REACH, REACH + 1)]
    return windows


def window_inputs(points: Array, windows: Ids) -> Floats:
    """[tokens, WORDS * D] numbers of about size 1, and zeros where there is no vector."""
    around = points[windows]
    around[windows == ABSENT] = 0
    inputs: Floats = np.multiply(around, 1 / POINT_SPREAD, dtype=np.float32)
    return inputs.reshape(len(windows), -1)
