"""Batches of a file as they were read, which can be written back with a model's labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from crftool.base.arrays import Offsets, offsets_of
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings, to_bytes
from crftool.corpus.text.style import TextStyle
from crftool.corpus.text.tokeniser import Tokens

ADDED_COLUMN = "prediction"  # in a header


class Tagging(NamedTuple):
    """What a model makes of a batch. Its chunks are there only for a format that takes them."""

    labels: Column
    chunks: Chunks | None = None


class Origin(NamedTuple):
    """What a JSON record has besides its text and labels, which an excerpt of it should keep."""

    id: Any
    data: dict[str, Any]


class Original(ABC):
    """A batch as its file has it."""

    takes_chunks: ClassVar[bool] = False
    is_columns: ClassVar[bool] = False
    is_always_utf8: ClassVar[bool] = False

    @property
    def stands_alone(self) -> bool:
        """Whether the output of a second file could not follow it."""
        return False

    def source(self) -> tuple[Sequence[str], Tokens] | None:
        """The texts that were cut into the batch's tokens, if the file has any."""
        return None

    def origin(self, token: int) -> Origin | None:
        """Return what else the record that holds this token has, if the file has records."""
        return None

    def saved_style(self) -> TextStyle | None:
        """Return the byte-order mark and line ends to write it with, if a spreadsheet program saved it."""
        return None

    @abstractmethod
    def write(self, tagging: Tagging) -> bytes:
        """The batch in its own format, in UTF-8."""


class Aside(NamedTuple):
    """A line that is no token, such as a comment."""

    before: int  # the row that it precedes
    text: str


@dataclass(frozen=True, eq=False)
class Table(Original):
    """Rows that are written as crf_test writes them: joined by tabs, with the labels added."""

    is_columns = True

    columns: Sequence[Column]
    sentence_ends: Offsets  # the rows that have a blank line after them
    asides: Sequence[Aside] = ()
    style: TextStyle | None = None

    @property
    def stands_alone(self) -> bool:
        return self.style is not None and bool(self.style.byte_order_mark)

    def saved_style(self) -> TextStyle | None:
        return self.style

    def write(self, tagging: Tagging) -> bytes:
        return self.with_columns([tagging.labels])

    def with_columns(self, added: Sequence[Column]) -> bytes:
        columns = [*self.columns, *added]
        closing = Strings.of_bytes([value + b"\n" for value in added[-1].values.as_bytes()])
        parts = [*(column.values for column in columns), closing]
        firsts = offsets_of([len(part) for part in parts]).tolist()
        picks = np.empty((len(added[-1].codes), len(columns)), np.int32)
        for k, column in enumerate(columns):
            picks[:, k] = column.codes + firsts[k]
        picks[self.sentence_ends, -1] += len(closing)
        cells = Strings.chain(parts).take(picks.ravel(), b"\t" * (len(columns) - 1) + b"\n")

        text = cells.content.tobytes()
        pieces = []
        done = 0
        for row, aside in self.asides:
            start = cells.bounds[row * len(columns)]
            pieces += [text[done:start], to_bytes(aside + "\n")]
            done = start
        return b"".join([*pieces, text[done:]])

    def heads(self) -> list[str]:
        """Each row's cells, after any asides that precede it. A last entry has those that follow all rows."""
        heads = ["\t".join(row) for row in zip(*(column.texts() for column in self.columns), strict=True)]
        heads.append("")
        for row, aside in reversed(self.asides):
            heads[row] = f"{aside}\n{heads[row]}"
        return heads
