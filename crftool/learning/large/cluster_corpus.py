"""A corpus on a cluster, and its loss.

Every worker reads all the text and keeps every k-th part. So any format will do, compressed or not, and
each can tell that it saw the same corpus as the others. Once numbered, a worker's parts are joined into one.

For the loss, the weights go to every part, and the gradients are summed in a tree. The tree's shape is
fixed, so no bit depends on which worker is quickest, or on which is lost.
"""

import copy
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from crftool.base.arrays import Floats, copy_of, zeros
from crftool.base.errors import InputError
from crftool.base.parts import Result, tree_reduce
from crftool.base.threads import Workers
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import Dataset, Sizes
from crftool.features.feature_map import FeatureMap
from crftool.learning.large import survey, tally
from crftool.learning.large.cluster import Cluster, Remote, worker_threads
from crftool.learning.large.survey import Survey, Surveyor
from crftool.learning.large.tally import Tally
from crftool.learning.objective.likelihood import Likelihood
from crftool.learning.objective.loss import NOISE_PER_TOKEN
from crftool.model.types.linear import Linear

Read = Callable[[], Iterable[Sentences]]
MISMATCH = "the corpus differs between workers, or has changed since it was read; give all the same files"


@dataclass(frozen=True, eq=False)
class _WorkerParts:
    """The parts that one worker holds, and its survey of the whole corpus."""

    survey: Survey
    parts: list[tuple[int, Sentences]]  # each part with its number

    def checked(self, fingerprint: int) -> list[tuple[int, Sentences]]:
        """Return the parts, unless they were lost and then read again from a corpus that has changed."""
        if self.survey.fingerprint != fingerprint:
            raise InputError(MISMATCH)
        return self.parts


class ClusterCorpus:
    """A `LargeCorpus` whose parts are in the memory of a cluster's workers."""

    def __init__(self, cluster: Cluster, read: Read) -> None:
        self._cluster = cluster
        count = max(cluster.workers, 1)
        by_worker = [
            cluster.call(partial(_read_parts, read, survey.PART_TOKENS, k, count)) for k in range(count)
        ]
        self.survey = cluster.call(_survey, by_worker[0]).fetch()
        self._by_worker = by_worker[: self.survey.parts]  # Any other workers have no parts.

    def fold(
        self, function: Callable[[Sentences], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        results = self._each(partial(_fold_parts, function, merge, self.survey.fingerprint))
        return tree_reduce(results, partial(self._cluster.call, merge)).fetch()

    def frequent(self, blank: FeatureMap, min_count: int) -> list[Tally]:
        """Count the attributes on the workers, and fetch only the frequent ones.

        There is a bucket of node attributes and one of edge attributes for each worker to merge.
        """
        call = self._cluster.call
        buckets = len(self._by_worker)
        counted = self._each(
            partial(_count_parts, buckets, self.survey.fingerprint), self._cluster.send(blank)
        )
        merged = [
            call(partial(_merge_bucket, min_count), *(call(partial(_bucket, k), each) for each in counted))
            for k in range(len(tally.KINDS) * buckets)
        ]
        return [each.fetch() for each in merged]

    def numbered(self, encode: Callable[[Sentences], Dataset], lines: int) -> "ClusterDataset":
        parts = self._each(partial(_number_parts, self.survey.fingerprint), self._cluster.send(encode))
        return ClusterDataset(self._cluster, parts)

    def _each(self, function: Callable[..., Result], *others: Remote[Any]) -> list[Remote[Result]]:
        """Call the function on each worker's parts, followed by the other arguments."""
        return [self._cluster.call(function, held, *others) for held in self._by_worker]


def _read_parts(read: Read, part_tokens: int, rank: int, workers: int) -> _WorkerParts:
    surveyor = Surveyor(read(), part_tokens)
    parts = [(number, part) for number, part in enumerate(surveyor.parts()) if number % workers == rank]
    return _WorkerParts(surveyor.survey(), parts)


def _survey(held: _WorkerParts) -> Survey:
    return held.survey


def _fold_parts(
    function: Callable[[Sentences], Result],
    merge: Callable[[Result, Result], Result],
    fingerprint: int,
    held: _WorkerParts,
) -> Result:
    return tree_reduce((function(part) for _, part in held.checked(fingerprint)), merge)


def _count_parts(buckets: int, fingerprint: int, held: _WorkerParts, blank: FeatureMap) -> list[Tally]:
    return tree_reduce(map(partial(tally.count, blank, buckets), held.checked(fingerprint)), _merge_buckets)


def _merge_buckets(first: list[Tally], second: list[Tally]) -> list[Tally]:
    return [tally.merged(pair) for pair in zip(first, second, strict=True)]


def _bucket(number: int, buckets: list[Tally]) -> Tally:
    return buckets[number]


def _merge_bucket(min_count: int, *tallies: Tally) -> Tally:
    return tally.merged(tallies, min_count)


def _number_parts(fingerprint: int, held: _WorkerParts, encode: Callable[[Sentences], Dataset]) -> Dataset:
    return Dataset.chain([encode(part) for _, part in held.checked(fingerprint)])


class ClusterDataset:
    """A numbered corpus on a cluster, with one part for each worker."""

    def __init__(self, cluster: Cluster, parts: Sequence[Remote[Dataset]]) -> None:
        self.cluster, self.parts = cluster, parts
        self.sizes = self.fold(_sizes, Sizes.plus)

    def fold(
        self, function: Callable[[Dataset], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        results = (self.cluster.call(function, part) for part in self.parts)
        return tree_reduce(results, partial(self.cluster.call, merge)).fetch()


def _sizes(data: Dataset) -> Sizes:
    return data.sizes


class ClusterLikelihood:
    """The `Loss` of a corpus on a cluster: the sum of its parts' losses."""

    def __init__(self, network: Linear, data: ClusterDataset) -> None:
        self.noise = NOISE_PER_TOKEN * data.sizes.tokens
        self._cluster = data.cluster
        sent = self._cluster.send(network)
        self._parts = [self._cluster.call(_PartLoss, part, sent) for part in data.parts]

    def value(self, weights: Floats) -> float:
        call = self._cluster.call
        sent = self._cluster.send(weights)
        values = (call(_PartLoss.value, part, sent) for part in self._parts)
        return tree_reduce(values, partial(call, operator.add)).fetch()

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        call = self._cluster.call
        sent = self._cluster.send(weights)
        gradients = (call(_PartLoss.gradient, part, sent) for part in self._parts)
        value, total = tree_reduce(gradients, partial(call, _add)).fetch()
        gradient += total
        return value


class _PartLoss:
    """The loss of one part. Its `Likelihood` is never pickled, but built on the worker that needs it."""

    def __init__(self, data: Dataset, network: Linear) -> None:
        self._network = network
        self._data = data.arranged_for(network.structure.nodes.placement, network.structure.edges.placement)
        self._built: Likelihood | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": None}

    def value(self, weights: Floats) -> float:
        return self._likelihood().value(copy_of(weights))

    def gradient(self, weights: Floats) -> tuple[float, Floats]:
        gradient = zeros(len(weights))
        return self._likelihood().add_gradient(copy_of(weights), gradient), gradient

    def _likelihood(self) -> Likelihood:
        if not self._built:
            network = copy.copy(self._network)  # It may hold buffers, and a worker may have two parts.
            self._built = Likelihood(network, self._data, Workers(worker_threads()))
        return self._built


def _add(first: tuple[float, Floats], second: tuple[float, Floats]) -> tuple[float, Floats]:
    """Add two losses and their gradients into a new vector, since Dask may need either again."""
    return first[0] + second[0], first[1] + second[1]
