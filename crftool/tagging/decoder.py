"""Decoding: from a model and a data set to scores, and from those to labels."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Floats, Ids, Offsets, cut, padded
from crftool.base.errors import InputError, OptionError
from crftool.base.lazy import cached_property
from crftool.base.safe_text import quoted
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.labels.label_set import LabelSet, fillers
from crftool.corpus.text.column import Column
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.chain import Tables, edge_size, saved_chain
from crftool.kernels.lattices.gold import UNKNOWN, Targets
from crftool.kernels.lattices.parts import Parts, add_parts_to_rows
from crftool.kernels.lattices.pruned import Pruning, make_lattice, prune
from crftool.kernels.lattices.scoring import Bags, gather
from crftool.kernels.lattices.viterbi import ban_ends
from crftool.model.model import Model
from crftool.model.types.catalogue import type_of
from crftool.tagging.pruned import PrunedSentences
from crftool.tagging.scored import ScoredSentence, ScoredSentences, ranking

NO_SUCH_LABEL = -2  # the number of a given label that the model lacks
BATCH_FLOATS = 1 << 16  # A batch has about this many scores, so that they stay in cache.
PRUNED_BATCH_TOKENS = 1_000


class Constraints(NamedTuple):
    """The labels that the user has fixed for some tokens, which every path must then have."""

    known: Ids  # [N] each token's number among the user's labels, or UNKNOWN
    blank: str | None  # how the user writes an unknown label
    error: Callable[[str, int], InputError]  # It makes the error for a cause and a token's number.

    @classmethod
    def of(
        cls, given: Column, labels: LabelSet, blank: str | None, error: Callable[[str, int], InputError]
    ) -> "Constraints":
        """Return the constraints in a column of labels, where `blank` or an empty label means unknown."""
        numbers = {**labels.numbers, blank or "": UNKNOWN, "": UNKNOWN}
        known = given.numbered(numbers, NO_SUCH_LABEL)
        if len(tokens := np.flatnonzero(known == NO_SUCH_LABEL)):
            cause = f"the model has no label {quoted(given[tokens[0]])}; write {blank} where it is unknown"
            raise error(cause, int(tokens[0]))
        return cls(known, blank, error)

    def contradiction(self, labels: LabelSet, token: int) -> InputError:
        """Return the error for given labels that leave no allowed path as far as this token."""
        cause = f"no sequence that {labels.scheme} allows has the labels given up to here"
        return self.error(f"{cause}; change one, or make it {self.blank}", token)


class Decoder:
    """A model, made ready to score data sets and to find their labels.

    `batches` computes the scores, and most other methods read their results from it. A state that the scheme
    bans or a constraint rules out scores -inf. Nothing here changes, so threads can share a decoder.
    """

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
        # The bans are a flat [L + 1, L + 1] matrix, whose last row and column stand for a sentence's ends.
        self.bans = None if banned is None else np.where(banned, -np.inf, 0).astype(np.float32).ravel()
        self._floats_per_token = max(chain.stride, model.nodes.placement.width) + chain.step
        self._parts = Parts.of(model.labels.part_cells)
        self.pruning = None
        if model.candidates and chain.has_edges and not model.dense_network:
            slots = saved_chain(model.candidates, has_edges=True, per_position=True)
            self.pruning = Pruning(chain.labels, model.nodes.placement, self._parts, chain.labels, slots)

    def need_probabilities(self, asked_by: str) -> None:
        """Raise an error that names the option or method `asked_by`, unless the model has probabilities."""
        if not self.type.has_probabilities:
            raise OptionError(
                f"a {self.model.type} model has no probabilities, which {asked_by} needs; see --top"
            )

    def best_states(self, data: Dataset, given: Constraints | None = None) -> Ids:
        """Return each token's state [N] on its sentence's best path."""
        return np.concatenate([batch.best_path for _, batch in self.batches(data, given)])

    def best_labels(self, data: Dataset) -> Ids:
        """Return each token's label [N] on its sentence's best path, as a number among the user's labels."""
        return self.model.labels.name_of_state[self.best_states(data)]

    def states(self, data: Dataset, given: Constraints | None, posterior: bool) -> Ids:
        """Return each token's state [N] on the best path or, if `posterior`, by its most probable label."""
        if not posterior:
            return self.best_states(data, given)
        return np.concatenate([batch.posterior_path() for _, batch in self.batches(data, given)])

    def chunks(self, data: Dataset, given: Constraints | None, posterior: bool) -> tuple[Ids, Chunks]:
        """Return what `states` does, and the chunks of those states, with probabilities if there are any.

        A model without probabilities always uses the best path.
        """
        if not self.type.has_probabilities:
            states = self.best_states(data, given)
            return states, self.model.labels.chunking.chunks(states, data.offsets)
        paths = []
        firsts = []
        lasts = []
        types = []
        probabilities = []
        for start, batch in self.batches(data, given):
            paths.append(batch.posterior_path() if posterior else batch.best_path)
            batch_chunks = batch.chunks(paths[-1])
            assert batch_chunks.probabilities is not None
            firsts.append(batch_chunks.firsts + start)
            lasts.append(batch_chunks.lasts + start)
            types += batch_chunks.types
            probabilities.append(batch_chunks.probabilities)
        chunks = Chunks(np.concatenate(firsts), np.concatenate(lasts), types, np.concatenate(probabilities))
        return np.concatenate(paths), chunks

    def top_labels(self, data: Dataset, given: Constraints | None, count: int) -> Ids:
        """Return each token's best labels [N, count or fewer], ranked by marginal, or else by score."""
        if self.type.has_probabilities:
            return np.concatenate([ranking(x.marginals, count) for _, x in self.batches(data, given, count)])
        labels = self.chain.labels
        extents = cut(np.arange(data.tokens + 1), BATCH_FLOATS // self._floats_per_token)
        scores = (self._node_scores(data, start, end).reshape(end - start, -1) for start, end in extents)
        return np.concatenate([ranking(block[:, :labels], count) for block in scores])

    def sentences(self, data: Dataset, given: Constraints | None = None) -> Iterator[ScoredSentence]:
        """Yield each sentence with its scores on the whole lattice, and with the path that `tag` gives."""
        pruned_paths = self.best_states(data) if self.pruning and not given else None
        for start, batch in self._whole_batches(data, given, 0):
            for first, sentence in zip(start + batch.offsets, batch, strict=False):
                if pruned_paths is not None:
                    sentence.best_path = pruned_paths[first : first + sentence.tokens]
                yield sentence

    def batches(
        self, data: Dataset, given: Constraints | None = None, ranks: int = 0
    ) -> Iterator[tuple[int, ScoredSentences]]:
        """Yield the scored sentences in batches, each paired with the number of its first token.

        `ranks` is how many of the best paths, or of each token's best labels, the caller will ask for. A
        pruned lattice is used if the model has one, unless it might lack those or a label that is given.
        """
        if self.pruning and not given and ranks <= self.pruning.chain.labels:
            return self._pruned_batches(self.pruning, data)
        return self._whole_batches(data, given, ranks)

    def _pruned_batches(self, pruning: Pruning, data: Dataset) -> Iterator[tuple[int, ScoredSentences]]:
        labels = self.model.labels
        weights = Tables(self.model.nodes.storage, self.matrix)
        # Under bans, each token keeps a state that can fill a sentence, so that there is always a path.
        always_kept = UNKNOWN if labels.banned is None else int(fillers(labels.banned).argmax())
        for start, end, offsets in _extents(data, PRUNED_BATCH_TOKENS):
            lattice = make_lattice(pruning, end - start)
            kept = Targets(np.full(end - start, always_kept, np.int32))
            prune(pruning, data.nodes, start + offsets, kept, weights, lattice)
            batch = PrunedSentences(labels, pruning.chain, offsets, lattice)
            batch.ban_ends()
            yield start, batch

    def _whole_batches(
        self, data: Dataset, given: Constraints | None, ranks: int
    ) -> Iterator[tuple[int, ScoredSentences]]:
        labels = self.model.labels
        for start, end, offsets in _extents(data, BATCH_FLOATS // (self._floats_per_token + ranks)):
            nodes = self._node_scores(data, start, end)
            if self.bans is not None:
                ban_ends(self.chain.labels, offsets, self.bans, nodes)
            edges = self._edge_scores(data.edges, start, end) if self.chain.per_position else self.matrix
            batch = ScoredSentences(labels, self.chain, offsets, Tables(nodes, edges))
            if given:
                wanted = given.known[start:end, None]
                is_ruled_out = (wanted != UNKNOWN) & (wanted != labels.name_of_state)  # [tokens, L]
                batch.nodes[is_ruled_out] = -np.inf
                if (token := batch.dead_end) is not None:
                    raise given.contradiction(labels, start + token)
            yield start, batch

    def scores_of_sums(self, sums: Floats) -> Floats:
        """Return the label scores [n, L] of any n sums of node rows, without the dense network's term."""
        rows = np.zeros((len(sums), padded(sums.shape[1])), np.float32)
        rows[:, : sums.shape[1]] = sums
        scores = self._label_scores(rows.ravel(), len(rows))
        return scores.reshape(len(rows), -1)[:, : self.chain.labels]

    def _node_scores(self, data: Dataset, start: int, end: int) -> Floats:
        """Return the scores [end - start, P] before any ban: the attributes' term plus the network's."""
        table = self.model.nodes
        sums = np.empty((end - start) * padded(table.placement.width), np.float32)
        gather(data.nodes, start, end, table.placement, table.storage, sums)
        scores = self._label_scores(sums, end - start)
        if network := self.model.dense_network:
            rows = scores.reshape(end - start, -1)
            rows[:, : self.chain.labels] += network.scores(data, start, end)
        return scores

    def _label_scores(self, sums: Floats, tokens: int) -> Floats:
        """Return flat node scores [tokens, P] from each token's sum of rows. It may overwrite `sums`."""
        if not self.model.labels.parts:
            return self.type.label_scores(self.layers, sums, tokens)
        add_parts_to_rows(self._parts, tokens, len(sums) // tokens, sums)
        return sums.reshape(tokens, -1)[:, : self.chain.stride].flatten()

    @cached_property
    def matrix(self) -> Floats:
        """The one matrix of edge scores, for a model in which all positions share it."""
        return self._edge_scores(self.model.features.constant_edges, 0, 1)

    def _edge_scores(self, bags: Bags, start: int, end: int) -> Floats:
        """Return a flat matrix of edge scores, bans included, for each of the bags [start, end)."""
        chain = self.chain
        labels = chain.labels
        table = self.model.edges
        edges = np.zeros(edge_size(chain, end - start) + LANES, np.float32)
        if table.count:
            gather(bags, start, end, table.placement, table.storage, edges)
        if self.bans is not None:
            between = self.bans.reshape(labels + 1, labels + 1)[:-1, :-1]
            edges[:-LANES].reshape(-1, chain.width)[:, : labels**2] += between.ravel()
        return edges


def _extents(data: Dataset, tokens: int) -> Iterator[tuple[int, int, Offsets]]:
    """Cut the data into batches of about that many tokens. Yield each one's start, end and own offsets."""
    for first, last in cut(data.offsets, tokens) if data.tokens > tokens else [(0, len(data))]:
        start, end = data.offsets.item(first), data.offsets.item(last)
        yield start, end, data.offsets[first : last + 1] - start
