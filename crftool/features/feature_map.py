"""The one place where strings become attribute numbers, for learning and tagging alike."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from crftool.arrays import Ids, Offsets
from crftool.corpus.sentences import Sentences
from crftool.corpus.strings import StringSet, to_bytes
from crftool.features.dataset import UNIT_VALUES, Dataset, occurrences, shared_row
from crftool.features.extraction import Expansion, Extractor
from crftool.features.template import EDGE, NODE, Template
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.text import expansion
from crftool.kernels.text.strings import ABSENT

# For each kind of line, the line of that kind that first gave each attribute; -1 for an inherited one.
Origins = dict[str, Ids]


@dataclass(frozen=True, eq=False)
class FeatureMap:
    template: Template
    nodes: StringSet = field(default_factory=StringSet)
    edges: StringSet = field(default_factory=StringSet)
    encoding: str = "utf-8"  # of the attribute strings; other than UTF-8 only in an imported model

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self.template, self.encoding)

    @property
    def shared_edges(self) -> bool:
        return not any(line.macros for line in self.template.of_kind(EDGE))

    def attributes(self, kind: str) -> StringSet:
        return self.nodes if kind == NODE else self.edges

    def spell(self, kind: str, attribute: int) -> str:
        """An attribute's string, for people to read."""
        return to_bytes(self.attributes(kind).strings[attribute]).decode(self.encoding, "backslashreplace")

    def encode(self, sentences: Sentences) -> Dataset:
        """Attributes that the map does not know are left out."""
        pieces = Expansion(self._extractor, sentences)
        nodes, _ = pieces.expand(self.template.of_kind(NODE), self.nodes, add=False)
        edges, _ = pieces.expand(self.template.of_kind(EDGE), self.edges, add=False)
        return self._dataset(sentences, nodes, edges)

    def extended(self, sentences: Sentences, min_count: int) -> tuple["FeatureMap", Dataset, Origins]:
        """A map that also knows the attributes which occur `min_count` times in these sentences."""
        pieces = Expansion(self._extractor, sentences)
        sets, numbers, origins = {}, {}, {}
        for kind in (NODE, EDGE):
            lines, inherited = self.template.of_kind(kind), len(self.attributes(kind))
            sets[kind] = StringSet(self.attributes(kind).strings)
            numbers[kind], sizes = pieces.expand(lines, sets[kind], add=True)
            origins[kind] = np.repeat(
                np.arange(-1, len(lines), dtype=np.int32), np.diff([0, inherited, *sizes])
            )
            if min_count > 1:
                keep = (occurrences(numbers[kind], len(sets[kind])) >= min_count) | (origins[kind] < 0)
                renumbered = np.where(keep, np.cumsum(keep) - 1, ABSENT).astype(np.int32)
                expansion.renumber(numbers[kind], renumbered, numbers[kind], 1)
                origins[kind] = origins[kind][keep]
                sets[kind] = StringSet(sets[kind].strings.take(np.flatnonzero(keep)))
        larger = FeatureMap(self.template, sets[NODE], sets[EDGE], self.encoding)
        return larger, self._dataset(sentences, numbers[NODE], numbers[EDGE]), origins

    def restricted(self, nodes: Offsets, edges: Offsets) -> "FeatureMap":
        """A map of the attributes with those numbers, in that order."""
        kept = StringSet(self.nodes.strings.take(nodes)), StringSet(self.edges.strings.take(edges))
        return FeatureMap(self.template, *kept, self.encoding)

    def _dataset(self, sentences: Sentences, nodes: Ids, edges: Ids) -> Dataset:
        tokens = sentences.tokens
        if self.shared_edges:  # any token but a sentence's first has them all
            row = edges.reshape(tokens, -1)[sentences.offsets[np.diff(sentences.offsets).argmax() + 1] - 1]
            edge_features = shared_row(row[row >= 0])
        else:
            edge_features = _features(edges, tokens)
        return Dataset(sentences.offsets, _features(nodes, tokens), edge_features, self.shared_edges)


def _features(numbers: Ids, tokens: int) -> Bags:
    starts = np.zeros(tokens + 1, np.int64)
    expansion.compact(numbers, len(numbers) // tokens, starts)
    return Bags(starts, numbers[: starts[-1]], UNIT_VALUES)
