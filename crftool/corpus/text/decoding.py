"""The reading of files as text: opening them, decoding them, and unifying their line ends."""

import codecs
import io
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import cast

import numpy as np
import webencodings

from crftool.base import limits
from crftool.base.errors import CrftoolError, InputError, OptionError, TooLargeError
from crftool.base.files import HEAD_BYTES, compressor_for, is_stream, unpacked_name
from crftool.base.machine import format_bytes
from crftool.base.safe_text import quoted
from crftool.corpus.text.foreign_formats import binary_format
from crftool.corpus.text.strings import to_bytes, to_text
from crftool.corpus.text.style import LineEnds, TextStyle, byte_order_mark
from crftool.corpus.text.twins import Echo

STDIN = "-"
RAW = "raw"  # This is not an encoding: bytes pass through, as in CRF++.
BLOCK_BYTES = 1 << 20
SAMPLE_BYTES = 1 << 17  # A file's layout is guessed from this much of its start.
HOLDS_NUL = (
    "holds a NUL byte, so it is not text; for UTF-32, or UTF-16 without a byte-order mark, use --encoding"
)


def canonical_encoding(name: str) -> str:
    """Return Python's own name for a text encoding. An unknown one is an error."""
    if name.lower().replace("_", "-") == "windows-31j":  # This is the registered name of cp932.
        name = "cp932"
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise OptionError(f"unknown encoding {name!r}; try utf-8, latin-1, euc-jp or gbk") from None
    return codecs.lookup(name).name


class OutputEncoder:
    """An encoder from UTF-8 to the user's encoding, for the blocks of one output in turn.

    Pass the input's bytes to `echo.note`, so that a character with several byte forms keeps the one it had.
    """

    def __init__(self, encoding: str) -> None:
        self._encoding = "utf-8" if encoding == RAW else encoding
        self._encoder = codecs.getincrementalencoder(self._encoding)()
        self.echo = Echo(self._encoding)

    def encode(self, text: bytes) -> bytes:
        if self._encoding == "utf-8":
            return text
        try:
            return self.echo.encode(to_text(text), self._encoder.encode)
        except UnicodeEncodeError as error:
            shown = quoted(error.object[error.start : error.end])
            raise CrftoolError(
                f"a label holds {shown}, which {self._encoding} cannot write; use UTF-8"
            ) from None


def display_name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def can_be_read_again(path: str) -> bool:
    """Whether the path can be read twice, as standard input and pipes cannot."""
    return path != STDIN and (Path(path).is_dir() or not is_stream(path))


