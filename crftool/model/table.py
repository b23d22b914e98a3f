"""A trained model's weights for one kind of attribute."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Array, Flags, Floats, Offsets, offsets_of, ranges, zeros
from crftool.kernels.lattices.scoring import Placement, is_sparse


def dense_placement(width: int) -> Placement:
    """Return the placement in which every attribute has a whole row of `width` weights."""
    return Placement(width, np.zeros(0, np.int64), np.zeros(0, np.int32))


class Entries(NamedTuple):
    """A list of single weights, in order of attribute and then of cell."""

    attributes: Offsets
    cells: Offsets  # each weight's index in its attribute's dense row
    weights: Floats


@dataclass(frozen=True, eq=False)
class WeightTable:
    """A row of weights for each attribute, dense or sparse, without padding.

    An edge row is a flat [L, L] matrix, indexed by the previous label and then by the current one.
    """

    count: int  # A
    placement: Placement
    storage: Floats  # the weights, and then LANES spare floats that `gather` may read

    @classmethod
    def blank(cls, count: int, placement: Placement) -> "WeightTable":
        """Return a table of zeros for `count` attributes."""
        size = int(placement.starts[-1]) if is_sparse(placement) else count * placement.width
        return cls(count, placement, zeros(size + LANES))

    @classmethod
    def of_entries(cls, count: int, width: int, entries: Entries) -> "WeightTable":
        """Return a sparse table of these weights, for `count` attributes."""
        starts = offsets_of(np.bincount(entries.attributes, minlength=count))
        table = cls.blank(count, Placement(width, starts, entries.cells.astype(np.int32)))
        table.weights[:] = entries.weights
        return table

    @classmethod
    def of_rows(cls, rows: Floats) -> "WeightTable":
        """Return a dense table that holds a copy of the rows [A, width]."""
        table = cls.blank(len(rows), dense_placement(rows.shape[1]))
        table.rows()[:] = rows
        return table

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.placement)

    @property
    def weights(self) -> Floats:
        return self.storage[:-LANES]

    def firsts(self) -> Offsets:
        """Return where each attribute's weights start, as an array [A]."""
        return self.placement.starts[:-1] if self.is_sparse else np.arange(self.count) * self.placement.width

    def entries(self, places: Offsets | None = None) -> Entries:
        """Return the entries at these indices of `weights`; by default, all that are not zero."""
        places = np.flatnonzero(self.weights) if places is None else places
        if not self.is_sparse:
            return Entries(
                places // self.placement.width, places % self.placement.width, self.weights[places]
            )
        attributes = np.searchsorted(self.placement.starts, places, side="right") - 1
        return Entries(attributes, self.placement.cells[places].astype(np.int64), self.weights[places])

    def rows(self, attributes: Array | slice = slice(None)) -> Floats:
        """Return these attributes' rows as a dense matrix, which is a view for a slice of a dense table."""
        if not self.is_sparse:
            return self.weights.reshape(self.count, self.placement.width)[attributes]
        starts = self.placement.starts[:-1][attributes]
        lengths = self.placement.starts[1:][attributes] - starts
        places = ranges(starts, lengths)
        rows = np.zeros((len(lengths), self.placement.width), np.float32)
        rows[np.repeat(np.arange(len(lengths)), lengths), self.placement.cells[places]] = self.weights[places]
        return rows

    def take(self, attributes: Offsets) -> "WeightTable":
        """Return a table of these attributes' rows, in that order."""
        if not self.is_sparse:
            table = WeightTable.blank(len(attributes), self.placement)
            # With "clip", numpy writes straight to `out` and needs no buffer.
            np.take(self.rows(), attributes, axis=0, out=table.rows(), mode="clip")
            return table
        width, starts, cells = self.placement
        lengths = np.diff(starts)[attributes]
        places = ranges(starts[attributes], lengths)
        table = WeightTable.blank(len(attributes), Placement(width, offsets_of(lengths), cells[places]))
        table.weights[:] = self.weights[places]
        return table

    def only(self, kept: Flags) -> "WeightTable":
        """Return a sparse table of the marked weights."""
        return WeightTable.of_entries(self.count, self.placement.width, self.entries(np.flatnonzero(kept)))

    def densified_if_smaller(self) -> "WeightTable":
        """Return a dense copy of the table if that takes fewer bytes, and otherwise the table itself."""
        width, starts, cells = self.placement
        dense_bytes = self.count * width * self.storage.itemsize
        if dense_bytes >= self.weights.nbytes + starts.nbytes + cells.nbytes:
            return self
        return WeightTable.of_rows(self.rows())

    def scaled(self, factor: float) -> "WeightTable":
        return WeightTable(self.count, self.placement, self.storage * np.float32(factor))
