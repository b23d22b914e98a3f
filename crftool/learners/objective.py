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
from typing import Any, NamedTuple

import numpy as np

from crftool.arrays import Floats, cut, zeros
from crftool.features.dataset import Dataset, postings_of
from crftool.kernels.lattices import lattice
from crftool.kernels.lattices.chain import Workspace, edge_size, make_workspace
from crftool.kernels.lattices.scoring import Placement, gather
from crftool.kernels.learning.online import Problem, Tables, make_tables
from crftool.kernels.learning.postings import Postings, collect
from crftool.learners.shards import Shard, Slab, make_slabs
from crftool.models.linear import Layers, Linear
from crftool.threads import Workers

SWEEP_FLOATS = 1 << 18
RUNS_PER_THREAD = 6
ROW_COST = 4  # of writing an attribute's row, in residuals added


class _Scratch(NamedTuple):
    """One thread's arrays for one shard."""

    sums: Floats  # of the node attributes' rows
    edges: Floats
    residuals: Tables  # unless they go straight to the slab's
    shared: Floats  # [W]
    work: Workspace


class _Visit(NamedTuple):
    loss: float
    layer_gradients: Layers
    nanoseconds: dict[str, int]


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
            structure.nodes.placement,
            structure.edges.placement,
            structure.nodes.size,
        )
        self.node_width = structure.nodes.placement.width
        # With the lattice's share of the work, so that a call stays short even where its scores are small.
        lattice_work = chain.labels**2 if chain.exact and chain.width else chain.width // 256
        self.floats_per_token = max(self.node_width, chain.stride) + chain.step + lattice_work
        self.slabs = make_slabs(data.offsets, self.floats_per_token)
        self.shards = [shard for slab in self.slabs for shard in slab.shards]
        self.shard_tokens = max(shard.end - shard.start for shard in self.shards)
        self.slab_tokens = max(slab.end - slab.start for slab in self.slabs)
        self.longest = data.longest
        self._local = threading.local()

    def scratch_bytes(self, for_gradient: bool) -> int:
        chain = self.chain
        row = max(self.node_width, chain.stride) + chain.step
        each_thread = (
            3 * self.shard_tokens * row + self.longest * (6 * chain.stride + chain.step) + 5 * chain.width
        )
        slab = self.slab_tokens * row + len(self.slabs[0].shards) * chain.width
        slab += 2 * (len(self.data.nodes.ids) + len(self.data.edges.ids))  # the postings
        return 4 * (min(self.workers.count, len(self.shards)) * each_thread + for_gradient * slab)

    def loss(self, weights: Floats) -> float:
        visit = partial(self._visit, self.network.effective(weights), self.network.layers(weights), None)
        return sum(each.loss for each in self.workers.map(visit, self.shards))

    def add_gradient(self, weights: Floats, gradient: Floats, clock: Counter[str] | None = None) -> float:
        """Add the loss's gradient to `gradient`, and return the loss. `clock` sums threads' nanoseconds."""
        network, total = self.network, 0.0
        clock = Counter() if clock is None else clock
        visit = partial(self._visit, network.effective(weights), network.layers(weights), self._residuals)
        target, layer_gradients = network.effective_gradient(gradient), network.layers(gradient)
        for slab, postings in zip(self.slabs, self._postings, strict=True):
            for each in self.workers.map(visit, slab.shards):
                total += each.loss
                clock.update(each.nanoseconds)
                for name, part in each.layer_gradients.items():
                    np.add(layer_gradients[name], part, out=layer_gradients[name])
            clock["gradient"] += sum(self.workers.map(_timed, self._collections(slab, postings, target)))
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
    def _residuals(self) -> Tables:
        """A slab's: a row for each token, except that shared edges have one for each shard."""
        edges = self.slab_tokens * self.chain.step or len(self.slabs[0].shards) * self.chain.width
        return Tables(zeros(self.slab_tokens * self.node_width), zeros(edges))

    @cached_property
    def _postings(self) -> list[tuple[Postings, Postings]]:
        """For each slab, those of its nodes and those of its edges."""
        data, structure = self.data, self.structure

        def of_slab(slab: Slab) -> tuple[Postings, Postings]:
            nodes = postings_of(data.nodes, slab.start, slab.end, structure.nodes.count)
            return nodes, postings_of(
                data.edges, *data.edge_rows(slab.start, slab.end), structure.edges.count
            )

        return self.workers.map(of_slab, self.slabs)

    def _scratch(self) -> _Scratch:
        chain, tokens = self.chain, self.shard_tokens
        if not hasattr(self._local, "scratch"):
            self._local.scratch = _Scratch(
                sums=zeros(tokens * self.node_width),
                edges=zeros(edge_size(chain, tokens)),
                residuals=make_tables(chain, tokens),
                shared=zeros(chain.width),
                work=make_workspace(chain, self.longest),
            )
        scratch: _Scratch = self._local.scratch
        return scratch

    def _visit(self, weights: Floats, layers: Layers, kept: Tables | None, shard: Shard) -> _Visit:
        """One shard's loss. If residuals are `kept`, also its part of those, and its layers' gradient."""
        data, chain, network, structure = self.data, self.chain, self.network, self.structure
        sums, edges, residuals, shared, work = self._scratch()
        node_weights, edge_weights, _ = structure.split(weights)
        tokens, began = shard.end - shard.start, time.perf_counter_ns()
        gather(data.nodes, shard.start, shard.end, structure.nodes.placement, node_weights, sums)
        gather(
            data.edges,
            *data.edge_rows(shard.start, shard.end),
            structure.edges.placement,
            edge_weights,
            edges,
        )
        nodes = network.label_scores(layers, sums, tokens)
        scored = time.perf_counter_ns()
        if kept:
            by_sums = kept.nodes[shard.tokens_before * self.node_width :]
            by_edges = kept.edges[(shard.tokens_before if chain.step else shard.rank) * chain.width :]
            residuals = Tables(by_sums if network.is_linear else residuals.nodes, by_edges)
        loss = lattice.residuals(
            chain, shard.offsets, data.gold, nodes, edges, *residuals, shared, work, not kept
        )
        gradients = network.backpropagate(layers, sums, residuals.nodes, tokens, by_sums) if kept else {}
        return _Visit(
            loss, gradients, {"scoring": scored - began, "lattice": time.perf_counter_ns() - scored}
        )

    def _collections(
        self, slab: Slab, postings: tuple[Postings, Postings], gradient: Floats
    ) -> list[partial[None]]:
        """The calls that add a slab's residuals to the gradient."""
        structure, (node_rows, edge_rows) = self.structure, self._residuals
        if self.data.shared_edges:
            shape = len(slab.shards), self.chain.width
            edge_rows = edge_rows[: shape[0] * shape[1]].reshape(shape).sum(axis=0)
        nodes, edges, _ = structure.split(gradient)
        return [
            *self._in_runs(postings[0], structure.nodes.placement, node_rows, nodes),
            *self._in_runs(postings[1], structure.edges.placement, edge_rows, edges),
        ]

    def _in_runs(
        self, postings: Postings, placement: Placement, rows: Floats, gradient: Floats
    ) -> list[partial[None]]:
        """A few runs of attributes for each thread, about equal in work."""
        starts = postings.tokens.starts
        step = max(len(starts) // 1024, 1)  # cuts need not be exact
        places = np.append(np.arange(0, len(starts) - 1, step), len(starts) - 1)
        work = starts[places] + ROW_COST * places
        runs = cut(work, max(int(work[-1]) // (RUNS_PER_THREAD * self.workers.count), 1_000))
        return [
            partial(collect, postings, places[first], places[last], placement, rows, gradient)
            for first, last in runs
        ]


def _timed(task: Callable[[], None]) -> int:
    began = time.perf_counter_ns()
    task()
    return time.perf_counter_ns() - began