class TextFile:
    """A file's text as it arrives: in UTF-8, with a newline for every kind of line end."""

    def __init__(
        self, path: str, encoding: str, most_bytes: int | None = None, echo: Echo | None = None
    ) -> None:
        self.path = path
        self.name = display_name(path)
        self._head = b""  # the file's first bytes, undecoded
        self._line_ends = LineEnds()
        self._most_bytes = most_bytes
        self._encoding = encoding
        self._echo = echo
        self._arriving = self._decoded(self._line_ends.translate)
        self._peeked = b""

    @classmethod
    def of_blocks(cls, name: str, blocks: Iterator[bytes]) -> "TextFile":
        """Return a file whose text comes from these blocks of UTF-8, and whose name is only for messages."""
        file = cls(name, "utf-8")
        file._arriving = blocks
        return file

    @property
    def style(self) -> TextStyle:
        """The file's byte-order mark and line end, as far as it has been read."""
        mark = b"" if self._encoding.startswith("utf-32") else byte_order_mark(self._head)
        return TextStyle(mark, self._line_ends.first or "\n")

    @property
    def suffix(self) -> str:
        """The file's suffix in lower case, ignoring any of compression."""
        return Path(unpacked_name(self.path)).suffix

    def peek(self, is_enough: Callable[[bytes], object]) -> bytes:
        """Return the start of the text, without consuming it.

        Reading stops once `is_enough` accepts what has arrived, or there are SAMPLE_BYTES, or the file ends.
        """
        while len(self._peeked) < SAMPLE_BYTES and not is_enough(self._peeked):
            if not (block := next(self._arriving, b"")):
                break
            self._peeked += block
        return self._peeked

    def chunks(self) -> Iterator[bytes]:
        """Yield all the text as it arrives, in blocks that may end between any two characters."""
        if self._peeked:
            yield self._peeked
        yield from self._arriving

    def blocks(self, longest_line: int = limits.LINE_BYTES) -> Iterator[tuple[int, bytes]]:
        """Yield all the text in blocks of whole lines, each after the number of its first line."""
        line, unfinished = 1, b""
        for arrived in self.chunks():
            text = unfinished + arrived
            if len(text) > longest_line and text.find(b"\n", 0, longest_line + 1) < 0:
                raise InputError(f"the line is longer than {longest_line:,} bytes; split it", self.name, line)
            end = text.rfind(b"\n") + 1
            unfinished = text[end:]
            if end:
                yield line, text[:end]
                line += count_lines(text)
        if unfinished:
            yield line, unfinished + b"\n"

    def verbatim(self, limit: int, too_long: str) -> str:
        """Return a small file's text with its byte-order mark and line ends, for offsets that count them."""
        text = bytearray()
        for block in self._decoded(lambda block, _: block):
            text += block
            if len(text) > limit:
                raise InputError(too_long, self.name)
        return ("\ufeff" if self.style.byte_order_mark else "") + to_text(bytes(text))

    def _decoded(self, translate: Callable[[str, bool], str]) -> Iterator[bytes]:
        """Yield the text in UTF-8. `translate` gets each block, and whether it is the last."""
        codec = codecs.lookup("utf-8" if self._encoding == RAW else self._encoding)
        errors = "surrogateescape" if self._encoding == RAW else "strict"
        decoder = webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), errors)
        if codec.name.startswith("utf-32"):  # webencodings would take its byte-order mark for UTF-16's.
            decoder = codec.incrementaldecoder()
        line, size, at_end = 1, 0, False
        with closing(raw_blocks(self.path)) as blocks:
            while not at_end:
                try:
                    raw = next(blocks, b"")
                    at_end = not raw
                    self._head = (self._head + raw[:HEAD_BYTES])[:HEAD_BYTES]
                    if self._echo:
                        self._echo.note(raw)
                    text = to_bytes(translate(decoder.decode(raw, at_end), at_end))
                except UnicodeError as error:
                    before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
                    cause = f"not valid {codec.name}; name its encoding with --encoding, such as latin-1"
                    raise self._not_text(
                        cause, line + max(before.count(b"\n"), before.count(b"\r"))
                    ) from None
                if (at := text.find(b"\0")) >= 0:
                    raise self._not_text(HOLDS_NUL, line + text.count(b"\n", 0, at))
                line += count_lines(text)
                size += len(text)
                if self._most_bytes is not None and size > self._most_bytes:
                    most = f"{format_bytes(self._most_bytes)} of text, the most that can be trained on here"
                    raise TooLargeError(f"{self.name}: holds more than {most}; use a part of it")
                if text:
                    yield text

    def _not_text(self, cause: str, line: int) -> InputError:
        """Return an error that names the file's binary format, if it is known, or else gives the cause."""
        if named := binary_format(self._head, self.suffix):
            return InputError(named, self.name)
        return InputError(cause, self.name, line)


def count_lines(text: bytes) -> int:
    """Return the number of newlines, far faster than bytes.count does."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def read_lines(path: str, encoding: str, limit: int, too_long: str) -> list[str]:
    """Return all the lines of a small file.

    More than `limit` bytes is an error, with the message `too_long`.
    """
    text = bytearray()
    for line, block in TextFile(path, encoding).blocks():
        text += block
        if len(text) > limit:
            raise InputError(too_long, display_name(path), line)
    return to_text(bytes(text)).split("\n")[:-1]


def raw_blocks(path: str) -> Generator[bytes, None, None]:
    """Yield a file's bytes as they arrive, unpacked if its name says that it is compressed."""
    with nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb") as file:
        if not (name := compressor_for(path)):
            yield from iter(partial(cast(io.BufferedReader, file).read1, BLOCK_BYTES), b"")
            return
        module = import_module(name)
        try:
            yield from iter(partial(module.open(file).read, BLOCK_BYTES), b"")
        except (OSError, EOFError, zlib.error, getattr(module, "LZMAError", OSError)) as error:
            raise InputError(f"the {name} data is damaged or cut short ({error})", path) from None
