"""The decoding of one short text, with all that a call needs laid out beforehand.

It runs the same kernels as scored.py does on a batch. But on a few tokens, allocating arrays and inspecting
the arguments' types would cost more than the work, so here the kernels are bound to buffers once.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np

from crftool.base.arrays import Array, Doubles, Flags, Ids, Offsets
from crftool.base.lazy import cached_property
from crftool.corpus.labels.chunks import ListedChunk
from crftool.features.lexicon import Cells
from crftool.kernels.lattices.chain import Tables
from crftool.kernels.lattices.chunks import (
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
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.lattices.viterbi import NO_DEAD_END
from crftool.kernels.runtime.jit import with_first
from crftool.kernels.shortcut import Rules, Scorer, decode, score_spelled
from crftool.kernels.text.marshalled import Spelled
from crftool.tagging.decoder import Constraints, Decoder
from crftool.tagging.scored import ScoredPath, chunk_types, matrix_of_bans, named_rows, ranking
from crftool.tagging.scorer import Rows

MOST_SCORES = 1 << 13  # the buffers' capacity in scores, which is tokens times padded labels
MOST_ATTRIBUTES = 1 << 14  # the buffers' capacity in attributes
MOST_PATHS = 20  # the buffers' capacity in paths for each sentence

Bound = Callable[..., Any]  # a kernel whose first arguments are fixed


class Shortcut(threading.local):
    """A decoder of one short text at a time, in buffers that it reuses. Each thread has its own buffers.

    A caller fills the buffers, calls `decode`, and then asks for any of the results. Those that are arrays
    are views of the buffers, which the next call overwrites. A buffer that only some results need
    is made when it is first used.
    """

    def __init__(self, decoder: Decoder) -> None:
        self._labels = labels = decoder.model.labels
        self._features, self._scorer = decoder.model.features, decoder.scorer
        self._has_probabilities = decoder.type.has_probabilities
        self.most_tokens = most = MOST_SCORES // decoder.chain.stride
        self.offsets = np.zeros(most + 1, np.int64)  # [S + 1] where each sentence starts; none may be empty
        self.nodes = np.zeros(MOST_SCORES, np.float32)  # [N, P] the node scores, with any padding
        self._sentences = self._tokens = 0  # the size of the text that was last decoded
        self._potentials = Potentials(decoder.chain, self.offsets, Tables(self.nodes, decoder.matrix))
        bans = np.zeros(0, np.float32) if decoder.bans is None else decoder.bans
        self._rules = Rules(bans, labels.name_of_state, np.empty(most, np.int32))
        self._best, self.path = np.empty(MOST_SCORES), np.empty(most, np.int32)
        self._decode = with_first(decode, self._potentials, self._rules, self._best, self.path)
        self._outputs = np.array(labels.outputs, object)

    @classmethod
    def of(cls, decoder: Decoder) -> "Shortcut | None":
        """Return a shortcut if the model has a whole lattice and one matrix of transitions, or else None."""
        model = decoder.model
        is_suitable = model.features.shared_edges and not (model.candidates or model.shape.are_examples)
        return cls(decoder) if is_suitable else None

    def fill(self, columns: Mapping[int, Cells], offsets: Sequence[int] | Offsets) -> bool:
        """Fill the buffers from the cells of at most `most_tokens` tokens. Return False if that cannot be."""
        own = self.offsets[: len(offsets)]
        own[:] = offsets
        if self._scorer.sums_are_scores:
            return self._scorer.sum_from_cache(columns, own, (self.nodes,))
        try:
            return self.fill_from(Rows.of(self._features, columns, own))
        except UnicodeError:
            return False

    def fill_from(self, rows: Rows) -> bool:
        """Fill the buffers from rows whose dense inputs are known already. Return False if that cannot be."""
        scorer, tokens = self._scorer, rows.offsets.item(-1)
        if scorer.sums_are_scores:
            return self.fill(rows.columns, rows.offsets)
        self.offsets[: len(rows.offsets)] = rows.offsets
        scores = scorer.node_scores(rows, 0, tokens, scorer.sums(rows, 0, tokens, rows.offsets))
        self.nodes[: len(scores)] = scores
        return True

    def decode(self, sentences: int, given: Constraints | None = None) -> None:
        """Apply the bans and constraints to that many sentences' node scores, and find their best paths."""
        self._sentences = sentences
        self._tokens = tokens = self.offsets.item(sentences)
        if given:
            self._rules.known[:tokens] = given.known
        token = self._decode(given is not None, sentences)
        if given and token != NO_DEAD_END:
            raise given.contradiction(self._labels, token)

    def states(self, posterior: bool = False) -> Ids:
        """Return each token's state [N] on the best path or, if `posterior`, by its most probable label."""
        if not posterior:
            return self.path[: self._tokens]
        find_own_gains, decode_gains, path = self._posterior_decoding
        self.marginals()
        find_own_gains(self._sentences)
        decode_gains(False, self._sentences)
        return path[: self._tokens]

    def labels(self, posterior: bool = False) -> list[str]:
        """Return the user's label for each of the `states`."""
        labels: list[str] = self._outputs.take(self.states(posterior)).tolist()
        return labels

    def marginals(self) -> Doubles:
        """Return the [N, user's labels] probability of each label at each token."""
        find_own_marginals, marginals = self._marginals
        self._find_all_posteriors(self._sentences)
        find_own_marginals(self._sentences)
        return marginals[: self._tokens]

    def named_marginals(self) -> list[dict[str, float]]:
        return named_rows(self._labels.names, self.marginals())

    def top_labels(self, count: int) -> list[list[str]]:
        """Return each token's `count` most probable labels, the best first."""
        labels: list[list[str]] = self._names.take(ranking(self.marginals(), count)).tolist()
        return labels

    def ranked_paths(self, count: int) -> list[list[ScoredPath]]:
        """Return each sentence's `count` best paths, or as many as it has. Ask for 1 to MOST_PATHS."""
        rank, score, paths = self._ranking
        sentences = self._sentences
        used = rank(count, sentences)
        self._find_all_posteriors(sentences)
        score(sentences)
        counts = paths.counts[:sentences].tolist()
        total = sum(counts)
        labels = self._outputs.take(paths.states[:used]).tolist()
        own_labels = [labels[start:end] for start, end in pairwise(paths.offsets[: total + 1].tolist())]
        found = map(ScoredPath, own_labels, paths.probabilities[:total].tolist())
        return [list(islice(found, own_count)) for own_count in counts]

    def find_chunks(self, with_probabilities: bool) -> int:
        """Put the best paths' chunks into `found`, and return their number."""
        find_own_chunks, find_own_posteriors, find_probabilities = self._chunking
        count: int = find_own_chunks(self._sentences)
        if count and with_probabilities:
            find_own_posteriors(self._sentences)
            find_probabilities(count)
        return count

    def chunks(self) -> list[ListedChunk]:
        """Return the best paths' chunks, with their probabilities if the model has any."""
        return self._listed(self.find_chunks(self._has_probabilities))

    def likely_chunks(self, threshold: float) -> list[ListedChunk] | None:
        """Return every chunk whose probability is at least the threshold, or None if there are too many."""
        self._find_all_posteriors(self._sentences)
        count = self._find_likely_chunks(threshold, self._sentences)
        return self._listed(count) if count <= self.most_tokens else None

    def _listed(self, count: int) -> list[ListedChunk]:
        if not count:
            return []
        firsts, lasts, types, found_probabilities, _ = self.found
        probabilities = found_probabilities[:count].tolist() if self._has_probabilities else [None] * count
        names = map(self._labels.chunking.types.__getitem__, types[:count].tolist())
        return list(zip(firsts[:count].tolist(), lasts[:count].tolist(), names, probabilities, strict=True))

    @cached_property
    def found(self) -> FoundChunks:
        """The buffers that `find_chunks` fills."""
        return make_chunks(self.most_tokens, self.most_tokens)

    @cached_property
    def _names(self) -> Array:
        return np.array(self._labels.names, object)

    @cached_property
    def _posteriors(self) -> Posteriors:
        return make_posteriors(self._potentials.chain, self.most_tokens, self.most_tokens)

    def _forward_backward_on(self, wanted: Flags) -> Callable[[int], None]:
        """Return a function that fills the posteriors of those of the first sentences that are `wanted`."""
        first = self._potentials, self._posteriors, wanted
        find = with_first(find_posteriors, *first)

        def fill(sentences: int) -> None:
            if find(sentences):
                redo_in_logs(*first, sentences)

        return fill

    @cached_property
    def _find_all_posteriors(self) -> Callable[[int], None]:
        return self._forward_backward_on(np.ones(self.most_tokens, bool))

    @cached_property
    def _marginals(self) -> tuple[Bound, Doubles]:
        groups, width = self._labels.name_of_state, len(self._labels.names)
        out = np.empty((self.most_tokens, width))
        return with_first(find_marginals, self._potentials, self._posteriors, groups, width, out.ravel()), out

    @cached_property
    def _posterior_decoding(self) -> tuple[Bound, Bound, Ids]:
        """The kernels of `ScoredSentences.posterior_path`, and the buffer of their result."""
        labels, potentials = self._labels, self._potentials
        gains, path = np.zeros_like(self.nodes), np.empty_like(self.path)
        marginals = self._marginals[1].ravel()
        find = with_first(find_gains, potentials, marginals, labels.name_of_state, len(labels.names), gains)
        by_gains = potentials._replace(scores=Tables(gains, matrix_of_bans(labels, potentials.chain)))
        return find, with_first(decode, by_gains, self._rules, np.empty_like(self._best), path), path

    @cached_property
    def _ranking(self) -> tuple[Bound, Bound, Paths]:
        capacity, potentials = MOST_PATHS * self.most_tokens, self._potentials
        columns = np.empty(capacity, np.int32)
        paths = make_paths(np.ones(self.most_tokens, np.int64), capacity, capacity)
        detours = make_detours(MOST_PATHS)
        rank = with_first(rank_paths, potentials, self._best, self.path, detours, columns, paths.counts)
        return rank, with_first(score_paths, potentials, self._posteriors.log_z, columns, paths), paths

    @cached_property
    def _find_likely_chunks(self) -> Bound:
        types, of_type = chunk_types(self._labels), np.zeros(len(self._labels) + 1)
        return with_first(find_likely_chunks, self._potentials, self._posteriors, types, self.found, of_type)

    @cached_property
    def _chunking(self) -> tuple[Bound, Bound, Bound]:
        types = chunk_types(self._labels)
        return (
            with_first(find_chunks, types, self.offsets, self.path, self.found),
            self._forward_backward_on(self.found.has_chunks),
            with_first(chunk_probabilities, self._potentials, self._posteriors, types, self.found),
        )


