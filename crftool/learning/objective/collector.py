"""The second half of a gradient: adding up the residuals of a group of batches, attribute by attribute."""

from collections.abc import Callable
from functools import partial

import numpy as np

from crftool.base.arrays import Floats, cut, zeros
from crftool.base.threads import Workers
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.chain import Tables
from crftool.kernels.lattices.scoring import Placement, has_values
from crftool.kernels.learning.postings import Postings, collect, postings_of
from crftool.learning.objective.batches import BatchGroup, ThreadBatch
from crftool.model.structure import Structure

BLOCKS_PER_THREAD = 6
ROW_COST = 4  # Writing an attribute's row costs as much as adding so many residuals.
MIN_BLOCK_WORK = 1_000  # counted in residuals added
CUT_PLACES = 1024  # Cuts between blocks need not be exact, so only about so many places are considered.

Call = Callable[[], None]


class Collector:
    """A buffer for one group's residuals, and every group's postings, which add those to the gradient."""

    def __init__(
        self, structure: Structure, data: Dataset, groups: list[BatchGroup], workers: Workers
    ) -> None:
        self._structure = structure
        self._threads = workers.count
        self._residuals = Tables(*map(zeros, _residual_floats(structure, groups)))

        def postings(group: BatchGroup) -> tuple[Postings, Postings]:
            nodes = postings_of(data.nodes, group.start, group.end, structure.nodes.count)
            edges = postings_of(data.edges, *data.edge_rows(group.start, group.end), structure.edges.count)
            return nodes, edges

        self._postings = dict(
            zip((group.start for group in groups), workers.map(postings, groups), strict=True)
        )

    @staticmethod
    def bytes_needed(structure: Structure, data: Dataset, groups: list[BatchGroup]) -> int:
        size = 4 * sum(_residual_floats(structure, groups))
        for bags, block in ((data.nodes, structure.nodes), (data.edges, structure.edges)):
            listed_attributes = min(len(bags.ids), len(groups) * block.count)
            # An entry is a token's number and perhaps a value. An attribute is an id and a 64-bit offset.
            size += (8 if has_values(bags) else 4) * len(bags.ids) + 12 * listed_attributes
        return size

    def place_of(self, batch: ThreadBatch) -> Tables:
        """Return the arrays that the batch's residuals go in. Shared edges have a matrix for each batch."""
        chain = self._structure.chain
        matrices_before = batch.tokens_before if chain.per_position else batch.rank
        return Tables(
            self._residuals.nodes[batch.tokens_before * self._structure.nodes.placement.width :],
            self._residuals.edges[matrices_before * chain.width :],
        )

    def calls(self, group: BatchGroup, gradient: Floats) -> list[Call]:
        """Return calls that add the group's residuals to the gradient, and are safe to run in parallel."""
        structure, chain = self._structure, self._structure.chain
        node_rows, edge_rows = self._residuals
        if not chain.per_position:
            batches = len(group.batches)
            edge_rows = edge_rows[: batches * chain.width].reshape(batches, chain.width).sum(axis=0)
        node_postings, edge_postings = self._postings[group.start]
        node_gradient, edge_gradient, _ = structure.split(gradient)
        return [
            *self._in_blocks(node_postings, structure.nodes.placement, node_rows, node_gradient),
            *self._in_blocks(edge_postings, structure.edges.placement, edge_rows, edge_gradient),
        ]

    def _in_blocks(
        self, postings: Postings, placement: Placement, rows: Floats, gradient: Floats
    ) -> list[Call]:
        """Return a call for each block of attributes. Each thread gets a few blocks, about equal in work."""
        count = len(postings.attributes)
        places = np.append(np.arange(0, count, max(count // CUT_PLACES, 1)), count)
        work = postings.tokens.starts[places] + ROW_COST * places
        block_work = max(int(work[-1]) // (BLOCKS_PER_THREAD * self._threads), MIN_BLOCK_WORK)
        return [
            partial(collect, postings, places[first], places[last], placement, rows, gradient)
            for first, last in cut(work, block_work)
        ]


def _residual_floats(structure: Structure, groups: list[BatchGroup]) -> tuple[int, int]:
    """Return how many floats the node residuals and the edge residuals of the largest group take."""
    chain = structure.chain
    tokens = max(group.end - group.start for group in groups)
    matrices = tokens if chain.per_position else len(groups[0].batches)
    return tokens * structure.nodes.placement.width, matrices * chain.width
