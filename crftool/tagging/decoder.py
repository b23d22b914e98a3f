"""A model's potentials for a data set, and the labels that follow from them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Floats, Ids, cut, padded
from crftool.base.errors import InputError, OptionError
from crftool.base.lazy import cached_property
from crftool.base.safe_text import quoted
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.text.column import Column
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.chain import Tables, edge_size, saved_chain
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.kernels.lattices.scoring import Bags, gather
from crftool.kernels.lattices.viterbi import ban_ends
from crftool.model.model import Model
from crftool.model.types.catalogue import type_of
from crftool.tagging.scored import ScoredSentence, ScoredSentences, ranking

ALIEN = -2


class Constraints(NamedTuple):
    known: Ids  # [N] each token's number among the user's labels, or UNKNOWN
    blank: str | None  # how the user writes an unknown one
    error: Callable[[str, int], InputError]  # from a cause and a token

    @classmethod
    def of(
        cls, given: Column, labels: LabelSet, blank: str | None, error: Callable[[str, int], InputError]
    ) -> "Constraints":
        """An empty label is unknown too."""
        known = given.numbered({**labels.numbers, blank or "": UNKNOWN, "": UNKNOWN}, ALIEN)
        if len(tokens := np.flatnonzero(known == ALIEN)):
            cause = f"the model has no label {quoted(given[tokens[0]])}; write {blank} where it is unknown"
            raise error(cause, int(tokens[0]))
        return cls(known, blank, error)

    def contradiction(self, labels: LabelSet, token: int) -> InputError:
        cause = f"no sequence that {labels.scheme} allows has the labels given up to here"
        return self.error(f"{cause}; change one, or make it {self.blank}", token)


SHARD_FLOATS = 1 << 16


class Decoder:
    """Holds nothing that changes, so threads can share it. Bans and constraints are scores of -inf."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.type = type_of(model.type, model.features)
        self.layers = self.type.pad_layers(model.layers)
        banned = model.labels.banned
        has_edge_weights = model.edges.count > 0
        self.chain = chain = saved_chain(
            len(model.labels),
            has_edges=has_edge_weights or banned is not None,
            per_position=has_edge_weights and not model.features.shared_edges,
        )
        self.bans = None if banned is None else np.where(banned, -np.inf, 0).astype(np.float32).ravel()
        self._floats_per_token = max(chain.stride, model.nodes.placement.width) + chain.step

    def need_probabilities(self, asked_by: str) -> None:
        if not self.type.has_probabilities:
            raise OptionError(
                f"a {self.model.type} model has no probabilities, which {asked_by} needs; see --top"
            )

    def best_states(self, data: Dataset, given: Constraints | None = None) -> Ids:
        """[N] each sentence's best path."""
        return np.concatenate([shard.best_path for _, shard in self.batches(data, given)])

    def best_labels(self, data: Dataset) -> Ids:
        """Likewise, as numbers of the user's labels."""
        return self.model.labels.name_of_state[self.best_states(data)]

    def states(self, data: Dataset, given: Constraints | None, posterior: bool) -> Ids:
        """[N] by the best paths, or by each token's most probable label."""
        if not posterior:
            return self.best_states(data, given)
        return np.concatenate([shard.posterior_path() for _, shard in self.batches(data, given)])

    def chunks(self, data: Dataset, given: Constraints | None, posterior: bool) -> tuple[Ids, Chunks]:
        """Those states, and their chunks, with probabilities where the model has any."""
        if not self.type.has_probabilities:
            states = self.best_states(data, given)
            return states, self.model.labels.chunking.chunks(states, data.offsets)
        paths = []
        firsts = []
        lasts = []
        kinds = []
        probabilities = []
        for start, shard in self.batches(data, given):
            paths.append(shard.posterior_path() if posterior else shard.best_path)
            own = shard.chunks(paths[-1])
            assert own.probabilities is not None
            firsts.append(own.firsts + start)
            lasts.append(own.lasts + start)
            kinds += own.types
            probabilities.append(own.probabilities)
        chunks = Chunks(np.concatenate(firsts), np.concatenate(lasts), kinds, np.concatenate(probabilities))
        return np.concatenate(paths), chunks

    def top_labels(self, data: Dataset, given: Constraints | None, count: int) -> Ids:
        """[N, count or fewer] each token's labels, the best first: by marginal, or else by score."""
        if self.type.has_probabilities:
            return np.concatenate([ranking(shard.marginals, count) for _, shard in self.batches(data, given)])
        labels = self.chain.labels
        parts = cut(np.arange(data.tokens + 1), SHARD_FLOATS // self._floats_per_token)
        scores = (self._node_scores(data, start, end).reshape(end - start, -1) for start, end in parts)
        return np.concatenate([ranking(part[:, :labels], count) for part in scores])

    def sentences(self, data: Dataset, given: Constraints | None = None) -> Iterator[ScoredSentence]:
        for _, shard in self.batches(data, given):
            yield from shard

    def batches(
        self, data: Dataset, given: Constraints | None = None, paths: int = 0
    ) -> Iterator[tuple[int, ScoredSentences]]:
        """Runs of sentences whose scores, and so many paths, stay in cache; each after its first token."""
        labels = self.model.labels
        size = SHARD_FLOATS // (self._floats_per_token + paths)
        for first, last in cut(data.offsets, size) if data.tokens > size else [(0, len(data))]:
            start, end = data.offsets.item(first), data.offsets.item(last)
            offsets = data.offsets[first : last + 1] - start
            nodes = self._node_scores(data, start, end)
            if self.bans is not None:
                ban_ends(self.chain.labels, offsets, self.bans, nodes)
            edges = self._edge_scores(data.edges, start, end) if self.chain.per_position else self.matrix
            shard = ScoredSentences(labels, self.chain, offsets, Tables(nodes, edges))
            if given:
                wanted = given.known[start:end, None]
                shard.nodes[(wanted != UNKNOWN) & (wanted != labels.name_of_state)] = -np.inf
                if (token := shard.dead_end) is not None:
                    raise given.contradiction(labels, start + token)
            yield start, shard

    def scores_of_sums(self, sums: Floats) -> Floats:
        """Label scores [n, L] from any n sums of attributes' rows."""
        rows = np.zeros((len(sums), padded(sums.shape[1])), np.float32)
        rows[:, : sums.shape[1]] = sums
        scores = self.type.label_scores(self.layers, rows.ravel(), len(rows))
        return scores.reshape(len(rows), -1)[:, : self.chain.labels]

    def _node_scores(self, data: Dataset, start: int, end: int) -> Floats:
        """Return the scores [end - start, P] before any ban: the attributes' term plus the network's."""
        table = self.model.nodes
        sums = np.empty((end - start) * padded(table.placement.width), np.float32)
        gather(data.nodes, start, end, table.placement, table.storage, sums)
        scores = self.type.label_scores(self.layers, sums, end - start)
        if network := self.model.dense_network:
            rows = scores.reshape(end - start, -1)
            rows[:, : self.chain.labels] += network.scores(data, start, end)
        return scores

    @cached_property
    def matrix(self) -> Floats:
        """The edge scores, if all positions share them."""
        return self._edge_scores(self.model.features.constant_edges, 0, 1)

    def _edge_scores(self, bags: Bags, start: int, end: int) -> Floats:
        chain = self.chain
        labels = self.chain.labels
        table = self.model.edges
        edges = np.zeros(edge_size(chain, end - start) + LANES, np.float32)
        if table.count:
            gather(bags, start, end, table.placement, table.storage, edges)
        if self.bans is not None:
            between = self.bans.reshape(labels + 1, labels + 1)[:-1, :-1]
            edges[:-LANES].reshape(-1, chain.width)[:, : labels**2] += between.ravel()
        return edges
