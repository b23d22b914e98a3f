"""Choosing which combinations of an attribute with a label, or with a pair of labels, get a weight.

A *key* is such a combination as one number: attribute * cells + cell, where a cell is the label or the pair.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Array, Flags, Ids, Offsets, offsets_of, padded, ranges
from crftool.base.settings import Sparsity
from crftool.corpus.labels.label_set import LabelSet
from crftool.features.dataset import UNIT_VALUES, Dataset, Numbered, rows_of
from crftool.kernels.lattices.chain import make_chain
from crftool.kernels.lattices.parts import Parts
from crftool.kernels.lattices.pruned import Pruning
from crftool.kernels.lattices.scoring import Bags, Placement, has_values
from crftool.model.structure import Structure, WeightBlock
from crftool.model.table import Entries, dense_placement

CANDIDATES = 8  # of each token in a pruned lattice


class _Events(NamedTuple):
    """The combinations that the gold labels show: the attributes of bag k occur with cells[k]."""

    bags: Bags
    cells: Array


@dataclass(frozen=True)
class Blueprint:
    """Everything that a `Structure` is built from, besides the data."""

    labels: int
    node_attributes: int
    edge_attributes: int
    node_width: int  # L, or the size of the layer that attributes feed
    sparsity: Sparsity
    per_position: bool  # whether edge attributes differ from token to token
    exact: bool  # whether to use the logsumexp lattice
    may_tile: bool  # whether the chain may leave out the pairs of labels that have no weight
    totals_values: bool  # whether attributes' values decide which get a weight, as in CRFsuite
    pruned: LabelSet | None = None  # the labels with their parts, if the lattice is to be pruned
    initial_nodes: Entries | None = None  # weights that must have a place
    initial_edges: Entries | None = None

    def build(self, data: Numbered) -> Structure:
        """Lay out the weights for the data.

        A `min_total`, or negative values, need the data to be in one part.
        """
        if self.pruned:
            return self._for_pruning(data, self.pruned)
        node_keys = data.fold(self._node_keys, _union)
        edge_keys = data.fold(self._edge_keys, _union)
        chain = make_chain(self.labels, self._pairs(edge_keys), self.per_position, self.exact)
        node_places = np.arange(self.node_width, dtype=np.int32)
        nodes = _weight_block(self.node_attributes, padded(self.node_width), node_places, node_keys)
        return Structure(
            chain, nodes, _weight_block(self.edge_attributes, chain.width, chain.cells, edge_keys)
        )

    def _for_pruning(self, data: Numbered, labels: LabelSet) -> Structure:
        """Lay out all transitions, and the weights of each attribute with the labels and parts that it met.

        An attribute that met many gets a whole row, so that it can count against the others.
        """
        width = labels.cell_count
        parts = Parts.of(labels.part_cells)
        keys = data.fold(partial(self._keys_with_parts, parts, width), _union)
        assert keys is not None
        nodes = _weight_block(self.node_attributes, padded(width), np.arange(width, dtype=np.int32), keys)
        starts = nodes.placement.starts
        whole_rows = starts[:-1][np.diff(starts) == padded(width)]
        nodes.placement.cells[whole_rows[:, None] + nodes.places] = nodes.places
        chain = make_chain(self.labels, np.ones((self.labels, self.labels), bool), False, self.exact)
        count = min(CANDIDATES, self.labels)
        slots = make_chain(count, np.ones((count, count), bool), per_position=True, exact=False)
        pruning = Pruning(self.labels, nodes.placement, parts, chain.stride, slots)
        return Structure(chain, nodes, _weight_block(1, chain.width, chain.cells, None), pruning)

    def _keys_with_parts(self, parts: Parts, width: int, data: Dataset) -> Offsets | None:
        """Return the keys of the attributes with the states that they occur with, and with their parts."""
        keys = _kept_keys(_node_events(data), width, 0, self.initial_nodes)
        of_states = keys[keys % width < self.labels]
        states = of_states % width
        counts = np.diff(parts.starts)[states]
        of_parts = np.repeat(of_states - states, counts) + parts.cells[ranges(parts.starts[states], counts)]
        return _distinct(np.sort(np.concatenate([keys, of_parts])))

    def _node_keys(self, data: Dataset) -> Offsets | None:
        """Return the keys that get a node weight, or None if all do."""
        if not self.totals_values:
            data = replace(data, nodes=data.nodes._replace(values=UNIT_VALUES))
        if self.sparsity.nodes:
            return _kept_keys(_node_events(data), self.labels, self.sparsity.min_total, self.initial_nodes)
        if data.nodes.values.min(initial=0) >= 0:
            return None
        # Real values follow CRFsuite's rule, that a negative total is below even a cut-off of 0.
        keys, totals = _totals(_node_events(data), self.labels)
        return np.delete(np.arange(self.node_attributes * self.labels), keys[totals < 0])

    def _edge_keys(self, data: Dataset) -> Offsets | None:
        if not (self.sparsity.edges and self.edge_attributes):
            return None
        events = _edge_events(data, self.labels)
        return _kept_keys(events, self.labels**2, self.sparsity.min_total, self.initial_edges)

    def _pairs(self, edge_keys: Offsets | None) -> Flags | None:
        """Mark the pairs of labels [L, L] that the chain must be able to score."""
        if not self.edge_attributes:
            return None
        if edge_keys is None or not self.may_tile:
            return np.ones((self.labels, self.labels), bool)
        pairs = np.zeros(self.labels**2, bool)
        pairs[edge_keys % len(pairs)] = True
        return pairs.reshape(self.labels, self.labels)


def _node_events(data: Dataset) -> _Events:
    if data.targets.is_single.all():
        return _Events(data.nodes, data.targets.codes)
    known = data.targets.known_states()
    tokens = np.repeat(np.arange(data.tokens), np.diff(known.starts))
    return _Events(rows_of(data.nodes, tokens), known.ids)


def _edge_events(data: Dataset, labels: int) -> _Events:
    """Pair each state that a token is known to allow with each that the token before it allows."""
    known = data.targets.known_states()
    counts = np.diff(known.starts)
    counts_before = np.roll(counts, 1)
    counts_before[data.offsets[:-1]] = 0
    tokens = np.repeat(np.arange(data.tokens), counts)  # each known state's token
    repeats = counts_before[tokens]
    previous = known.ids[ranges(known.starts[tokens - 1], repeats)]
    pairs = previous * labels + np.repeat(known.ids, repeats)
    rows = np.zeros(len(pairs), np.int64) if data.shared_edges else np.repeat(tokens, repeats)
    return _Events(rows_of(data.edges, rows), pairs)


def _keys(events: _Events, cells: int) -> Array:
    """Return a key for each occurrence of an attribute."""
    bags = events.bags
    fits = (int(bags.ids.max(initial=0)) + 1) * cells < 1 << 31  # 32-bit keys sort twice as fast.
    keys: Array = np.multiply(bags.ids, cells, dtype=np.int32 if fits else np.int64)
    keys += np.repeat(events.cells, np.diff(bags.starts))
    return keys


def _totals(events: _Events, cells: int) -> tuple[Array, Array]:
    """Return the keys that occur, and the sum of the attribute's values at each."""
    distinct, groups = np.unique(_keys(events, cells), return_inverse=True)
    return distinct, np.bincount(groups, events.bags.values if has_values(events.bags) else None)


