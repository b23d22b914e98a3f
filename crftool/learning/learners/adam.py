"""The learner of the dense network, which it trains as a CRF of its own on small batches, under dropout.

Several narrow networks learn independently, each on a thread, and are then averaged into one.

The matrices step by Adam. An attribute's row steps plainly, and more gently the commoner it is, which
is about what AdaGrad would do, without a second table. All rates fall in a straight line to zero.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Floats, Ids, Offsets, cut, offsets_of, padded, ranges, zeros
from crftool.base.errors import CrftoolError
from crftool.features.dataset import Dataset, occurrences
from crftool.features.dense import DenseInputs
from crftool.kernels.lattices import lattice
from crftool.kernels.lattices.chain import Chain, Tables, make_chain, make_workspace
from crftool.kernels.lattices.scoring import Bags, gather, scatter
from crftool.kernels.learning.network import (
    BETA_1,
    BETA_2,
    adam_step,
    rectify,
    take_bags,
    take_inputs,
    through_rectifier,
)
from crftool.learning.learners.interface import DenseJob, DensePasses
from crftool.model.dense_network import DenseNetwork, frequent_bags, rows_for
from crftool.model.table import WeightTable, dense_placement

ENSEMBLE_SIZE = 2
BATCHES_AT_ONCE = 50  # A thread takes this many steps at a time, which Ctrl-C must wait for.
FREQUENT_ATTRIBUTES = 49_152  # At most this many attributes get a row.
BATCH_TOKENS, LEAST_BATCH_TOKENS = 512, 64
LEAST_BATCHES = 100  # A small corpus gets smaller batches, so that a pass has about this many.
MATRIX_RATE, ROW_RATE = 0.002, 0.2
COMMON_COUNT = 100  # Above this many occurrences, a row's rate falls as their square root.
ATTRIBUTE_DROPOUT, UNIT_DROPOUT = 0.25, 0.5
DROPOUT_OFFSETS = 1 << 20  # A slice of dropout factors starts at one of this many places.


def learn(job: DenseJob) -> DensePasses:
    """Yield each pass's loss and the network after it, both averaged over the ensemble."""
    data, settings = TrainingData.of(job), job.settings
    units = math.ceil(job.units / ENSEMBLE_SIZE)
    trainers = [Trainer(data, units, np.random.default_rng([settings.seed, k])) for k in range(ENSEMBLE_SIZE)]
    for done in range(job.passes):
        decay = 1 - done / job.passes, 1 - (done + 1) / job.passes
        steps = [trainer.one_pass(*decay) for trainer in trainers]
        loss = 0.0
        while any(losses := job.workers.map(_some_steps, steps)):
            loss += sum(map(sum, losses)) / ENSEMBLE_SIZE
        if not math.isfinite(loss):
            raise CrftoolError("the hidden layer left the range of numbers; use fewer template lines")
        yield loss, DenseNetwork.mean([trainer.network for trainer in trainers])


