"""crf_test's output under -v and -n. Every row is picked from a list of pieces, so Python touches none."""

import functools
from collections.abc import Iterator

import numpy as np

from crftool.base.arrays import Array, Doubles, Offsets, offsets_of, ranges
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import Strings, to_bytes
from crftool.tagging.labeller import Labeller
from crftool.tagging.request import Request
from crftool.tagging.scored import Paths, ScoredSentences, ranking

PART_PIECES = 1 << 18

# The kinds of piece. A probability is two: 0.123 and 456.
HEADINGS, HEADS, LABELS, THOUSANDTHS, MILLIONTHS, ENDINGS = range(6)


def with_probabilities(
    labeller: Labeller, sentences: Sentences, request: Request, heads: list[str], names: list[str]
) -> Iterator[bytes]:
    """`heads` has the text before each token's label, and then what follows the last token."""
    if sentences.tokens:
        labels = Strings.of(f"\t{name}/" if request.verbose else f"\t{name}" for name in names)
        data, given = labeller.problem(sentences, request.constrain)
        for start, shard in labeller.decoder.shards(data, given, request.paths):
            yield from _rows(shard, request, Strings.of(heads[start : start + shard.tokens]), labels)
    yield to_bytes(heads[-1])


def _rows(shard: ScoredSentences, request: Request, heads: Strings, labels: Strings) -> Iterator[bytes]:
    if request.paths:
        paths = shard.ranked_paths(request.paths)
    else:
        paths = shard.as_paths(shard.posterior_path() if request.posterior else shard.best_path)
    kinds = [_headings(paths, is_ranked=request.paths > 0), heads, labels, *_constant_pieces()]
    pieces = Strings.chain(kinds)
    firsts = offsets_of(list(map(len, kinds)))

    headings, endings = np.zeros((2, len(paths.tokens)), np.int64)
    headings[paths.offsets[:-1]] = np.arange(1, len(paths.offsets))
    endings[paths.offsets[1:] - 1] = 1
    step = max(PART_PIECES // (3 * len(labels) if request.is_bulky else 8), 1)
    for rows in (slice(start, start + step) for start in range(0, len(paths.tokens), step)):
        tokens = paths.tokens[rows]
        shown = _shown_labels(shard, request, tokens, paths.states[rows])
        cells = firsts[LABELS] + shown
        if request.verbose:
            cells = _with_digits(cells, shard.marginals[tokens[:, None], shown], firsts)
        picks = [
            firsts[HEADINGS] + headings[rows],
            firsts[HEADS] + tokens,
            cells,
            firsts[ENDINGS] + endings[rows],
        ]
        yield pieces.take(np.column_stack(picks).ravel()).content.tobytes()


def _headings(paths: Paths, is_ranked: bool) -> Strings:
    """An empty one, for the rows within a path, and then each path's."""
    ranks = ranges(np.zeros_like(paths.counts), paths.counts).tolist()
    probabilities = paths.probabilities.tolist()
    form = "# {0} {1:.6f}\n" if is_ranked else "# {1:.6f}\n"
    return Strings.of(["", *map(form.format, ranks, probabilities)])


@functools.cache
def _constant_pieces() -> tuple[Strings, Strings, Strings]:
    thousandths = Strings.of(f"{k / 1000:.3f}" for k in range(1001))
    return thousandths, Strings.of(f"{k:03}" for k in range(1000)), Strings.of(["\n", "\n\n"])


def _shown_labels(shard: ScoredSentences, request: Request, tokens: Offsets, states: Array) -> Array:
    """[rows, labels shown]"""
    if request.top:
        shown = ranking(shard.marginals[tokens], request.top)
    else:
        shown = shard.labels.name_of_state[states, None]
    if request.verbose < 2:
        return shown
    return np.hstack([shown, np.tile(np.arange(len(shard.labels.names)), (len(tokens), 1))])


def _with_digits(labels: Array, probabilities: Doubles, firsts: Offsets) -> Array:
    """Each label's piece, followed by the two of its probability."""
    thousandths, millionths = np.divmod(np.rint(probabilities * 1e6).astype(np.int32), 1000)
    cells = np.stack([labels, firsts[THOUSANDTHS] + thousandths, firsts[MILLIONTHS] + millionths], axis=2)
    return cells.reshape(len(cells), -1)
