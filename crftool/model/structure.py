"""Where a model's weights lie during training, in one flat vector."""

from dataclasses import dataclass

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets, offsets_of, padded
from crftool.base.lazy import cached_property
from crftool.kernels.lattices.chain import Chain, Tables
from crftool.kernels.lattices.pruned import Pruning
from crftool.kernels.lattices.scoring import Placement, is_sparse
from crftool.model.table import Entries, WeightTable, dense_placement


@dataclass(frozen=True, eq=False)
class WeightBlock:
    """The layout of the node weights or of the edge weights, within the flat vector.

    A *cell* is an index into a trained model's row, such as a label or a pair of labels. In training, rows
    are padded and may hold the cells in another order.
    """

    count: int  # A, the number of attributes
    placement: Placement  # Its `cells` are indices in a training row, as `places` gives them.
    places: Ids  # each cell's index in a training row, or -1 if it has none

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.placement)

    @property
    def size(self) -> int:
        """The number of floats in the block, padding included."""
        return padded(int(self.placement.starts[-1])) if self.is_sparse else self.count * self.placement.width

    def starts(self) -> Offsets:
        """Return where each attribute's weights start, and where the last one's end, as an array [A + 1]."""
        return self.placement.starts if self.is_sparse else np.arange(self.count + 1) * self.placement.width

    def weight_counts(self) -> Offsets:
        """Return how many weights each attribute has, not counting padding."""
        if not self.is_sparse:
            return np.full(self.count, len(self.places))
        return np.diff(offsets_of(self.placement.cells >= 0)[self.placement.starts])

    def in_use(self) -> Offsets:
        """Return the positions in the block that hold weights and not padding."""
        if self.is_sparse:
            return np.flatnonzero(self.placement.cells >= 0)
        return (np.arange(self.count)[:, None] * self.placement.width + self.places).ravel()

    def to_table(self, weights: Floats, keeps_rows: bool = False) -> WeightTable:
        """Return the block's weights as a trained model holds them, without padding and in order of cell.

        A sparse table leaves out the zeros. With `keeps_rows` it does not in a whole row, which is faster.
        """
        width = len(self.places)
        if self.is_sparse:
            used = self.in_use()
            lengths = np.diff(self.placement.starts)
            is_in_row = np.repeat(keeps_rows & (lengths == self.placement.width), lengths)
            used = used[(weights[used] != 0) | is_in_row[used]]
            attributes = np.searchsorted(self.placement.starts, used, side="right") - 1
            cells = self._cell_at[self.placement.cells[used]]
            order = np.argsort(attributes * width + cells, kind="stable")
            entries = Entries(attributes, cells[order], weights[used[order]])
            return WeightTable.of_entries(self.count, width, entries)
        table = WeightTable.blank(self.count, dense_placement(width))
        rows = weights.reshape(self.count, self.placement.width)
        out = table.weights.reshape(self.count, width)
        if self.count and self.places[-1] == width - 1:  # The cells are already in order.
            out[:] = rows[:, :width]
        elif self.count:
            np.take(rows, self.places, axis=1, out=out, mode="clip")
        return table

    def positions(self, attributes: Array, cells: Array) -> Offsets:
        """Return the position in the block of each (attribute, cell), all of which must have a weight."""
        dense: Offsets = attributes * self.placement.width + self.places[cells]
        if not self.is_sparse:
            return dense
        used = self.in_use()
        owners = np.searchsorted(self.placement.starts, used, side="right") - 1
        return used[np.searchsorted(owners * self.placement.width + self.placement.cells[used], dense)]

    @cached_property
    def _cell_at(self) -> Offsets:
        """The cell at each index of a training row, which is the inverse of `places`."""
        cells = np.zeros(self.placement.width, np.int64)
        cells[self.places[self.places >= 0]] = np.flatnonzero(self.places >= 0)
        return cells


@dataclass(frozen=True, eq=False)
class Structure:
    """The layout of the flat vector: the node weights, the edge weights, and then any layers."""

    chain: Chain
    nodes: WeightBlock
    edges: WeightBlock
    pruning: Pruning | None = None  # how the weights become a lattice, if that is pruned

    @property
    def size(self) -> int:
        """The number of floats in the two blocks, after which the layers start."""
        return self.nodes.size + self.edges.size

    def split(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Return views of the node weights, the edge weights, and the layers that the type of model adds."""
        return weights[: self.nodes.size], weights[self.nodes.size : self.size], weights[self.size :]

    def tables(self, weights: Floats) -> Tables:
        """Return views of the node weights and the edge weights."""
        return Tables(*self.split(weights)[:2])