def _some_steps(steps: Iterator[float]) -> list[float]:
    """Take a trainer's next few steps and return their losses, or none if its pass is over."""
    return list(itertools.islice(steps, BATCHES_AT_ONCE))


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The arrays that all trainers read, and none changes."""

    sentences: Dataset
    inputs: DenseInputs
    input_dropout: float
    chain: Chain
    transitions: Floats  # [W] the fixed transition scores
    rows: Ids  # [A] each attribute's row; see DenseNetwork
    bags: Bags  # each token's rows
    row_rates: Floats  # [F] each row's learning rate
    offsets: Offsets  # the sentences' offsets, with the long ones cut to the size of a batch

    @classmethod
    def of(cls, job: DenseJob) -> "TrainingData":
        data, is_offered = job.data, job.is_offered
        assert data.dense_inputs
        pairs = None if job.transitions is None else np.ones((job.labels, job.labels), bool)
        chain = make_chain(job.labels, pairs, per_position=False, exact=False)
        matrix = zeros(chain.width)
        if job.transitions is not None:
            matrix[chain.cells] = job.transitions

        counts = np.where(is_offered, occurrences(data.nodes.ids, len(is_offered)), 0)
        too_rare = np.sort(counts)[-FREQUENT_ATTRIBUTES - 1] if len(counts) > FREQUENT_ATTRIBUTES else 0
        rows = rows_for(counts > too_rare)
        rates = ROW_RATE / np.sqrt(np.maximum(counts[counts > too_rare] / COMMON_COUNT, 1))
        bags = frequent_bags(rows, data.nodes, 0, data.tokens)

        positions = ranges(np.zeros(len(data), np.int64), np.diff(data.offsets))
        offsets = np.append(np.flatnonzero(positions % BATCH_TOKENS == 0), data.tokens)
        return cls(
            data,
            data.dense_inputs,
            job.input_dropout,
            chain,
            matrix,
            rows,
            bags,
            rates.astype(np.float32),
            offsets,
        )


class Batch(NamedTuple):
    """A few sentences under dropout, where what is dropped is 0 and the rest is scaled up to match.

    Its arrays are reused for the next batch.
    """

    tokens: Offsets  # its tokens' numbers in the corpus
    offsets: Offsets  # its sentences' offsets, from 0
    inputs: Floats  # [tokens, D] the dense inputs
    bags: Bags
    unit_factors: Floats  # [tokens, K] the hidden units' dropout factors


class Gradients(NamedTuple):
    """The derivatives of a batch's loss."""

    sums: Floats  # [tokens, K] the derivatives by the units' inputs, and so by each row in a token's bag
    input: Floats
    bias: Floats
    output: Floats


