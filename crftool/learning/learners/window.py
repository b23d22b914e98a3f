"""Learning a `WindowLayer` as a CRF of its own, by gradient steps on small batches, under dropout.

Its dense matrices step by Adam. An attribute's row steps plainly, and more gently the commoner it is, which
is about what AdaGrad would do, without a second table. All rates fall in a straight line to zero.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array, Flags, Floats, Ids, Offsets, cut, offsets_of, padded, ranges, zeros
from crftool.features.dataset import Dataset, occurrences
from crftool.features.vectors.table import POINT_SPREAD
from crftool.features.windows import WORDS
from crftool.kernels.lattices import lattice
from crftool.kernels.lattices.chain import Chain, Tables, make_chain, make_workspace
from crftool.kernels.lattices.scoring import Bags, gather, scatter
from crftool.kernels.learning.network import (
    KEPT_SLOPE,
    KEPT_SQUARE,
    adam_step,
    rectify,
    take_bags,
    take_inputs,
    through_rectifier,
)
from crftool.model.table import WeightTable, dense_placement
from crftool.model.types.window import WindowLayer, frequent_bags, rows_for

FREQUENT_ATTRIBUTES = 49_152  # the most that get a row
BATCH_TOKENS, LEAST_BATCH_TOKENS = 512, 64
LEAST_BATCHES = 100  # in a pass; a small corpus gets smaller ones
MATRIX_RATE, ROW_RATE = 0.002, 0.2
COMMON = 100  # occurrences, from which a row's rate falls as their root
INPUT_DROPOUT, ATTRIBUTE_DROPOUT, UNIT_DROPOUT = 0.4, 0.25, 0.5
DRAWS = 1 << 20


@dataclass(frozen=True, eq=False)
class Lessons:
    """What any number of layers can learn from at once."""

    data: Dataset
    points: Array  # [R, D]
    chain: Chain
    transitions: Floats  # [W] they stay as they are
    rows: Ids  # [A] see WindowLayer
    bags: Bags  # of those rows
    row_rates: Floats  # [F]
    pieces: Offsets  # the sentences, with the long ones cut

    @classmethod
    def of(
        cls, data: Dataset, is_offered: Flags, points: Array, labels: int, transitions: Floats | None
    ) -> "Lessons":
        """`is_offered` [A] marks the attributes that may get a row. The transitions are [L * L]."""
        pairs = None if transitions is None else np.ones((labels, labels), bool)
        chain = make_chain(labels, pairs, per_position=False, exact=False)
        matrix = zeros(chain.width)
        if transitions is not None:
            matrix[chain.cells] = transitions

        counts = np.where(is_offered, occurrences(data.nodes.ids, len(is_offered)), 0)
        too_rare = np.sort(counts)[-FREQUENT_ATTRIBUTES - 1] if len(counts) > FREQUENT_ATTRIBUTES else 0
        rows = rows_for(counts > too_rare)
        rates = ROW_RATE / np.sqrt(np.maximum(counts[counts > too_rare] / COMMON, 1))
        bags = frequent_bags(rows, data.nodes, 0, data.tokens)

        places = ranges(np.zeros(len(data), np.int64), np.diff(data.offsets))  # each token's in its sentence
        pieces = np.append(np.flatnonzero(places % BATCH_TOKENS == 0), data.tokens)
        return cls(data, points, chain, matrix, rows, bags, rates.astype(np.float32), pieces)


class Batch(NamedTuple):
    """Under dropout: what is dropped is 0, and the rest is scaled up to make up for it.

    It is intact until the next is made.
    """

    tokens: Offsets
    offsets: Offsets  # of its sentences, from 0
    inputs: Floats  # [tokens, WORDS * D]
    bags: Bags
    unit_factors: Floats  # [tokens, K]


class Slopes(NamedTuple):
    """The derivatives of a batch's loss."""

    sums: Floats  # [tokens, K] by what the units take in, and so by each row in a token's bag
    window: Floats
    bias: Floats
    output: Floats


