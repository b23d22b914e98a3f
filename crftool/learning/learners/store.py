"""Stores, which hold the sentences for the learners that visit them one at a time.

A store lends them a batch at a time, along with what the learner keeps for each from pass to pass.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import IO, NamedTuple, Protocol

import numpy as np

from crftool.base.arrays import Array, Flags, Floats, Offsets, cut, offsets_of, ranges, zeros
from crftool.base.lazy import cached_property
from crftool.base.threads import Workers
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.learning.online import Problem
from crftool.learning.objective.batches import floats_per_token
from crftool.learning.objective.likelihood import Likelihood
from crftool.learning.objective.loss import Loss
from crftool.model.types.linear import Linear

# These are the most tokens in a piece. Longer pieces force shorter steps on the dual learner, but with edges
# each piece stores a matrix and two messages; see kernels/learning/pieces.py.
LONGEST_WITH_EDGES, LONGEST_WITHOUT_EDGES = 32, 8
CALL_FLOATS = 1 << 20  # This bounds the work of one call to a kernel, which Ctrl-C must wait for.
READ_BYTES = 1 << 22


def piece_offsets(chain: Chain, data: Dataset) -> Offsets:
    """Return the offsets [K + 1] of the pieces: the sentences, with each long one cut about evenly."""
    starts = data.offsets[:-1]
    lengths = np.diff(data.offsets)
    counts = -(-lengths // (LONGEST_WITH_EDGES if chain.has_edges else LONGEST_WITHOUT_EDGES))
    sentence = np.repeat(np.arange(len(counts)), counts - 1)
    ranks = ranges(np.ones_like(counts), counts - 1)
    cuts = starts[sentence] + ranks * lengths[sentence] // counts[sentence]
    if chain.has_edges and not data.targets.is_single.all():
        # Pieces share nothing about which paths the targets allow, so each cut moves to just after a token
        # whose state is known, or to the sentence's end.
        after_known = np.append(np.flatnonzero(data.targets.is_single) + 1, data.offsets[-1])
        cuts = np.minimum(after_known[np.searchsorted(after_known, cuts)], data.offsets[sentence + 1])
    offsets = np.sort(np.concatenate([data.offsets, cuts]))
    return offsets[np.diff(offsets, prepend=-1) > 0]


def continuing(chain: Chain, sentences: Offsets, pieces: Offsets) -> Flags:
    """Return [K + 1] flags that say whether each piece is joined to the one before."""
    continues = np.full(len(pieces), chain.has_edges)
    continues[np.searchsorted(pieces, sentences)] = False
    return continues


class Per(Enum):
    """The unit for which an array of a learner's state has one row."""

    TOKEN = auto()
    PIECE = auto()  # See piece_offsets.
    SENTENCE = auto()


