"""The backends, which hold a numbered corpus in memory, on disk or on a cluster.

Each gives a learner its loss and its store, and estimates the memory that the learner will need.
"""

from functools import partial
from typing import Protocol

from crftool.base import scratch
from crftool.base.arrays import Floats
from crftool.base.lazy import cached_property
from crftool.base.threads import Workers
from crftool.features.dataset import Dataset, Numbered
from crftool.learning.large import on_disk
from crftool.learning.large.cluster_corpus import ClusterDataset, ClusterLikelihood
from crftool.learning.large.on_disk import DiskCorpus, DiskLikelihood, DiskStore
from crftool.learning.large.stored import StoredDataset
from crftool.learning.learners.catalogue import Learner
from crftool.learning.learners.store import Extent, MemoryStore, Store
from crftool.learning.objective.loss import Loss
from crftool.learning.objective.pruned import likelihood_of
from crftool.model.types.linear import Linear

MESSAGE_VECTORS = 4  # A cluster's client holds the weights and the gradient, each also as a message.


class Backend(Protocol):
    """The place where a numbered corpus is held, as a training run sees it."""

    extent: Extent
    magnitudes: Floats | None  # [A] as `Dataset.magnitudes` gives them

    @property
    def loss(self) -> Loss: ...

    def bytes_needed(self, learner: Learner) -> int:
        """Return the bytes that the learner takes here, including its loss and its store."""

    def check_space(self, learner: Learner) -> None:
        """Raise an OutageError if the disk is too full for the learner's temporary files."""

    def store(self, learner: Learner) -> Store: ...


class InMemory:
    """The backend for a corpus in this process's memory."""

    def __init__(self, network: Linear, data: Dataset, workers: Workers) -> None:
        structure = network.structure
        self.data = data.without_zeros().arranged_for(structure.nodes.placement, structure.edges.placement)
        self.loss = likelihood_of(network, self.data, workers)
        self.extent = Extent.of(structure.chain, self.data)
        self.magnitudes = self.data.magnitudes(structure.nodes.count)
        self._network, self._workers = network, workers

    def bytes_needed(self, learner: Learner) -> int:
        state = self.extent.bytes_of(learner.state_spec(self.extent.chain))
        return (
            learner.bytes_needed(self._network.size, self.extent)
            + state
            + self.loss.bytes_needed(learner.needs_gradient)
        )

    def check_space(self, learner: Learner) -> None:
        pass

    def store(self, learner: Learner) -> Store:
        return MemoryStore(self._network, self.data, self.magnitudes, learner.state_spec(self.extent.chain))

    def on_disk_if_smaller(self, learner: Learner, available: float) -> list[Backend]:
        """Return a copy on disk, unless the available bytes are too few even so, or the disk is too full."""
        least = learner.bytes_needed(self._network.size, self.extent.scaled(0)) + on_disk.BATCH_BYTES
        # An entry is an id and a value, of 4 bytes each. A token takes at most as much as two entries.
        file_bytes = 8 * (self.extent.entries + 2 * self.extent.tokens)
        if least > available or file_bytes > scratch.free_space():
            return []
        return [OnDisk(self._network, StoredDataset([self.data]), self._workers, self.magnitudes)]


class OnDisk:
    """The backend for a corpus in a temporary file, which is read a batch at a time."""

    def __init__(
        self, network: Linear, data: StoredDataset, workers: Workers, magnitudes: Floats | None = None
    ) -> None:
        self._corpus = DiskCorpus(network, data)
        self.loss = DiskLikelihood(self._corpus, workers)
        self.extent = self._corpus.extent
        self.magnitudes = magnitudes

    def bytes_needed(self, learner: Learner) -> int:
        corpus = self._corpus
        spec = learner.state_spec(self.extent.chain)
        own = learner.bytes_needed(corpus.network.size, corpus.batch_extent(spec))
        batches = 0 if learner.needs_gradient else DiskStore.bytes_needed(corpus, spec)
        return own + batches + self.loss.bytes_needed(learner.needs_gradient)

    def check_space(self, learner: Learner) -> None:
        scratch.check_space(self.extent.bytes_of(learner.state_spec(self.extent.chain)), on_disk.PURPOSE)

    def store(self, learner: Learner) -> Store:
        return DiskStore(self._corpus, self.magnitudes, learner.state_spec(self.extent.chain))


class OnCluster:
    """The backend for a corpus on a Dask cluster.

    It offers a loss but no store, and counts only this process's memory.
    """

    magnitudes: Floats | None = None

    def __init__(self, network: Linear, data: ClusterDataset) -> None:
        self.extent = data.fold(partial(Extent.of, network.structure.chain), Extent.plus)
        self._network, self._data = network, data

    @cached_property
    def loss(self) -> Loss:
        return ClusterLikelihood(self._network, self._data)

    def bytes_needed(self, learner: Learner) -> int:
        size = self._network.size
        return learner.bytes_needed(size, self.extent) + 4 * size * MESSAGE_VECTORS

    def check_space(self, learner: Learner) -> None:
        pass

    def store(self, learner: Learner) -> Store:
        raise AssertionError("pairing.for_cluster allows no learner that needs one")


def backend_of(data: Numbered, network: Linear, workers: Workers) -> Backend:
    """Return the backend for the place where the data already is."""
    if isinstance(data, StoredDataset):
        return OnDisk(network, data, workers)
    if isinstance(data, ClusterDataset):
        return OnCluster(network, data)
    assert isinstance(data, Dataset)
    return InMemory(network, data, workers)
