"""A reader of published vectors: word2vec's text and binary formats, fastText's .vec and GloVe's.

Text has a word and its numbers on each line. All formats but GloVe's start with a line that gives the number
of words and of dimensions. After that line, the binary format has each word, a space, and its numbers as
float32.
"""

import codecs
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import webencodings

from crftool.base import limits
from crftool.base.arrays import Floats
from crftool.base.errors import InputError
from crftool.base.files import GZIP_MAGIC
from crftool.base.safe_text import quoted
from crftool.corpus.text.strings import to_bytes, to_text
from crftool.kernels.text import decimals

BLOCK_BYTES = 4 << 20
SNIFFED_BYTES = 4096  # This many bytes after the header are searched for signs that the file is binary.
FLOAT_BYTES = 4
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# These are the first bytes of files that users may mistake for vectors, with what to say of each.
OTHER_FILES = {
    b"PK\3\4": "a ZIP archive; unpack it",
    b"BZh9": "packed with bzip2; unpack it",
    b"\xfd7zXZ": "packed with xz; unpack it",
    b"\xba\x16\x4f\x2f": "a fastText model; use the .vec file that comes with it",
    b"\x80": "a Python pickle; from gensim, write it with save_word2vec_format",
}
HEADER = re.compile(rb"[ \t]*(\d{1,12})[ \t]+(\d{1,12})[ \t\r]*\n")
NUMBER = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")


class Batch(NamedTuple):
    """Consecutive words of a file, with their vectors."""

    words: list[bytes]  # the words in UTF-8, unless they are not valid in the file's encoding
    vectors: Floats  # [words, dimensions]


