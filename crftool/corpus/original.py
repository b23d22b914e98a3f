"""Batches of a file as they were read, which can be written back with a model's labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from crftool.base.arrays import Offsets, offsets_of
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.labels.joining import split_column
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings, to_bytes
from crftool.corpus.text.style import TextStyle
from crftool.corpus.text.tokeniser import Tokens

ADDED_COLUMN = "prediction"  # the heading of the column that tagging adds
ADDED_PREFIX = f"{ADDED_COLUMN}_"  # For a joined label, each added heading is this and a column's name.


class Tagging(NamedTuple):
    """A model's labels for a batch, and its chunks if the output format takes them."""

    labels: Column
    chunks: Chunks | None = None


class Origin(NamedTuple):
    """The fields of a JSON record other than its text and labels, which an excerpt should keep."""

    id: Any
    data: dict[str, Any]


class Original(ABC):
    """A batch in the form that it has in its file, kept so that it can be written back."""

    takes_chunks: ClassVar[bool] = False  # `write` needs chunks as well as labels.
    is_columns: ClassVar[bool] = False
    redacts_to_json: ClassVar[bool] = False  # What `with_texts` returns is JSON, and not plain text.

    @property
    def stands_alone(self) -> bool:
        """Whether this output must be a file by itself, with no second file's output after it."""
        return self.is_binary

    @property
    def is_always_utf8(self) -> bool:
        """Whether what `write` returns is final, as JSON is, and not to be encoded as the input was."""
        return self.is_binary

    @property
    def is_binary(self) -> bool:
        """Whether the output is not text. Such batches are written one at a time, in order."""
        return False

    def source(self) -> tuple[Sequence[str], Tokens] | None:
        """Return the texts that were cut into the batch's tokens, and the tokens, if the file has texts."""
        return None

    def origin(self, token: int) -> Origin | None:
        """Return what else the record that holds this token has, if the file has records."""
        return None

    def saved_style(self) -> TextStyle | None:
        """Return the byte-order mark and line ends to write it with, if a spreadsheet program saved it."""
        return None

    def with_texts(self, texts: Sequence[str]) -> bytes:
        """Return the batch with other texts in place of those of `source`, and nothing else of its own."""
        raise NotImplementedError  # Only a format that has a `source` is asked.

    @abstractmethod
    def write(self, tagging: Tagging) -> bytes:
        """Return the batch with the given labels, in its own format and in UTF-8."""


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
    added: int = 1  # how many columns a label is split into

    @property
    def stands_alone(self) -> bool:
        return self.style is not None and bool(self.style.byte_order_mark)

    def saved_style(self) -> TextStyle | None:
        return self.style

    def write(self, tagging: Tagging) -> bytes:
        return self.with_columns(split_column(tagging.labels, self.added))

    def with_columns(self, added: Sequence[Column]) -> bytes:
        """Return the rows as text, with more columns added on the right and the asides in place."""
        columns = [*self.columns, *added]
        # A sentence's last cell is taken from `closing`, whose extra newline makes the blank line.
        closing = Strings.of_bytes([value + b"\n" for value in added[-1].values.as_bytes()])
        value_lists = [*(column.values for column in columns), closing]
        firsts = offsets_of([len(values) for values in value_lists]).tolist()
        picks = np.empty((len(added[-1].codes), len(columns)), np.int32)
        for k, column in enumerate(columns):
            picks[:, k] = column.codes + firsts[k]
        picks[self.sentence_ends, -1] += len(closing)
        cells = Strings.chain(value_lists).take(picks.ravel(), b"\t" * (len(columns) - 1) + b"\n")

        text = cells.content.tobytes()
        blocks = []
        done = 0
        for row, aside in self.asides:
            start = cells.bounds[row * len(columns)]
            blocks += [text[done:start], to_bytes(aside + "\n")]
            done = start
        return b"".join([*blocks, text[done:]])

    def heads(self) -> list[str]:
        """Return the text of each row before any added columns, with the asides that precede the row.

        One more entry at the end holds the asides that follow all rows.
        """
        heads = ["\t".join(row) for row in zip(*(column.texts() for column in self.columns), strict=True)]
        heads.append("")
        for row, aside in reversed(self.asides):
            heads[row] = f"{aside}\n{heads[row]}"
        return heads
