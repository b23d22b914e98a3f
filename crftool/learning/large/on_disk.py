"""The loss and the store of a corpus on disk.

Blocks that are the same on every pass would keep the dual learner from converging, so each pass deals the
corpus's runs into blocks afresh. One block is written back, and the next one read, while a third is in use.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO

import numpy as np

from crftool.base.arrays import Floats, Offsets, cut, offsets_of
from crftool.base.parts import in_a_tree
from crftool.base.scratch import ScratchFile
from crftool.base.threads import Workers
from crftool.features.dataset import Dataset
from crftool.learning.large.run_file import RunFile
from crftool.learning.large.stored import StoredDataset
from crftool.learning.learners.store import Block, Extent, Keeps, Per, piece_offsets, read_into
from crftool.learning.objective.likelihood import Likelihood
from crftool.learning.objective.loss import NOISE_PER_TOKEN
from crftool.model.types.linear import Linear

BLOCK_BYTES = 16 << 20  # the same under any budget, so that the model is too
BLOCKS_HELD = 3
COPIES_HELD = 3  # of a stretch's data: as it is read, as it is arranged, and its offsets
PURPOSE = "the learner's state"


class DiskCorpus:
    """A stored data set, as one network sees it."""

    def __init__(self, network: Linear, data: StoredDataset) -> None:
        self.network, self.data = network, data
        chain = network.structure.chain
        extents = []
        tokens = []
        pieces = []
        for runs in data.stretches:
            part = data.read(runs)
            bounds = part.offsets[offsets_of(data.run_sentences[runs])]
            extents.append(Extent.of(chain, part))
            tokens.append(np.diff(bounds))
            pieces.append(np.diff(np.searchsorted(piece_offsets(chain, part), bounds)))
        self.extent = in_a_tree(extents, Extent.plus)
        self.rows = {  # of each run
            Per.TOKEN: np.concatenate(tokens),
            Per.PIECE: np.concatenate(pieces),
            Per.SENTENCE: data.run_sentences,
        }
        self.hardest_stretches = {  # which need the most memory
            max(range(len(extents)), key=lambda k: extents[k].longest),
            max(range(len(extents)), key=lambda k: extents[k].tokens),
        }

    def read(self, runs: Offsets) -> Dataset:
        structure = self.network.structure
        return self.data.read(runs).arranged_for(structure.nodes.placement, structure.edges.placement)

    def run_bytes(self, keeps: Keeps) -> Offsets:
        """Of each run, with what is kept for it."""
        return self.data.run_bytes + sum(self.rows[kept.per] * kept.row_bytes for kept in keeps.values())

    def block_extent(self, keeps: Keeps) -> Extent:
        """About that of the largest block."""
        sizes = self.run_bytes(keeps)
        return self.extent.share(min((BLOCK_BYTES + sizes.max()) / sizes.sum(), 1))


class DiskLikelihood:
    """The sum over the corpus's stretches, each read when its turn comes."""

    def __init__(self, corpus: DiskCorpus, workers: Workers) -> None:
        self._corpus, self._workers = corpus, workers
        self.noise = NOISE_PER_TOKEN * corpus.extent.tokens

    def bytes_needed(self, with_gradients: bool) -> int:
        data = self._corpus.data
        return max(
            self._of(runs).bytes_needed(with_gradients) + COPIES_HELD * int(data.run_bytes[runs].sum())
            for runs in (data.stretches[k] for k in self._corpus.hardest_stretches)
        )

    def value(self, weights: Floats) -> float:
        return sum(self._of(runs).value(weights) for runs in self._corpus.data.stretches)

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        return sum(self._of(runs).add_gradient(weights, gradient) for runs in self._corpus.data.stretches)

    def _of(self, runs: Offsets) -> Likelihood:
        return Likelihood(self._corpus.network, self._corpus.read(runs), self._workers)


class DiskStore:
    def __init__(self, corpus: DiskCorpus, magnitudes: Floats | None, keeps: Keeps) -> None:
        self.extent = corpus.extent
        self.keeps = keeps
        self._corpus = corpus
        self._magnitudes = magnitudes
        self._run_bytes = corpus.run_bytes(keeps)
        lengths = np.zeros((len(self._run_bytes), len(keeps)), np.int64)
        for k, kept in enumerate(keeps.values()):
            lengths[:, k] = corpus.rows[kept.per] * kept.width
        dtypes = {name: kept.dtype for name, kept in keeps.items()}
        self._kept = RunFile.blank(ScratchFile(PURPOSE), dtypes, lengths)

    @staticmethod
    def bytes_needed(corpus: DiskCorpus, keeps: Keeps) -> int:
        sizes = corpus.run_bytes(keeps)
        block = min(BLOCK_BYTES + sizes.max(), sizes.sum())
        data_share = corpus.data.run_bytes.sum() / sizes.sum()
        return int(block * (BLOCKS_HELD + COPIES_HELD * data_share))

    def blocks(self, random: np.random.Generator) -> Iterator[Block]:
        groups = self._dealt(random)
        with ThreadPoolExecutor(1) as porter:
            coming = porter.submit(self._read, groups[0])
            leaving = None
            for number, runs in enumerate(groups, 1):
                block = coming.result()
                if number < len(groups):
                    coming = porter.submit(self._read, groups[number])
                yield block
                if leaving:
                    leaving.result()
                leaving = porter.submit(self._kept.write, runs, block.kept)
            if leaving:
                leaving.result()

    def sample(self, random: np.random.Generator) -> Block:
        return self._read(self._dealt(random)[0])

    def save(self, name: str, file: IO[bytes]) -> None:
        for runs in self._grouped(np.arange(len(self._run_bytes))):
            file.write(self._kept.read(runs, [name])[name].data)

    def restore(self, name: str, file: IO[bytes]) -> None:
        for runs in self._grouped(np.arange(len(self._run_bytes))):
            arrays = self._kept.read(runs, [name])
            read_into(arrays[name], file)
            self._kept.write(runs, arrays)

    def _dealt(self, random: np.random.Generator) -> list[Offsets]:
        return self._grouped(random.permutation(len(self._run_bytes)))

    def _grouped(self, runs: Offsets) -> list[Offsets]:
        """Into blocks of about equal size, each of which is read from front to back."""
        offsets = offsets_of(self._run_bytes[runs])
        blocks = -(-offsets[-1] // BLOCK_BYTES)
        return [np.sort(runs[first:last]) for first, last in cut(offsets, -(-offsets[-1] // blocks))]

    def _read(self, runs: Offsets) -> Block:
        return Block(self._corpus.network, self._corpus.read(runs), self._magnitudes, self._kept.read(runs))
