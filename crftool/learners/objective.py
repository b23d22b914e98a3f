"""The summed negative log-likelihood of a data set, and its gradient, on any number of threads.

Threads first write the residuals of shards of sentences. Then they share out the attributes, and add up
each one's residuals. There is no copy of the gradient for each thread, and since the shards do not depend
on the number of threads, neither does any bit of the result.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from crftool.arrays import Floats, cut, zeros
from crftool.features.dataset import Dataset, postings_of
from crftool.kernels import lattice
from crftool.kernels.chain import Workspace, edge_size, make_workspace
from crftool.kernels.online import Problem
from crftool.kernels.postings import Postings, collect
from crftool.kernels.scoring import gather
from crftool.models.linear import Layers, Linear
from crftool.threads import Workers

SHARD_FLOATS = 1 << 16  # a shard's scores stay in one core's cache
SLAB_SHARDS = 64  # residuals are kept for this many shards at a time
SWEEP_FLOATS = 1 << 18
RUNS_PER_THREAD = 6
ROW_COST = 4  # of writing an attribute's row, in residuals added

Shard = tuple[int, int]  # the first sentence, and the one after the last
_Runs = tuple[Postings, list[tuple[int, int]]]


class Objective:
    def __init__(self, network: Linear, data: Dataset, workers: Workers) -> None:
        self.network, self.data, self.workers = network, data, workers
        self.structure = structure = network.structure
        self.chain = chain = structure.chain
        self.problem = Problem(
            chain,
            data.offsets,
            data.gold,
            data.nodes,
            data.edges,
            structure.nodes.layout,
            structure.edges.layout,
            structure.nodes.size,
        )
        self.node_width = structure.nodes.layout.width
        # With the lattice's share of the work, so that a call stays short even where its scores are small.
        lattice_work = chain.labels**2 if chain.exact and chain.width else chain.width // 256
        self.floats_per_token = max(self.node_width, chain.stride) + chain.step + lattice_work
        self.shards = cut(data.offsets, SHARD_FLOATS // self.floats_per_token)
        self.slabs = [self.shards[k : k + SLAB_SHARDS] for k in range(0, len(self.shards), SLAB_SHARDS)]
        self.shard_tokens = max(self._tokens([shard]) for shard in self.shards)
        self.slab_tokens = max(map(self._tokens, self.slabs))
        self.longest = data.longest
        self._local = threading.local()

    def _tokens(self, shards: list[Shard]) -> int:
        return int(self.data.offsets[shards[-1][1]] - self.data.offsets[shards[0][0]])

    def scratch_bytes(self, for_gradient: bool) -> int:
        chain = self.chain
        row = max(self.node_width, chain.stride) + chain.step
        each_thread = (
            3 * self.shard_tokens * row + self.longest * (6 * chain.stride + chain.step) + 5 * chain.width
        )
        slab = self.slab_tokens * row + SLAB_SHARDS * chain.width
        slab += 2 * (len(self.data.nodes.ids) + len(self.data.edges.ids))  # the postings
        return 4 * (min(self.workers.count, len(self.shards)) * each_thread + for_gradient * slab)

    def loss(self, weights: Floats) -> float:
        visit = partial(self._visit, self.network.effective(weights), self.network.layers(weights), None)
        return sum(loss for loss, _, _ in self.workers.map(visit, self.shards))

    def add_gradient(self, weights: Floats, gradient: Floats, clock: Counter[str] | None = None) -> float:
        """Add the loss's gradient to `gradient`, and return the loss. `clock` sums threads' nanoseconds."""
        network = self.network
        effective, layers = network.effective(weights), network.layers(weights)
        target, layer_gradients, total = network.effective_gradient(gradient), network.layers(gradient), 0.0
        for slab, postings in zip(self.slabs, self._postings, strict=True):
            results = self.workers.map(partial(self._visit, effective, layers, slab), slab)
            spent = self.workers.map(_timed, self._collections(slab, postings, target))
            for loss, slopes, (scoring, marginals) in results:
                total += loss
                for name, slope in slopes.items():
                    np.add(layer_gradients[name], slope, out=layer_gradients[name])
                if clock is not None:
                    clock.update(scoring=scoring, lattice=marginals)
            if clock is not None:
                clock.update(gradient=sum(spent))
        network.pull_back(weights, gradient)
        return total

    def sweep(self, kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Run kernel(begin, end, *arguments) over the whole length of the weights, in fixed parts."""
        size = self.network.size
        return self.workers.map(
            lambda begin: kernel(begin, min(begin + SWEEP_FLOATS, size), *arguments),
            range(0, size, SWEEP_FLOATS),
        )

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats]:
        """A slab's: a row for each token, except that shared edges have one for each shard."""
        edges = self.slab_tokens * self.chain.step or len(self.slabs[0]) * self.chain.width
        return zeros(self.slab_tokens * self.node_width), zeros(edges)

    @cached_property
    def _postings(self) -> list[list[_Runs]]:
        """For each slab, those of its nodes and those of its edges."""
        data, structure = self.data, self.structure

        def of_slab(slab: list[Shard]) -> list[_Runs]:
            start, end = int(data.offsets[slab[0][0]]), int(data.offsets[slab[-1][1]])
            nodes = postings_of(data.nodes, start, end, structure.nodes.count)
            edges = postings_of(data.edges, *data.edge_rows(start, end), structure.edges.count)
            return [(each, self._runs(each)) for each in (nodes, edges)]

        return self.workers.map(of_slab, self.slabs)

    def _runs(self, postings: Postings) -> list[tuple[int, int]]:
        """A few runs of attributes for each thread, about equal in work."""
        work = postings.tokens.starts + ROW_COST * np.arange(len(postings.tokens.starts))
        return cut(work, max(int(work[-1]) // (RUNS_PER_THREAD * self.workers.count), 1_000))

    def _scratch(self) -> tuple[Floats, Floats, Floats, Floats, Floats, Workspace]:
        if not hasattr(self._local, "arrays"):
            nodes, edges = self.shard_tokens * self.chain.stride, edge_size(self.chain, self.shard_tokens)
            sizes = self.shard_tokens * self.node_width, edges, nodes, edges, self.chain.width
            self._local.arrays = *map(zeros, sizes), make_workspace(self.chain, self.longest)
        return self._local.arrays  # type: ignore[no-any-return]

    def _visit(
        self, weights: Floats, layers: Layers, slab: list[Shard] | None, shard: Shard
    ) -> tuple[float, Layers, tuple[int, int]]:
        """One shard's loss. Given its slab, also write its residuals and return its layers' gradient."""
        data, chain, network, structure = self.data, self.chain, self.network, self.structure
        offsets = data.offsets[shard[0] : shard[1] + 1]
        start, end = int(offsets[0]), int(offsets[-1])
        sums, edges, node_residuals, edge_residuals, shared, work = self._scratch()
        began = time.perf_counter_ns()
        gather(data.nodes, start, end, structure.nodes.layout, weights, sums)
        gather(
            data.edges,
            *data.edge_rows(start, end),
            structure.edges.layout,
            weights[structure.nodes.size :],
            edges,
        )
        nodes = network.label_scores(layers, sums, end - start)
        scored = time.perf_counter_ns()
        if slab:
            before = start - int(data.offsets[slab[0][0]])
            sum_residuals = self._residuals[0][before * self.node_width :]
            edge_residuals = self._residuals[1][(before if chain.step else slab.index(shard)) * chain.width :]
            node_residuals = sum_residuals if network.is_linear else node_residuals
        loss = lattice.residuals(
            chain, offsets, data.gold, nodes, edges, node_residuals, edge_residuals, shared, work, not slab
        )
        slopes = (
            network.backpropagate(layers, sums, node_residuals, end - start, sum_residuals) if slab else {}
        )
        return loss, slopes, (scored - began, time.perf_counter_ns() - scored)

    def _collections(self, slab: list[Shard], postings: list[_Runs], gradient: Floats) -> list[partial[None]]:
        structure, width, (node_rows, edge_rows) = self.structure, self.chain.width, self._residuals
        if self.data.shared_edges:
            edge_rows = edge_rows[: len(slab) * width].reshape(len(slab), width).sum(axis=0)
        kinds = zip(
            postings,
            (structure.nodes, structure.edges),
            (node_rows, edge_rows),
            structure.split(gradient),
            strict=False,
        )
        return [
            partial(collect, listed, *run, block.layout, rows, out)
            for (listed, runs), block, rows, out in kinds
            for run in runs
        ]


def _timed(task: Callable[[], None]) -> int:
    began = time.perf_counter_ns()
    task()
    return time.perf_counter_ns() - began
