"""The loss: the summed negative log-likelihood of a data set in memory, on any number of threads.

For a gradient, threads first write the residuals of batches of sentences. Then they share out the
attributes, and add up each one's residuals. There is no copy of the gradient for each thread, and since the
batches do not depend on the number of threads, neither does any bit of the result.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from time import perf_counter_ns
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Floats, zeros
from crftool.base.lazy import cached_property
from crftool.base.threads import Workers
from crftool.features.dataset import Dataset
from crftool.kernels.lattices import lattice
from crftool.kernels.lattices.chain import Tables, Workspace, edge_size, make_tables, make_workspace
from crftool.kernels.lattices.scoring import gather
from crftool.learning.objective.allocation import allocated_bytes
from crftool.learning.objective.batches import ThreadBatch, make_groups
from crftool.learning.objective.collector import Call, Collector
from crftool.learning.objective.loss import NOISE_PER_TOKEN
from crftool.model.types.linear import Layers, Linear


class _Scratch(NamedTuple):
    """The working arrays for one batch."""

    sums: Floats  # each token's sum of its node attributes' rows
    edge_scores: Floats
    residuals: Tables  # used for residuals that do not go straight to the collector
    matrix: Floats  # [W]
    work: Workspace


class _BatchResult(NamedTuple):
    """One batch's loss, the gradient of the layers, and the time that each phase took."""

    loss: float
    layer_gradients: Layers
    nanoseconds: dict[str, int]


class Likelihood:
    """The `Loss` of a data set in memory."""

    def __init__(self, network: Linear, data: Dataset, workers: Workers) -> None:
        self.network = network
        self.data = data
        self.workers = workers
        self.noise = NOISE_PER_TOKEN * data.tokens
        self.nanoseconds = Counter[str]()  # the threads' time in each phase of a gradient
        self._groups = make_groups(data.offsets, network.structure)
        self._batches = [batch for group in self._groups for batch in group.batches]
        self._batch_tokens = max(batch.end - batch.start for batch in self._batches)
        self._spare_scratch: list[_Scratch] = []

    def bytes_needed(self, with_gradients: bool) -> int:
        """Return the bytes that the loss will take, besides the data."""
        scratch = allocated_bytes(self._make_scratch, self._batch_tokens, self.data.longest)
        size = min(self.workers.count, len(self._batches)) * scratch
        if with_gradients:
            size += Collector.bytes_needed(self.network.structure, self.data, self._groups)
        return size

    def value(self, weights: Floats) -> float:
        evaluate = partial(
            self._evaluate, self.network.effective(weights), self.network.layers(weights), None
        )
        return sum(each.loss for each in self.workers.map(evaluate, self._batches))

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        network, collector = self.network, self._collector
        evaluate = partial(self._evaluate, network.effective(weights), network.layers(weights), collector)
        layer_gradients = network.layers(gradient)
        loss = 0.0
        for group in self._groups:
            for each in self.workers.map(evaluate, group.batches):
                loss += each.loss
                self.nanoseconds.update(each.nanoseconds)
                for name, term in each.layer_gradients.items():
                    np.add(layer_gradients[name], term, out=layer_gradients[name])
            calls = collector.calls(group, network.effective_gradient(gradient))
            self.nanoseconds["gradient"] += sum(self.workers.map(_timed, calls))
        network.pull_back(weights, gradient)
        return loss

    @cached_property
    def _collector(self) -> Collector:
        return Collector(self.network.structure, self.data, self._groups, self.workers)

    def _evaluate(
        self, weights: Floats, layers: Layers, collector: Collector | None, batch: ThreadBatch
    ) -> _BatchResult:
        """Compute a batch's loss. Given a collector, also compute its residuals and the layers' gradient."""
        network, chain = self.network, self.network.structure.chain
        with self._scratch() as scratch:
            began = perf_counter_ns()
            scores = self._score(weights, layers, batch, scratch)
            scored = perf_counter_ns()

            residuals = scratch.residuals
            loss_only = collector is None
            if collector:
                place = collector.place_of(batch)
                residuals = place if network.is_linear else Tables(residuals.nodes, place.edges)
            loss = lattice.residuals(
                chain,
                batch.offsets,
                self.data.targets,
                scores,
                residuals,
                scratch.matrix,
                scratch.work,
                loss_only,
            )
            gradients: Layers = {}
            if collector:
                tokens = batch.end - batch.start
                gradients = network.backpropagate(layers, scratch.sums, residuals.nodes, tokens, place.nodes)
        return _BatchResult(
            loss, gradients, {"scoring": scored - began, "lattice": perf_counter_ns() - scored}
        )

    def _score(self, weights: Floats, layers: Layers, batch: ThreadBatch, scratch: _Scratch) -> Tables:
        data, structure = self.data, self.network.structure
        node_weights, edge_weights, _ = structure.split(weights)
        first, last = data.edge_rows(batch.start, batch.end)
        gather(data.nodes, batch.start, batch.end, structure.nodes.placement, node_weights, scratch.sums)
        gather(data.edges, first, last, structure.edges.placement, edge_weights, scratch.edge_scores)
        node_scores = self.network.label_scores(layers, scratch.sums, batch.end - batch.start)
        return Tables(node_scores, scratch.edge_scores)

    @contextmanager
    def _scratch(self) -> Iterator[_Scratch]:
        """Lend working arrays from a pool, so that there are only as many as are in use at once."""
        try:
            scratch = self._spare_scratch.pop()
        except IndexError:
            scratch = self._make_scratch(self._batch_tokens, self.data.longest)
        yield scratch
        self._spare_scratch.append(scratch)

    def _make_scratch(self, tokens: int, longest: int) -> _Scratch:
        structure, chain = self.network.structure, self.network.structure.chain
        return _Scratch(
            sums=zeros(tokens * structure.nodes.placement.width),
            edge_scores=zeros(edge_size(chain, tokens)),
            residuals=make_tables(chain, tokens),
            matrix=zeros(chain.width),
            work=make_workspace(chain, longest),
        )


def _timed(call: Call) -> int:
    began = perf_counter_ns()
    call()
    return perf_counter_ns() - began
