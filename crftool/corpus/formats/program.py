"""Sentences made from the lists that a program passes in place of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from crftool.base.arrays import offsets_of
from crftool.corpus.attributes import Attributes, Token, spell
from crftool.corpus.formats import segmented
from crftool.corpus.guesses.roles import with_roles
from crftool.corpus.layout import ATTRIBUTES_LAYOUT
from crftool.corpus.open_file import Expectation, OpenFile
from crftool.corpus.places import Places
from crftool.corpus.reading import Reading
from crftool.corpus.sentences import Row, Sentences, column_of_cells
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings


def of_rows(sentences: Sequence[Sequence[Row]], reading: Reading, expected: Expectation) -> Sentences:
    """Return sentences made from lists of rows, whose columns get roles as those of a file do."""
    rows = Sentences.of(sentences)
    layout = with_roles(replace(rows, layout=replace(rows.layout, label=None)), reading, expected)
    return replace(rows, layout=replace(layout, sentence_ids=(), token_counter=None)).with_joined_labels()


def to_tag(sentences: Sequence[Sequence[Row]], expected: Expectation) -> Sentences:
    """Return rows as sentences to tag, taking them to hold the training corpus's columns in the same order.

    The columns' roles are guessed only if that corpus had other columns before the word.
    """
    if expected.shape.word:
        return of_rows(sentences, Reading(), expected)
    rows = Sentences.of(sentences)
    shape = expected.shape
    if shape.label_column is not None and rows.layout.width == shape.columns:
        return replace(rows, layout=replace(rows.layout, label=shape.label_column, joined=shape.joined))
    return replace(rows, layout=replace(rows.layout, label=None))


def has_attributes(sentences: Sequence[Any]) -> bool:
    """Whether rows are pairs of a token, as in corpus/attributes.py, and its label."""
    row = next((rows[0] for rows in sentences if isinstance(rows, list | tuple) and rows), None)
    return isinstance(row, list | tuple) and len(row) == 2 and isinstance(row[0], Mapping | list)


def of_labelled_tokens(file: OpenFile, sentences: Sequence[Sequence[Any]]) -> Sentences:
    """Return sentences made from pairs of a token's attributes and its label."""
    rows = list(chain.from_iterable(sentences))
    if not all(isinstance(row, list | tuple) and len(row) == 2 and isinstance(row[1], str) for row in rows):
        raise file.error("every row must be a pair of a token's features and its label")
    tokens = of_tokens([[token for token, _ in sentence] for sentence in sentences])
    return tokens.with_labels(column_of_cells([label for _, label in rows]))


def of_tokens(sentences: Sequence[Sequence[Token]]) -> Sentences:
    """Return sentences made from tokens that come as their attributes. The labels are empty."""
    text, bounds, values, starts = spell(list(chain.from_iterable(sentences)))
    tokens = len(starts) - 1
    attributes = Attributes(Column.of_strings(Strings(text, bounds)), values.copy(), starts)
    return Sentences(
        (attributes.firsts(), Column.of([""] * tokens)),
        offsets_of([len(sentence) for sentence in sentences if len(sentence)]),
        ATTRIBUTES_LAYOUT,
        Places.in_program(tokens),
        attributes=attributes,
    )


def of_words(file: OpenFile, sentences: Sequence[Any]) -> Sentences:
    """Return sentences for a segmenter, made from lists of words."""
    if not all(isinstance(word, str) for words in sentences for word in words) or str in map(type, sentences):
        raise file.error("a segmented sentence must be a list of words")
    return segmented.of_lines(file, [" ".join(words) for words in sentences], 1 + np.arange(len(sentences)))
