"""Reading labelled corpora for training, whole or in parts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from crftool.base.settings import COLUMNS, CSV
from crftool.corpus.folders import expanded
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
    """Read labelled files into one corpus.

    The files may differ in layout. The result has the model's layout, if any, or else the first file's.
    """
    return joined(list(read_parts(sources, reading, expected)))


def read_parts(
    sources: Sequence[Source], reading: Reading, expected: Expectation, most_tokens: int | None = None
) -> Iterator[Sentences]:
    """Yield the corpus that `read_corpus` would return, in parts of one file each.

    With `most_tokens`, a file may have any length: whatever follows that many tokens comes batch by batch.
    """
    sources = list(expanded(sources, reading, expected))
    reading = replace(reading, partial=tuple(expanded(reading.partial, reading, expected)))
    sets_layout = len(sources) > 1 and not expected.labels
    for source in sources:
        for part in _parts_of(source, reading, expected, most_tokens):
            if sets_layout:
                reading = reading.without_columns()
                expected = expectation_from(part, expected)
                sets_layout = False
            if expected.labels:
                read = expected.columns_read or frozenset()
                part = expected.shape.conformed(part, read, exactly=len(sources) > 1)
            yield part


def joined(parts: Sequence[Sentences]) -> Sentences:
    return parts[0] if len(parts) == 1 else Sentences.chain(parts)


def take_until_past(most_tokens: int | None, parts: Iterable[Sentences]) -> list[Sentences]:
    """Take parts until together they have more than `most_tokens` tokens, or until none is left."""
    taken = []
    tokens = 0
    for part in parts:
        taken.append(part)
        tokens += part.tokens
        if most_tokens is not None and tokens > most_tokens:
            break
    return taken


def _parts_of(
    source: Source, reading: Reading, expected: Expectation, most_tokens: int | None
) -> Iterator[Sentences]:
    """Yield the parts of one file. The first is checked, and the last carries the notes on the file."""
    reader = Reader(source, reading, expected, in_memory=most_tokens is None)
    batches = (replace(batch, original=None) for batch in reader if batch.tokens)
    part = _checked_start(take_until_past(most_tokens, batches), reader, reading)
    for batch in batches:
        yield part
        part = batch
    yield replace(part, notes=reader.notes())


def _checked_start(batches: list[Sentences], reader: Reader, reading: Reading) -> Sentences:
    """Join a file's first batches, and refuse them if they do not look like a labelled corpus."""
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
    """Return what to expect of further files, so that they are fitted to the first one."""
    labels = known_labels(first)
    names = labels.values.as_texts()
    scheme, _ = detect_scheme(names, labels.codes, first.offsets, first.reading.outside)
    return Expectation(
        expected.purpose,
        LabelSet(tuple(names), tuple(names), scheme, outside=first.reading.outside),
        replace(shape_of(first), are_examples=expected.shape.are_examples),
        frozenset(first.layout.useful_inputs) if expected.columns_read is None else expected.columns_read,
        takes_overlaps=expected.takes_overlaps,
    )