class Student:
    """One layer, and its random numbers. Each may learn on a thread of its own."""

    def __init__(self, lessons: Lessons, units: int, random: np.random.Generator) -> None:
        self._lessons, self._random = lessons, random
        inputs = WORDS * lessons.points.shape[1]
        labels = lessons.chain.labels
        self.layer = layer = WindowLayer(
            rows=lessons.rows,
            attributes=WeightTable.blank(len(lessons.row_rates), dense_placement(padded(units))),
            window=random.normal(0, 0.5 / inputs**0.5, (inputs, padded(units))).astype(np.float32),
            bias=np.zeros(padded(units), np.float32),
            output=random.normal(0, 1 / units**0.5, (padded(units), labels)).astype(np.float32),
        )
        self._optimisers = [_Adam(matrix) for matrix in (layer.window, layer.bias, layer.output)]
        self._dropouts = [_Dropout(x, random) for x in (INPUT_DROPOUT, ATTRIBUTE_DROPOUT, UNIT_DROPOUT)]
        self._inputs = np.empty((2 * BATCH_TOKENS, WORDS, lessons.points.shape[1]), np.float32)  # a batch's
        self._work = make_workspace(lessons.chain, BATCH_TOKENS)

    def one_pass(self, first_pace: float, last_pace: float) -> Iterator[float]:
        """Yields each batch's loss. A pace is a share of the full rates."""
        left = tokens = self._lessons.data.tokens
        for batch in self.batches():
            yield self._step(batch, last_pace + (first_pace - last_pace) * left / tokens)
            left -= len(batch.tokens)

    def batches(self) -> Iterator[Batch]:
        lessons = self._lessons
        order = self._random.permutation(len(lessons.pieces) - 1)
        lengths = np.diff(lessons.pieces)[order]
        offsets = offsets_of(lengths)
        tokens = ranges(lessons.pieces[order], lengths)
        entries = offsets_of(np.diff(lessons.bags.starts)[tokens])
        size = int(np.clip(lessons.data.tokens // LEAST_BATCHES, LEAST_BATCH_TOKENS, BATCH_TOKENS))
        for first, last in cut(offsets, size):
            start, end = offsets[first], offsets[last]
            yield self._batch(
                tokens[start:end], offsets[first : last + 1] - start, entries[end] - entries[start]
            )

    def _batch(self, tokens: Offsets, offsets: Offsets, entries: int) -> Batch:
        lessons = self._lessons
        count = len(tokens)
        of_inputs, of_attributes, of_units = self._dropouts
        inputs = self._inputs[:count]
        scale = np.float32(1 / POINT_SPREAD)
        take_inputs(
            lessons.points, scale, lessons.data.windows, tokens, of_inputs.factors(*inputs.shape), inputs
        )
        bags = Bags(np.zeros(count + 1, np.int64), np.empty(entries, np.int32), np.empty(entries, np.float32))
        take_bags(lessons.bags, tokens, of_attributes.factors(entries), bags)
        bags = Bags(bags.starts, bags.ids[: bags.starts[-1]], bags.values[: bags.starts[-1]])
        return Batch(
            tokens, offsets, inputs.reshape(count, -1), bags, of_units.factors(count * len(self.layer.bias))
        )

    def slopes(self, batch: Batch) -> tuple[float, Slopes]:
        """And first the loss."""
        layer, table = self.layer, self.layer.attributes
        units = batch.inputs @ layer.window
        sums = np.empty_like(units)
        gather(batch.bags, 0, len(sums), table.placement, table.storage, sums.ravel())
        rectify(units.ravel(), sums.ravel(), layer.bias, batch.unit_factors)
        loss, residuals = self._residuals(batch, units @ layer.output)
        by_sums = residuals @ layer.output.T
        through_rectifier(by_sums.ravel(), units.ravel(), batch.unit_factors)
        return loss, Slopes(by_sums, batch.inputs.T @ by_sums, by_sums.sum(axis=0), units.T @ residuals)

    def _step(self, batch: Batch, pace: float) -> float:
        loss, (sums, *by_matrices) = self.slopes(batch)
        for optimiser, gradient in zip(self._optimisers, by_matrices, strict=True):
            optimiser.step(gradient, pace * MATRIX_RATE)
        table = self.layer.attributes
        bags = batch.bags._replace(values=batch.bags.values * self._lessons.row_rates[batch.bags.ids])
        scatter(bags, 0, len(sums), table.placement, sums.ravel(), -pace, table.storage)
        return loss

    def _residuals(self, batch: Batch, scores: Floats) -> tuple[float, Floats]:
        data, chain = self._lessons.data, self._lessons.chain
        nodes, residuals = np.zeros((2, len(scores), chain.stride), np.float32)
        nodes[:, : chain.labels] = scores
        loss = lattice.residuals(
            chain,
            batch.offsets,
            data.gold[batch.tokens],
            data.choices.ravel(),
            Tables(nodes.ravel(), self._lessons.transitions),
            Tables(residuals.ravel(), zeros(chain.width)),
            zeros(chain.width),
            self._work,
            False,
        )
        return loss, residuals[:, : chain.labels]


class _Adam:
    def __init__(self, weights: Floats) -> None:
        self._weights = weights.ravel()
        self._slopes = zeros(weights.size)
        self._squares = zeros(weights.size)
        self._steps = 0

    def step(self, gradient: Floats, rate: float) -> None:
        self._steps += 1
        unbiased = rate * (1 - KEPT_SQUARE**self._steps) ** 0.5 / (1 - KEPT_SLOPE**self._steps)
        adam_step(self._weights, gradient.ravel(), self._slopes, self._squares, np.float32(unbiased))


class _Dropout:
    """Drawing afresh would take longer than the step itself, so it lends a random stretch of old draws."""

    def __init__(self, share: float, random: np.random.Generator) -> None:
        self._share = share
        self._random = random
        self._factors = zeros(0)

    def factors(self, *shape: int) -> Floats:
        size = math.prod(shape)
        if len(self._factors) < size + DRAWS:
            is_kept = self._random.random(2 * size + DRAWS, np.float32) >= self._share
            self._factors = is_kept * np.float32(1 / (1 - self._share))
        start = self._random.integers(DRAWS)
        return self._factors[start : start + size].reshape(shape)
