"""Sentences of rows, stored by column. Every format is read into this form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crftool.base.arrays import Offsets, grouped, offsets_of, ranges
from crftool.base.errors import InputError
from crftool.corpus.attributes import Attributes
from crftool.corpus.labels.chunks import NO_CHUNKS, Chunks
from crftool.corpus.labels.joining import join_columns
from crftool.corpus.layout import Layout
from crftool.corpus.notes import Note
from crftool.corpus.original import Original, Table
from crftool.corpus.places import PROGRAM, Places
from crftool.corpus.reading import Reading
from crftool.corpus.spans.document import Annotated
from crftool.corpus.text.characters import HALF_CHARACTER
from crftool.corpus.text.column import Column

Row = str | Sequence[str]

SMALL_BATCH_TOKENS = 1_000


@dataclass(frozen=True, eq=False)
class Sentences:
    """A sequence of non-empty sentences whose rows all have the same columns.

    A batch that holds only comments has no sentence.
    """

    columns: tuple[Column, ...]
    offsets: Offsets  # [S + 1] the first token of each sentence
    layout: Layout
    places: Places
    original: Original | None = None
    reading: Reading = field(default_factory=Reading)
    notes: tuple[Note, ...] = ()  # messages about how a whole corpus was read
    # These are the first tokens of the chunks that only approximate a span of the file.
    inexact: Offsets = field(default_factory=lambda: np.zeros(0, np.int64))
    attributes: Attributes | None = None  # the tokens' own attributes, if the corpus lists them
    # Where spans overlap, the labels mark the outermost, and these further labels mark the innermost.
    inner: Column | None = None
    # The next two are only for scoring. A span that no run of tokens makes up is a chunk with no token.
    unmarked: Chunks = NO_CHUNKS  # the file's spans that the labels leave out
    annotated: Annotated | None = None  # the file's texts and spans

    @classmethod
    def of(cls, sentences: Sequence[Sequence[Row]]) -> "Sentences":
        """Build from a program's sentences. A row is a sequence of strings, or one string for one column."""
        if isinstance(sentences, str) or any(isinstance(sentence, str) for sentence in sentences):
            raise InputError("a sentence must be a list of rows or of tokens, not one string; see spans()")
        rows = [(row,) if isinstance(row, str) else row for sentence in sentences for row in sentence]
        if not rows:
            raise InputError("there are no tokens")
        for number, row in enumerate(rows, 1):
            if not isinstance(row, list | tuple | np.ndarray):
                raise InputError("a row must be a string, or a list or tuple of strings", PROGRAM, number)
            if len(row) != len(rows[0]) or not len(row):
                raise InputError(f"expected {len(rows[0]) or 1} columns, found {len(row)}", PROGRAM, number)
            if not all(isinstance(cell, str) for cell in row):
                raise InputError("every column must be a string", PROGRAM, number)
        columns = tuple(map(column_of_cells, zip(*rows, strict=True)))
        offsets = offsets_of([len(sentence) for sentence in sentences if len(sentence)])
        layout = Layout(width=len(columns), label=len(columns) - 1 if len(columns) > 1 else None)
        return cls(columns, offsets, layout, Places.in_program(len(rows)))

    @classmethod
    def chain(cls, parts: Sequence["Sentences"]) -> "Sentences":
        """Concatenate parts of a corpus, which must have the same columns."""
        firsts = offsets_of([part.tokens for part in parts]).tolist()
        placed = list(zip(firsts, parts, strict=False))
        is_nested = any(part.inner for part in parts)
        given = [part.attributes for part in parts if part.attributes]
        return cls(
            columns=tuple(map(Column.chain, zip(*(part.columns for part in parts), strict=True))),
            offsets=offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            layout=parts[0].layout,
            places=Places.chain([part.places for part in parts]),
            reading=parts[0].reading,
            notes=tuple(note for part in parts for note in part.notes),
            inexact=np.concatenate([first + part.inexact for first, part in placed]),
            attributes=Attributes.chain(given) if given else None,
            inner=Column.chain([part.inner or part.labels for part in parts]) if is_nested else None,
            unmarked=Chunks.chain([(first, part.unmarked) for first, part in placed]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        """The number of tokens."""
        return int(self.offsets[-1])

    def is_small(self) -> bool:
        """Whether the batch is not worth handing to another thread."""
        return self.tokens < SMALL_BATCH_TOKENS

    @property
    def words(self) -> Column:
        return self.columns[self.layout.word]

    @property
    def labels(self) -> Column:
        if self.layout.label is None:
            raise self.error("found no column of labels; add the labels, or name theirs with --label-column")
        return self.columns[self.layout.label]

    def with_labels(self, labels: Column) -> "Sentences":
        columns = (labels if k == self.layout.label else column for k, column in enumerate(self.columns))
        return replace(self, columns=tuple(columns))

    def innermost(self) -> "Sentences":
        """Return the sentences with labels that mark their innermost spans."""
        return replace(self.with_labels(self.inner), inner=None) if self.inner else self

    def with_joined_labels(self) -> "Sentences":
        """Return a table's rows with the whole label in the label's column, if it joins several columns."""
        joined = [self.columns[k] for k in self.layout.joined]
        return self.with_labels(join_columns(joined)) if joined else self

    def as_examples(self) -> "Sentences":
        """Return the same rows, with each as a sentence of its own."""
        return replace(self, offsets=np.arange(self.tokens + 1))

    def head(self, sentences: int, tokens: int) -> "Sentences":
        """Return the first sentences, cut at whichever limit comes first. Columns keep all their values."""
        offsets = np.unique(self.offsets[: sentences + 1].clip(max=tokens))
        kept = np.arange(offsets[-1])
        return replace(
            self,
            columns=tuple(column.take(kept) for column in self.columns),
            offsets=offsets,
            places=self.places.take(kept),
            original=None,
            attributes=self.attributes.take(kept) if self.attributes else None,
            inner=self.inner and self.inner.take(kept),
        )

    def between(self, first: int, last: int) -> "Sentences":
        """Return the sentences [first, last), with only the values that they use."""
        offsets = self.offsets[first : last + 1]
        return self.take(np.arange(offsets[0], offsets[-1]), offsets - offsets[0])

    def take(self, tokens: Offsets, offsets: Offsets) -> "Sentences":
        """Return the given tokens, in increasing order, as new sentences that start at `offsets`."""
        columns = tuple(column.take(tokens).compacted() for column in self.columns)
        attributes = self.attributes.take(tokens) if self.attributes else None
        places = self.places.take(tokens)
        inner = self.inner and self.inner.take(tokens).compacted()
        return Sentences(
            columns, offsets, self.layout, places, reading=self.reading, attributes=attributes, inner=inner
        )

    def subset(self, numbers: Offsets) -> "Sentences":
        """Return the sentences with the given numbers, which must be in increasing order."""
        lengths = np.diff(self.offsets)[numbers]
        return self.take(ranges(self.offsets[numbers], lengths), offsets_of(lengths))

    def unspaced(self, column: int) -> list[str]:
        """Return each sentence's text in a column without spaces, which is the same however it was cut."""
        texts = grouped(self.columns[column].texts(), self.offsets.tolist())
        return ["".join("".join(cells).split()) for cells in texts]

    def as_table(self) -> Table:
        """Return the sentences as rows to write, with their file's comments if it was a table."""
        if isinstance(self.original, Table):
            return self.original
        return Table(self.columns, self.offsets[1:] - 1)

    def check_filled(self) -> None:
        """Raise an error at the first empty label, if there is one."""
        is_empty = self.labels.where(lambda label: not label.strip(" \t"))
        if is_empty.any():
            cause = f"the label, in column {self.layout.label}, is empty; fill it in"
            raise self.error(cause, int(is_empty.argmax()))

    def error(self, cause: str, token: int = 0) -> InputError:
        return self.places.error(cause, token)


def column_of_cells(cells: Sequence[str]) -> Column:
    """Return a column of strings from a program or from JSON, which may hold anything.

    If they cannot be encoded, each lone surrogate becomes U+FFFD.
    """
    try:
        return Column.of(cells)
    except UnicodeEncodeError:
        return Column.of(HALF_CHARACTER.sub("\ufffd", cell) for cell in cells)
