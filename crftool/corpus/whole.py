"""Whole labelled corpora, in memory, for training."""

from collections.abc import Sequence
from dataclasses import replace

from crftool.corpus.guesses import diagnosis
from crftool.corpus.guesses.prose import is_wordy
from crftool.corpus.guesses.tokens import tokeniser_for, with_sentence_rule
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.open_file import Expectation
from crftool.corpus.reader import Reader
from crftool.corpus.reading import BLANK, LITERAL, Reading, Source
from crftool.corpus.schemes import LabelSet, detect_scheme
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.settings import BY_CHARACTERS

NO_EXPECTATION = Expectation()
AS_GUESSED = Reading()


def read_corpus(
    sources: Sequence[Source], reading: Reading = AS_GUESSED, expected: Expectation = NO_EXPECTATION
) -> Sentences:
    """Files may differ in layout. The result has that of the model, if any, or else the first file's."""
    parts = [_read_one(sources[0], reading, expected)]
    if len(sources) > 1 and not expected.labels:
        reading, expected = reading.without_columns(), expectation_from(parts[0], expected)
    parts += [_read_one(source, reading, expected) for source in sources[1:]]
    if expected.labels:
        read = expected.columns_read or frozenset()
        parts = [expected.shape.conformed(part, read, exactly=len(parts) > 1) for part in parts]
    return parts[0] if len(parts) == 1 else Sentences.chain(parts)


def _read_one(source: Source, reading: Reading, expected: Expectation) -> Sentences:
    reader = Reader(source, reading, expected, in_memory=True)
    batches = [replace(batch, original=None) for batch in reader if batch.tokens]
    if not batches:
        left_out = "".join(f" ({kind}: {count:,})" for kind, count in reader.file.remarks.counts.items())
        raise reader.file.error(
            f"holds no rows or labelled records{left_out}; see --input-format and --label-column"
        )
    corpus = batches[0] if len(batches) == 1 else Sentences.chain(batches)
    if corpus.layout.width < 2:
        raise corpus.error(
            "found one column; a row needs a token and its label, separated by spaces or --separator"
        )
    if reading.input_format != LITERAL and isinstance(source, str):
        diagnosis.check_first_row(corpus, reading)
    return replace(corpus, reading=reading, notes=reader.notes())


def expectation_from(first: Sentences, expected: Expectation) -> Expectation:
    """For further files that go with this one."""
    labels = known_labels(first)
    names = labels.values.as_texts()
    scheme, _ = detect_scheme(names, labels.codes, first.offsets, first.reading.outside)
    return Expectation(
        expected.purpose,
        LabelSet(tuple(names), tuple(names), scheme, outside=first.reading.outside),
        replace(shape_of(first), are_examples=expected.shape.are_examples),
        frozenset(first.layout.features) if expected.columns_read is None else expected.columns_read,
    )


def shape_of(corpus: Sentences) -> RowShape:
    """All that a model should remember of a corpus, to read other files and raw text in the same way."""
    layout, labels = corpus.layout, corpus.labels.values
    tokeniser = layout.tokeniser or tokeniser_for(corpus.words, corpus.reading.tokeniser)
    if tokeniser.unit == BY_CHARACTERS and len(layout.features) == 1 and len(labels) <= 5:
        are_bare_roles = set(labels.as_texts()) - {BLANK} in ({"B", "I"}, {*"BMES"}, {*"BIES"}, {*"BES"})
        tokeniser = replace(tokeniser, is_segmenter=tokeniser.is_segmenter or are_bare_roles)
    if not tokeniser.is_segmenter:
        tokeniser = with_sentence_rule(tokeniser, corpus)
    first_rows = range(min(corpus.tokens, diagnosis.ROWS_JUDGED))
    rows = [[corpus.columns[k][row] for k in layout.inputs] for row in first_rows]
    resembles_prose = len(layout.inputs) > 1 and any(
        is_wordy([cell or BLANK for cell in row]) for row in rows
    )
    return replace(RowShape.of(layout), tokeniser=tokeniser, resembles_prose=resembles_prose)
