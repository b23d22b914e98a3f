"""The place where a template's strings become attribute numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import Any

import numpy as np

from crftool.base.arrays import Floats, Ids, Offsets, cut
from crftool.base.lazy import cached_property
from crftool.corpus.attributes import Attributes
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings, StringSet, to_bytes
from crftool.features.dataset import UNIT_VALUES, Dataset, occurrences, shared_row
from crftool.features.dense import DenseInputs, DenseSource
from crftool.features.dicts import known_bags
from crftool.features.extraction import Expansion, Extractor
from crftool.features.quantities import values_at
from crftool.features.template import EDGE, NODE, Template
from crftool.features.windows import VectorWindows
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.text import expansion
from crftool.kernels.text.strings import ABSENT

# For NODE and for EDGE, an array [A] says which of that kind's template lines first gave each attribute.
# It has -1 for an attribute that the map already knew, or that was given without a template.
Origins = dict[str, Ids]

# Each takes a template, and returns its source of dense inputs or None.
DENSE_SOURCES: list[Callable[[Template], DenseSource | None]] = [attrgetter("encoder"), VectorWindows.of]

MANY_TOKENS = 1 << 18  # `expand` takes about this many at a time at most, to bound its memory.


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """A template, and the attributes that a model knows, each numbered by its place in a set.

    Training builds a map with `extended`, and tagging applies it with `encode`. Both give a `Dataset`. Node
    attributes come from the template's U lines and edge attributes from its B lines; a `kind` is NODE or
    EDGE. *Given* attributes come with the tokens, as in CRFsuite, and not from template lines.
    """

    template: Template
    nodes: StringSet = field(default_factory=StringSet)
    edges: StringSet = field(default_factory=StringSet)
    encoding: str = "utf-8"  # The attributes' encoding differs from UTF-8 only in an imported model.

    @classmethod
    def of_given(cls, attributes: StringSet) -> "FeatureMap":
        """Return a map of these given node attributes, and of one edge attribute for the transitions."""
        return cls(Template.of_given(), attributes, StringSet(Strings.of([EDGE])))

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields to pickle, without the cached properties."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor(self.template, self.encoding)

    @cached_property
    def dense_source(self) -> DenseSource | None:
        """The source of the dense inputs that every data set of this map carries, if there is one."""
        return next(filter(None, (source_of(self.template) for source_of in DENSE_SOURCES)), None)

    @cached_property
    def constant_edges(self) -> Bags:
        """The known attributes of the B lines without macros, as one row that holds for every position."""
        lines = [line for line in self.template.of_kind(EDGE) if not line.macros]
        literals = np.array(list(map(self.extractor.first_literal, lines)), np.int64)
        numbers = self.edges.numbers(self.extractor.literals.take(literals))
        return shared_row(numbers[numbers >= 0])

    @cached_property
    def number_attributes(self) -> Ids:
        """The attribute [K] that each line of %number gives for a number, or ABSENT."""
        lines = self.template.number_lines.values()
        return self.nodes.numbers(Strings.of("".join(line.literals) for line in lines))

    @cached_property
    def shared_edges(self) -> bool:
        """Whether all positions have the same edge attributes, because no B line has a macro."""
        return not any(line.macros for line in self.template.of_kind(EDGE))

    @property
    def attribute_count(self) -> int:
        return len(self.nodes) + len(self.edges)

    def attributes(self, kind: str) -> StringSet:
        return self.nodes if kind == NODE else self.edges

    def spell(self, kind: str, attribute: int) -> str:
        """Return an attribute's string, for people to read."""
        return to_bytes(self.attributes(kind).strings[attribute]).decode(self.encoding, "backslashreplace")

    def encode(self, sentences: Sentences) -> Dataset:
        """Return the sentences as attribute numbers, leaving out attributes that the map does not know."""
        if given := sentences.attributes:
            return self._encode_given(sentences.offsets, given, self.nodes.numbers(given.names.values))
        return self._with_dense_inputs(self.expand(sentences), sentences)

    def expand(self, sentences: Sentences) -> Dataset:
        """Return the numbers of the attributes that the template gives these rows, without dense inputs."""
        if sentences.tokens <= MANY_TOKENS:
            return self._expand_batch(sentences)
        batches = (sentences.between(first, last) for first, last in cut(sentences.offsets, MANY_TOKENS))
        return Dataset.chain([self._expand_batch(batch) for batch in batches])

    def _expand_batch(self, sentences: Sentences) -> Dataset:
        expander = Expansion(self.extractor, sentences)

        def numbers(kind: str) -> Ids:
            return expander.expand(self.template.of_kind(kind), self.attributes(kind), add=False)[0]

        return self._dataset(sentences, numbers)

    def extended(self, sentences: Sentences, min_count: int) -> tuple["FeatureMap", Dataset, Origins]:
        """Return a map that also knows the attributes which occur at least `min_count` times here.

        With it come the sentences as that map encodes them, and the origins of its attributes. The attributes
        that this map knows keep their numbers.
        """
        if sentences.attributes:
            return self._extended_by_given(sentences.offsets, sentences.attributes, min_count)
        expander = Expansion(self.extractor, sentences)
        sets = {}
        numbers = {}
        origins = {}
        for kind in (NODE, EDGE):
            lines = self.template.of_kind(kind)
            inherited = len(self.attributes(kind))
            sets[kind] = StringSet(self.attributes(kind).strings)
            numbers[kind], sizes = expander.expand(lines, sets[kind], add=True)
            # The inherited attributes come first, and then those that each line added.
            counts = np.diff([0, inherited, *sizes])
            origins[kind] = np.repeat(np.arange(-1, len(lines), dtype=np.int32), counts)
            if min_count > 1:
                is_frequent = occurrences(numbers[kind], len(sets[kind])) >= min_count
                is_inherited = origins[kind] < 0
                keep = is_frequent | is_inherited
                renumbered = np.where(keep, np.cumsum(keep) - 1, ABSENT).astype(np.int32)
                expansion.renumber(numbers[kind], renumbered, numbers[kind], 1)
                origins[kind] = origins[kind][keep]
                sets[kind] = StringSet(sets[kind].strings.take(np.flatnonzero(keep)))
        larger = FeatureMap(self.template, sets[NODE], sets[EDGE], self.encoding)
        data = larger._dataset(sentences, numbers.__getitem__)
        data = larger._with_dense_inputs(data, sentences)
        return larger, data, origins

    def _extended_by_given(
        self, offsets: Offsets, given: Attributes, min_count: int
    ) -> tuple["FeatureMap", Dataset, Origins]:
        nodes = StringSet(self.nodes.strings)
        names = given.names.values
        nodes.add(names.take(np.flatnonzero(given.names.counts() >= min_count)))
        larger = FeatureMap.of_given(nodes)
        return larger, larger._encode_given(offsets, given, nodes.numbers(names)), larger.given_origins

    @property
    def given_origins(self) -> Origins:
        """The origins for a map of given attributes, of which only the edge attribute has a line."""
        return {NODE: np.full(len(self.nodes), -1, np.int32), EDGE: np.zeros(1, np.int32)}

    def _encode_given(self, offsets: Offsets, given: Attributes, numbers: Ids) -> Dataset:
        """Return a data set of given attributes, where `numbers` has the number of each distinct name."""
        nodes = known_bags(given.starts, numbers[given.names.codes], given.values)
        return Dataset(offsets, nodes, self.constant_edges, shared_edges=True)

    def restricted(self, nodes: Offsets, edges: Offsets) -> "FeatureMap":
        """Return a map of only the attributes with these numbers, renumbered in that order."""
        kept_nodes = StringSet(self.nodes.strings.take(nodes))
        kept_edges = StringSet(self.edges.strings.take(edges))
        return FeatureMap(self.template, kept_nodes, kept_edges, self.encoding)

    def _dataset(self, sentences: Sentences, numbers: Callable[[str], Ids]) -> Dataset:
        """Build a data set from numbers(kind), the attributes [N * lines] of each kind of line."""
        offsets, tokens = sentences.offsets, sentences.tokens
        edges = self.constant_edges if self.shared_edges else _bags(numbers(EDGE), tokens)
        ids, values = numbers(NODE), UNIT_VALUES
        if places := list(self.template.number_lines):
            by_line = np.ones((tokens, len(ids) // tokens), np.float32)
            by_line[:, places] = self.number_values(sentences.columns.__getitem__, offsets)
            values = by_line.ravel()[ids >= 0]
        return Dataset(offsets, _bags(ids, tokens)._replace(values=values), edges, self.shared_edges)

    def number_values(self, column_of: Callable[[int], Column], offsets: Offsets) -> Floats:
        """Return the value [N, K] that each line of %number gives each token's attribute."""
        macros = [line.macros[0] for line in self.template.number_lines.values()]
        return values_at([(x.view.column, x.row, x.absolute) for x in macros], column_of, offsets)

    def dense_inputs(self, cells: Callable[[int], Sequence[str]], offsets: Offsets) -> DenseInputs | None:
        """Return the dense inputs, if there is a source of them. cells(column) gives a column's N cells."""
        source = self.dense_source
        return source.inputs(map(self.extractor.read, cells(source.column)), offsets) if source else None

    def _with_dense_inputs(self, data: Dataset, sentences: Sentences) -> Dataset:
        inputs = self.dense_inputs(lambda column: sentences.columns[column].texts(), data.offsets)
        return replace(data, dense_inputs=inputs)


def _bags(numbers: Ids, tokens: int) -> Bags:
    """Return each token's bag of the numbers [N * lines] that are not negative, overwriting `numbers`."""
    starts = np.zeros(tokens + 1, np.int64)
    expansion.compact(numbers, len(numbers) // tokens, starts)
    return Bags(starts, numbers[: starts[-1]], UNIT_VALUES)
