"""Summing the weights of tokens' attributes straight from their cells, through caches that grow with use."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Floats, Ids, Offsets, zeros
from crftool.features.dataset import UNIT_VALUES
from crftool.features.feature_map import FeatureMap
from crftool.features.lexicon import Cells, Lexicon, Numbering
from crftool.features.ngrams import patterns_of
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.runtime.jit import with_first
from crftool.kernels.sums import MOST_SPREAD, SPELLED_AT_ONCE, Cache, Patterns, Scratch, Weights, sum_weights
from crftool.model.table import WeightTable

# A cache starts small. Whenever it is full, an empty one of the largest size takes its place.
FEWEST_TOKENS, MOST_TOKENS = 1 << 8, 1 << 14  # in one call
FEWEST_CELLS, MOST_CELLS = 1 << 8, 1 << 16
MOST_VIEW_ENTRIES = 1 << 22  # A template with very many macros gets room for fewer cells.
FEWEST_FLOATS, MOST_FLOATS = 1 << 14, 1 << 23  # or as many integers, in the entries of one table
WIDEST_SUMMED = 64  # floats in a row of weights
MOST_SLOTS = 1 << 20
MOST_TERMS = 1 << 20  # of all the tokens in one call
TRIES = 2  # with the cache as it is, and with an empty one
SPELLING_BYTES = 1 << 15


class Summand(NamedTuple):
    """A table of weights to be summed, and the kind of template line whose attributes own its rows."""

    kind: str  # NODE or EDGE
    table: WeightTable
    rows: Ids = np.zeros(0, np.int32)  # as in `Weights`


class Summer:
    """A summer of some tables' weights. It is thread-safe, since each call borrows caches of its own."""

    def __init__(self, features: FeatureMap, summands: Sequence[Summand]) -> None:
        self.numbering = numbering = Numbering(features.extractor)
        self._jobs = [
            (
                patterns_of(
                    features.template.of_kind(kind), numbering, table.placement.width > WIDEST_SUMMED
                ),
                Weights(features.attributes(kind).index, rows, table.placement, table.storage),
            )
            for kind, table, rows in summands
        ]
        terms_per_token = max(len(patterns.shifts) for patterns, _ in self._jobs)
        self._most_tokens = min(MOST_TOKENS, MOST_TERMS // max(terms_per_token, 1))
        self._idle: list[_Caches] = []

    def sum_into(self, columns: Mapping[int, Cells], offsets: Offsets, sums: Sequence[Floats]) -> bool:
        """Fill each table's sums, in padded rows. Return False if the sentences are too large for that."""
        tokens = offsets.item(-1)
        if tokens > self._most_tokens:
            return False
        cells = self.numbering.cells_of(columns, offsets)
        try:
            caches = self._idle.pop()
        except IndexError:
            caches = _Caches(self.numbering, self._jobs)
        is_done = caches.number(cells, tokens) and caches.sum_into(offsets, sums)
        self._idle.append(caches)  # An exception may leave them half filled, so then they are dropped.
        return is_done


class _Caches:
    """A lexicon, and a cache of entries for each table."""

    def __init__(self, numbering: Numbering, jobs: list[tuple[Patterns, Weights]]) -> None:
        self._numbering, self._jobs = numbering, jobs
        self._most_cells = MOST_VIEW_ENTRIES // max(len(numbering.places), 1)
        self._floats = [FEWEST_FLOATS] * len(jobs)
        self._start_lexicon(FEWEST_CELLS, FEWEST_TOKENS)

    def number(self, cells: list[Cells], tokens: int) -> bool:
        """Number the tokens' cells. Return False if they alone do not fit the largest lexicon."""
        if tokens > self._lexicon.tokens:
            self._start_lexicon(self._lexicon.capacity, 2 * tokens)
        for _ in range(TRIES):
            if self._lexicon.number(cells, tokens):
                return True
            self._start_lexicon(MOST_CELLS, self._lexicon.tokens)
        return False

    def sum_into(self, offsets: Offsets, sums: Sequence[Floats]) -> bool:
        """Fill each table's sums. Return False if they alone do not fit the largest cache."""
        for job, own_sums in enumerate(sums):
            for _ in range(TRIES):
                if self._kernels[job](offsets, own_sums):
                    break
                self._floats[job] = MOST_FLOATS
                self._kernels[job] = self._with_empty_cache(job)
            else:
                return False
        return True

    def _start_lexicon(self, capacity: int, tokens: int) -> None:
        """Start an empty lexicon, and empty caches too, since their keys are its numbers."""
        self._lexicon = Lexicon(self._numbering, min(capacity, self._most_cells), tokens)
        self._kernels = list(map(self._with_empty_cache, range(len(self._jobs))))

    def _with_empty_cache(self, job: int) -> Callable[[Offsets, Floats], bool]:
        patterns, weights = self._jobs[job]
        cache = _empty_cache(weights.placement.width, self._floats[job])
        scratch = _scratch(patterns, self._lexicon.tokens)
        return with_first(sum_weights, patterns, weights, self._lexicon.tables, cache, scratch)


def _empty_cache(width: int, floats: int) -> Cache:
    is_summed = width <= WIDEST_SUMMED
    entries = floats // width if is_summed else floats
    return Cache(
        slots=np.zeros(2 * min(1 << (entries // 2 + 2).bit_length(), MOST_SLOTS), np.int64),
        sums=zeros(floats if is_summed else 0),
        numbers=np.empty(0 if is_summed else floats, np.int32),
        used=np.zeros(2, np.int64),
    )


def _scratch(patterns: Patterns, tokens: int) -> Scratch:
    terms, attributes = len(patterns.shifts), SPELLED_AT_ONCE + len(patterns.elements)
    return Scratch(
        keys=np.empty((tokens + MOST_SPREAD) * len(patterns.terms), np.int64),
        bags=Bags(np.arange(tokens + 1) * terms, np.empty(tokens * terms, np.int32), UNIT_VALUES),
        text=np.empty(SPELLING_BYTES, np.uint8),
        bounds=np.zeros(attributes + 1, np.int64),
        new=Bags(np.zeros(attributes + 1, np.int64), np.empty(attributes, np.int32), UNIT_VALUES),
    )