class ArraySpec(NamedTuple):
    """The shape of an array that a learner keeps, with a row for each token, piece or sentence.

    The array starts as zeros.
    """

    per: Per
    width: int = 1
    dtype: type = np.float32

    @property
    def row_bytes(self) -> int:
        return self.width * np.dtype(self.dtype).itemsize

    def zeros(self, rows: int) -> Array:
        return zeros(rows * self.row_bytes // 4).view(self.dtype)


StateSpec = Mapping[str, ArraySpec]  # It declares a learner's state, for both allocation and planning.


@dataclass(frozen=True)
class Extent:
    """The sizes of some sentences, from which a learner's needs follow."""

    chain: Chain
    sentences: int
    pieces: int
    tokens: int
    labelled: int  # tokens whose state is known
    entries: int  # the attributes of all tokens, counting repeats
    longest: int  # the tokens in the longest sentence
    longest_piece: int  # the tokens in the longest piece

    @classmethod
    def of(cls, chain: Chain, data: Dataset) -> "Extent":
        pieces = np.diff(piece_offsets(chain, data))
        return cls(
            chain=chain,
            sentences=len(data),
            pieces=len(pieces),
            tokens=data.tokens,
            labelled=int(np.count_nonzero(data.targets.is_single)),
            entries=len(data.nodes.ids) + len(data.edges.ids),
            longest=data.longest,
            longest_piece=int(pieces.max()),
        )

    def plus(self, other: "Extent") -> "Extent":
        """Return the extent of both sets of sentences together."""
        return Extent(
            chain=self.chain,
            sentences=self.sentences + other.sentences,
            pieces=self.pieces + other.pieces,
            tokens=self.tokens + other.tokens,
            labelled=self.labelled + other.labelled,
            entries=self.entries + other.entries,
            longest=max(self.longest, other.longest),
            longest_piece=max(self.longest_piece, other.longest_piece),
        )

    def scaled(self, fraction: float) -> "Extent":
        """Return the extent of a random sample that happens to include the longest sentence."""
        return replace(
            self,
            sentences=math.ceil(fraction * self.sentences),
            pieces=math.ceil(fraction * self.pieces),
            tokens=math.ceil(fraction * self.tokens),
            labelled=math.ceil(fraction * self.labelled),
            entries=math.ceil(fraction * self.entries),
        )

    def count(self, per: Per) -> int:
        return {Per.TOKEN: self.tokens, Per.PIECE: self.pieces, Per.SENTENCE: self.sentences}[per]

    def bytes_of(self, spec: StateSpec) -> int:
        return sum(self.count(array.per) * array.row_bytes for array in spec.values())


class Batch:
    """Sentences that are in memory together, numbered from 0, with the learner's state for them."""

    def __init__(
        self, network: Linear, data: Dataset, magnitudes: Floats | None, state: Mapping[str, Array]
    ) -> None:
        structure = network.structure
        self.state = state  # the learner's rows for these sentences
        self.sentences = len(data)
        self.tokens = data.tokens
        self.problem = Problem(
            chain=structure.chain,
            offsets=data.offsets,
            targets=data.targets,
            nodes=data.nodes,
            edges=data.edges,
            node_placement=structure.nodes.placement,
            edge_placement=structure.edges.placement,
            node_size=structure.nodes.size,
        )
        self.preconditioned = self.problem  # the same, with node values divided by Dataset.magnitudes
        if magnitudes is not None:
            nodes = data.nodes._replace(values=data.nodes.values / magnitudes[data.nodes.ids])
            self.preconditioned = self.problem._replace(nodes=nodes)
        self._network, self._data = network, data

    @cached_property
    def piece_offsets(self) -> Offsets:
        return piece_offsets(self.problem.chain, self._data)

    def in_calls(self, visits: Offsets, offsets: Offsets) -> Iterator[Offsets]:
        """Split the visits into runs for one call of a kernel each.

        A value k in `visits` stands for the tokens [offsets[k], offsets[k + 1]).
        """
        tokens = offsets_of(offsets[visits + 1] - offsets[visits])
        for first, last in cut(tokens, CALL_FLOATS // floats_per_token(self._network.structure)):
            yield visits[first:last]

    def loss_on(self, sentences: Array, workers: Workers) -> Loss:
        """Return the loss function of a small sample of the sentences."""
        return Likelihood(self._network, self._data.subset(sentences), workers)


class Store(Protocol):
    """A source of batches, which also keeps the learner's state for them between passes."""

    extent: Extent
    state_spec: StateSpec

    def batches(self, random: np.random.Generator) -> Iterator[Batch]:
        """Yield one pass, with each sentence in one batch. Only a completed pass surely keeps `state`."""

    def sample(self, random: np.random.Generator) -> Batch:
        """Return a batch that stands for the corpus. Its `state` is not to be used."""

    def save(self, name: str, file: IO[bytes]) -> None:
        """Between passes, write all of one array of the state, in the corpus's order."""

    def restore(self, name: str, file: IO[bytes]) -> None:
        """Read one array of the state from a file that any store of this corpus saved."""


class MemoryStore:
    """A store that holds the whole corpus in memory as one batch."""

    def __init__(self, network: Linear, data: Dataset, magnitudes: Floats | None, spec: StateSpec) -> None:
        self.extent = Extent.of(network.structure.chain, data)
        self.state_spec = spec
        state = {name: each.zeros(self.extent.count(each.per)) for name, each in spec.items()}
        self._batch = Batch(network, data, magnitudes, state)

    def batches(self, random: np.random.Generator) -> Iterator[Batch]:
        yield self._batch

    def sample(self, random: np.random.Generator) -> Batch:
        return self._batch

    def save(self, name: str, file: IO[bytes]) -> None:
        file.write(self._batch.state[name].data)

    def restore(self, name: str, file: IO[bytes]) -> None:
        read_into(self._batch.state[name], file)


def read_into(array: Array, file: IO[bytes]) -> None:
    """Fill the array from the file, a block at a time, so that no copy of the whole is made."""
    content = array.reshape(-1).view(np.uint8).data
    for start in range(0, len(content), READ_BYTES):
        target = content[start : start + READ_BYTES]
        target[:] = file.read(len(target))


def random_order(counts: Array, random: np.random.Generator) -> Offsets:
    """Return a random order in which each k is visited counts[k] times.

    The visits to one k are evenly spaced, because an immediate second visit gains little.
    """
    visits = np.repeat(np.arange(len(counts)), counts)
    turns = ranges(np.zeros(len(counts), np.int64), counts) + random.random(len(counts))[visits]
    return visits[np.argsort(turns / counts[visits])]
