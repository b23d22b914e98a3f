"""Everything that follows from some sentences' potentials, computed exactly, in float64."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Array, Doubles, Floats, Ids, Offsets, offsets_of, ranges
from crftool.base.lazy import cached_property
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.labels.label_set import LabelSet
from crftool.kernels.lattices.chain import Chain, Tables
from crftool.kernels.lattices.chunks import ChunkTypes, chunk_probabilities
from crftool.kernels.lattices.logsumexp import Posteriors, exponentials, find_posteriors
from crftool.kernels.lattices.nbest import Detours, rank_paths
from crftool.kernels.lattices.viterbi import best_paths


class Paths(NamedTuple):
    """Some paths through each of S sentences, the best first. There are K in all, with R tokens."""

    counts: Offsets  # [S] how many paths each sentence has
    offsets: Offsets  # [K + 1] where each path starts
    tokens: Offsets  # [R] the paths' tokens, end to end
    states: Ids  # [R] the state at each of those tokens
    probabilities: Doubles  # [K] each path's probability


class ScoredSentences:
    """A batch of consecutive sentences with their potentials.

    Its tokens are numbered from 0, and its paths are sequences of states. Column j of its tables is state j.
    """

    candidates = np.zeros(0, np.int32)  # A pruned lattice lists the state in each column here.

    def __init__(self, labels: LabelSet, chain: Chain, offsets: Offsets, scores: Tables) -> None:
        self.labels = labels
        self.chain = chain
        self.offsets = offsets
        self.scores = scores
        self.tokens: int = offsets.item(-1)

    def __iter__(self) -> Iterator["ScoredSentence"]:
        (nodes, edges), stride = self.scores, self.chain.stride
        for start, length in zip(self.offsets.tolist(), np.diff(self.offsets).tolist(), strict=False):
            tables = Tables(
                nodes[start * stride : (start + length) * stride], edges[start * self.chain.step :]
            )
            yield ScoredSentence(self.labels, self.chain, np.array([0, length], np.int64), tables)

    def _states_at(self, tokens: Array | None, columns: Ids) -> Ids:
        """Return the state in each of these columns, at these tokens or else at each token in turn."""
        return columns

    def _columns_of(self, states: Ids) -> Ids:
        """Return the column of each token's state [N]."""
        return states

    def _trimmed(self, table: Array) -> Array:
        """Return a flat table of padded rows as an [N, L] view."""
        return table.reshape(self.tokens, -1)[:, : self.chain.labels]

    @property
    def nodes(self) -> Floats:
        """The [N, L] score of each state at each token."""
        return self._trimmed(self.scores.nodes)

    @property
    def edges(self) -> Floats:
        """The [N, L, L] scores of the transitions into each token, previous state major.

        It is a view, so a matrix that all tokens share takes no more memory.
        """
        chain, size = self.chain, self.scores.edges.itemsize
        strides = (chain.step * size, chain.labels * size, size) if chain.has_edges else (0, 0, 0)
        shape = self.tokens, chain.labels, chain.labels
        return np.lib.stride_tricks.as_strided(self.scores.edges, shape, strides, writeable=False)

    @cached_property
    def _viterbi(self) -> tuple[Doubles, Ids]:
        """The score of the best path up to each token and state, in padded rows, and the [N] best paths."""
        best, states = np.empty(len(self.scores.nodes)), np.empty(self.tokens, np.int32)
        best_paths(self.chain, self.offsets, *self.scores, best, states)
        return best, states

    @cached_property
    def best_path(self) -> Ids:
        """The [N] states on each sentence's best path, end to end."""
        return self._states_at(None, self._viterbi[1])

    @property
    def dead_end(self) -> int | None:
        """The first token that no allowed path reaches, if there is one."""
        dead = np.isneginf(self._trimmed(self._viterbi[0]).max(axis=1))
        return int(dead.argmax()) if dead.any() else None

    @cached_property
    def _posteriors(self) -> Posteriors:
        chain = self.chain
        alpha, beta = np.empty((2, len(self.scores.nodes)))
        found = Posteriors(alpha, beta, np.empty(len(self.offsets) - 1), np.empty(self.tokens * chain.labels))
        factors = exponentials(chain, self.scores.edges)
        find_posteriors(chain, self.offsets, self.scores, factors, np.empty(2 * chain.stride), found)
        return found

    @cached_property
    def state_marginals(self) -> Doubles:
        """The [N, L] probability of each state at each token."""
        return self._posteriors.marginals.reshape(self.tokens, -1)

    @cached_property
    def marginals(self) -> Doubles:
        """The [N, user's labels] probability of each label at each token, summed over its states."""
        if len(self.labels.names) == len(self.labels):
            return self.state_marginals
        merged = np.zeros((self.tokens, len(self.labels.names)))
        for state, name in enumerate(self.labels.name_of_state.tolist()):
            merged[:, name] += self.state_marginals[:, state]
        return merged

    def named_marginals(self) -> list[dict[str, float]]:
        return [dict(zip(self.labels.names, row, strict=True)) for row in self.marginals.tolist()]

    def named(self, states: Ids) -> list[str]:
        """Return the user's label for each state."""
        return list(map(self.labels.outputs.__getitem__, states.tolist()))

    def posterior_path(self) -> Ids:
        """Return [N] states that give each token its most probable label.

        Where bans forbid that, it is the allowed path with the most labels right on average. Viterbi finds
        it, with the marginals as node scores and only the bans as edge scores.
        """
        chain, bans = self._only_bans()
        gains = np.zeros((self.tokens, chain.stride), np.float32)
        gains[:, : chain.labels] = np.where(np.isneginf(self.nodes), -np.inf, self._gains())
        by_gains = ScoredSentences(self.labels, chain, self.offsets, Tables(gains.ravel(), bans))
        return self._states_at(None, by_gains.best_path)

    def _gains(self) -> Doubles:
        """Return the probability of the user's label in each column of each token."""
        return self.marginals[:, self.labels.name_of_state]

    def _only_bans(self) -> tuple[Chain, Floats]:
        """Return a chain and its edge scores, which are -inf for a banned pair and 0 for any other."""
        chain = self.chain._replace(per_position=False, step=0)
        bans = np.zeros(chain.width + LANES, np.float32)
        if self.labels.banned is not None:
            bans[: chain.labels**2][self.labels.banned[:-1, :-1].ravel()] = -np.inf
        return chain, bans

    def ranked_paths(self, count: int) -> Paths:
        """Return each sentence's `count` best paths, or as many as it has."""
        best, first_paths = self._viterbi
        detours = Detours(np.empty(count), np.empty(count, np.int64), np.empty(count, np.int64))
        columns = np.empty(count * self.tokens, np.int32)
        counts = np.empty(len(self.offsets) - 1, np.int64)
        rank_paths(self.chain, self.offsets, best, self.scores.edges, first_paths, detours, columns, counts)
        return self._paths(columns[: counts @ np.diff(self.offsets)], counts)

    def as_paths(self, states: Ids) -> Paths:
        """Return [N] states as one path for each sentence, with its probability."""
        return self._paths(self._columns_of(states), np.ones(len(self.offsets) - 1, np.int64))

    def _paths(self, columns: Ids, counts: Offsets) -> Paths:
        """Return paths with their probabilities. `columns` has them in turn, `counts` for each sentence."""
        lengths = np.repeat(np.diff(self.offsets), counts)
        offsets = offsets_of(lengths)
        tokens = ranges(np.repeat(self.offsets[:-1], counts), lengths)
        transitions = self.edges[tokens, np.roll(columns, 1), columns].astype(np.float64)
        transitions[offsets[:-1]] = 0  # No transition leads into a path's first token.
        scores = np.add.reduceat(transitions + self.nodes[tokens, columns], offsets[:-1])
        log_z = np.repeat(self._posteriors.log_z, counts)
        return Paths(
            counts, offsets, tokens, self._states_at(tokens, columns), np.exp(np.minimum(scores - log_z, 0))
        )

    def chunks(self, states: Ids) -> Chunks:
        """Return the chunks that [N] states mark, with their probabilities."""
        chunking = self.labels.chunking
        chunks = chunking.chunks(states, self.offsets)
        type_of_state = np.where(chunking.inside, chunking.type_numbers, -1)[:-1].astype(np.int32)
        types = ChunkTypes(type_of_state, chunking.joins[:-1, :-1].flatten(), self.candidates)
        found = np.empty(len(chunks.firsts))
        lattice = (self.chain, self.offsets, self.scores)
        scratch = np.empty(3 * self.chain.stride)
        chunk_probabilities(
            *lattice, self._posteriors, types, chunks.firsts, chunks.lasts, states, scratch, found
        )
        return chunks._replace(probabilities=found)


