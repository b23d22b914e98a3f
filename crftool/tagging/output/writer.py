"""Tagged sentences as text: in their own format, as crf_test's columns, or as JSON Lines."""

from collections.abc import Iterable, Iterator

from crftool.base.settings import COLUMNS, HTML, JSONL, SAME
from crftool.corpus.excerpts import texts_of
from crftool.corpus.open_file import Purpose
from crftool.corpus.original import Original, Table, Tagging
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import spans_of
from crftool.corpus.spelling import as_in_file
from crftool.corpus.text.column import Column
from crftool.corpus.text.decoding import OutputEncoder
from crftool.tagging.chunks import joiner_of
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller
from crftool.tagging.output import page
from crftool.tagging.output.columns import with_probabilities
from crftool.tagging.output.jsonl import json_records
from crftool.tagging.request import Request


class Writer:
    """A writer that tags batches of sentences, and formats them as a `Request` asks."""

    def __init__(self, labeller: Labeller, request: Request) -> None:
        if option := request.needs_probabilities:
            labeller.decoder.need_probabilities(option)
        if request.redact:
            _ = labeller.redactor  # It refuses a model that does not suit.
        self.labeller, self.request = labeller, request
        self.expected = expectation_of(labeller.model, Purpose.COMPLETE if request.constrain else Purpose.TAG)

    @property
    def frame(self) -> tuple[bytes, bytes]:
        """What is written before all the batches, and after them."""
        return (page.OPENING.encode(), page.CLOSING.encode()) if self.request.format == HTML else (b"", b"")

    def encoded(
        self, sentences: Sentences, blocks: Iterable[bytes], encoder: OutputEncoder
    ) -> Iterable[bytes]:
        """Return the output of `render`, encoded as the batch's file is saved. JSON is always in UTF-8."""
        original = sentences.original if self.request.format == SAME else None
        if self.request.redact:
            is_final = bool(original and original.redacts_to_json)
        else:
            is_final = self.request.format in (JSONL, HTML) or bool(original and original.is_always_utf8)
        if is_final:
            return blocks
        style = original and original.saved_style()
        return style.applied(blocks, encoder.encode) if style else map(encoder.encode, blocks)

    def render(self, sentences: Sentences) -> Iterator[bytes]:
        """Tag a batch, and yield its output in blocks of bytes."""
        request = self.request
        original = sentences.original or sentences.as_table()
        if request.redact:
            yield self._redacted(sentences, original)
            return
        if request.format == HTML:
            yield self._highlighted(sentences)
            return
        if request.format == JSONL:
            yield from json_records(self.labeller, sentences, request)
            return
        if request.format == COLUMNS and not original.is_columns:
            original = sentences.as_table()
        if request.threshold and not original.takes_chunks:
            raise sentences.error("this format has no place for the spans of --threshold; use --format jsonl")
        names = as_in_file(self.labeller.model.labels.names, sentences.layout)
        if not (request.verbose or request.paths or request.top):
            labels, chunks = self.labeller.tagging(
                sentences, original.takes_chunks, request.constrain, request.posterior, request.threshold
            )
            yield original.write(Tagging(Column.of_numbers(names, labels.codes), chunks))
        elif not isinstance(original, Table):
            raise sentences.error("this format has no place for -v, -n or --top; use --format jsonl")
        elif request.verbose or request.paths or not sentences.tokens:
            yield from with_probabilities(self.labeller, sentences, request, original.heads(), names)
        else:
            assert request.top
            ranked = self.labeller.top_labels(sentences, request.top, request.constrain)
            yield original.with_columns([Column.of_numbers(names, rank) for rank in ranked.T])

    def _highlighted(self, sentences: Sentences) -> bytes:
        if not sentences.tokens:
            return b""
        request = self.request
        texts, tokens = texts_of(sentences, joiner_of(self.labeller.model.shape, sentences.words))
        tagging = self.labeller.tagging(
            sentences, True, request.constrain, request.posterior, request.threshold
        )
        assert tagging.chunks
        found = zip(texts, spans_of(tagging.chunks, tokens, texts), strict=True)
        return page.as_bytes("".join(page.section(page.marked(text, spans)) for text, spans in found if text))

    def _redacted(self, sentences: Sentences, original: Original) -> bytes:
        if not (source := original.source()):
            cause = (
                "--redact takes whole texts, since the other cells or fields of a token could give it away"
            )
            raise sentences.error(f"{cause}; give it a text on each line, with --text")
        request = self.request
        return original.with_texts(
            self.labeller.redacted(sentences, *source, request.threshold, request.constrain)
        )
