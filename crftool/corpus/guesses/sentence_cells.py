"""Recognising a table with a sentence and its tags on each row, by their having equally many items."""

import ast
import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from crftool.base.settings import COLUMNS, CSV, SENTENCE_ROWS, TOKENS
from crftool.corpus.cells import CELL
from crftool.corpus.guesses import headings
from crftool.corpus.guesses.contents import MAJORITY
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import ADDED_COLUMN
from crftool.corpus.text.strings import to_text

ROWS_JUDGED = 50
FEWEST_WORDS = 3  # in most sentences. A token may have two.
MOST_COLUMNS = 30  # Every pair of columns is tried, so a wider table is not.
ITEM = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|-?\d+\b|nan|None|\.\.\.""")
GAPS = {"nan", "None", "..."}  # pandas prints the first two for a missing item, and numpy the last for many.
PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{ITEM.pattern})[\s,]*)*\]")  # as Python, numpy or JSON prints one
LONE_QUOTE = re.compile(r'(?m)(?:^|[\t ])"(?:[\t ]|$)')  # This is a token, and opens no quoted cell.
GROUP_OF_ROWS = re.compile(
    r"\n.+\n[ \t,;]*\n(?=[ \t,;]*[^\s,;])"
)  # Only rows of tokens have blank lines between some.

Rows = Sequence[Sequence[str]]


class Dialect(NamedTuple):
    """The way in which a table's cells are written."""

    separator: str
    has_quoting: bool

    def reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(
            lines, delimiter=self.separator, quoting=csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE
        )


class SentenceColumns(NamedTuple):
    """The columns of a table of sentences."""

    names: Sequence[str]  # each one's heading, or else its number
    has_header: bool
    words: int
    labels: int | None  # A file to tag may have none.

    def are_raw_texts(self, file: OpenFile) -> bool:
        """Whether the words are still to be cut apart, as they were not in the model's own corpus."""
        shape = file.expected.shape
        return self.labels is None and (shape.format, shape.word_name) != (TOKENS, self.names[self.words])


def items_in(cell: str) -> list[str]:
    """Return the items of a cell that has them between spaces, or as a printed list."""
    if PRINTED_LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError):
            return list(map(_unquoted, ITEM.findall(cell)))
    return CELL.findall(cell.replace("\n", " "))


def has_gaps(cell: str) -> bool:
    """Whether a cell is a printed list that lacks some of its items."""
    is_list = any(gap in cell for gap in GAPS) and PRINTED_LIST.fullmatch(cell)
    return bool(is_list) and not GAPS.isdisjoint(ITEM.findall(cell))


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item
    return str(ast.literal_eval(item)) if "\\" in item else item[1:-1]


def labels_in(cell: str, count: int) -> list[str]:
    """Return the items of a cell that should have that many labels, which may also have commas between."""
    by_commas = [label.strip() for label in cell.split(",")]
    has_commas = len(by_commas) == count and all(label and " " not in label for label in by_commas)
    return by_commas if has_commas and cell[0] != "[" else items_in(cell)


def sentence_table(file: OpenFile) -> tuple[Dialect, SentenceColumns] | None:
    """Return how a file has a sentence on each row, or None if it does not."""
    lines = [to_text(line) + "\n" for line in file.sample.split(b"\n", ROWS_JUDGED)[:ROWS_JUDGED]]
    is_csv = file.text.suffix == ".csv" or file.reading.input_format == SENTENCE_ROWS
    start = "".join(lines)
    if len(GROUP_OF_ROWS.findall(start)) > 1 and file.reading.input_format != SENTENCE_ROWS:
        return None
    for separator in file.reading.separator or (",;\t" if is_csv else "\t"):
        if separator != " " and (is_csv or separator in start):
            dialect = Dialect(separator, separator != "\t" or not LONE_QUOTE.search(start))
            with suppress(csv.Error):
                if columns := sentence_columns(list(filter(None, dialect.reader(lines))), file):
                    return dialect, columns
    return None


def sentence_columns(rows: Rows, file: OpenFile, is_headed: bool = False) -> SentenceColumns | None:
    """Return the columns of the words and of the labels, if these first rows are whole sentences."""
    if not rows or len(rows[0]) > MOST_COLUMNS or file.expected.shape.are_examples:
        return None
    reading, shape, first = file.reading, file.expected.shape, rows[0]
    rows = [row for row in rows if len(row) == len(first)]

    def candidates(given: str | None) -> list[int]:
        return [k for k, name in enumerate(first) if given in (None, name, str(k))]

    sentences = [k for k in candidates(reading.word_column) if _mostly_several(rows, k)]
    pairs = [(k, x) for k in sentences for x in candidates(reading.label_column) if _are_parallel(rows, k, x)]
    if not pairs:
        if shape.format in (COLUMNS, CSV) and shape.word_name in first:
            return None  # The model's own tokens may be whole lines.
        named = [k for k in sentences if reading.word_column or first[k] == shape.word_name]
        named += [k for k in sentences if headings.TEXT.fullmatch(first[k])]
        return SentenceColumns(first, True, named[0], None) if named and file.purpose.writes_back else None

    # The words are the most varied. The labels are what is named so, or else the last but for predictions.
    words = max((k for k, _ in pairs), key=lambda k: len({x for row in rows for x in items_in(row[k])}))
    others = [x for k, x in pairs if k == words]
    named = [x for x in others if first[x] == shape.label_name or headings.LABEL.fullmatch(first[x])]
    labels = named[0] if named else [x for x in others if x == others[0] or first[x] != ADDED_COLUMN][-1]
    has_header = reading.header
    if has_header is None:
        has_header = is_headed or _is_header(first, words, labels, rows[1:])
    return SentenceColumns(
        first if has_header else list(map(str, range(len(first)))), has_header, words, labels
    )


def _is_header(first: Sequence[str], words: int, labels: int, others: Rows) -> bool:
    """Whether a first row is a header, since its label is one word that no other row has."""
    known = {label for row in others for label in labels_in(row[labels], len(items_in(row[words])))}
    return len(items_in(first[labels])) == 1 and known.isdisjoint(first[labels].split(","))


def _mostly_several(rows: Rows, column: int) -> bool:
    """Whether most rows have a sentence or a list in a column. The first may be a header."""
    cells = [row[column] for row in rows[1:] or rows]
    several = sum(len(items_in(x)) >= FEWEST_WORDS or bool(PRINTED_LIST.fullmatch(x)) for x in cells)
    return several > MAJORITY * len(cells)


def _are_parallel(rows: Rows, words: int, labels: int) -> bool:
    body = [row for row in rows[1:] or rows if len(items_in(row[words])) > 1]
    return words != labels and sum(_have_one_length(row, words, labels) for row in body) > MAJORITY * len(
        body
    )


def _have_one_length(row: Sequence[str], words: int, labels: int) -> bool:
    count = len(items_in(row[words]))
    return len(labels_in(row[labels], count)) == count
