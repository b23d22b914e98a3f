"""Counting the attributes of a corpus that comes in parts, and numbering them as if it had come whole.

Each part's tally is split into *buckets* by hash. A string's counts then all meet in one bucket, so the rare
strings can be dropped a bucket at a time, and are never all in memory.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array, Offsets, offsets_of
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import Strings, StringSet
from crftool.features.dataset import occurrences
from crftool.features.feature_map import FeatureMap, Origins
from crftool.features.template import EDGE, NODE

KINDS = (NODE, EDGE)
# A rank is a template line, a part and a number in that part, from the highest bits to the lowest.
LINE_SHIFT, PART_SHIFT = 50, 28
LAST_RANK = np.iinfo(np.int64).max


class Tally(NamedTuple):
    """Distinct attribute strings, with their counts and the order in which they are to be numbered."""

    strings: Strings
    counts: Offsets
    ranks: Offsets  # where each was first met, if the corpus is read once for each line

    @property
    def bytes(self) -> int:
        return self.strings.data.nbytes + 3 * self.counts.nbytes

    def take(self, picks: Array) -> "Tally":
        return Tally(self.strings.take(picks), self.counts[picks], self.ranks[picks])


def blank_of(features: FeatureMap) -> FeatureMap:
    """Return the feature map without any of its attributes."""
    return replace(features, nodes=StringSet(), edges=StringSet())


def count(blank: FeatureMap, buckets: int, part: tuple[int, Sentences]) -> list[Tally]:
    """Count the attributes of a part, which comes with its number.

    Return that many buckets of node attributes, and then as many of edge attributes.
    """
    number, sentences = part
    own, data, origins = blank.extended(sentences, min_count=1)
    tallies = []
    for kind, bags in ((NODE, data.nodes), (EDGE, data.edges)):
        attributes = own.attributes(kind)
        counts = occurrences(bags.ids, len(attributes))
        if kind == EDGE and data.shared_edges:  # The one shared row stands for every transition.
            counts *= data.tokens - len(data)
        ranks = origins[kind].astype(np.int64) << LINE_SHIFT | number << PART_SHIFT | np.arange(len(counts))
        tallies += _split_into_buckets(
            Tally(attributes.strings, counts, ranks), attributes.hashes() % buckets, buckets
        )
    return tallies


def _split_into_buckets(tally: Tally, bucket_of: Offsets, buckets: int) -> list[Tally]:
    order = np.argsort(bucket_of.astype(np.min_scalar_type(buckets)), kind="stable")  # This is a radix sort.
    bounds = offsets_of(np.bincount(bucket_of, minlength=buckets))
    return [tally.take(order[start:end]) for start, end in pairwise(bounds.tolist())]


def merged(tallies: Iterable[Tally], min_count: int = 1) -> Tally:
    """Add up the tallies, and drop the strings that occur fewer than `min_count` times in all."""
    known = StringSet()
    counts, ranks = np.zeros((2, 0), np.int64)
    for tally in tallies:
        numbers = known.add(tally.strings)
        if len(known) > len(counts):
            counts = np.pad(counts, (0, len(known)))
            ranks = np.pad(ranks, (0, len(known)), constant_values=LAST_RANK)
        counts[numbers] += tally.counts
        ranks[numbers] = np.minimum(ranks[numbers], tally.ranks)
    return Tally(known.strings, counts, ranks).take(np.flatnonzero(counts >= min_count))


def extended(features: FeatureMap, buckets: Sequence[Tally]) -> tuple[FeatureMap, Origins]:
    """Add the attributes of all the merged buckets to the features, as `FeatureMap.extended` would."""
    sets = {}
    origins = {}
    half = len(buckets) // 2
    for kind, own in zip(KINDS, (buckets[:half], buckets[half:]), strict=True):
        inherited = features.attributes(kind)
        strings = Strings.chain([x.strings for x in own])
        ranks = np.concatenate([x.ranks for x in own])
        new = np.argsort(ranks)
        new = new[inherited.numbers(strings)[new] < 0]
        sets[kind] = StringSet(Strings.chain([inherited.strings, strings.take(new)]))
        origins[kind] = np.append(np.full(len(inherited), -1), ranks[new] >> LINE_SHIFT).astype(np.int32)
    return replace(features, nodes=sets[NODE], edges=sets[EDGE]), origins
