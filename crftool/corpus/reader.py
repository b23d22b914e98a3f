"""Column files to `Sentences`, a batch at a time."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from crftool import limits
from crftool.arrays import Bytes, Offsets
from crftool.corpus import conllu, diagnosis
from crftool.corpus.sentences import CONLLU_COLUMNS, Column, Sentences
from crftool.corpus.strings import StringSet, to_bytes, to_text, with_slack
from crftool.corpus.text import RAW, canonical_encoding, display_name, read_blocks
from crftool.errors import InputError, OptionError, TooLargeError
from crftool.kernels.text.rows import split_at_blanks, split_at_separator
from crftool.machine import format_bytes, free_memory
from crftool.safe_text import quoted

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": None, " ": None}
MEMORY_PER_BYTE = 12  # what the least of training runs needs for each byte of its corpus


@dataclass(frozen=True)
class FileFormat:
    """How to read a column file."""

    encoding: str = "utf-8"
    separator: str | None = None  # None: any run of spaces and tabs
    conllu: bool = False  # whatever the file is called
    rows_are_examples: bool = False

    @classmethod
    def named(cls, encoding: str | None, separator: str | None, conllu: bool = False) -> "FileFormat":
        """From a user's words."""
        character = SEPARATOR_NAMES.get(separator, separator) if separator is not None else None
        if character is not None and (
            len(character) != 1 or character in '\0\r\n"' or not character.isascii()
        ):
            raise OptionError(f"--separator must be tab or one ASCII character, not {quoted(character)}")
        return cls(canonical_encoding(encoding or "utf-8"), character, conllu)

    def for_examples(self, rows_are_examples: bool) -> "FileFormat":
        return replace(self, rows_are_examples=rows_are_examples)