def _kept_keys(events: _Events, cells: int, min_total: float, initial: Entries | None) -> Offsets:
    """Return the sorted keys that occur often enough, or that the initial model has."""
    if min_total > 0 or events.bags.values.min(initial=0) < 0:
        keys, totals = _totals(events, cells)
        keys = keys[totals >= min_total]
    else:
        keys = _keys(events, cells)
    if initial:
        keys = np.concatenate([keys, initial.attributes * cells + initial.cells])
    keys.sort()
    return _distinct(keys).astype(np.int64)


def _union(first: Offsets | None, second: Offsets | None) -> Offsets | None:
    """Merge two sorted sets of keys, where None stands for all keys."""
    if first is None or second is None:
        return None
    keys = np.concatenate([first, second])
    keys.sort(kind="stable")  # A stable sort merges the two sorted runs.
    return _distinct(keys)


def _distinct(keys: Array) -> Array:
    """Return sorted keys without their repeats."""
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])


def _weight_block(count: int, width: int, places: Ids, keys: Offsets | None) -> WeightBlock:
    """Lay out the weights of `count` attributes. Cell c has the column places[c] in a row of `width`."""
    if keys is None:
        return WeightBlock(count, dense_placement(width), places)
    attributes = keys // len(places)
    cells = places[keys % len(places)]
    cells = cells[np.argsort(attributes * width + cells, kind="stable")]
    counts = np.bincount(attributes, minlength=count)
    # With about one weight for each SIMD vector, a masked dense row is faster than a list.
    is_dense = counts * LANES >= width
    starts = offsets_of(np.where(is_dense, width, counts))
    marks = np.full(starts[-1], -1, np.int32)
    marks[np.where(is_dense[attributes], starts[attributes] + cells, ranges(starts[:-1], counts))] = cells
    return WeightBlock(count, Placement(width, starts, marks), places)
