"""The one place where strings become attribute numbers, for learning and tagging alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from crftool.base.arrays import Ids, Offsets, cut
from crftool.base.lazy import cached_property
from crftool.corpus.attributes import Attributes
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import Strings, StringSet, to_bytes
from crftool.features.dataset import UNIT_VALUES, Dataset, occurrences, shared_row
from crftool.features.dense import DenseSource
from crftool.features.dicts import known_bags
from crftool.features.direct import Cells, DirectExpansion
from crftool.features.extraction import Expansion, Extractor
from crftool.features.template import EDGE, NODE, Template
from crftool.features.windows import VectorWindows
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.text import expansion
from crftool.kernels.text.marshalled import Spelled
from crftool.kernels.text.strings import ABSENT

# For each kind of line, the line of that kind that first gave each attribute; -1 for an inherited one.
Origins = dict[str, Ids]

# Each takes a template, and returns its source of dense inputs or None.
DENSE_SOURCES: list[Callable[[Template], DenseSource | None]] = [VectorWindows.of]

FEW_TOKENS = 1_000  # up to which `encode_few` is the faster
MANY_TOKENS = 1 << 18  # about the most that are expanded at a time for tagging, to bound its memory


@dataclass(frozen=True, eq=False)
class FeatureMap:
    template: Template
    nodes: StringSet = field(default_factory=StringSet)
    edges: StringSet = field(default_factory=StringSet)
    encoding: str = "utf-8"  # of the attribute strings; other than UTF-8 only in an imported model

    @classmethod
    def of_given(cls, attributes: StringSet) -> "FeatureMap":
        return cls(Template.of_given(), attributes, StringSet(Strings.of([EDGE])))

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self.template, self.encoding)

    @cached_property
    def _direct(self) -> dict[str, DirectExpansion]:
        return {kind: DirectExpansion(self._extractor, kind) for kind in (NODE, EDGE)}

    @cached_property
    def dense_source(self) -> DenseSource | None:
        """The source of the dense inputs that every data set of this map carries, if there is one."""
        return next(filter(None, (source_of(self.template) for source_of in DENSE_SOURCES)), None)

    @cached_property
    def constant_edges(self) -> Bags:
        """One row, of the attributes of the B lines without macros."""
        lines = [line for line in self.template.of_kind(EDGE) if not line.macros]
        literals = np.array(list(map(self._extractor.first_literal, lines)), np.int64)
        numbers = self.edges.numbers(self._extractor.literals.take(literals))
        return shared_row(numbers[numbers >= 0])

    @cached_property
    def shared_edges(self) -> bool:
        return not any(line.macros for line in self.template.of_kind(EDGE))

    @property
    def attribute_count(self) -> int:
        return len(self.nodes) + len(self.edges)

    def attributes(self, kind: str) -> StringSet:
        return self.nodes if kind == NODE else self.edges

    def spell(self, kind: str, attribute: int) -> str:
        """An attribute's string, for people to read."""
        return to_bytes(self.attributes(kind).strings[attribute]).decode(self.encoding, "backslashreplace")

    def encode(self, sentences: Sentences) -> Dataset:
        """Attributes that the map does not know are left out."""
        if given := sentences.attributes:
            return self._of_given(sentences.offsets, given, self.nodes.numbers(given.names.values))
        if sentences.tokens <= FEW_TOKENS:
            cells = {column: sentences.columns[column].texts() for column in self.template.columns_read}
            return self.encode_few(cells, sentences.offsets)
        if sentences.tokens <= MANY_TOKENS:
            data = self._encode_at_once(sentences)
        else:
            extents = cut(sentences.offsets, MANY_TOKENS)
            data = Dataset.chain([self._encode_at_once(sentences.between(*extent)) for extent in extents])
        return self._with_dense_inputs(data, lambda column: sentences.columns[column].texts())

    def _encode_at_once(self, sentences: Sentences) -> Dataset:
        pieces = Expansion(self._extractor, sentences)

        def numbers(kind: str) -> Ids:
            return pieces.expand(self.template.of_kind(kind), self.attributes(kind), add=False)[0]

        return self._dataset(sentences.offsets, numbers)

    def encode_few(self, cells: Cells, offsets: Offsets) -> Dataset:
        """The same, at less cost for a call and more for a token."""

        def numbers(kind: str) -> Ids:
            return self._direct[kind].expand(cells, offsets, self.attributes(kind))

        return self._with_dense_inputs(self._dataset(offsets, numbers), cells.__getitem__)

    def spell_nodes(self, cells: Cells, tokens: int) -> Spelled:
        """One sentence's U attributes, not yet looked up."""
        text, bounds = self._direct[NODE].spell(cells, np.array((0, tokens), np.int64))
        starts = np.arange(tokens + 1) * ((len(bounds) - 1) // tokens)
        return Spelled(text, bounds, UNIT_VALUES, starts)

    def extended(self, sentences: Sentences, min_count: int) -> tuple["FeatureMap", Dataset, Origins]:
        """A map that also knows the attributes which occur `min_count` times in these sentences."""
        if sentences.attributes:
            return self._extended_by_given(sentences.offsets, sentences.attributes, min_count)
        pieces = Expansion(self._extractor, sentences)
        sets = {}
        numbers = {}
        origins = {}
        for kind in (NODE, EDGE):
            lines = self.template.of_kind(kind)
            inherited = len(self.attributes(kind))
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
        data = larger._dataset(sentences.offsets, numbers.__getitem__)
        return larger, larger._with_dense_inputs(data, lambda k: sentences.columns[k].texts()), origins

    def _extended_by_given(
        self, offsets: Offsets, given: Attributes, min_count: int
    ) -> tuple["FeatureMap", Dataset, Origins]:
        nodes = StringSet(self.nodes.strings)
        names = given.names.values
        nodes.add(names.take(np.flatnonzero(given.names.counts() >= min_count)))
        larger = FeatureMap.of_given(nodes)
        return larger, larger._of_given(offsets, given, nodes.numbers(names)), larger.given_origins

    @property
    def given_origins(self) -> Origins:
        return {NODE: np.full(len(self.nodes), -1, np.int32), EDGE: np.zeros(1, np.int32)}

    def _of_given(self, offsets: Offsets, given: Attributes, numbers: Ids) -> Dataset:
        """The numbers are those of the distinct names."""
        nodes = known_bags(given.starts, numbers[given.names.codes], given.values)
        return Dataset(offsets, nodes, self.constant_edges, shared_edges=True)

    def restricted(self, nodes: Offsets, edges: Offsets) -> "FeatureMap":
        """A map of the attributes with those numbers, in that order."""
        kept = StringSet(self.nodes.strings.take(nodes)), StringSet(self.edges.strings.take(edges))
        return FeatureMap(self.template, *kept, self.encoding)

    def _dataset(self, offsets: Offsets, numbers: Callable[[str], Ids]) -> Dataset:
        """Build a data set from numbers(kind), the attributes [N * lines] of each kind of line."""
        tokens = offsets.item(-1)
        edges = self.constant_edges if self.shared_edges else _features(numbers(EDGE), tokens)
        return Dataset(offsets, _features(numbers(NODE), tokens), edges, self.shared_edges)

    def _with_dense_inputs(self, data: Dataset, cells: Callable[[int], Sequence[str]]) -> Dataset:
        """Add the source's dense inputs, if there is a source. cells(column) gives a column's N cells."""
        if not (source := self.dense_source):
            return data
        words = map(self._extractor.read, cells(source.column))
        return replace(data, dense_inputs=source.inputs(words, data.offsets))


def _features(numbers: Ids, tokens: int) -> Bags:
    starts = np.zeros(tokens + 1, np.int64)
    expansion.compact(numbers, len(numbers) // tokens, starts)
    return Bags(starts, numbers[: starts[-1]], UNIT_VALUES)
