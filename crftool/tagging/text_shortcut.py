"""The way of one short raw text through the shortcut, to its spans or its words."""

import threading

from crftool.base.lazy import cached_property
from crftool.corpus.spans.document import Span
from crftool.corpus.spans.maker import SpanMaker
from crftool.corpus.text.cutter import Cutter
from crftool.corpus.text.tokeniser import Tokeniser
from crftool.corpus.text.words import WordMaker
from crftool.features.lexicon import Spans
from crftool.tagging.decoder import Decoder
from crftool.tagging.shortcut import Shortcut


class TextShortcut(threading.local):
    """A tagger of one text at a time, for a model that reads only words. Each thread has its own buffers.

    A method returns None for a text that must go as a batch, which is also where any error is raised.
    """

    def __init__(self, decoder: Decoder, shortcut: Shortcut, tokeniser: Tokeniser) -> None:
        self._model, self._shortcut = decoder.model, shortcut
        self._has_probabilities = decoder.type.has_probabilities
        self._cutter = Cutter(tokeniser)

    @classmethod
    def of(cls, decoder: Decoder, shortcut: Shortcut | None, tokeniser: Tokeniser) -> "TextShortcut | None":
        model = decoder.model
        reads_words = model.features.template.columns_read == {model.shape.word}
        return cls(decoder, shortcut, tokeniser) if shortcut and reads_words else None

    def spans(self, text: str) -> list[Span] | None:
        if not self._decode(text):
            return None
        return self._span_maker.spans(text, self._shortcut.find_chunks(self._has_probabilities))

    def words(self, text: str) -> list[str] | None:
        return self._word_maker.words() if self._decode(text) else None

    def _decode(self, text: str) -> bool:
        """Cut a text and find its best paths. Return False if it has no token, or does not suit."""
        cutter, shortcut = self._cutter, self._shortcut
        sentences = cutter.cut(text)
        if sentences <= 0 or (tokens := cutter.offsets.item(sentences)) > shortcut.most_tokens:
            return False
        words = Spans(cutter.data, cutter.starts[:tokens], cutter.ends[:tokens])
        if not shortcut.fill({self._model.shape.word: words}, cutter.offsets[: sentences + 1]):
            return False
        shortcut.decode(sentences)
        return True

    @cached_property
    def _span_maker(self) -> SpanMaker:
        found, types = self._shortcut.found, self._model.labels.chunking.types
        probabilities = found.probabilities if self._has_probabilities else None
        return SpanMaker(self._cutter, found.firsts, found.lasts, found.types, probabilities, types)

    @cached_property
    def _word_maker(self) -> WordMaker:
        return WordMaker(self._cutter, self._shortcut.path, self._model.labels.chunking.joins)