class Trainer:
    """The trainer of one network. It has its own random numbers, so trainers can run on different threads."""

    def __init__(self, data: TrainingData, units: int, random: np.random.Generator) -> None:
        self._data, self._random = data, random
        input_shape = data.inputs.rows.shape[1], data.inputs.table.shape[1]
        inputs = math.prod(input_shape)
        labels = data.chain.labels
        self.network = network = DenseNetwork(
            rows=data.rows,
            attributes=WeightTable.blank(len(data.row_rates), dense_placement(padded(units))),
            input=random.normal(0, 0.5 / inputs**0.5, (inputs, padded(units))).astype(np.float32),
            bias=np.zeros(padded(units), np.float32),
            output=random.normal(0, 1 / units**0.5, (padded(units), labels)).astype(np.float32),
        )
        self._optimisers = [_Adam(matrix) for matrix in (network.input, network.bias, network.output)]
        self._dropouts = [_Dropout(x, random) for x in (data.input_dropout, ATTRIBUTE_DROPOUT, UNIT_DROPOUT)]
        self._inputs = np.empty((2 * BATCH_TOKENS, *input_shape), np.float32)  # Each batch reuses this.
        self._work = make_workspace(data.chain, BATCH_TOKENS)

    def one_pass(self, first_decay: float, last_decay: float) -> Iterator[float]:
        """Step on each batch, and yield its loss. The rates decay from one factor to the other."""
        left = tokens = self._data.sentences.tokens
        for batch in self.batches():
            yield self._step(batch, last_decay + (first_decay - last_decay) * left / tokens)
            left -= len(batch.tokens)

    def batches(self) -> Iterator[Batch]:
        """Yield one pass's batches, with the sentences in random order."""
        data = self._data
        order = self._random.permutation(len(data.offsets) - 1)
        lengths = np.diff(data.offsets)[order]
        offsets = offsets_of(lengths)
        tokens = ranges(data.offsets[order], lengths)
        entries = offsets_of(np.diff(data.bags.starts)[tokens])
        size = int(np.clip(data.sentences.tokens // LEAST_BATCHES, LEAST_BATCH_TOKENS, BATCH_TOKENS))
        for first, last in cut(offsets, size):
            start, end = offsets[first], offsets[last]
            yield self._batch(
                tokens[start:end], offsets[first : last + 1] - start, entries[end] - entries[start]
            )

    def _batch(self, tokens: Offsets, offsets: Offsets, entries: int) -> Batch:
        """Return the batch of those tokens under fresh dropout. Before dropout they have `entries` rows."""
        data = self._data
        count = len(tokens)
        of_inputs, of_attributes, of_units = self._dropouts
        inputs = self._inputs[:count]
        dense, factors = data.inputs, of_inputs.factors(*inputs.shape)
        take_inputs(dense.table, np.float32(dense.scale), dense.rows, tokens, factors, inputs)
        bags = Bags(np.zeros(count + 1, np.int64), np.empty(entries, np.int32), np.empty(entries, np.float32))
        take_bags(data.bags, tokens, of_attributes.factors(entries), bags)
        bags = Bags(bags.starts, bags.ids[: bags.starts[-1]], bags.values[: bags.starts[-1]])
        return Batch(
            tokens, offsets, inputs.reshape(count, -1), bags, of_units.factors(count * len(self.network.bias))
        )

    def gradients(self, batch: Batch) -> tuple[float, Gradients]:
        """Return the batch's loss, and then its gradients."""
        network, table = self.network, self.network.attributes
        units = batch.inputs @ network.input
        sums = np.empty_like(units)
        gather(batch.bags, 0, len(sums), table.placement, table.storage, sums.ravel())
        rectify(units.ravel(), sums.ravel(), network.bias, batch.unit_factors)
        loss, residuals = self._residuals(batch, units @ network.output)
        by_sums = residuals @ network.output.T
        through_rectifier(by_sums.ravel(), units.ravel(), batch.unit_factors)
        return loss, Gradients(by_sums, batch.inputs.T @ by_sums, by_sums.sum(axis=0), units.T @ residuals)

    def _step(self, batch: Batch, decay: float) -> float:
        loss, (sums, *by_matrices) = self.gradients(batch)
        for optimiser, gradient in zip(self._optimisers, by_matrices, strict=True):
            optimiser.step(gradient, decay * MATRIX_RATE)
        table = self.network.attributes
        bags = batch.bags._replace(values=batch.bags.values * self._data.row_rates[batch.bags.ids])
        scatter(bags, 0, len(sums), table.placement, sums.ravel(), -decay, table.storage)
        return loss

    def _residuals(self, batch: Batch, scores: Floats) -> tuple[float, Floats]:
        """Return the batch's CRF loss under those node scores [tokens, L], and its derivatives by them."""
        data, chain = self._data.sentences, self._data.chain
        nodes, residuals = np.zeros((2, len(scores), chain.stride), np.float32)
        nodes[:, : chain.labels] = scores
        loss = lattice.residuals(
            chain,
            batch.offsets,
            data.targets.take(batch.tokens),
            Tables(nodes.ravel(), self._data.transitions),
            Tables(residuals.ravel(), zeros(chain.width)),
            zeros(chain.width),
            self._work,
            False,
        )
        return loss, residuals[:, : chain.labels]


class _Adam:
    """The Adam optimiser for one array of weights, which it changes in place."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights.ravel()
        self._means = zeros(weights.size)
        self._squares = zeros(weights.size)
        self._steps = 0

    def step(self, gradient: Floats, rate: float) -> None:
        self._steps += 1
        unbiased = rate * (1 - BETA_2**self._steps) ** 0.5 / (1 - BETA_1**self._steps)
        adam_step(self._weights, gradient.ravel(), self._means, self._squares, np.float32(unbiased))


class _Dropout:
    """A source of dropout factors, as random slices of one array: fresh draws would cost more than a step."""

    def __init__(self, share: float, random: np.random.Generator) -> None:
        self._share = share
        self._random = random
        self._factors = zeros(0)

    def factors(self, *shape: int) -> Floats:
        size = math.prod(shape)
        if len(self._factors) < size + DROPOUT_OFFSETS:
            is_kept = self._random.random(2 * size + DROPOUT_OFFSETS, np.float32) >= self._share
            self._factors = is_kept * np.float32(1 / (1 - self._share))
        start = self._random.integers(DROPOUT_OFFSETS)
        return self._factors[start : start + size].reshape(shape)
