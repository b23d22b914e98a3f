"""Everything that follows from one sentence's potentials, computed exactly, in float64."""

import heapq
import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from crftool.arrays import LANES, Array, Doubles, Floats, Ids
from crftool.corpus.schemes import LabelSet
from crftool.kernels.lattices.chain import Chain, Tables
from crftool.kernels.lattices.logsumexp import exponentials, log_tables
from crftool.kernels.lattices.viterbi import best_paths, trace_back


class ScoredSentence:
    """Paths are of states; marginals are of the user's labels. A matrix of `edges` is [L, L]."""

    def __init__(self, labels: LabelSet, chain: Chain, nodes: Floats, edges: Floats) -> None:
        self.labels, self.chain, self._nodes, self._edges = labels, chain, nodes, edges
        self.length = len(nodes) // chain.stride
        self.nodes = self._trimmed(nodes)  # [T, L]

    def _trimmed(self, table: Array) -> Array:
        return table.reshape(self.length, -1)[:, : self.chain.labels]

    @cached_property
    def edges(self) -> Floats:
        """[T, L, L]; a view, so a shared matrix takes no more memory."""
        chain, size = self.chain, self._edges.itemsize
        strides = (chain.step * size, chain.labels * size, size) if chain.has_edges else (0, 0, 0)
        shape = self.length, chain.labels, chain.labels
        return np.lib.stride_tricks.as_strided(self._edges, shape, strides, writeable=False)

    @cached_property
    def _viterbi(self) -> tuple[Doubles, Ids]:
        best, path = np.empty(len(self._nodes)), np.empty(self.length, np.int32)
        best_paths(self.chain, np.array([0, self.length], np.int64), self._nodes, self._edges, best, path)
        return best, path

    @property
    def best_path(self) -> Ids:
        return self._viterbi[1]

    @property
    def dead_end(self) -> int | None:
        """The first token that no allowed path reaches, if there is one."""
        dead = np.isneginf(self._trimmed(self._viterbi[0]).max(axis=1))
        return int(dead.argmax()) if dead.any() else None

    @cached_property
    def tables(self) -> tuple[Doubles, Doubles, float]:
        """log alpha and log beta [T, L], and log Z."""
        chain, scores = self.chain, Tables(self._nodes, self._edges)
        alpha, beta = np.empty((2, len(self._nodes)))
        factors = exponentials(chain, self._edges)
        log_z = log_tables(chain, self.length, scores, factors, alpha, beta, np.empty(2 * chain.stride))
        return self._trimmed(alpha), self._trimmed(beta), log_z

    @cached_property
    def state_marginals(self) -> Doubles:
        alpha, beta, _ = self.tables
        joint = alpha + beta
        weights = np.exp(joint - joint.max(axis=1, keepdims=True))
        marginals: Doubles = weights / weights.sum(axis=1, keepdims=True)
        return marginals

    @cached_property
    def marginals(self) -> Doubles:
        """[T, the user's labels]"""
        if len(self.labels.names) == len(self.labels):
            return self.state_marginals
        merged = np.zeros((len(self.labels.names), self.length))
        np.add.at(merged, self.labels.name_of_state, self.state_marginals.T)
        return merged.T

    def named_marginals(self) -> list[dict[str, float]]:
        return [dict(zip(self.labels.names, row, strict=True)) for row in self.marginals.tolist()]

    def named(self, path: Ids) -> list[str]:
        return [self.labels.outputs[state] for state in path.tolist()]

    def score(self, path: Ids) -> float:
        t = np.arange(self.length)
        edges = self.edges[t[1:], path[:-1], path[1:]]
        return float(self.nodes[t, path].sum(dtype=np.float64) + edges.sum(dtype=np.float64))

    def probability(self, path: Ids) -> float:
        return float(np.exp(min(self.score(path) - self.tables[2], 0.0)))

    def posterior_path(self) -> Ids:
        """Each token's most probable label or, where bans forbid that, the most labels right on average."""
        chain, labels = self.chain._replace(per_position=False, step=0), self.chain.labels
        gains = np.zeros((self.length, chain.stride), np.float32)
        gains[:, :labels] = np.where(
            np.isneginf(self.nodes), -np.inf, self.marginals[:, self.labels.name_of_state]
        )
        bans = np.zeros(chain.width + LANES, np.float32)
        if self.labels.banned is not None:
            bans[: labels**2][self.labels.banned[:-1, :-1].ravel()] = -np.inf
        return ScoredSentence(self.labels, chain, gains.ravel(), bans).best_path

    def best_paths(self, count: int) -> Iterator[Ids]:
        """The best paths in order, each once.

        Any other path follows a better one back from the end, turns off at some token, and from there
        takes the best way to the start. So each path found offers detours, left of its own turn.
        """
        flat_best, path = self._viterbi
        best, length = self._trimmed(flat_best), self.length
        detours: list[
            tuple[float, int, int, int, Ids]
        ] = []  # loss, arrival, token, label, the path it leaves
        loss, turn, arrivals = 0.0, length, itertools.count()
        for wanted in range(count - 1, -1, -1):
            yield path
            if not wanted:
                return
            t, linked = np.arange(turn), np.arange(min(turn, length - 1))
            reach = best[:turn].copy()
            reach[linked] += self.edges[linked + 1, :, path[linked + 1]]
            losses = reach[t, path[:turn], None] - reach
            losses[t, path[:turn]] = np.inf
            losses = losses.ravel()
            bar = np.partition(losses, wanted)[wanted] if wanted < len(losses) else np.inf
            near = np.flatnonzero((losses <= bar) & np.isfinite(losses))
            for cell in near[np.argsort(losses[near], kind="stable")[:wanted]].tolist():  # ties: the leftmost
                token, label = divmod(cell, self.chain.labels)
                heapq.heappush(detours, (loss + losses[cell], next(arrivals), token, label, path))
            if len(detours) > 4 * wanted:
                detours = heapq.nsmallest(wanted, detours)
            if not detours:
                return
            loss, _, turn, label, parent = heapq.heappop(detours)
            path = parent.copy()
            path[turn] = label
            trace_back(self.chain, flat_best, self._edges, turn, path)
