"""The second half of a gradient: adding up the residuals of a slab, attribute by attribute."""

from collections.abc import Callable
from functools import partial

import numpy as np

from crftool.base.arrays import Floats, cut, zeros
from crftool.base.threads import Workers
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.chain import Tables
from crftool.kernels.lattices.scoring import Placement, has_values
from crftool.kernels.learning.postings import Postings, collect, postings_of
from crftool.learning.objective.shards import Shard, Slab
from crftool.model.structure import Structure

RUNS_PER_THREAD = 6
ROW_COST = 4  # of writing an attribute's row, in residuals added

Call = Callable[[], None]


class Collector:
    """Holds one slab's residuals, and the postings of every slab."""

    def __init__(self, structure: Structure, data: Dataset, slabs: list[Slab], workers: Workers) -> None:
        self._structure = structure
        self._threads = workers.count
        self._residuals = Tables(*map(zeros, _residual_floats(structure, slabs)))

        def postings(slab: Slab) -> tuple[Postings, Postings]:
            nodes = postings_of(data.nodes, slab.start, slab.end, structure.nodes.count)
            edges = postings_of(data.edges, *data.edge_rows(slab.start, slab.end), structure.edges.count)
            return nodes, edges

        self._postings = dict(zip((slab.start for slab in slabs), workers.map(postings, slabs), strict=True))

    @staticmethod
    def bytes_needed(structure: Structure, data: Dataset, slabs: list[Slab]) -> int:
        size = 4 * sum(_residual_floats(structure, slabs))
        for bags, block in ((data.nodes, structure.nodes), (data.edges, structure.edges)):
            listed_attributes = min(len(bags.ids), len(slabs) * block.count)
            size += (8 if has_values(bags) else 4) * len(bags.ids) + 12 * listed_attributes
        return size

    def place_of(self, shard: Shard) -> Tables:
        """Where the shard's residuals go. Shared edges have a matrix for each shard."""
        chain = self._structure.chain
        matrices_before = shard.tokens_before if chain.per_position else shard.rank
        return Tables(
            self._residuals.nodes[shard.tokens_before * self._structure.nodes.placement.width :],
            self._residuals.edges[matrices_before * chain.width :],
        )

    def calls(self, slab: Slab, gradient: Floats) -> list[Call]:
        """Calls that add the slab's residuals to the gradient, and may run in any order or at once."""
        structure, chain = self._structure, self._structure.chain
        node_rows, edge_rows = self._residuals
        if not chain.per_position:
            shards = len(slab.shards)
            edge_rows = edge_rows[: shards * chain.width].reshape(shards, chain.width).sum(axis=0)
        node_postings, edge_postings = self._postings[slab.start]
        node_gradient, edge_gradient, _ = structure.split(gradient)
        return [
            *self._in_runs(node_postings, structure.nodes.placement, node_rows, node_gradient),
            *self._in_runs(edge_postings, structure.edges.placement, edge_rows, edge_gradient),
        ]

    def _in_runs(
        self, postings: Postings, placement: Placement, rows: Floats, gradient: Floats
    ) -> list[Call]:
        """A few runs of attributes for each thread, about equal in work."""
        count = len(postings.attributes)
        places = np.append(np.arange(0, count, max(count // 1024, 1)), count)  # cuts need not be exact
        work = postings.tokens.starts[places] + ROW_COST * places
        share = max(int(work[-1]) // (RUNS_PER_THREAD * self._threads), 1_000)
        return [
            partial(collect, postings, places[first], places[last], placement, rows, gradient)
            for first, last in cut(work, share)
        ]


def _residual_floats(structure: Structure, slabs: list[Slab]) -> tuple[int, int]:
    chain = structure.chain
    tokens = max(slab.end - slab.start for slab in slabs)
    matrices = tokens if chain.per_position else len(slabs[0].shards)
    return tokens * structure.nodes.placement.width, matrices * chain.width
