"""Turning a file's annotated texts into sentences: settling the offsets, and choosing the texts to use."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from crftool.base.settings import AS_OUTSIDE, BY_CHARACTERS, DOCCANO, OFFSETS, SKIP
from crftool.corpus.backlog import Backlog
from crftool.corpus.guesses.offsets import OffsetEvidence
from crftool.corpus.guesses.unvisited import may_be_unvisited, unvisited_records
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans import checks
from crftool.corpus.spans.alignment import Aligned, Aligner
from crftool.corpus.spans.document import Document, Status
from crftool.corpus.spans.offsets import CODE_POINTS, GRAPHEMES, in_code_points

BATCH_CHARACTERS = 1 << 20
UNVISITED = "records that nobody seems to have annotated (see --unlabelled)"
BAD_SPANS = "spans that do not match their text"


class DocumentReader:
    """A reader for one file's documents: all at once to train or score, and batch by batch to tag."""

    def __init__(self, file: OpenFile, layout: Layout, usual_unit: str = CODE_POINTS) -> None:
        self._file = file
        self._aligner = Aligner(file, layout)
        shape = file.expected.shape
        self._learned_unit = shape.offsets if shape.format == layout.format else None
        possible = [unit for unit in OFFSETS if unit != GRAPHEMES or layout.format == DOCCANO]
        likeliest_first = list(dict.fromkeys([self._learned_unit or usual_unit, *possible]))
        self._evidence = OffsetEvidence([file.reading.offsets] if file.reading.offsets else likeliest_first)

    @property
    def unit(self) -> str:
        """The unit that the file's offsets count, as far as its records have shown."""
        return self._evidence.best

    def read_batch(self, documents: Sequence[Document]) -> Aligned:
        """Align documents that will be written back, leaving none of them out."""
        if self._file.purpose is Purpose.TAG:
            self._evidence.add(documents)
            return self._aligner.align(documents)
        documents = [replace(each, spans=()) if each.left_out_as else each for each in documents]
        self._settle_offsets(documents)
        return self._aligner.align([self._in_code_points(each) for each in documents])

    def read_whole(self, documents: Iterable[Document]) -> Iterator[Sentences]:
        """Yield the sentences of the documents that people annotated, once all have been checked."""
        file, reading = self._file, self._file.reading
        stored = _StoredDocuments(filter(self._is_wanted, documents))
        if file.purpose is not Purpose.TAG:
            self._settle_offsets(stored)
            stored = _StoredDocuments(map(self._in_code_points, stored))
            if not reading.trust_predictions:
                checks.check_is_corrected(stored)
        unvisited = set() if reading.unlabelled or file.is_partial else unvisited_records(stored)
        if unvisited:
            file.remarks.counts[UNVISITED] = len(unvisited)
        visited = (each for number, each in enumerate(stored) if number not in unvisited)
        for batch in _in_batches(visited):
            yield self._aligner.align(batch).sentences

    def _is_wanted(self, document: Document) -> bool:
        """Whether the record stays, by what its tool and the user say. One that does not is counted."""
        reason = document.left_out_as
        if self._file.expected.skips_untouched and document.status is not Status.UNTOUCHED:
            reason = None  # A rejected text need not be suggested again either.
        if not reason and self._file.reading.unlabelled == SKIP and may_be_unvisited(document):
            reason = "records without spans"
        if reason:
            self._file.remarks.counts[reason] += 1
        return not reason

    def _settle_offsets(self, documents: Iterable[Document]) -> None:
        """Decide which unit the offsets count, and check that the spans fit their texts in that unit."""
        file = self._file
        self._evidence.add(documents)
        self._evidence.check_is_clear(self._learned_unit)
        if file.purpose is not Purpose.COMPLETE and self._aligner.tokeniser.unit != BY_CHARACTERS:
            checks.check_spans_are_on_words(documents, self.unit)
        if not file.reading.skip_bad_spans:
            checks.check_spans_fit(documents, self.unit)
        if file.reading.offsets or self._evidence.has_any:
            self._aligner.layout = replace(self._aligner.layout, offsets=self.unit)
        if self._evidence.has_any and self.unit != CODE_POINTS:
            file.remarks.choose(f"offsets in {self.unit} (see --offsets)")

    def _in_code_points(self, document: Document) -> Document:
        """Return the document as the aligner takes it, less any bad spans that the user allows for."""
        reading = self._file.reading
        spans = in_code_points(document.spans, document.text, self.unit)
        if spans is not document.spans:
            document = replace(document, spans=spans)
        if reading.skip_bad_spans:
            good = [k for k, span in enumerate(spans) if checks.fits(span, document.text)]
            self._file.remarks.counts += Counter({BAD_SPANS: len(spans) - len(good)})
            document = document.with_spans(good)
        if document.is_partial and reading.unlabelled == AS_OUTSIDE:
            document = replace(document, is_partial=False)
        return document


def _in_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Yield the documents in lists of about BATCH_CHARACTERS characters."""
    batch = []
    size = 0
    for document in documents:
        batch.append(document)
        size += len(document.text) + 1
        if size > BATCH_CHARACTERS:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


class _StoredDocuments:
    """Documents that can be gone through any number of times, in bounded memory."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._batches = Backlog[list[Document]]()
        for batch in _in_batches(documents):
            self._batches.append(batch)

    def __iter__(self) -> Iterator[Document]:
        return chain.from_iterable(self._batches)