class ScoredSentence(ScoredSentences):
    """A single sentence with its potentials."""

    @property
    def tables(self) -> tuple[Doubles, Doubles, float]:
        """The results of forward-backward: log alpha [T, L], log beta [T, L] and log Z."""
        alpha, beta, log_z, _ = self._posteriors
        return self._trimmed(alpha), self._trimmed(beta), float(log_z[0])

    def probability(self, path: Ids) -> float:
        return float(self.as_paths(path).probabilities[0])

    def best_paths(self, count: int) -> Iterator[Ids]:
        """Yield up to `count` paths, the best first.

        They are sought in rounds that grow tenfold, so most of those that are never asked for cost nothing.
        """
        yielded = sought = 0
        while sought < count and yielded == sought:  # A round that falls short has found every path.
            sought = min(10 * sought + 10, count)
            paths = self.ranked_paths(sought).states.reshape(-1, self.tokens)
            yield from paths[yielded:]
            yielded = len(paths)


def ranking(scores: Array, count: int) -> Ids:
    """Return each row's `count` highest-scoring columns, the best first. A tie goes to the earlier column."""
    scores = scores.copy()
    rows = np.arange(len(scores))
    ranked = np.empty((len(scores), min(count, scores.shape[1])), np.int32)
    for rank in range(ranked.shape[1]):
        ranked[:, rank] = scores.argmax(axis=1)
        scores[rows, ranked[:, rank]] = -np.inf
    return ranked
