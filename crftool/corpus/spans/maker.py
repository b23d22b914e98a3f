"""A fast way from the chunks of one short text to its spans, in buffers that are reused."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from crftool.base.arrays import Array
from crftool.corpus.labels.chunks import ListedChunk
from crftool.corpus.spans.document import Span, spans_in
from crftool.corpus.text.cutter import Cutter
from crftool.kernels.runtime.jit import with_first
from crftool.kernels.text.spans import locate_chunks


class SpanMaker:
    """A maker of the spans of the text that a cutter has just cut, from the chunks that are then in arrays.

    The arrays have each chunk's first and last token, the number of its type among `names`, and its
    probability if the model has any.
    """

    def __init__(
        self,
        cutter: Cutter,
        firsts: Array,
        lasts: Array,
        types: Array,
        probabilities: Array | None,
        names: Sequence[str],
    ) -> None:
        self._locate_any = with_first(locate_chunks, cutter.last_cut)
        starts, ends = np.empty(len(firsts), np.int64), np.empty(len(firsts), np.int64)
        self._locate = with_first(locate_chunks, cutter.last_cut, firsts, lasts, starts, ends)
        # Python reads a few numbers faster through a memoryview than through numpy.
        self._starts, self._ends, self._types = starts.data, ends.data, types.data
        self._probabilities = repeat(None) if probabilities is None else probabilities.data
        self._name = list(names).__getitem__

    def spans(self, text: str, count: int) -> list[Span]:
        """Return the spans of the first `count` chunks."""
        if not count:
            return []
        self._locate(count)
        return spans_in(
            text, self._starts[:count], self._ends, map(self._name, self._types), self._probabilities
        )

    def spans_of(self, text: str, chunks: Sequence[ListedChunk]) -> list[Span]:
        """Return the spans of chunks that are not in the arrays."""
        if not chunks:
            return []
        firsts, lasts, types, probabilities = zip(*chunks, strict=True)
        places = np.array([firsts, lasts, firsts, lasts], np.int64)  # The last two rows are overwritten.
        self._locate_any(*places, len(chunks))
        return spans_in(text, places[2].tolist(), places[3].tolist(), types, probabilities)
