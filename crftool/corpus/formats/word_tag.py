"""A sentence on each line, as word/tag or word_tag: Brown, the People's Daily, NLTK and OpenNLP."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crftool import limits
from crftool.arrays import offsets_of
from crftool.corpus.cells import CELL
from crftool.corpus.column import Column
from crftool.corpus.guesses.file_format import slash_of
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.sentences import Sentences
from crftool.corpus.strings import to_bytes, to_text
from crftool.safe_text import quoted
from crftool.settings import WORD_TAG

CLOSED_COMPOUND = re.compile(r"(?s)(.+?)(\][a-z]+)")  # the People's Daily writes [word/n word/n]nt


def _parts(cell: str, mark: str) -> tuple[str, str, str, str]:
    """The word and the tag, and the brackets before and after them. A word may hold the mark too."""
    word, _, tag = cell.rpartition(mark)
    opening = "[" if word.startswith("[") and not word[1:].isascii() else ""
    closed = CLOSED_COMPOUND.fullmatch(tag)
    return opening, word.removeprefix(opening), closed[1] if closed else tag, closed[2] if closed else ""


@dataclass(frozen=True)
class _Lines(Original):
    text: str
    mark: str | None  # None if the words have no tags yet

    def write(self, tagging: Tagging) -> bytes:
        labels = iter(tagging.labels.texts())

        def retagged(cell: re.Match[str]) -> str:
            if self.mark is None:
                return f"{cell[0]}/{next(labels)}"
            opening, word, _, closing = _parts(cell[0], self.mark)
            return f"{opening}{word or cell[0]}{self.mark}{next(labels)}{closing}"

        return to_bytes(CELL.sub(retagged, self.text))


def read(file: OpenFile) -> Iterator[Sentences]:
    if file.purpose is Purpose.COMPARE:
        raise file.error("word/tag has no place for predictions; score it with a model, without --tagged")
    mark = slash_of([CELL.findall(to_text(file.sample))])
    if mark is None and file.purpose is not Purpose.TAG:
        mark = "/"
    layout = Layout(WORD_TAG, 2, label=1) if mark else Layout(WORD_TAG)
    for first_line, block in file.text.blocks(limits.RECORD_BYTES):
        text = to_text(block)
        rows = [CELL.findall(line) for line in text.split("\n")]
        lengths = np.array([len(row) for row in rows])
        lines = np.repeat(first_line + np.arange(len(rows)), lengths)
        cells = Column.of(cell for row in rows for cell in row)
        columns = _words_and_tags(cells, mark) if mark else (cells,)
        offsets = offsets_of(lengths[lengths > 0])
        sentences = Sentences(columns, offsets, layout, ((0, file.name),), lines, _Lines(text, mark))
        if mark and file.purpose is not Purpose.TAG:
            is_bare = cells.where(lambda cell: not all(_parts(cell, mark)[1:3]))
            if is_bare.any():
                token = int(is_bare.argmax())
                raise sentences.error(
                    f"{quoted(cells[token])} is not word{mark}tag; add what it lacks", token
                )
        yield sentences


def _words_and_tags(cells: Column, mark: str) -> tuple[Column, ...]:
    return cells.mapped(lambda cell: _parts(cell, mark)[1] or cell), cells.mapped(
        lambda x: _parts(x, mark)[2]
    )
