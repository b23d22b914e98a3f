"""Sentences of rows, stored by column, with each distinct value once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crftool.arrays import Ids, Offsets, offsets_of
from crftool.corpus.strings import Strings, StringSet
from crftool.errors import InputError

Row = str | Sequence[str]

CONLLU_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")


@dataclass(frozen=True, eq=False)
class Column:
    values: Strings  # distinct
    codes: Ids  # [N] each token's value

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Column":
        numbers: dict[str, int] = {}
        codes = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
        return cls(Strings.of(numbers), codes)

    @classmethod
    def of_numbers(cls, names: Sequence[str], numbers: Ids) -> "Column":
        return cls(Strings.of(names), numbers)

    @classmethod
    def chain(cls, parts: Sequence["Column"]) -> "Column":
        merged = StringSet()
        codes = np.concatenate([merged.add(part.values)[part.codes] for part in parts])
        return cls(merged.strings, codes)

    def texts(self) -> list[str]:
        """Each token's value."""
        return list(map(self.values.as_texts().__getitem__, self.codes.tolist()))

    def numbered(self, numbers: dict[str, int], missing: int = -1) -> Ids:
        """Each token's value as `numbers` has it."""
        known = np.array([numbers.get(value, missing) for value in self.values.as_texts()], np.int32)
        return known[self.codes]

    def counts(self) -> Offsets:
        return np.bincount(self.codes, minlength=len(self.values))


@dataclass(frozen=True, eq=False)
class Sentences:
    """One or more sentences, none empty, whose rows all have the same columns."""

    columns: tuple[Column, ...]
    offsets: Offsets  # [S + 1] the first token of each
    source: str  # the file, for messages
    lines: Offsets  # [N] each token's line there
    is_conllu: bool = False
    verbatim: tuple[int, bytes] = (1, b"")  # a batch of CoNLL-U as it was read: first line number, text

    @classmethod
    def of(cls, sentences: Sequence[Sequence[Row]]) -> "Sentences":
        """From a program's sentences. A row is a sequence of strings, or a string if it has one column."""
        if isinstance(sentences, str) or any(isinstance(sentence, str) for sentence in sentences):
            raise InputError("a sentence must be a list of rows or of tokens, not one string")
        rows = [(row,) if isinstance(row, str) else row for sentence in sentences for row in sentence]
        if not rows:
            raise InputError("there are no tokens")
        for number, row in enumerate(rows, 1):
            if not isinstance(row, list | tuple | np.ndarray):
                raise InputError("a row must be a string, or a list or tuple of strings", "<rows>", number)
            if len(row) != len(rows[0]) or not len(row):
                raise InputError(f"expected {len(rows[0]) or 1} columns, found {len(row)}", "<rows>", number)
            if not all(isinstance(cell, str) for cell in row):
                raise InputError("every column must be a string", "<rows>", number)
        columns = tuple(map(Column.of, zip(*rows, strict=True)))
        offsets = offsets_of([len(sentence) for sentence in sentences if len(sentence)])
        return cls(columns, offsets, "<rows>", np.arange(1, len(rows) + 1))

    @classmethod
    def chain(cls, parts: Sequence["Sentences"]) -> "Sentences":
        first = parts[0]
        for part in parts:
            if len(part.columns) != len(first.columns):
                expected = f"expected {len(first.columns)} columns, as in {first.source}"
                raise part.error(f"{expected}, found {len(part.columns)}")
        columns = zip(*(part.columns for part in parts), strict=True)
        return cls(
            columns=tuple(map(Column.chain, columns)),
            offsets=offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            source=first.source,
            lines=np.concatenate([part.lines for part in parts]),
            is_conllu=first.is_conllu,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    @property
    def usual_label_column(self) -> int:
        return CONLLU_COLUMNS.index("UPOS") if self.is_conllu else len(self.columns) - 1

    def as_examples(self) -> "Sentences":
        """Every row as a sentence of its own."""
        return replace(self, offsets=np.arange(self.tokens + 1))

    def head(self, sentences: int, tokens: int) -> "Sentences":
        """The start, cut at whichever limit comes first. Columns keep all their values."""
        offsets = np.unique(self.offsets[: sentences + 1].clip(max=tokens))
        columns = tuple(Column(column.values, column.codes[: offsets[-1]]) for column in self.columns)
        return replace(self, columns=columns, offsets=offsets, lines=self.lines[: offsets[-1]])

    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.texts() for column in self.columns), strict=True))

    def check_filled(self, label_column: int) -> None:
        column = self.columns[label_column]
        is_empty = np.array([not value.strip(b" \t") for value in column.values.as_bytes()])[column.codes]
        if is_empty.any():
            raise self.error(
                f"the label, in column {label_column}, is empty; fill it in", int(is_empty.argmax())
            )

    def error(self, cause: str, token: int = 0) -> InputError:
        return InputError(cause, self.source, int(self.lines[token]))
