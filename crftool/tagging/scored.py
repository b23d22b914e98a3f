"""Everything that follows from some sentences' potentials, computed exactly, in float64."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Array, Doubles, Flags, Floats, Ids, Offsets
from crftool.base.lazy import cached_property
from crftool.base.pickles import public
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.labels.label_set import LabelSet
from crftool.kernels.lattices.chain import Chain, Tables
from crftool.kernels.lattices.chunks import (
    ChunkTypes,
    FoundChunks,
    chunk_probabilities,
    find_chunks,
    find_likely_chunks,
    make_chunks,
)
from crftool.kernels.lattices.nbest import Paths, make_detours, make_paths, rank_paths, score_paths
from crftool.kernels.lattices.posteriors import (
    Posteriors,
    find_gains,
    find_marginals,
    find_posteriors,
    make_posteriors,
    redo_in_logs,
)
from crftool.kernels.lattices.potentials import Potentials
from crftool.kernels.lattices.viterbi import NO_DEAD_END, best_paths, constrain, dead_end


@public("crftool")
class ScoredPath(NamedTuple):
    """A sequence of labels for a sentence, with its probability."""

    labels: list[str]
    probability: float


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
        self._sentences = len(offsets) - 1
        self._lacks_posteriors = np.ones(self._sentences, bool)

    def __iter__(self) -> Iterator["ScoredSentence"]:
        (nodes, edges), stride = self.scores, self.chain.stride
        for start, length in zip(self.offsets.tolist(), np.diff(self.offsets).tolist(), strict=False):
            tables = Tables(
                nodes[start * stride : (start + length) * stride], edges[start * self.chain.step :]
            )
            yield ScoredSentence(self.labels, self.chain, np.array([0, length], np.int64), tables)

    @property
    def _potentials(self) -> Potentials:
        return Potentials(self.chain, self.offsets, self.scores, self.candidates)

    def _states_at(self, columns: Ids) -> Ids:
        """Return the state in each token's column [N]."""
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
        return self._states_at(self._viterbi[1])

    def constrain(self, known: Ids) -> int | None:
        """Fix the labels that are `known` [N]. Return the first token that no allowed path then reaches.

        Call it before asking for any result.
        """
        constrain(self.chain, self.labels.name_of_state, known, self.scores.nodes)
        token = dead_end(self.chain, self._viterbi[0], self.tokens)
        return None if token == NO_DEAD_END else token

    @cached_property
    def _posteriors_so_far(self) -> Posteriors:
        return make_posteriors(self.chain, self.tokens, self._sentences)

    def _posteriors(self, wanted: Flags | bool = True) -> Posteriors:
        """Return the results of forward-backward, which is run once on each sentence that is `wanted` [S]."""
        missing = self._lacks_posteriors & wanted
        arguments = self._potentials, self._posteriors_so_far, missing, self._sentences
        if missing.any() and find_posteriors(*arguments):
            redo_in_logs(*arguments)
        self._lacks_posteriors &= ~missing
        return self._posteriors_so_far

    def _grouped_marginals(self, groups: Ids, width: int) -> Doubles:
        """Return the [N, width] probability of each group of states. `groups` has each state's group."""
        marginals = np.empty((self.tokens, width))
        find_marginals(
            self._potentials, self._posteriors(), groups, width, marginals.ravel(), self._sentences
        )
        return marginals

    @cached_property
    def state_marginals(self) -> Doubles:
        """The [N, states] probability of each state at each token."""
        return self._grouped_marginals(np.arange(len(self.labels), dtype=np.int32), len(self.labels))

    @cached_property
    def marginals(self) -> Doubles:
        """The [N, user's labels] probability of each label at each token, summed over its states."""
        return self._grouped_marginals(self.labels.name_of_state, len(self.labels.names))

    def named_marginals(self) -> list[dict[str, float]]:
        return named_rows(self.labels.names, self.marginals)

    def named(self, states: Ids) -> list[str]:
        """Return the user's label for each state."""
        return list(map(self.labels.outputs.__getitem__, states.tolist()))

    def posterior_path(self) -> Ids:
        """Return [N] states that give each token its most probable label.

        Where bans forbid that, it is the allowed path with the most labels right on average. Viterbi finds
        it, with the marginals as node scores and only the bans as edge scores.
        """
        chain, bans = self._only_bans()
        gains = np.zeros(self.tokens * chain.stride, np.float32)
        groups, width = self.labels.name_of_state, len(self.labels.names)
        find_gains(self._potentials, self.marginals.ravel(), groups, width, gains, self._sentences)
        by_gains = ScoredSentences(self.labels, chain, self.offsets, Tables(gains, bans))
        return self._states_at(by_gains.best_path)

    def _only_bans(self) -> tuple[Chain, Floats]:
        """Return a chain and its edge scores, which are -inf for a banned pair and 0 for any other."""
        chain = self.chain._replace(per_position=False, step=0)
        return chain, matrix_of_bans(self.labels, chain)

    def ranked_paths(self, count: int) -> Paths:
        """Return each sentence's `count` best paths, or as many as it has."""
        columns, counts = np.empty(count * self.tokens, np.int32), np.empty(self._sentences, np.int64)
        detours = make_detours(count)
        used = rank_paths(self._potentials, *self._viterbi, detours, columns, counts, count, self._sentences)
        return self._paths(columns[:used], counts)

    def as_paths(self, states: Ids) -> Paths:
        """Return [N] states as one path for each sentence, with its probability."""
        return self._paths(self._columns_of(states), np.ones(self._sentences, np.int64))

    def _paths(self, columns: Ids, counts: Offsets) -> Paths:
        """Return paths with their probabilities. `columns` has them in turn, `counts` for each sentence."""
        paths = make_paths(counts, int(counts.sum()), len(columns))
        score_paths(self._potentials, self._posteriors().log_z, columns, paths, self._sentences)
        return paths

    def chunks(self, states: Ids) -> Chunks:
        """Return the chunks that [N] states mark, with their probabilities."""
        types, found = chunk_types(self.labels), make_chunks(self.tokens, self._sentences)
        count = find_chunks(types, self.offsets, states, found, self._sentences)
        chunk_probabilities(self._potentials, self._posteriors(found.has_chunks), types, found, count)
        return chunks_in(found, count, self.labels)

    def likely_chunks(self, threshold: float) -> Chunks:
        """Return every chunk whose probability is at least the threshold. They may overlap."""
        types, of_type = chunk_types(self.labels), np.zeros(len(self.labels) + 1)
        capacity, count = 0, self.tokens
        while capacity < count:
            capacity, found = count, make_chunks(count, self._sentences)
            count = find_likely_chunks(
                self._potentials, self._posteriors(), types, found, of_type, threshold, self._sentences
            )
        return chunks_in(found, count, self.labels)


