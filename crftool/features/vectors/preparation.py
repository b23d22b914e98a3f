"""From a published file to `WordVectors`, in one reading. Only a sample is ever held at full size."""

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

DIMENSIONS = 96


def unit_rows(vectors: Array) -> Floats:
    """Each at length 1, or 0. A vector's length tells more of its word's frequency than of its meaning."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    factors = 1 / np.maximum(lengths, np.finfo(np.float32).tiny)
    units: Floats = vectors * factors.astype(np.float32)[:, None]
    return units


class Reduction:
    def __init__(self, sample: Floats) -> None:
        units = unit_rows(sample)
        self._centre = units.mean(axis=0, dtype=np.float64).astype(np.float32)
        units -= self._centre
        variances, axes = np.linalg.eigh((units.T @ units).astype(np.float64) / len(units))  # rising
        spread = np.sqrt(max(variances[-DIMENSIONS:].mean(), 1e-12))
        self._axes = (axes[:, ::-1][:, :DIMENSIONS] * (POINT_SPREAD / spread)).astype(np.float32)

    def points(self, vectors: Floats) -> Array:
        """[any, D] int8"""
        projected = (unit_rows(vectors) - self._centre) @ self._axes
        points: Array = np.rint(projected).clip(-127, 127).astype(np.int8)
        return points


SAMPLE_POINTS = 30_000
ROUNDS = 8
PART_POINTS = 512  # whose cosines stay in cache
LEAST_MEMBERS = 2  # of an average cluster, so that few words still give clusters and not single words


def cluster(points: Array, workers: Workers) -> Array:
    """[R, len(CLUSTER_COUNTS)] each point's cluster in each clustering."""
    random = np.random.default_rng(0)
    sample = unit_rows(points[_sample(len(points), random)])
    clusters = np.empty((len(points), len(CLUSTER_COUNTS)), np.uint16)
    for level, count in enumerate(CLUSTER_COUNTS):
        # With few points, all the counts shrink alike.
        count = min(count, max(2, count * len(points) // (LEAST_MEMBERS * CLUSTER_COUNTS[-1])))
        centres = sample[random.permutation(len(sample))[:count]]
        for _ in range(ROUNDS):
            centres = _centres(sample, _nearest(sample, centres, workers), len(centres))
        clusters[:, level] = _nearest(points, centres, workers)
    return clusters


def _sample(count: int, random: np.random.Generator) -> Offsets:
    """Half from the start, where most files have the frequent words, and half from all the rest."""
    if count <= SAMPLE_POINTS:
        return np.arange(count)
    half = SAMPLE_POINTS // 2
    return np.concatenate([np.arange(half), half + random.choice(count - half, half, replace=False)])


def _nearest(points: Array, centres: Floats, workers: Workers) -> Offsets:
    columns = np.ascontiguousarray(centres.T)

    def of_part(start: int) -> Array:
        nearest: Array = (points[start : start + PART_POINTS] @ columns).argmax(axis=1)
        return nearest

    return np.concatenate(workers.map(of_part, range(0, len(points), PART_POINTS)))


def _centres(sample: Floats, clusters: Offsets, count: int) -> Floats:
    sums = np.stack([np.bincount(clusters, axis, count) for axis in sample.T], axis=1)
    return unit_rows(sums.astype(np.float32))


log = logging.getLogger(__name__)

BATCH_NUMBERS = 1 << 19
SAMPLE_BATCHES = 16  # at the file's start, from which the principal axes are found

ShowProgress = Callable[
    [int, int | None], None
]  # is told how many words were read, and how many are expected


def prepare_vectors(
    source: VectorFile, most_words: int | None, threads: int, show: ShowProgress
) -> WordVectors:
    batches = _even_batches(source, BATCH_NUMBERS // source.dimensions, most_words)
    head = list(itertools.islice(batches, SAMPLE_BATCHES))
    reduction = Reduction(np.concatenate([batch.vectors for batch in head]))
    expected = min(filter(None, (source.promised, most_words)), default=None)
    collected = _Collected()

    def reduce(batch: Batch) -> tuple[list[bytes], Array]:
        return batch.words, reduction.points(batch.vectors)

    def collect(reduced: tuple[list[bytes], Array]) -> None:
        collected.add(*reduced)
        show(collected.read, expected)

    pipeline(itertools.chain(head, batches), reduce, collect, threads, is_small=lambda _: False)
    words, rows, points = collected.result()
    sizes = f"{collected.read:,} words of {source.dimensions} numbers"
    log.info("%s: read as %s, with %s.", source.name, source.format, sizes)
    _warn_of_invalid_words(words.strings, source.name)
    return WordVectors(words, rows, cluster(points, Workers(threads)), points)


def _even_batches(batches: Iterable[Batch], size: int, most_words: int | None) -> Iterator[Batch]:
    """A matrix product's last bits depend on its shape, and the result must not on the file's format."""
    words: list[bytes] = []
    parts: list[Floats] = []
    room = sys.maxsize if most_words is None else most_words
    for batch in batches:
        words += batch.words[:room]
        parts.append(batch.vectors[:room])
        room -= len(parts[-1])
        while len(words) >= size:
            vectors = np.concatenate(parts)
            yield Batch(words[:size], vectors[:size])
            words = words[size:]
            parts = [vectors[size:]]
        if not room:
            break
    if words:
        yield Batch(words, np.concatenate(parts))


class _Collected:
    """Of a word that is listed twice, the first vector counts."""

    def __init__(self) -> None:
        self.read = 0
        self._words, self._points = StringSet(), StringSet()  # a point is a string of D bytes
        self._rows: list[Ids] = []

    def add(self, words: list[bytes], points: Array) -> None:
        self.read += len(words)
        known = len(self._words)
        numbers, firsts = np.unique(self._words.add(Strings.of_bytes(words)), return_index=True)
        new = points[firsts[numbers >= known]]
        bounds = np.arange(len(new) + 1) * new.shape[1]
        self._rows.append(self._points.add(Strings(with_slack(new.tobytes()), bounds)))

    def result(self) -> tuple[StringSet, Ids, Array]:
        points = self._points.strings.content.view(np.int8).reshape(len(self._points), -1)
        return StringSet(self._words.strings), np.concatenate(self._rows), points


def _warn_of_invalid_words(words: Strings, name: str) -> None:
    """word2vec cuts long words within a character, so a few are usual. They can match no token."""
    invalid = [word for word in words.as_bytes() if word.decode(errors="ignore").encode() != word]
    if invalid:
        log.warning(
            "%s: %s of its words, such as %s, are not valid text; if that is many,"
            " prepare the file with crftool vectors --encoding",
            name,
            f"{len(invalid):,}",
            quoted(to_text(invalid[0])),
        )
