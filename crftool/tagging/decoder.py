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
from crftool.features.dataset import UNIT_VALUES
from crftool.kernels.lattices.chain import Tables, saved_chain
from crftool.kernels.lattices.gold import UNKNOWN, Targets
from crftool.kernels.lattices.pruned import Pruning, make_lattice, prune
from crftool.kernels.lattices.scoring import Bags, gather
from crftool.kernels.lattices.viterbi import ban_ends
from crftool.model.model import Model
from crftool.model.table import dense_placement
from crftool.model.types.catalogue import type_of
from crftool.tagging.nested import NESTED_THRESHOLD, merged
from crftool.tagging.pruned import PrunedSentences
from crftool.tagging.scored import ScoredSentence, ScoredSentences, ranking
from crftool.tagging.scorer import Input, Scorer

NO_SUCH_LABEL = -2  # the number of a given label that the model lacks
BATCH_FLOATS = 1 << 16  # A batch has about this many scores, so that they stay in cache.
PRUNED_BATCH_FLOATS = 1 << 19  # The pruned lattice reads each score only once.


class Constraints(NamedTuple):
    """The labels that the user has fixed for some tokens, which every path must then have."""

    known: Ids  # [N] each token's number among the user's labels, or UNKNOWN
    blank: str | None  # how the user writes an unknown label
    error: Callable[[str, int], InputError]  # It makes the error for a cause and a token's number.
    inner: "Constraints | None" = None  # those for the inner head of a model of nested spans

    @classmethod
    def of(
        cls,
        model: Model,
        given: Column,
        blank: str | None,
        error: Callable[[str, int], InputError],
        nested: Column | None = None,
    ) -> "Constraints":
        """Return the constraints in a column of labels, where `blank` or an empty label means unknown.

        An inner head keeps the spans that `nested` marks, and finds none where the outside label is given.
        """
        outer = cls._of_head(model.labels, given, blank, error)
        if not model.inner:
            return outer
        labels, outside = model.inner.labels, model.labels.chunking.outside
        known = (
            cls._of_head(labels, nested, blank, error).known if nested else np.full_like(outer.known, UNKNOWN)
        )
        known[given.where(outside.__eq__) & (known == UNKNOWN)] = labels.numbers.get(outside, UNKNOWN)
        return outer._replace(inner=cls(known, blank, error))

    @classmethod
    def _of_head(
        cls, labels: LabelSet, given: Column, blank: str | None, error: Callable[[str, int], InputError]
    ) -> "Constraints":
        known = given.numbered({**labels.numbers, blank or "": UNKNOWN, "": UNKNOWN}, NO_SUCH_LABEL)
        if len(tokens := np.flatnonzero(known == NO_SUCH_LABEL)):
            cause = f"the model has no label {quoted(given[tokens[0]])}"
            raise error(f"{cause}; write {blank} where it is unknown, or leave out its span", int(tokens[0]))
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
        self.scorer = Scorer(model)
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
        self.inner = Decoder(model.inner) if model.inner else None
        self.pruning = None
        if model.candidates and chain.has_edges and not model.dense_network:
            slots = saved_chain(model.candidates, has_edges=True, per_position=True)
            of_sums = dense_placement(padded(model.nodes.placement.width))
            self.pruning = Pruning(chain.labels, of_sums, self.scorer.parts, chain.labels, slots)

    def heads(self, given: Constraints | None = None) -> list[tuple["Decoder", Constraints | None]]:
        """Return this decoder and any inner one, each with its own constraints."""
        return [(self, given), (self.inner, given and given.inner)] if self.inner else [(self, given)]

    def need_probabilities(self, asked_by: str) -> None:
        """Raise an error that names the option or method `asked_by`, unless the model has probabilities."""
        if not self.type.has_probabilities:
            raise OptionError(
                f"a {self.model.type} model has no probabilities, which {asked_by} needs; see --top"
            )

    def best_states(self, data: Input, given: Constraints | None = None) -> Ids:
        """Return each token's state [N] on its sentence's best path."""
        return np.concatenate([batch.best_path for _, batch in self.batches(data, given)])

    def best_labels(self, data: Input) -> Ids:
        """Return each token's label [N] on its sentence's best path, as a number among the user's labels."""
        return self.model.labels.name_of_state[self.best_states(data)]

    def states(self, data: Input, given: Constraints | None, posterior: bool) -> Ids:
        """Return each token's state [N] on the best path or, if `posterior`, by its most probable label."""
        if not posterior:
            return self.best_states(data, given)
        return np.concatenate([batch.posterior_path() for _, batch in self.batches(data, given)])

    def chunks(
        self, data: Input, given: Constraints | None, posterior: bool, threshold: float | None = None
    ) -> tuple[Ids, Chunks]:
        """Return each token's state [N], and the model's chunks, with probabilities if there are any.

        They are the chunks of those states, unless the model finds nested spans or there is a threshold.
        """
        if not (self.inner or threshold):
            return self._own_chunks(data, given, posterior, None)
        results = []
        for head, own in self.heads(given):
            # Only a whole path is sure to have the spans that are given.
            least = threshold or (None if own or not self.type.has_probabilities else NESTED_THRESHOLD)
            results.append(head._own_chunks(data, own, posterior, least))
        layers = (chunks.listed() for _, chunks in results)
        return results[0][0], Chunks.of(merged(layers, keeps_rivals=bool(threshold)))

    def _own_chunks(
        self, data: Input, given: Constraints | None, posterior: bool, threshold: float | None
    ) -> tuple[Ids, Chunks]:
        """Return this head's states, and their chunks or else all the chunks that reach a threshold."""
        if not self.type.has_probabilities:
            states = self.best_states(data, given)
            return states, self.model.labels.chunking.chunks(states, data.offsets)
        paths, chunks = [], []
        for start, batch in self.batches(data, given):
            paths.append(batch.posterior_path() if posterior else batch.best_path)
            chunks.append((start, batch.likely_chunks(threshold) if threshold else batch.chunks(paths[-1])))
        return np.concatenate(paths), Chunks.chain(chunks)

    def top_labels(self, data: Input, given: Constraints | None, count: int) -> Ids:
        """Return each token's best labels [N, count or fewer], ranked by marginal, or else by score."""
        if self.type.has_probabilities:
            return np.concatenate([ranking(x.marginals, count) for _, x in self.batches(data, given, count)])
        return np.concatenate(
            [ranking(batch.nodes, count) for _, batch in self._whole_batches(data, None, 0)]
        )

    def sentences(self, data: Input, given: Constraints | None = None) -> Iterator[ScoredSentence]:
        """Yield each sentence with its scores on the whole lattice, and with the path that `tag` gives."""
        pruned_paths = self.best_states(data) if self.pruning and not given else None
        for start, batch in self._whole_batches(data, given, 0):
            for first, sentence in zip(start + batch.offsets, batch, strict=False):
                if pruned_paths is not None:
                    sentence.best_path = pruned_paths[first : first + sentence.tokens]
                yield sentence

    def batches(
        self, data: Input, given: Constraints | None = None, ranks: int = 0
    ) -> Iterator[tuple[int, ScoredSentences]]:
        """Yield the scored sentences in batches, each paired with the number of its first token.

        `ranks` is how many of the best paths, or of each token's best labels, the caller will ask for. A
        pruned lattice is used if the model has one, unless it might lack those or a label that is given.
        """
        # Under bans, one slot is not for the best: see `_pruned_batches`.
        if self.pruning and not given and ranks <= self.pruning.chain.labels - (self.bans is not None):
            return self._pruned_batches(self.pruning, data)
        return self._whole_batches(data, given, ranks)

    def _pruned_batches(self, pruning: Pruning, data: Input) -> Iterator[tuple[int, ScoredSentences]]:
        labels = self.model.labels
        # Under bans, each token keeps a state that can fill a sentence, so that there is always a path.
        always_kept = UNKNOWN
        if labels.banned is not None:
            may_fill = np.flatnonzero(fillers(labels.banned))
            always_kept = may_fill[labels.chunking.inside[may_fill].argmin()]  # the outside one, if it may
        for start, end, offsets in _extents(data, PRUNED_BATCH_FLOATS // pruning.placement.width):
            lattice = make_lattice(pruning, end - start)
            kept = Targets(np.full(end - start, always_kept, np.int32))
            # The tokens' sums stand for the weights, and each token's bag holds its own row of them.
            weights = Tables(self.scorer.sums(data, start, end, offsets).nodes, self.matrix)
            bags = Bags(np.arange(end - start + 1), np.arange(end - start, dtype=np.int32), UNIT_VALUES)
            prune(pruning, bags, offsets, kept, weights, lattice)
            batch = PrunedSentences(labels, pruning.chain, offsets, lattice)
            batch.ban_ends()
            yield start, batch

    def _whole_batches(
        self, data: Input, given: Constraints | None, ranks: int
    ) -> Iterator[tuple[int, ScoredSentences]]:
        labels = self.model.labels
        for start, end, offsets in _extents(data, BATCH_FLOATS // (self._floats_per_token + ranks)):
            sums = self.scorer.sums(data, start, end, offsets)
            nodes = self.scorer.node_scores(data, start, end, sums)
            if self.bans is not None:
                ban_ends(self.chain.labels, offsets, self.bans, nodes)
            edges = self._with_bans(sums.edges) if self.chain.per_position else self.matrix
            batch = ScoredSentences(labels, self.chain, offsets, Tables(nodes, edges))
            if given and (token := batch.constrain(given.known[start:end])) is not None:
                raise given.contradiction(labels, start + token)
            yield start, batch

    def scores_of_sums(self, sums: Floats) -> Floats:
        """Return the label scores [n, L] of any n sums of node rows, without the dense network's term."""
        rows = np.zeros((len(sums), padded(sums.shape[1])), np.float32)
        rows[:, : sums.shape[1]] = sums
        scores = self.scorer.label_scores(rows.ravel(), len(rows))
        return scores.reshape(len(rows), -1)[:, : self.chain.labels]

    @cached_property
    def matrix(self) -> Floats:
        """The one matrix of edge scores, bans included, for a model in which all positions share it."""
        table, edges = self.model.edges, np.zeros(self.chain.width + LANES, np.float32)
        if table.count:
            gather(self.model.features.constant_edges, 0, 1, table.placement, table.storage, edges)
        return self._with_bans(edges)

    def _with_bans(self, edges: Floats) -> Floats:
        """Add the bans to each of some flat matrices, which end in LANES spare floats, and return them."""
        labels = self.chain.labels
        if self.bans is not None:
            between = self.bans.reshape(labels + 1, labels + 1)[:-1, :-1]
            edges[:-LANES].reshape(-1, self.chain.width)[:, : labels**2] += between.ravel()
        return edges


def _extents(data: Input, tokens: int) -> Iterator[tuple[int, int, Offsets]]:
    """Cut the data into batches of about that many tokens. Yield each one's start, end and own offsets."""
    is_small = data.offsets.item(-1) <= tokens
    for first, last in [(0, len(data.offsets) - 1)] if is_small else cut(data.offsets, tokens):
        start, end = data.offsets.item(first), data.offsets.item(last)
        yield start, end, data.offsets[first : last + 1] - start
