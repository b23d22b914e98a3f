"""A sentence on each line, as word/tag or word_tag: Brown, the People's Daily, NLTK and OpenNLP.

Where every word has several tags, as in Oslo/NNP/B-LOC, each is a column, and the last is the label.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from crftool.base import limits
from crftool.base.arrays import offsets_of
from crftool.base.lazy import cached_property
from crftool.base.safe_text import quoted
from crftool.base.settings import WORD_TAG
from crftool.corpus.cells import CELL
from crftool.corpus.guesses.file_format import mark_before_tags
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import Places
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import to_bytes, to_text

USUAL_MARK = "/"


@dataclass(frozen=True)
class _Notation:
    """The way in which a file joins each word to its tags."""

    mark: str  # the character before each tag
    tags: int  # the number of tags after each word

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """The pattern of a cell, with a group for the word and one for each tag.

        A word may hold the mark too. The People's Daily puts compounds in brackets: [word/n word/n]nt.
        """
        mark = re.escape(self.mark)
        role = f"(?:[BIES]{mark})?" if self.mark == "_" else ""
        tags = [f"{mark}([^{mark}]+)"] * (self.tags - 1) + [f"{mark}({role}[^{mark}]+?)"]
        return re.compile(rf"(?s)(?:\[(?=[^\0-\x7f]))?(.+?){''.join(tags)}(?:\][a-z]+)?")

    def match(self, cell: str) -> re.Match[str] | None:
        return self._pattern.fullmatch(cell) if self.tags else None

    def field(self, column: int, cell: str) -> str:
        """Return a cell's word for column 0, or else one of its tags.

        A cell that lacks its tags is all word.
        """
        match = self.match(cell)
        if match:
            return match[column + 1]
        return cell if column == 0 else ""

    def retagged(self, cell: str, label: str) -> str:
        """Return a cell with the label in place of its last tag, or added if it lacks its tags."""
        match = self.match(cell)
        if not match:
            return cell + self.mark + label
        return cell[: match.start(self.tags + 1)] + label + cell[match.end(self.tags + 1) :]


@dataclass(frozen=True)
class _Lines(Original):
    """Lines of words, which are written back with a model's labels as their last tags."""

    text: str
    notation: _Notation

    def write(self, tagging: Tagging) -> bytes:
        labels = iter(tagging.labels.texts())
        return to_bytes(CELL.sub(lambda cell: self.notation.retagged(cell[0], next(labels)), self.text))


def read(file: OpenFile) -> Iterator[Sentences]:
    notation = _notation_of(file)
    layout = Layout(WORD_TAG, notation.tags + 1, label=notation.tags or None)
    for first_line, block in file.text.blocks(limits.RECORD_BYTES):
        text = to_text(block)
        rows = [CELL.findall(line) for line in text.split("\n")]
        lengths = np.array([len(row) for row in rows])
        lines = np.repeat(first_line + np.arange(len(rows)), lengths)
        cells = Column.of(cell for row in rows for cell in row)
        columns = tuple(cells.mapped(partial(notation.field, k)) for k in range(layout.width))
        offsets = offsets_of(lengths[lengths > 0])
        sentences = Sentences(
            columns, offsets, layout, Places.in_file(file.name, lines), _Lines(text, notation)
        )
        if file.purpose is not Purpose.TAG and not (is_tagged := cells.where(notation.match)).all():
            token = int(is_tagged.argmin())
            raise sentences.error(
                f"{quoted(cells[token])} is not word{notation.mark}tag; add what it lacks", token
            )
        yield sentences


def _notation_of(file: OpenFile) -> _Notation:
    """Guess the mark and the number of tags from the file's sample."""
    cells = CELL.findall(to_text(file.sample))
    mark = mark_before_tags(cells)
    if mark is None:
        return _Notation(USUAL_MARK, 0 if file.purpose is Purpose.TAG else 1)
    mark_counts = sorted(cell[1:].count(mark) for cell in cells)
    # A word may hold the mark, and a few cells may lack a tag, so a low count is taken but not the least.
    first_decile = mark_counts[len(mark_counts) // 10]
    return _Notation(mark, max(first_decile, 1))
