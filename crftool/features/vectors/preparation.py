"""Conversion of a published file of vectors to `WordVectors`, by PCA and k-means.

The file is read once, and only a sample of its vectors is ever held at full size.
"""

import itertools
import logging
import sys
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets
from crftool.base.safe_text import quoted
from crftool.base.threads import Workers, pipeline
from crftool.corpus.text.strings import Strings, StringSet, to_text, with_slack
from crftool.features.vectors.source import Batch, VectorFile
from crftool.features.vectors.table import CLUSTER_COUNTS, POINT_SPREAD, WordVectors

log = logging.getLogger(__name__)

BATCH_NUMBERS = 1 << 19  # the floats in one batch of vectors
SAMPLE_BATCHES = 16  # The principal axes are found from this many batches at the file's start.
DIMENSIONS = 96  # the most principal axes that are kept
LEAST_VARIANCE = 1e-12  # This avoids a division by zero when all vectors are equal.
LARGEST_COORDINATE = 127  # the most that int8 holds
SAMPLE_POINTS = 30_000  # the most points to which k-means is fitted
K_MEANS_ROUNDS = 8
BLOCK_POINTS = 512  # The cosines of this many points stay in cache.
LEAST_MEMBERS = 2  # An average cluster has at least this many, so that few words still form clusters.

# It is told how many words have been read, and how many are expected.
ShowProgress = Callable[[int, int | None], None]


def unit_rows(vectors: Array) -> Floats:
    """Return the vectors scaled to length 1. A zero vector stays zero.

    A vector's length tells more of its word's frequency than of its meaning.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    factors = 1 / np.maximum(lengths, np.finfo(np.float32).tiny)
    units: Floats = vectors * factors.astype(np.float32)[:, None]
    return units


class Reduction:
    """A projection onto the principal axes of a sample of vectors, scaled to fit int8."""

    def __init__(self, sample: Floats) -> None:
        units = unit_rows(sample)
        self._centre = units.mean(axis=0, dtype=np.float64).astype(np.float32)
        units -= self._centre
        covariance = (units.T @ units).astype(np.float64) / len(units)
        variances, axes = np.linalg.eigh(covariance)  # The variances come in increasing order.
        spread = np.sqrt(max(variances[-DIMENSIONS:].mean(), LEAST_VARIANCE))
        self._axes = (axes[:, ::-1][:, :DIMENSIONS] * (POINT_SPREAD / spread)).astype(np.float32)

    def points(self, vectors: Floats) -> Array:
        """Return the vectors' projections [any, D], rounded to int8."""
        projected = (unit_rows(vectors) - self._centre) @ self._axes
        points: Array = np.rint(projected).clip(-LARGEST_COORDINATE, LARGEST_COORDINATE).astype(np.int8)
        return points


