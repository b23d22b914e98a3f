"""The fast path from one short raw text to its spans, words or marginals."""

import threading

from crftool.base.arrays import Offsets
from crftool.base.lazy import cached_property
from crftool.corpus.spans.document import Span
from crftool.corpus.spans.maker import SpanMaker
from crftool.corpus.text.cutter import Cutter
from crftool.corpus.text.tokeniser import Tokeniser
from crftool.corpus.text.words import WordMaker
from crftool.features.lexicon import Spans
from crftool.tagging.decoder import Decoder
from crftool.tagging.layered_shortcut import LayeredShortcut
from crftool.tagging.shortcut import Shortcut


class TextShortcut(threading.local):
    """A tagger of one text at a time, for a model that reads only words. Each thread has its own buffers.

    A method returns None for a text that must go as a batch, which is also where any error is raised.
    """

    def __init__(
        self, decoder: Decoder, shortcut: Shortcut, layered: LayeredShortcut | None, tokeniser: Tokeniser
    ) -> None:
        self._model, self._shortcut, self._layered = decoder.model, shortcut, layered
        self._word_column = decoder.model.shape.word
        self._has_probabilities = decoder.type.has_probabilities
        self._cutter = Cutter(tokeniser)

    def spans(self, text: str, threshold: float | None) -> list[Span] | None:
        if threshold or self._model.inner:
            layered = self.decoded_in_layers(text)
            chunks = layered.chunks(threshold) if layered else None
            return None if chunks is None else self._span_maker.spans_of(text, chunks)
        if not self._decode(text):
            return None
        return self._span_maker.spans(text, self._shortcut.find_chunks(self._has_probabilities))

    def words(self, text: str) -> list[str] | None:
        return self._word_maker.words() if self._decode(text) else None

    def decoded_in_layers(self, text: str) -> LayeredShortcut | None:
        """Return the shortcuts of the model's heads, after decoding a text in them."""
        cut = self._cut(text)
        return self._layered if cut and self._layered and self._layered.decode(*cut) else None

    def token_places(self, count: int) -> tuple[Offsets, Offsets]:
        """Return the starts and ends of the tokens of the text that was last decoded, which has that many."""
        cut = self._cutter.last_cut
        return cut.starts[:count], cut.ends[:count]

    def _cut(self, text: str) -> tuple[dict[int, Spans], Offsets] | None:
        """Return a text's words and its sentences' offsets, or None if it has no token or does not suit."""
        cutter = self._cutter
        sentences = cutter.cut(text)
        if sentences <= 0 or (tokens := cutter.offsets.item(sentences)) > self._shortcut.most_tokens:
            return None
        words = Spans(cutter.data, cutter.starts[:tokens], cutter.ends[:tokens])
        return {self._word_column: words}, cutter.offsets[: sentences + 1]

    def _decode(self, text: str) -> bool:
        """Cut a text and find its best paths. Return False if it must go as a batch."""
        cut = self._cut(text)
        if not (cut and self._shortcut.fill(*cut)):
            return False
        self._shortcut.decode(len(cut[1]) - 1)
        return True

    @cached_property
    def _span_maker(self) -> SpanMaker:
        found, types = self._shortcut.found, self._model.labels.chunking.types
        probabilities = found.probabilities if self._has_probabilities else None
        return SpanMaker(self._cutter, found.firsts, found.lasts, found.types, probabilities, types)

    @cached_property
    def _word_maker(self) -> WordMaker:
        return WordMaker(self._cutter, self._shortcut.path, self._model.labels.chunking.joins)
