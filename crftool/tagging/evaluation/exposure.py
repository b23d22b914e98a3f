"""Scoring redaction: what it leaves exposed of the gold spans, and what else it masks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Flags, Offsets, offsets_of, ranges
from crftool.base.threads import pipeline
from crftool.corpus.excerpts import texts_of
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.notes import Note
from crftool.corpus.open_file import Purpose
from crftool.corpus.reader import readers_of
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Annotated, Document, Span, spans_of
from crftool.corpus.text.normalisation import INVISIBLE
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.tagging.chunks import joiner_of
from crftool.tagging.evaluation.files import LabelledCorpus
from crftool.tagging.fit import check_gold, expectation_of
from crftool.tagging.labeller import Labeller

PARTLY_LABELLED = (
    "some of this text is not labelled, so nothing shows whether it should be masked; label it all"
)


class Exposure(NamedTuple):
    """The result of redacting labelled texts at one threshold. In a file of tokens, a sentence is a text."""

    spans: int
    exposed_spans: int  # those of which any character but white space is left
    documents: int
    exposed_documents: int
    other_characters: int  # those that are in no gold span
    needlessly_masked: int  # of those


def evaluate_redaction(
    labeller: Labeller, corpus: LabelledCorpus, threads: int, thresholds: Sequence[float]
) -> tuple[list[Exposure], list[Note]]:
    """Return the result at each threshold, and the notes on the files that were read."""
    redactor = labeller.redactor
    totals = np.zeros((len(thresholds), len(Exposure._fields)), np.int64)

    def score(batch: Sentences) -> list[Exposure]:
        check_gold(labeller.model, batch)
        documents, tokens = _annotated(batch, labeller)
        gold, texts = _Gold(documents), [document.text for document in documents]
        inside = redactor.inside(labeller.decoder_input(batch)[0])
        places = tokens.starts, tokens.ends, tokens.text_offsets
        return [gold.exposure(redactor.masks(texts, places, inside, x)) for x in thresholds]

    notes: list[Note] = []
    for reader in readers_of(corpus.sources, corpus.reading, expectation_of(labeller.model, Purpose.SCORE)):
        pipeline(filter(len, reader), score, totals.__iadd__, threads, Sentences.is_small)
        notes += reader.notes()
    if not totals.any():
        raise reader.file.error("holds no rows or labelled records to score")
    return list(map(Exposure._make, totals.tolist())), notes


def _annotated(batch: Sentences, labeller: Labeller) -> Annotated:
    """Return a batch's texts with their spans. A file of tokens gets a text for each sentence."""
    model = labeller.model
    labels = known_labels(batch, model.labels.names)
    if (is_unknown := labels.codes == UNKNOWN).any():
        raise batch.error(PARTLY_LABELLED, int(is_unknown.argmax()))
    if batch.annotated:
        outside = model.labels.chunking.outside
        documents = [
            each.with_spans([k for k, span in enumerate(each.spans) if span.label != outside])
            for each in batch.annotated.documents
        ]
        return Annotated(documents, batch.annotated.tokens)
    chunking = Chunking(
        [*labels.values.as_texts(), *model.labels.names], batch.reading.outside or model.labels.outside
    )
    chunks = chunking.chunks(labels.codes, batch.offsets)
    texts, tokens = texts_of(batch, joiner_of(model.shape, batch.words))
    places = map(batch.places.__getitem__, batch.offsets[:-1].tolist())
    return Annotated(list(map(Document, places, texts, spans_of(chunks, tokens, texts))), tokens)


class _Gold:
    """The gold spans of some documents, whose texts are taken end to end."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._bases = offsets_of([len(document.text) for document in documents])
        self._is_inside = self._covered([document.spans for document in documents])
        codes = np.frombuffer("".join(x.text for x in documents).encode("utf-32-le", "surrogatepass"), "<u4")
        blanks = [code for code in np.unique(codes).tolist() if chr(code).isspace() or chr(code) in INVISIBLE]
        self._is_visible = ~np.isin(codes, blanks)
        parts = []  # A discontinuous span has several.
        self._owners: list[int] = []  # each span's document
        for number, (document, base) in enumerate(zip(documents, self._bases.tolist(), strict=False)):
            for whole in {tuple(document.spans[k][:3] for k in numbers) for numbers in document.wholes()}:
                parts += [(base + start, base + end, len(self._owners)) for start, end, _ in whole]
                self._owners.append(number)
        self._starts, self._ends, self._wholes = np.array(parts, np.int64).reshape(-1, 3).T

    def _covered(self, spans: Sequence[Sequence[Span]]) -> Flags:
        """Return whether each character is in any of these spans, which are listed by document."""
        extents = [
            (base + x.start, x.end - x.start)
            for base, own in zip(self._bases, spans, strict=False)
            for x in own
        ]
        is_covered = np.zeros(self._bases[-1], bool)
        is_covered[ranges(*np.array(extents, np.int64).reshape(-1, 2).T)] = True
        return is_covered

    def exposure(self, masks: Sequence[Sequence[Span]]) -> Exposure:
        is_masked = self._covered(masks)
        shown_before: Offsets = offsets_of(self._is_visible & ~is_masked)
        exposed = set(self._wholes[shown_before[self._ends] > shown_before[self._starts]].tolist())
        return Exposure(
            spans=len(self._owners),
            exposed_spans=len(exposed),
            documents=len(masks),
            exposed_documents=len({self._owners[span] for span in exposed}),
            other_characters=int((~self._is_inside).sum()),
            needlessly_masked=int((is_masked & ~self._is_inside).sum()),
        )