def cluster(points: Array, workers: Workers) -> Array:
    """Return each point's cluster in each clustering [R, len(CLUSTER_COUNTS)], by spherical k-means."""
    random = np.random.default_rng(0)
    sample = unit_rows(points[_sample(len(points), random)])
    clusters = np.empty((len(points), len(CLUSTER_COUNTS)), np.uint16)
    for clustering, count in enumerate(CLUSTER_COUNTS):
        # With few points, all the counts shrink alike.
        count = min(count, max(2, count * len(points) // (LEAST_MEMBERS * CLUSTER_COUNTS[-1])))
        centres = sample[random.permutation(len(sample))[:count]]
        for _ in range(K_MEANS_ROUNDS):
            centres = _centres(sample, _nearest(sample, centres, workers), len(centres))
        clusters[:, clustering] = _nearest(points, centres, workers)
    return clusters


def _sample(count: int, random: np.random.Generator) -> Offsets:
    """Return the indices of at most SAMPLE_POINTS points.

    Half come from the start, where most files have the frequent words, and half from all the rest.
    """
    if count <= SAMPLE_POINTS:
        return np.arange(count)
    half = SAMPLE_POINTS // 2
    return np.concatenate([np.arange(half), half + random.choice(count - half, half, replace=False)])


def _nearest(points: Array, centres: Floats, workers: Workers) -> Offsets:
    """Return the number of each point's nearest centre, by cosine."""
    columns = np.ascontiguousarray(centres.T)

    def of_block(start: int) -> Array:
        nearest: Array = (points[start : start + BLOCK_POINTS] @ columns).argmax(axis=1)
        return nearest

    return np.concatenate(workers.map(of_block, range(0, len(points), BLOCK_POINTS)))


def _centres(sample: Floats, clusters: Offsets, count: int) -> Floats:
    """Return the direction of each cluster's mean, as a unit vector."""
    sums = np.stack([np.bincount(clusters, axis, count) for axis in sample.T], axis=1)
    return unit_rows(sums.astype(np.float32))


def prepare_vectors(
    source: VectorFile, most_words: int | None, threads: int, show: ShowProgress
) -> WordVectors:
    """Read a file's vectors, or its first `most_words`, and reduce and cluster them."""
    batches = _even_batches(source, BATCH_NUMBERS // source.dimensions, most_words)
    head = list(itertools.islice(batches, SAMPLE_BATCHES))
    reduction = Reduction(np.concatenate([batch.vectors for batch in head]))
    expected = min(filter(None, (source.promised, most_words)), default=None)
    collector = _Collector()

    def reduce(batch: Batch) -> tuple[list[bytes], Array]:
        return batch.words, reduction.points(batch.vectors)

    def collect(reduced: tuple[list[bytes], Array]) -> None:
        collector.add(*reduced)
        show(collector.read, expected)

    pipeline(itertools.chain(head, batches), reduce, collect, threads, is_small=lambda _: False)
    words, rows, points = collector.result()
    sizes = f"{collector.read:,} words of {source.dimensions} numbers"
    log.info("%s: read as %s, with %s.", source.name, source.format, sizes)
    _warn_of_invalid_words(words.strings, source.name)
    return WordVectors(words, rows, cluster(points, Workers(threads)), points)


def _even_batches(batches: Iterable[Batch], size: int, most_words: int | None) -> Iterator[Batch]:
    """Yield the first `most_words` words again in batches of `size`, of which the last may be smaller.

    A matrix product's last bits depend on its shape, and the result must not depend on the file's format.
    """
    words: list[bytes] = []
    pending: list[Floats] = []
    words_left = sys.maxsize if most_words is None else most_words
    for batch in batches:
        words += batch.words[:words_left]
        pending.append(batch.vectors[:words_left])
        words_left -= len(pending[-1])
        while len(words) >= size:
            vectors = np.concatenate(pending)
            yield Batch(words[:size], vectors[:size])
            words = words[size:]
            pending = [vectors[size:]]
        if not words_left:
            break
    if words:
        yield Batch(words, np.concatenate(pending))


class _Collector:
    """The distinct words and points read so far. If a word is listed twice, its first vector counts."""

    def __init__(self) -> None:
        self.read = 0
        self._words, self._points = StringSet(), StringSet()  # A point is stored as a string of D bytes.
        self._rows: list[Ids] = []

    def add(self, words: list[bytes], points: Array) -> None:
        self.read += len(words)
        known = len(self._words)
        numbers, firsts = np.unique(self._words.add(Strings.of_bytes(words)), return_index=True)
        new = points[firsts[numbers >= known]]
        bounds = np.arange(len(new) + 1) * new.shape[1]
        self._rows.append(self._points.add(Strings(with_slack(new.tobytes()), bounds)))

    def result(self) -> tuple[StringSet, Ids, Array]:
        """Return the words, each word's row among the points, and the distinct points [R, D]."""
        points = self._points.strings.content.view(np.int8).reshape(len(self._points), -1)
        return StringSet(self._words.strings), np.concatenate(self._rows), points


def _warn_of_invalid_words(words: Strings, name: str) -> None:
    """Warn of words that are not valid UTF-8, and so can match no token.

    A few are usual, since word2vec cuts long words within a character.
    """
    invalid = [word for word in words.as_bytes() if word.decode(errors="ignore").encode() != word]
    if invalid:
        log.warning(
            "%s: %s of its words, such as %s, are not valid text; if that is many,"
            " prepare the file with crftool vectors --encoding",
            name,
            f"{len(invalid):,}",
            quoted(to_text(invalid[0])),
        )
