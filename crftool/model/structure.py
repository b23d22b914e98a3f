"""Where a model's weights lie during training, in one flat vector."""

from dataclasses import dataclass

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets, offsets_of, padded
from crftool.base.lazy import cached_property
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.scoring import Placement, is_sparse
from crftool.model.table import Entries, WeightTable, dense_placement


@dataclass(frozen=True, eq=False)
class WeightBlock:
    """The weights of one kind of attribute. Rows are padded, and a model's cells may lie in another order."""

    count: int  # A
    placement: Placement
    places: Ids  # where a row holds each cell of the trained model's row; -1 if nowhere

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.placement)

    @property
    def size(self) -> int:
        return padded(int(self.placement.starts[-1])) if self.is_sparse else self.count * self.placement.width

    def starts(self) -> Offsets:
        """[A + 1] where each attribute's weights start."""
        return self.placement.starts if self.is_sparse else np.arange(self.count + 1) * self.placement.width

    def weight_counts(self) -> Offsets:
        """How many weights each attribute really has."""
        if not self.is_sparse:
            return np.full(self.count, len(self.places))
        return np.diff(offsets_of(self.placement.cells >= 0)[self.placement.starts])

    def in_use(self) -> Offsets:
        """Where the real weights lie, as opposed to padding."""
        if self.is_sparse:
            return np.flatnonzero(self.placement.cells >= 0)
        return (np.arange(self.count)[:, None] * self.placement.width + self.places).ravel()

    def to_table(self, weights: Floats) -> WeightTable:
        width = len(self.places)
        if self.is_sparse:
            used = self.in_use()
            used = used[weights[used] != 0]
            attributes = np.searchsorted(self.placement.starts, used, side="right") - 1
            cells = self._cell_at[self.placement.cells[used]]
            order = np.argsort(attributes * width + cells, kind="stable")
            entries = Entries(attributes, cells[order], weights[used[order]])
            return WeightTable.of_entries(self.count, width, entries)
        table = WeightTable.blank(self.count, dense_placement(width))
        rows = weights.reshape(self.count, self.placement.width)
        out = table.weights.reshape(self.count, width)
        if self.count and self.places[-1] == width - 1:
            out[:] = rows[:, :width]
        elif self.count:
            np.take(rows, self.places, axis=1, out=out, mode="clip")
        return table

    def positions(self, attributes: Array, cells: Array) -> Offsets:
        """Where those weights lie; they must exist."""
        dense: Offsets = attributes * self.placement.width + self.places[cells]
        if not self.is_sparse:
            return dense
        used = self.in_use()
        owners = np.searchsorted(self.placement.starts, used, side="right") - 1
        return used[np.searchsorted(owners * self.placement.width + self.placement.cells[used], dense)]

    @cached_property
    def _cell_at(self) -> Offsets:
        cells = np.zeros(self.placement.width, np.int64)
        cells[self.places[self.places >= 0]] = np.flatnonzero(self.places >= 0)
        return cells


@dataclass(frozen=True, eq=False)
class Structure:
    chain: Chain
    nodes: WeightBlock
    edges: WeightBlock

    @property
    def size(self) -> int:
        return self.nodes.size + self.edges.size

    def split(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The node weights, the edge weights, and whatever the type of model adds."""
        return weights[: self.nodes.size], weights[self.nodes.size : self.size], weights[self.size :]
