"""Tagging a program's raw texts: their spans, words and tokens, and their redaction."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Offsets, grouped
from crftool.base.errors import OptionError
from crftool.base.lazy import cached_property
from crftool.base.pickles import public
from crftool.base.settings import BY_CHARACTERS
from crftool.corpus.formats import raw_text, segmented
from crftool.corpus.open_file import Purpose
from crftool.corpus.places import PROGRAM
from crftool.corpus.spans.document import Span, spans_of
from crftool.corpus.text.tokeniser import Tokeniser
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller
from crftool.tagging.layered_shortcut import LayeredShortcut
from crftool.tagging.scored import named_rows
from crftool.tagging.shortcut import Shortcut
from crftool.tagging.text_shortcut import TextShortcut
from crftool.tagging.validation import checked_texts


@public("crftool")
class Token(NamedTuple):
    """A token of a raw text, which covers text[start:end], with its label on the best path."""

    start: int
    end: int
    text: str
    label: str
    marginals: dict[str, float]  # each label's probability


class TextTagger:
    """The methods of `crftool.Tagger` that take raw text. One text goes by a shortcut if it can."""

    def __init__(
        self, labeller: Labeller, shortcut: Shortcut | None, layered: LayeredShortcut | None
    ) -> None:
        self._labeller, self._model = labeller, labeller.model
        self._expected = expectation_of(labeller.model, Purpose.TAG)
        self._shortcuts = shortcut, layered

    def spans(self, text: str, threshold: float | None) -> list[Span]:
        shortcut = self._span_shortcut
        spans = shortcut.spans(text, threshold) if shortcut and type(text) is str else None
        return self.spans_batch([text], threshold)[0] if spans is None else spans

    def spans_batch(self, texts: Iterable[str], threshold: float | None) -> list[list[Span]]:
        texts = checked_texts(texts)
        aligned = raw_text.of_texts(texts, self._expected)
        chunks = self._labeller.tagging(aligned.sentences, with_chunks=True, threshold=threshold).chunks
        assert chunks
        return spans_of(chunks, aligned.tokens, texts)

    def redact(self, text: str, threshold: float | None) -> str:
        redactor, shortcut = self._labeller.redactor, self._span_shortcut
        if not (shortcut and type(text) is str and (layered := shortcut.decoded_in_layers(text))):
            return self.redact_batch([text], threshold)[0]
        inside = redactor.inside_of([[marginals] for marginals in layered.marginals()])
        count = len(inside.types)
        places = *shortcut.token_places(count), np.array([0, count])
        return redactor.redacted([text], places, inside, threshold)[0]

    def redact_batch(self, texts: Iterable[str], threshold: float | None) -> list[str]:
        texts = checked_texts(texts)
        aligned = raw_text.of_texts(texts, self._expected)
        return self._labeller.redacted(aligned.sentences, texts, aligned.tokens, threshold)

    def tokens(self, text: str) -> list[Token]:
        shortcut = self._span_shortcut
        if not (shortcut and type(text) is str and (layered := shortcut.decoded_in_layers(text))):
            return self.tokens_batch([text])[0]
        labels = layered.labels()
        return list(
            self._tokens(
                [text] * len(labels), *shortcut.token_places(len(labels)), labels, layered.marginals()[0]
            )
        )

    def tokens_batch(self, texts: Iterable[str]) -> list[list[Token]]:
        texts = checked_texts(texts)
        aligned = raw_text.of_texts(texts, self._expected)
        _, starts, ends, text_offsets, _ = aligned.tokens
        owners = np.repeat(np.array(texts, object), np.diff(text_offsets))
        tokens: list[Token] = []
        if aligned.sentences.tokens:
            for start, batch in self._labeller.decoder.batches(
                *self._labeller.decoder_input(aligned.sentences)
            ):
                own = slice(start, start + batch.tokens)
                tokens += self._tokens(
                    owners[own], starts[own], ends[own], batch.named(batch.best_path), batch.marginals
                )
        return grouped(tokens, text_offsets.tolist())

    def _tokens(
        self, owners: Iterable[str], starts: Offsets, ends: Offsets, labels: list[str], marginals: Doubles
    ) -> Iterator[Token]:
        """Yield the tokens that have these fields. `owners` has the text that each is in."""
        rows = named_rows(self._model.labels.names, marginals)
        for text, start, end, label, row in zip(
            owners, starts.tolist(), ends.tolist(), labels, rows, strict=True
        ):
            yield Token(start, end, text[start:end], label, row)

    def segment(self, text: str) -> list[str]:
        shortcut = self._word_shortcut
        words = shortcut.words(text) if shortcut and type(text) is str else None
        return self.segment_batch([text])[0] if words is None else words

    def segment_batch(self, texts: Iterable[str]) -> list[list[str]]:
        texts = checked_texts(texts)
        if not self._is_segmenter:
            raise OptionError("this model does not join characters into words; train one on segmented lines")
        numbers = 1 + np.arange(len(texts))
        sentences, tokens = segmented.of_raw_lines(texts, PROGRAM, numbers, self._model.shape.tokeniser)
        return segmented.words_of(texts, tokens, self._labeller.tagging(sentences))

    @property
    def _is_segmenter(self) -> bool:
        tokeniser = self._model.shape.tokeniser
        return self._model.labels.chunking.marks_chunks and (not tokeniser or tokeniser.unit == BY_CHARACTERS)

    @cached_property
    def _span_shortcut(self) -> TextShortcut | None:
        return self._text_shortcut(raw_text.aligner_for(self._expected).tokeniser)

    @cached_property
    def _word_shortcut(self) -> TextShortcut | None:
        tokeniser = segmented.segmenter_for(self._model.shape.tokeniser)
        return self._text_shortcut(tokeniser) if self._is_segmenter else None

    def _text_shortcut(self, tokeniser: Tokeniser) -> TextShortcut | None:
        (shortcut, layered), model = self._shortcuts, self._model
        if shortcut and model.features.template.columns_read == {model.shape.word}:
            return TextShortcut(self._labeller.decoder, shortcut, layered, tokeniser)
        return None
