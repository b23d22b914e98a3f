"""Which weights a model has during training, and where they lie in one flat vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crftool.arrays import LANES, Array, Floats, Ids, Offsets, offsets_of, padded, ranges
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.chain import Chain, make_chain
from crftool.kernels.lattices.scoring import Bags, Placement, is_sparse
from crftool.models.table import Entries, WeightTable, dense_placement
from crftool.settings import Sparsity


@dataclass(frozen=True, eq=False)
class Block:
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
            return WeightTable.of_entries(
                self.count, width, Entries(attributes, cells[order], weights[used[order]])
            )
        table = WeightTable.blank(self.count, dense_placement(width))
        rows, out = (
            weights.reshape(self.count, self.placement.width),
            table.weights.reshape(self.count, width),
        )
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
    nodes: Block
    edges: Block

    @property
    def size(self) -> int:
        return self.nodes.size + self.edges.size

    def split(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The node weights, the edge weights, and whatever the type of model adds."""
        return weights[: self.nodes.size], weights[self.nodes.size : self.size], weights[self.size :]


@dataclass(frozen=True)
class Blueprint:
    """What a structure is built from, besides the data."""

    labels: int
    node_attributes: int
    edge_attributes: int
    node_width: int  # L, or the size of the layer that attributes feed
    sparsity: Sparsity
    exact: bool
    may_tile: bool
    initial: tuple[Entries, Entries] | None = None  # node and edge weights that must have a place

    def build(self, data: Dataset) -> Structure:
        labels, sparsity = self.labels, self.sparsity
        initial_nodes, initial_edges = self.initial or (None, None)
        node_keys = edge_keys = None
        if sparsity.nodes:
            node_keys = _seen(data.nodes, data.gold, labels, sparsity.min_total, initial_nodes)
        elif data.nodes.values.min(initial=0) < 0:  # CRFsuite's rule, for the estimator's real values
            seen, kept = (_seen(data.nodes, data.gold, labels, least, None) for least in (-np.inf, 0.0))
            node_keys = np.delete(np.arange(self.node_attributes * labels), np.setdiff1d(seen, kept))
        pairs = np.ones(labels * labels, bool) if self.edge_attributes else None
        if sparsity.edges and pairs is not None:
            edge_keys = _seen(*_edge_events(data, labels), labels * labels, sparsity.min_total, initial_edges)
            if self.may_tile:
                pairs[:] = False
                pairs[edge_keys % (labels * labels)] = True
        chain = make_chain(
            labels,
            None if pairs is None else pairs.reshape(labels, labels),
            not data.shared_edges,
            self.exact,
        )
        node_places = np.arange(self.node_width, dtype=np.int32)
        nodes = _block(self.node_attributes, padded(self.node_width), node_places, node_keys)
        return Structure(chain, nodes, _block(self.edge_attributes, chain.width, chain.cells, edge_keys))


def _edge_events(data: Dataset, labels: int) -> tuple[Bags, Array]:
    """Edge features with a row for each token, and the pair of labels that ends at each."""
    pairs = np.roll(data.gold, 1) * labels + data.gold
    if not data.shared_edges:
        return data.edges, pairs
    linked, row = data.linked_tokens(), data.edges.ids
    return Bags(np.arange(len(linked) + 1) * len(row), np.tile(row, len(linked)), data.edges.values), pairs[
        linked
    ]


def _seen(bags: Bags, cells: Array, width: int, min_total: float, initial: Entries | None) -> Offsets:
    """attribute * width + cell, in order, for each combination that gets a weight."""
    fits = (int(bags.ids.max(initial=0)) + 1) * width < 1 << 31  # narrower keys sort twice as fast
    keys = np.multiply(bags.ids, width, dtype=np.int32 if fits else np.int64)
    keys += np.repeat(cells, np.diff(bags.starts))
    if min_total > 0 or bags.values.min(initial=0) < 0:
        distinct, groups = np.unique(keys, return_inverse=True)
        keys = distinct[np.bincount(groups, bags.values if len(bags.values) else None) >= min_total]
    if initial:
        keys = np.concatenate([keys, initial.attributes * width + initial.cells])
    keys.sort()
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]]).astype(np.int64)


def _block(count: int, width: int, places: Ids, keys: Offsets | None) -> Block:
    if keys is None:
        return Block(count, dense_placement(width), places)
    attributes = keys // len(places)
    cells = places[keys % len(places)]
    cells = cells[np.argsort(attributes * width + cells, kind="stable")]
    counts = np.bincount(attributes, minlength=count)
    # With a weight for every vector or so, a masked dense row is faster than a list.
    is_dense = counts * LANES >= width
    starts = offsets_of(np.where(is_dense, width, counts))
    marks = np.full(starts[-1], -1, np.int32)
    marks[np.where(is_dense[attributes], starts[attributes] + cells, ranges(starts[:-1], counts))] = cells
    return Block(count, Placement(width, starts, marks), places)
