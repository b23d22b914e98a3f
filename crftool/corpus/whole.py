"""Labelled corpora, for training."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from crftool.base.settings import COLUMNS, CSV
from crftool.corpus.guesses import diagnosis
from crftool.corpus.guesses.row_shape import shape_of
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.labels.schemes import detect_scheme
from crftool.corpus.open_file import Expectation
from crftool.corpus.reader import Reader
from crftool.corpus.reading import LITERAL, Reading, Source
from crftool.corpus.sentences import Sentences

ROW_FORMATS = (COLUMNS, CSV)
NO_EXPECTATION = Expectation()
AS_GUESSED = Reading()


def read_corpus(
    sources: Sequence[Source], reading: Reading = AS_GUESSED, expected: Expectation = NO_EXPECTATION
) -> Sentences:
    """Files may differ in layout. The result has that of the model, if any, or else the first file's."""
    return joined(list(read_stretches(sources, reading, expected)))


def read_stretches(
    sources: Sequence[Source], reading: Reading, expected: Expectation, most_tokens: int | None = None
) -> Iterator[Sentences]:
    """The same, a file at a time. Past `most_tokens`, the rest of a file comes in batches, at any length."""
    leads_others = len(sources) > 1 and not expected.labels
    for source in sources:
        for stretch in _stretches_of(source, reading, expected, most_tokens):
            if leads_others:
                reading = reading.without_columns()
                expected = expectation_from(stretch, expected)
                leads_others = False
            if expected.labels:
                read = expected.columns_read or frozenset()
                stretch = expected.shape.conformed(stretch, read, exactly=len(sources) > 1)
            yield stretch


def joined(stretches: Sequence[Sentences]) -> Sentences:
    return stretches[0] if len(stretches) == 1 else Sentences.chain(stretches)


def until_past(most_tokens: int | None, stretches: Iterable[Sentences]) -> list[Sentences]:
    """All, or the first that have more tokens than that."""
    taken = []
    tokens = 0
    for stretch in stretches:
        taken.append(stretch)
        tokens += stretch.tokens
        if most_tokens is not None and tokens > most_tokens:
            break
    return taken


def _stretches_of(
    source: Source, reading: Reading, expected: Expectation, most_tokens: int | None
) -> Iterator[Sentences]:
    reader = Reader(source, reading, expected, in_memory=most_tokens is None)
    batches = (replace(batch, original=None) for batch in reader if batch.tokens)
    stretch = _checked_start(until_past(most_tokens, batches), reader, reading)
    for batch in batches:
        yield stretch
        stretch = batch
    yield replace(stretch, notes=reader.notes())


def _checked_start(batches: list[Sentences], reader: Reader, reading: Reading) -> Sentences:
    if not batches:
        left_out = "".join(f" ({kind}: {count:,})" for kind, count in reader.file.remarks.counts.items())
        raise reader.file.error(f"holds no rows or labelled records{left_out}")
    corpus = joined(batches)
    if corpus.layout.width < 2:
        raise corpus.error(
            "found one column; a row needs a token and its label, separated by spaces or --separator"
        )
    if reading.input_format != LITERAL and isinstance(reader.source, str) and not corpus.attributes:
        diagnosis.check_first_row(corpus, reader.file.reading)
        if corpus.layout.format in ROW_FORMATS and not reader.file.expected.shape.are_examples:
            diagnosis.check_sentence_lengths(corpus)
    return corpus


def expectation_from(first: Sentences, expected: Expectation) -> Expectation:
    """For further files that go with this one."""
    labels = known_labels(first)
    names = labels.values.as_texts()
    scheme, _ = detect_scheme(names, labels.codes, first.offsets, first.reading.outside)
    return Expectation(
        expected.purpose,
        LabelSet(tuple(names), tuple(names), scheme, outside=first.reading.outside),
        replace(shape_of(first), are_examples=expected.shape.are_examples),
        frozenset(first.layout.useful_inputs) if expected.columns_read is None else expected.columns_read,
    )
