"""The loss and the store of a corpus on disk.

Batches that are the same on every pass would keep the dual learner from converging, so each pass shuffles the
corpus's parts into new batches. One batch is written back, and the next one read, while a third is in use.
"""

from collections.abc import Iterator
from typing import IO

import numpy as np

from crftool.base.arrays import Floats, Offsets, cut, offsets_of
from crftool.base.parts import tree_reduce
from crftool.base.scratch import ScratchFile
from crftool.base.threads import ThreadPool, Workers
from crftool.features.dataset import Dataset
from crftool.learning.large.part_file import PartFile
from crftool.learning.large.stored import StoredDataset
from crftool.learning.learners.store import Batch, Extent, Per, StateSpec, piece_offsets, read_into
from crftool.learning.objective.likelihood import Likelihood
from crftool.learning.objective.loss import NOISE_PER_TOKEN
from crftool.learning.objective.pruned import PrunedLikelihood, likelihood_of
from crftool.model.types.linear import Linear

BATCH_BYTES = 16 << 20  # This does not depend on the free memory, so neither does the model.
BATCHES_HELD = 3
COPIES_HELD = 3  # A batch's data is held as it is read and as it is arranged, and its offsets count as one.
PURPOSE = "the learner's state"


class DiskCorpus:
    """A stored data set that is measured and read for one network's layout of weights."""

    def __init__(self, network: Linear, data: StoredDataset) -> None:
        self.network, self.data = network, data
        chain = network.structure.chain
        extents = []
        tokens = []
        pieces = []
        for parts in data.batches:
            batch = data.read(parts)
            bounds = batch.offsets[offsets_of(data.part_sentences[parts])]
            extents.append(Extent.of(chain, batch))
            tokens.append(np.diff(bounds))
            pieces.append(np.diff(np.searchsorted(piece_offsets(chain, batch), bounds)))
        self.extent = tree_reduce(extents, Extent.plus)
        self.rows = {  # how many rows of the learner's state each part has
            Per.TOKEN: np.concatenate(tokens),
            Per.PIECE: np.concatenate(pieces),
            Per.SENTENCE: data.part_sentences,
        }
        self.costliest_batches = {  # These need the most memory.
            max(range(len(extents)), key=lambda k: extents[k].longest),
            max(range(len(extents)), key=lambda k: extents[k].tokens),
        }

    def read(self, parts: Offsets) -> Dataset:
        structure = self.network.structure
        return self.data.read(parts).arranged_for(structure.nodes.placement, structure.edges.placement)

    def part_bytes(self, spec: StateSpec) -> Offsets:
        """Return the bytes of each part, including the learner's state for it."""
        return self.data.part_bytes + sum(self.rows[array.per] * array.row_bytes for array in spec.values())

    def batch_extent(self, spec: StateSpec) -> Extent:
        """Estimate the extent of the largest batch."""
        sizes = self.part_bytes(spec)
        return self.extent.scaled(min((BATCH_BYTES + sizes.max()) / sizes.sum(), 1))


class DiskLikelihood:
    """The `Loss` of a corpus on disk: the sum over its batches, each read when its turn comes."""

    def __init__(self, corpus: DiskCorpus, workers: Workers) -> None:
        self._corpus, self._workers = corpus, workers
        self.noise = NOISE_PER_TOKEN * corpus.extent.tokens

    def bytes_needed(self, with_gradients: bool) -> int:
        data = self._corpus.data
        return max(
            self._likelihood_of(parts).bytes_needed(with_gradients)
            + COPIES_HELD * int(data.part_bytes[parts].sum())
            for parts in (data.batches[k] for k in self._corpus.costliest_batches)
        )

    def value(self, weights: Floats) -> float:
        return sum(self._likelihood_of(parts).value(weights) for parts in self._corpus.data.batches)

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        return sum(
            self._likelihood_of(parts).add_gradient(weights, gradient) for parts in self._corpus.data.batches
        )

    def _likelihood_of(self, parts: Offsets) -> Likelihood | PrunedLikelihood:
        return likelihood_of(self._corpus.network, self._corpus.read(parts), self._workers)


class DiskStore:
    """The `Store` of a corpus on disk, which keeps the learner's state in a temporary file too."""

    def __init__(self, corpus: DiskCorpus, magnitudes: Floats | None, spec: StateSpec) -> None:
        self.extent = corpus.extent
        self.state_spec = spec
        self._corpus = corpus
        self._magnitudes = magnitudes
        self._part_bytes = corpus.part_bytes(spec)
        lengths = np.zeros((len(self._part_bytes), len(spec)), np.int64)
        for k, array in enumerate(spec.values()):
            lengths[:, k] = corpus.rows[array.per] * array.width
        dtypes = {name: array.dtype for name, array in spec.items()}
        self._state = PartFile.blank(ScratchFile(PURPOSE), dtypes, lengths)

    @staticmethod
    def bytes_needed(corpus: DiskCorpus, spec: StateSpec) -> int:
        sizes = corpus.part_bytes(spec)
        batch = min(BATCH_BYTES + sizes.max(), sizes.sum())
        data_fraction = corpus.data.part_bytes.sum() / sizes.sum()
        return int(batch * (BATCHES_HELD + COPIES_HELD * data_fraction))

    def batches(self, random: np.random.Generator) -> Iterator[Batch]:
        groups = self._shuffled_batches(random)
        with ThreadPool(1) as io_thread:
            reading = io_thread.submit(self._read, groups[0])
            writing = None
            for number, parts in enumerate(groups, 1):
                batch = reading.result()
                if number < len(groups):
                    reading = io_thread.submit(self._read, groups[number])
                yield batch
                if writing:
                    writing.result()
                writing = io_thread.submit(self._state.write, parts, batch.state)
            if writing:
                writing.result()

    def sample(self, random: np.random.Generator) -> Batch:
        return self._read(self._shuffled_batches(random)[0])

    def save(self, name: str, file: IO[bytes]) -> None:
        for parts in self._grouped(np.arange(len(self._part_bytes))):
            file.write(self._state.read(parts, [name])[name].data)

    def restore(self, name: str, file: IO[bytes]) -> None:
        for parts in self._grouped(np.arange(len(self._part_bytes))):
            arrays = self._state.read(parts, [name])
            read_into(arrays[name], file)
            self._state.write(parts, arrays)

    def _shuffled_batches(self, random: np.random.Generator) -> list[Offsets]:
        return self._grouped(random.permutation(len(self._part_bytes)))

    def _grouped(self, parts: Offsets) -> list[Offsets]:
        """Group the parts into batches of about equal size, each of which is read from front to back."""
        offsets = offsets_of(self._part_bytes[parts])
        batches = -(-offsets[-1] // BATCH_BYTES)  # Both divisions round up.
        batch_bytes = -(-offsets[-1] // batches)
        return [np.sort(parts[first:last]) for first, last in cut(offsets, batch_bytes)]

    def _read(self, parts: Offsets) -> Batch:
        return Batch(
            self._corpus.network, self._corpus.read(parts), self._magnitudes, self._state.read(parts)
        )
