"""Choosing chunks by their probabilities, from a model's one head or from the two that find nested spans."""

from collections.abc import Iterable
from itertools import pairwise

from crftool.corpus.labels.chunks import ListedChunk

# Two heads have no best path in common, so by default each gives its chunks that are at least this likely.
# F1 is highest at a threshold of half that F1, and this suited held-out LitBank.
NESTED_THRESHOLD = 1 / 3


def merged(layers: Iterable[list[ListedChunk]], keeps_rivals: bool) -> list[ListedChunk]:
    """Return the layers' chunks in order, the longer first. A chunk of two layers has its higher probability.

    Unless `keeps_rivals`, only the likeliest stays of chunks that overlap within one layer.
    """
    best: dict[tuple[int, int, str], ListedChunk] = {}
    for layer in layers:
        for chunk in layer if keeps_rivals else _without_rivals(layer):
            key = chunk[0], -chunk[1], chunk[2]
            if key not in best or _probability(chunk) > _probability(best[key]):
                best[key] = chunk
    return [best[key] for key in sorted(best)]


def _probability(chunk: ListedChunk) -> float:
    return chunk[3] or 0.0


def _without_rivals(chunks: list[ListedChunk]) -> list[ListedChunk]:
    if all(one[1] < other[0] for one, other in pairwise(chunks)):
        return chunks
    kept, taken = [], set[int]()
    for chunk in sorted(chunks, key=_probability, reverse=True):
        tokens = range(chunk[0], chunk[1] + 1)
        if taken.isdisjoint(tokens):
            taken.update(tokens)
            kept.append(chunk)
    return kept
