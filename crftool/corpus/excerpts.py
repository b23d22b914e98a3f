"""Excerpts of a corpus to show or export: some tokens in their context, or a sentence with its text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Offsets, grouped, offsets_of
from crftool.corpus.layout import Layout
from crftool.corpus.original import Origin
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.tokeniser import Tokens


def words_of(sentences: Sentences, start: int, end: int) -> list[str]:
    return [sentences.words[token] for token in range(start, end)]


def in_context(sentences: Sentences, start: int, end: int, reach: int, joiner: str = " ") -> str:
    """Return the tokens [start, end) in brackets, with up to `reach` of their sentence on either side."""
    following = int(np.searchsorted(sentences.offsets, start, side="right"))
    first, last = sentences.offsets[following - 1 : following + 1].tolist()
    before = words_of(sentences, max(first, start - reach), start)
    after = words_of(sentences, end, min(last, end + reach))
    return joiner.join([*before, f"[{joiner.join(words_of(sentences, start, end))}]", *after])


def texts_of(sentences: Sentences, joiner: str) -> tuple[Sequence[str], Tokens]:
    """Return a batch's texts, and its tokens' places in them. In a file of tokens, a sentence is a text."""
    if source := sentences.original and sentences.original.source():
        return source
    if sentences.annotated:
        return [document.text for document in sentences.annotated.documents], sentences.annotated.tokens
    words, offsets = sentences.words, sentences.offsets
    lengths = np.array(list(map(len, words.values.as_texts())), np.int64)[words.codes]
    bounds = offsets_of(lengths + len(joiner))
    starts = bounds[:-1] - np.repeat(bounds[offsets[:-1]], np.diff(offsets))
    texts = list(map(joiner.join, grouped(words.texts(), offsets.tolist())))
    return texts, Tokens(words, starts, starts + lengths, offsets, starts == 0)


class Excerpt(NamedTuple):
    """One sentence with its text. It keeps no reference to the arrays of its batch."""

    place: Place
    layout: Layout
    rows: list[tuple[str, ...]]
    text: str
    starts: Offsets  # [T] where each token starts in `text`
    ends: Offsets  # [T] where each token ends in `text`
    start: int | None  # the sentence's offset in its document, in code points, if the file has documents
    origin: Origin | None

    @property
    def words(self) -> list[str]:
        return [row[self.layout.word] for row in self.rows]

    def tokens(self) -> Tokens:
        count = len(self.rows)
        return Tokens(
            Column.of(self.words), self.starts, self.ends, offsets_of([count]), np.arange(count) == 0
        )


def excerpt_of(sentences: Sentences, sentence: int, joiner: str) -> Excerpt:
    """Copy one sentence out of a batch.

    Its text is as the file has it. If the file has only tokens, the text is those with `joiner` between them.
    """
    start, end = sentences.offsets[sentence : sentence + 2].tolist()
    rows = [tuple(column[token] for column in sentences.columns) for token in range(start, end)]
    if source := sentences.original and sentences.original.source():
        texts, tokens = source
        document = texts[int(np.searchsorted(tokens.text_offsets, start, side="right")) - 1]
        base = tokens.starts[start]
        starts, ends = tokens.starts[start:end] - base, tokens.ends[start:end] - base
        text = document[base : base + ends[-1]]
        offset = int(base)
    else:
        words = words_of(sentences, start, end)
        bounds = offsets_of([len(word) + len(joiner) for word in words])
        text = joiner.join(words)
        starts = bounds[:-1]
        ends = bounds[1:] - len(joiner)
        offset = None
    origin = sentences.original.origin(start) if sentences.original else None
    return Excerpt(sentences.places[start], sentences.layout, rows, text, starts, ends, offset, origin)