def read_corpus(paths: Sequence[str], form: FileFormat) -> Sentences:
    """Whole labelled files, for training."""
    parts: list[Sentences] = []
    for path in paths:
        batches = list(read_batches(path, form, min(limits.CORPUS_BYTES, free_memory() // MEMORY_PER_BYTE)))
        if not batches:
            raise InputError("holds no rows; a corpus has a token on each line", display_name(path))
        parts.append(Sentences.chain(batches))
        if form.encoding != RAW:
            diagnosis.check_first_row(parts[-1])
    return parts[0] if len(parts) == 1 else Sentences.chain(parts)


def read_batches(path: str, form: FileFormat, limit: int | None = None) -> Iterator[Sentences]:
    """Yield whole sentences as soon as they have arrived."""
    parser = _Parser(display_name(path), form, form.conllu or conllu.has_suffix(path))
    size, comments = 0, b""
    for line, text in _whole_sentences(path, form.for_examples(False) if parser.is_conllu else form):
        size += len(text)
        if limit is not None and size > limit:
            most = f"{format_bytes(limit)} of text, the most that can be trained on here"
            raise TooLargeError(f"{display_name(path)}: holds more than {most}; use a part of it")
        line, text = line - comments.count(b"\n"), comments + text
        sentences = parser.parse(line, text)
        comments = text if parser.is_conllu and not sentences and text.strip() else b""
        if sentences:
            yield sentences
    if comments:
        raise InputError("these comments have no sentence after them; delete them", parser.name, line)


def _whole_sentences(path: str, form: FileFormat) -> Iterator[tuple[int, bytes]]:
    """Regroup blocks of lines so that each ends with a blank line, or with the file."""
    blank = rb"[ \t%s]*\n" % re.escape((form.separator or "").encode())
    through_last_blank = re.compile(rb"(?s).*\n" if form.rows_are_examples else rb"(?s)(?:.*\n)?" + blank)
    waiting: list[bytes] = []
    first_line = size = 0
    for line, block in read_blocks(path, form.encoding):
        if not waiting:
            first_line, size = line, 0
        match = through_last_blank.match(block)
        end = match.end() if match else 0
        if end:
            yield first_line, b"".join([*waiting, block[:end]])
            waiting, size = [], 0
            first_line = line + block.count(b"\n", 0, end)
        if end < len(block):
            waiting.append(block[end:])
            size += len(block) - end
        if size > limits.SENTENCE_BYTES or line - first_line > limits.SENTENCE_ROWS:
            most = f"{limits.SENTENCE_ROWS:,} rows or {limits.SENTENCE_BYTES >> 20} MiB"
            cause = f"this sentence has more than {most}; end sentences with blank lines, or see --classify"
            raise InputError(cause, display_name(path), first_line)
    if waiting:
        yield first_line, b"".join(waiting)


class _Parser:
    """Parses the batches of one file, all of whose rows must have the same number of columns."""

    def __init__(self, name: str, form: FileFormat, is_conllu: bool) -> None:
        self.name, self.form, self.is_conllu = name, form, is_conllu
        self.separator = "\t" if is_conllu else form.separator
        self.width = len(CONLLU_COLUMNS) if is_conllu else 0
        self.started = False

    def parse(self, first_line: int, text: bytes) -> Sentences | None:
        rows, numbers = text, None
        if self.is_conllu:
            lines = text.split(b"\n")[:-1]
            numbers = np.flatnonzero([not conllu.NOT_A_TOKEN.match(line) for line in lines])
            rows = b"".join([lines[number] + b"\n" for number in numbers.tolist()])
        data, starts, ends, counts = self._split(rows, first_line)
        filled = np.flatnonzero(counts)
        if not len(filled):
            return None
        lines_of_rows = first_line + (filled if numbers is None else numbers[filled])
        self._check_widths(counts[filled], lines_of_rows, first_line, text)

        columns = []
        for k in range(self.width):
            values, cells = StringSet(), slice(k, len(filled) * self.width)
            codes = values.find(data, starts[cells], ends[cells], add=True, step=self.width)
            columns.append(Column(values.strings, codes))
        if self.is_conllu:  # templates and models expect the word first, and nothing learns from ID
            columns[0] = columns[1]
        offsets = np.concatenate([[0], np.flatnonzero(np.diff(filled) > 1) + 1, [len(filled)]])
        verbatim = first_line, text if self.is_conllu else b""
        sentences = Sentences(tuple(columns), offsets, self.name, lines_of_rows, self.is_conllu, verbatim)
        if not self.started and self.form.encoding != RAW:
            diagnosis.check_opening(sentences, self.separator)
        self.started = True
        return sentences.as_examples() if self.form.rows_are_examples else sentences

    def _split(self, text: bytes, first_line: int) -> tuple[Bytes, Offsets, Offsets, Offsets]:
        """The text as an array, each cell's span in it, and the number of cells on each line."""
        separator = self.separator
        if separator and separator != "\t" and b'"' in text:
            text, separator = self._unquote(text, separator, first_line), "\0"
        data = with_slack(text)
        starts, ends, counts = np.empty((3, len(text) + 2), np.int64)
        if separator is None:
            lines = split_at_blanks(data, len(text), starts, ends, counts)
        else:
            split = partial(split_at_separator, data, len(text), ord(separator), starts, ends, counts)
            # A spreadsheet may add empty columns; only those that some row fills are real.
            lines = split(self.width or int(counts[: split(0)].max(initial=0)))
        return data, starts, ends, counts[:lines]

    def _unquote(self, text: bytes, separator: str, first_line: int) -> bytes:
        """Resolve CSV quoting, and separate the cells by NUL, which no cell can hold."""
        rows = []
        for number, line in enumerate(to_text(text).split("\n"), first_line):
            try:
                cells = next(csv.reader([line], delimiter=separator, strict=True)) if '"' in line else None
            except csv.Error:
                cause = 'quotes do not pair up on this line; no cell may span lines, and a quote is """"'
                raise InputError(cause, self.name, number) from None
            rows.append("\0".join(cells or line.split(separator)))
        return to_bytes("\n".join(rows))

    def _check_widths(self, widths: Offsets, lines: Offsets, first_line: int, text: bytes) -> None:
        if not self.width:  # the commonest, so that a title is blamed rather than the row below it
            usual = np.bincount(widths)
            self.width = int(widths[0] if usual[widths[0]] == usual.max() else usual.argmax())
            if self.width > limits.COLUMNS:
                cause = f"more than {limits.COLUMNS:,} columns; put one token on a line"
                raise InputError(cause, self.name, int(lines[0]))
        if len(wrong := np.flatnonzero(widths != self.width)):
            row, line = wrong[0], int(lines[wrong[0]])
            shown = to_text(text.split(b"\n")[line - first_line])
            at_top = row == 0 and not self.started
            advice = diagnosis.width_advice(
                shown, self.width, self.separator, at_top, self.form.encoding == RAW
            )
            raise InputError(f"expected {self.width} columns, found {widths[row]}; {advice}", self.name, line)
