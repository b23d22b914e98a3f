"""What a program gives in place of a file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crftool.corpus.formats import segmented
from crftool.corpus.guesses.roles import with_roles
from crftool.corpus.open_file import Expectation, OpenFile
from crftool.corpus.reading import Reading
from crftool.corpus.sentences import Row, Sentences


def of_rows(sentences: Sequence[Sequence[Row]], reading: Reading, expected: Expectation) -> Sentences:
    """Their columns get roles as those of a file do."""
    rows = Sentences.of(sentences)
    layout = with_roles(replace(rows, layout=replace(rows.layout, label=None)), reading, expected)
    return replace(rows, layout=replace(layout, sentence_ids=(), token_counter=None))


def to_tag(sentences: Sequence[Sequence[Row]], expected: Expectation) -> Sentences:
    """Rows hold what training's did, in the same order. Only if those began with more is there any doubt."""
    if expected.shape.word:
        return of_rows(sentences, Reading(), expected)
    rows = Sentences.of(sentences)
    has_label = expected.shape.label_column is not None and rows.layout.width == expected.shape.columns
    return replace(
        rows, layout=replace(rows.layout, label=expected.shape.label_column if has_label else None)
    )


def of_words(file: OpenFile, sentences: Sequence[Any]) -> Sentences:
    """Lists of words, for a segmenter."""
    if not all(isinstance(word, str) for words in sentences for word in words) or str in map(type, sentences):
        raise file.error("a segmented sentence must be a list of words")
    return segmented.of_lines(file, [" ".join(words) for words in sentences], 1)
