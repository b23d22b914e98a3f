"""Scoring: from sentences to the scores of their labels and label pairs, before any ban."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Floats, Offsets, padded
from crftool.base.lazy import cached_property
from crftool.corpus.layout import Layout
from crftool.corpus.places import Places
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import Dataset
from crftool.features.dense import DenseInputs
from crftool.features.feature_map import FeatureMap
from crftool.features.lexicon import Cells, Spans, column_of, spans_of_column
from crftool.features.template import EDGE, NODE
from crftool.kernels.lattices.parts import Parts, add_parts_to_rows
from crftool.kernels.lattices.scoring import gather
from crftool.model.model import Model
from crftool.model.types.catalogue import type_of
from crftool.tagging.summing import Summand, Summer

TOKENS_BEFORE_HASHING = 2_000  # A set of attributes that has no hash table yet is not given one for fewer.
NETWORK_TOKENS = 512  # The dense inputs of this many tokens stay in cache.


class Rows(NamedTuple):
    """Sentences as the cells that a model's template reads."""

    columns: Mapping[int, Cells]
    offsets: Offsets  # [S + 1] each sentence's first token
    dense_inputs: DenseInputs | None = None

    @classmethod
    def of(cls, features: FeatureMap, columns: Mapping[int, Cells], offsets: Offsets) -> "Rows":
        """Return the rows, with the dense inputs that the features call for."""

        def texts(column: int) -> Sequence[str]:
            cells = columns[column]
            return column_of(cells).texts() if isinstance(cells, Spans) else cells

        return cls(columns, offsets, features.dense_inputs(texts, offsets))

    def between(self, start: int, end: int, offsets: Offsets) -> "Rows":
        """Return the cells of the tokens [start, end), whose sentences have these offsets from 0."""
        own = slice(start, end)
        columns = {
            k: Spans(cells.text, cells.starts[own], cells.ends[own])
            if isinstance(cells, Spans)
            else cells[own]
            for k, cells in self.columns.items()
        }
        return Rows(columns, offsets)

    def as_sentences(self) -> Sentences:
        """Return the same rows, with an empty cell in any column that is not read."""
        tokens, width = self.offsets.item(-1), max(self.columns, default=0) + 1
        columns = tuple(
            column_of(self.columns[k] if k in self.columns else [""] * tokens) for k in range(width)
        )
        return Sentences(columns, self.offsets, Layout(width=width), Places.in_program(tokens))


def rows_of(model: Model, sentences: Sentences) -> Rows:
    """Return sentences whose columns are where the model's template reads them as `Rows`."""
    columns = {k: spans_of_column(sentences.columns[k]) for k in model.features.template.columns_read}
    return Rows.of(model.features, columns, sentences.offsets)


Input = Dataset | Rows  # A `Dataset` is for sentences whose attributes have been numbered already.


class Sums(NamedTuple):
    """Each token's sums of its attributes' weights, in flat and padded rows."""

    nodes: Floats
    edges: Floats  # only if the model has B lines with macros; and then LANES spare floats in any case
    units: Floats  # only if the model has a dense network


class Scorer:
    """A calculator of each token's label scores under one model. It is thread-safe."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._type = type_of(model.type, model.features)
        self._layers = self._type.pad_layers(model.layers)
        self._summands = {"nodes": Summand(NODE, model.nodes)}  # by their fields in `Sums`
        if model.edges.count and not model.features.shared_edges:
            self._summands["edges"] = Summand(EDGE, model.edges)
        if (network := model.dense_network) and network.attributes.count:
            self._summands["units"] = Summand(NODE, network.attributes, network.rows)
        self.sums_are_scores = self._type.is_linear and not (model.labels.parts or model.dense_network)
        self._has_numbers = bool(model.features.template.number_lines)
        self._tokens_to_wait = 0 if model.features.nodes.is_hashed else TOKENS_BEFORE_HASHING

    @cached_property
    def parts(self) -> Parts:
        return Parts.of(self._model.labels.part_cells)

    @cached_property
    def _summer(self) -> Summer:
        return Summer(self._model.features, list(self._summands.values()))

    @cached_property
    def _number_rows(self) -> Floats:
        """The padded row of weights for each line of %number, with zeros if the model lacks its attribute."""
        nodes, attributes = self._model.nodes, self._model.features.number_attributes
        rows = np.zeros((len(attributes), padded(nodes.placement.width)), np.float32)
        rows[attributes >= 0, : nodes.placement.width] = nodes.rows(attributes[attributes >= 0])
        return rows

    def sums(self, data: Input, start: int, end: int, offsets: Offsets) -> Sums:
        """Return the sums of the tokens [start, end), whose sentences have these offsets from 0."""
        model, tokens = self._model, end - start
        edge_width = padded(model.edges.placement.width) if "edges" in self._summands else 0
        unit_width = padded(len(model.dense_network.bias)) if model.dense_network else 0
        sums = Sums(
            nodes=np.empty(tokens * padded(model.nodes.placement.width), np.float32),
            edges=np.zeros(tokens * edge_width + LANES, np.float32),
            units=np.zeros(tokens * unit_width, np.float32),
        )
        if isinstance(data, Rows):
            rows = data.between(start, end, offsets)
            if self.sum_from_cache(rows.columns, offsets, [getattr(sums, name) for name in self._summands]):
                return sums
            data, start, end = model.features.expand(rows.as_sentences()), 0, tokens
        gather(data.nodes, start, end, model.nodes.placement, model.nodes.storage, sums.nodes)
        if edge_width:
            gather(data.edges, start, end, model.edges.placement, model.edges.storage, sums.edges)
        if model.dense_network:
            return sums._replace(units=model.dense_network.sums(data.nodes, start, end))
        return sums

    def sum_from_cache(self, columns: Mapping[int, Cells], offsets: Offsets, sums: Sequence[Floats]) -> bool:
        """Fill the model's sums, in their order in `Sums`. Return False if the caches cannot."""
        if self._tokens_to_wait > 0:
            self._tokens_to_wait -= offsets.item(-1)
        is_done = self._tokens_to_wait <= 0 and self._summer.sum_into(columns, offsets, sums)
        if is_done and self._has_numbers:
            # The caches take every value for 1, so the rest of each number's share is added here.
            excess = self._model.features.number_values(lambda k: column_of(columns[k]), offsets) - 1
            shares = (excess @ self._number_rows).ravel()
            sums[0][: len(shares)] += shares
        return is_done

    def node_scores(self, data: Input, start: int, end: int, sums: Sums) -> Floats:
        """Return the flat scores [end - start, P]: the attributes' term plus the dense network's."""
        scores = self.label_scores(sums.nodes, end - start)
        if (network := self._model.dense_network) and data.dense_inputs:
            rows, units = scores.reshape(end - start, -1), sums.units.reshape(end - start, -1)
            for first in range(0, end - start, NETWORK_TOKENS):
                last = min(first + NETWORK_TOKENS, end - start)
                added = network.scores(data.dense_inputs, start + first, start + last, units[first:last])
                rows[first:last, : added.shape[1]] += added
        return scores

    def label_scores(self, sums: Floats, tokens: int) -> Floats:
        """Return flat node scores [tokens, P] from each token's sum of rows. It may overwrite `sums`."""
        labels = self._model.labels
        if not labels.parts:
            return self._type.label_scores(self._layers, sums, tokens)
        add_parts_to_rows(self.parts, tokens, len(sums) // tokens, sums)
        return sums.reshape(tokens, -1)[:, : padded(len(labels))].flatten()