class SpelledScorer(threading.local):
    """A way to fill a shortcut from one sentence's attribute strings. Each thread has its own buffers."""

    def __init__(self, decoder: Decoder, shortcut: Shortcut) -> None:
        model = decoder.model
        self.shortcut = shortcut
        self._most_tokens = shortcut.most_tokens
        bags = Bags(
            np.zeros(shortcut.most_tokens + 1, np.int64),
            np.empty(MOST_ATTRIBUTES, np.int32),
            np.empty(MOST_ATTRIBUTES, np.float32),
        )
        scorer = Scorer(model.features.nodes.index, model.nodes.placement, model.nodes.storage)
        self._score = with_first(score_spelled, scorer, bags, shortcut.offsets, shortcut.nodes)

    @classmethod
    def of(cls, decoder: Decoder, shortcut: Shortcut | None) -> "SpelledScorer | None":
        """Return a scorer if there is a shortcut, and a token's scores are sums over its own attributes."""
        is_suitable = decoder.model.features.template.takes_attributes and decoder.scorer.sums_are_scores
        return cls(decoder, shortcut) if shortcut and is_suitable else None

    def fill(self, spelled: Spelled) -> bool:
        """Fill the shortcut with a sentence that has tokens. Return False if it does not fit the buffers."""
        fits = len(spelled.starts) - 1 <= self._most_tokens and len(spelled.bounds) <= MOST_ATTRIBUTES
        if fits:
            self._score(spelled)
        return fits