class VectorFile:
    """An open file of word vectors, which yields its batches and can be iterated over only once.

    It holds a few megabytes at a time and never seeks, so it can read a pipe. If `is_binary` is None, the
    file's start decides the format.
    """

    def __init__(self, file: io.BufferedReader, name: str, encoding: str, is_binary: bool | None) -> None:
        self.name, self._encoding = name, encoding
        self._blocks = self._decompressed_blocks(file)
        head = next(self._blocks, b"")
        for start, what in OTHER_FILES.items():
            if head.startswith(start):
                raise InputError(f"is {what}", name)
        if head.startswith(UTF16_MARKS):
            self._blocks = self._from_utf16(itertools.chain([head], self._blocks))
            self._encoding = "utf-8"
            head = next(self._blocks, b"")
        head = head.removeprefix(codecs.BOM_UTF8)

        header = HEADER.match(head)
        self.promised = int(header[1]) if header else None  # the number of words that the header states
        self.dimensions = int(header[2]) if header else _count_numbers(head.lstrip().partition(b"\n")[0])
        if not 0 < self.dimensions <= limits.VECTOR_DIMENSIONS:
            cause = f"expected a word and from 1 to {limits.VECTOR_DIMENSIONS:,} numbers, separated by spaces"
            raise InputError(f"{cause}; is this a file of word vectors?", name, 1)
        body = head[header.end() :] if header else head
        self.is_binary = bool(header and self._looks_binary(body)) if is_binary is None else is_binary
        self._blocks = itertools.chain([body], self._blocks)
        self._line = 2 if header else 1  # the number of the next line to be read

    @property
    def format(self) -> str:
        if self.promised is None:
            return "GloVe's text"
        return "word2vec's binary" if self.is_binary else "word2vec's text"

    def __iter__(self) -> Iterator[Batch]:
        count = 0
        for words, vectors in self._binary_batches() if self.is_binary else self._text_batches():
            count += len(words)
            if self._encoding != "utf-8":
                words = [to_bytes(word.decode(self._encoding, "surrogateescape")) for word in words]
            if words:
                yield Batch(words, vectors)
        if self.promised not in (None, count):
            cause = f"promises {self.promised:,} words, and {count:,} follow"
            raise InputError(
                f"{cause}; copy the file again or, if you cut it, delete this line", self.name, 1
            )
        if not count:
            raise InputError("holds no vectors", self.name)

    def _decompressed_blocks(self, file: io.BufferedReader) -> Iterator[bytes]:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
        try:
            while block := stream.read(BLOCK_BYTES):
                yield block
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"the gzip data is damaged or cut short ({error})", self.name) from None

    @staticmethod
    def _from_utf16(blocks: Iterator[bytes]) -> Iterator[bytes]:
        texts, _ = webencodings.iter_decode(blocks, "utf-16le")
        return map(to_bytes, texts)

    def _looks_binary(self, body: bytes) -> bool:
        """Whether the bytes after the header look like the binary format.

        A faulty line of text must not pass for binary, or its error would be reported in the wrong terms.
        """
        first_line = body.partition(b"\n")[0]
        if _count_numbers(first_line) >= self.dimensions:
            return False
        return bool(CONTROL.search(body, 0, SNIFFED_BYTES)) or not first_line.partition(b" ")[2].isascii()

    def _text_batches(self) -> Iterator[Batch]:
        unfinished = b""
        for block in itertools.chain(self._blocks, [b"\n"]):
            text = bytearray(unfinished)
            text += block
            end = text.rfind(b"\n") + 1
            yield from self._parse_lines(text, end)
            unfinished = bytes(text[end:])
            if len(unfinished) > limits.LINE_BYTES:
                raise self._error(f"the line is longer than {limits.LINE_BYTES:,} bytes")

    def _parse_lines(self, text: bytearray, end: int) -> Iterator[Batch]:
        """Yield the lines of text[:end] as one batch. A kernel reads the plain ones, and Python the rest."""
        most_lines = end // (2 * self.dimensions) + 1  # A number takes at least a digit and a blank.
        word_bounds = np.empty((most_lines, 2), np.int64)
        vectors = np.empty((most_lines, self.dimensions), np.float32)
        array = np.frombuffer(text, np.uint8)[:end]
        start = 0
        words: list[bytes] = []
        while start < end:
            free = vectors[len(words) :]
            lines, start = decimals.read_lines(
                array, start, self.dimensions, word_bounds.ravel(), free.ravel()
            )
            words += [bytes(text[first:last]) for first, last in word_bounds[:lines].tolist()]
            self._line += lines
            if start < end:
                line = bytes(text[start : text.index(b"\n", start)])
                if line.strip():
                    word, free[lines] = self._parse_unusual_line(line)
                    words.append(word)
                start += len(line) + 1
                self._line += 1
        yield Batch(words, vectors[: len(words)])

    def _parse_unusual_line(self, line: bytes) -> tuple[bytes, list[float]]:
        """Return the word and numbers of a line that the kernel stopped at, or raise InputError.

        The word may hold spaces, but must not end in a space and a number, which counts as one too many.
        """
        word, *fields = line.rsplit(None, self.dimensions)
        is_short = len(fields) < self.dimensions
        found = len(fields) if is_short else _count_numbers(line)
        for field in fields[1:] if is_short else fields:
            if not (NUMBER.fullmatch(field) and abs(float(field)) <= decimals.LARGEST):
                raise self._error(f"{quoted(to_text(field))} is not a finite number; mend or delete the line")
        if found != self.dimensions:
            raise self._error(f"expected {self.dimensions} numbers, found {found}; mend or delete the line")
        return word, list(map(float, fields))

    def _binary_batches(self) -> Iterator[Batch]:
        """Yield a batch for each block of a binary file.

        Only some writers end each vector with a newline, but errors count each vector as a line.
        """
        size = FLOAT_BYTES * self.dimensions
        rest = b""
        for block in self._blocks:
            data = rest + block
            start = 0
            words, numbers = [], []
            # A word is taken only if its space and its whole vector have been read.
            while 0 <= (space := data.find(b" ", start)) < len(data) - size:
                words.append(data[start:space].lstrip(b"\n"))
                start = space + 1 + size
                numbers.append(data[space + 1 : start])
            vectors = np.frombuffer(b"".join(numbers), "<f4").reshape(-1, self.dimensions)
            is_finite = np.isfinite(vectors).all(axis=1)
            if not is_finite.all():
                self._line += int(is_finite.argmin())
                word = quoted(to_text(words[is_finite.argmin()]))
                raise self._error(f"the vector of {word} is not finite; copy the file again")
            self._line += len(words)
            yield Batch(words, vectors)
            rest = data[start:]
            if len(rest) > limits.LINE_BYTES:
                break
        if rest.strip():
            raise self._error("this word has no whole vector; copy the file again")

    def _error(self, cause: str) -> InputError:
        return InputError(cause, self.name, self._line)


def _count_numbers(line: bytes) -> int:
    """Count the numbers at a line's end. The first field is the word, even if it looks like a number."""
    return sum(1 for _ in itertools.takewhile(NUMBER.fullmatch, reversed(line.split()[1:])))
