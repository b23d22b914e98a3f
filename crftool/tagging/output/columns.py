"""crf_test's output under -v and -n.

Each row is joined from a table of text fragments, which are picked by arrays of their numbers, so that no
Python loop runs over the rows.
"""

import functools
from collections.abc import Iterator

import numpy as np

from crftool.base.arrays import Array, Doubles, Offsets, offsets_of, ranges
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import Strings, to_bytes
from crftool.kernels.lattices.nbest import Paths
from crftool.tagging.labeller import Labeller
from crftool.tagging.request import Request
from crftool.tagging.scored import ScoredSentences, ranking

BLOCK_FRAGMENTS = 1 << 18  # about how many fragments are joined at a time
LABEL_FRAGMENTS = 3  # the fragments of a label with its probability
ROW_FRAGMENTS = 8  # about how many fragments a row has, unless the output is bulky

# These are the table's groups of fragments, in order. A probability takes two, such as 0.123 and 456.
HEADINGS, HEADS, LABELS, THOUSANDTHS, MILLIONTHS, ENDINGS = range(6)


def with_probabilities(
    labeller: Labeller, sentences: Sentences, request: Request, heads: list[str], names: list[str]
) -> Iterator[bytes]:
    """Yield the rows of the tagged sentences, under a heading with each path's probability.

    `heads` has the text before each token's label, and then the text that follows the last token.
    """
    if sentences.tokens:
        labels = Strings.of(f"\t{name}/" if request.verbose else f"\t{name}" for name in names)
        data, given = labeller.decoder_input(sentences, request.constrain)
        for start, batch in labeller.decoder.batches(data, given, request.ranks):
            yield from _rows(batch, request, Strings.of(heads[start : start + batch.tokens]), labels)
    yield to_bytes(heads[-1])


def _rows(batch: ScoredSentences, request: Request, heads: Strings, labels: Strings) -> Iterator[bytes]:
    """Yield a batch's rows of output, a block of them at a time."""
    if request.paths:
        paths = batch.ranked_paths(request.paths)
    else:
        paths = batch.as_paths(batch.posterior_path() if request.posterior else batch.best_path)
    groups = [_headings(paths, is_ranked=request.paths > 0), heads, labels, *_constant_fragments()]
    fragments = Strings.chain(groups)
    firsts = offsets_of(list(map(len, groups)))  # the number of each group's first fragment

    # A path's first row picks its heading, and its last row picks the ending with a blank line.
    headings, endings = np.zeros((2, len(paths.tokens)), np.int64)
    headings[paths.offsets[:-1]] = np.arange(1, len(paths.offsets))
    endings[paths.offsets[1:] - 1] = 1
    fragments_per_row = LABEL_FRAGMENTS * len(labels) if request.is_bulky else ROW_FRAGMENTS
    step = max(BLOCK_FRAGMENTS // fragments_per_row, 1)
    for rows in (slice(start, start + step) for start in range(0, len(paths.tokens), step)):
        tokens = paths.tokens[rows]
        shown = _shown_labels(batch, request, tokens, paths.states[rows])
        cells = firsts[LABELS] + shown
        if request.verbose:
            cells = _with_digits(cells, batch.marginals[tokens[:, None], shown], firsts)
        picks = [
            firsts[HEADINGS] + headings[rows],
            firsts[HEADS] + tokens,
            cells,
            firsts[ENDINGS] + endings[rows],
        ]
        yield fragments.take(np.column_stack(picks).ravel()).content.tobytes()


def _headings(paths: Paths, is_ranked: bool) -> Strings:
    """Return an empty heading, for the rows within a path, and then each path's heading."""
    ranks = ranges(np.zeros_like(paths.counts), paths.counts).tolist()
    probabilities = paths.probabilities.tolist()
    form = "# {0} {1:.6f}\n" if is_ranked else "# {1:.6f}\n"
    return Strings.of(["", *map(form.format, ranks, probabilities)])


@functools.cache
def _constant_fragments() -> tuple[Strings, Strings, Strings]:
    """Return the groups of fragments that never change: THOUSANDTHS, MILLIONTHS and ENDINGS."""
    thousandths = Strings.of(f"{k / 1000:.3f}" for k in range(1001))
    return thousandths, Strings.of(f"{k:03}" for k in range(1000)), Strings.of(["\n", "\n\n"])


def _shown_labels(batch: ScoredSentences, request: Request, tokens: Offsets, states: Array) -> Array:
    """Return [rows, labels shown] the numbers of the labels that each row prints."""
    if request.top:
        shown = ranking(batch.marginals[tokens], request.top)
    else:
        shown = batch.labels.name_of_state[states, None]
    if request.verbose < 2:
        return shown
    return np.hstack([shown, np.tile(np.arange(len(batch.labels.names)), (len(tokens), 1))])


def _with_digits(labels: Array, probabilities: Doubles, firsts: Offsets) -> Array:
    """Return the number of each label's fragment, followed by those of its probability's two fragments."""
    thousandths, millionths = np.divmod(np.rint(probabilities * 1e6).astype(np.int32), 1000)
    cells = np.stack([labels, firsts[THOUSANDTHS] + thousandths, firsts[MILLIONTHS] + millionths], axis=2)
    return cells.reshape(len(cells), -1)