class ScoredSentence(ScoredSentences):
    """A single sentence with its potentials."""

    @cached_property
    def tables(self) -> tuple[Doubles, Doubles, float]:
        """The results of the logsumexp lattice: log alpha [T, L], log beta [T, L] and log Z."""
        logs = make_posteriors(self.chain, self.tokens, 1)
        redo_in_logs(self._potentials, logs, logs.in_logs, 1)
        return self._trimmed(logs.alpha), self._trimmed(logs.beta), float(logs.log_z[0])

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


def chunk_types(labels: LabelSet) -> ChunkTypes:
    """Return the chunks' rules for the kernels, in which a type is an index into `labels.chunking.types`."""
    chunking = labels.chunking
    of_state = np.where(chunking.inside, chunking.type_numbers, np.int32(-1))
    return ChunkTypes(of_state, chunking.joins.ravel())


def chunks_in(found: FoundChunks, count: int, labels: LabelSet) -> Chunks:
    """Return the first chunks that a kernel found, as views of its arrays."""
    names = list(map(labels.chunking.types.__getitem__, found.types[:count].tolist()))
    return Chunks(found.firsts[:count], found.lasts[:count], names, found.probabilities[:count])


def matrix_of_bans(labels: LabelSet, chain: Chain) -> Floats:
    """Return a matrix of edge scores that are -inf for a banned pair and 0 for any other."""
    bans = np.zeros(chain.width + LANES, np.float32)
    if labels.banned is not None:
        bans[: chain.labels**2][labels.banned[:-1, :-1].ravel()] = -np.inf
    return bans


def named_rows(names: list[str], rows: Doubles) -> list[dict[str, float]]:
    """Return each row as a dict from the columns' names to its values."""
    # Each zip stops at the end of the names, and leaves the rest of the values to the next one.
    values = iter(rows.ravel().tolist())
    return list(map(dict, map(zip, repeat(names), repeat(values, len(rows)))))


def ranking(scores: Array, count: int) -> Ids:
    """Return each row's `count` highest-scoring columns, the best first. A tie goes to the earlier column."""
    scores = scores.copy()
    rows = np.arange(len(scores))
    ranked = np.empty((len(scores), min(count, scores.shape[1])), np.int32)
    for rank in range(ranked.shape[1]):
        ranked[:, rank] = scores.argmax(axis=1)
        scores[rows, ranked[:, rank]] = -np.inf
    return ranked
