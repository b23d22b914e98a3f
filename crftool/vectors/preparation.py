"""From a published file to `WordVectors`, in one reading. Only a sample is ever held at full size."""

import itertools
import logging
import sys
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from crftool.arrays import Array, Floats, Ids
from crftool.safe_text import quoted
from crftool.system.threads import Workers, pipeline
from crftool.text.strings import Strings, StringSet, to_text, with_slack
from crftool.vectors.clustering import cluster
from crftool.vectors.reduction import Reduction
from crftool.vectors.source import Batch, VectorFile
from crftool.vectors.table import WordVectors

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
