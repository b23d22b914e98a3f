"""Scoring labels that are made of parts, such as NOUN and Case=Acc, through which they share weights.

A row of weights has a cell for each of the L labels, and then one for each part. A label's score is its own
cell plus those of its parts. Labels are sorted, so eight neighbours have few parts between them, and can be
scored together: a *tile* is a vector that marks which of the eight have one part.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Floats, Ids, Offsets, offsets_of, zeros
from crftool.kernels.runtime.access import item, tail
from crftool.kernels.runtime.jit import inlined, light_kernel
from crftool.kernels.runtime.simd import load, splat, store


class Parts(NamedTuple):
    """Which labels have which parts, both by label and in tiles."""

    starts: Offsets  # [L + 1] Label j has the parts in cells[starts[j]:starts[j + 1]].
    cells: Ids
    tile_starts: Offsets  # [P / 8 + 1] the tiles of each group of eight labels, or [1] if there are none
    tile_cells: Ids  # the cell of each tile's part
    tiles: Floats  # [tiles, 8] 1 for each label that has the part, and otherwise 0

    @classmethod
    def of(cls, cells_of_labels: Sequence[Sequence[int]]) -> "Parts":
        """Lay out the cells of each label's parts."""
        counts = list(map(len, cells_of_labels))
        cells = np.fromiter(itertools.chain(*cells_of_labels), np.int32)
        groups, lanes = np.divmod(np.repeat(np.arange(len(counts)), counts), LANES)
        width = cells.max(initial=0) + 1
        keys, numbers = np.unique(groups * width + cells, return_inverse=True)
        tiles = zeros(len(keys) * LANES)
        tiles[numbers * LANES + lanes] = 1
        tile_starts = offsets_of(np.bincount(keys // width))
        return cls(offsets_of(counts), cells, tile_starts, (keys % width).astype(np.int32), tiles)


@inlined
def add_parts(parts: Parts, row: Floats) -> None:
    """Add to each label's cell in the row those of its parts."""
    for group in range(len(parts.tile_starts) - 1):
        total = splat(0)
        for k in range(item(parts.tile_starts, group), item(parts.tile_starts, group + 1)):
            total += load(parts.tiles, k * LANES) * item(row, item(parts.tile_cells, k))
        store(row, group * LANES, load(row, group * LANES) + total)


@light_kernel(lambda parts, count, **_: 3 * count * len(parts.tile_cells))
def add_parts_to_rows(parts: Parts, count: int, stride: int, rows: Floats) -> None:
    """Apply `add_parts` to each of the rows [count, stride]."""
    for row in range(count):
        add_parts(parts, tail(rows, row * stride))
