"""Files to text: opening, decoding and line ends."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import webencodings

from crftool import limits
from crftool.corpus.strings import to_bytes, to_text
from crftool.errors import InputError, OptionError

STDIN = "-"
RAW = "raw"  # not an encoding: bytes pass through, as in CRF++
BLOCK_BYTES = 1 << 20


def canonical_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise OptionError(f"unknown encoding {name!r}; try utf-8, latin-1, euc-jp or gbk") from None
    return codecs.lookup(name).name


def display_name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def read_blocks(path: str, encoding: str) -> Iterator[tuple[int, bytes]]:
    """Yield (first line's number, whole lines) as they arrive: UTF-8, each line ending in one newline."""
    name = display_name(path)
    codec = codecs.lookup("utf-8" if encoding == RAW else encoding)
    errors = "surrogateescape" if encoding == RAW else "strict"
    decoder = webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), errors)
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    line, unfinished, at_end = 1, b"", False
    with _open(path) as stream:
        while not at_end:
            try:
                raw = stream.read1(BLOCK_BYTES)
                at_end = not raw
                text = unfinished + to_bytes(line_ends.decode(decoder.decode(raw, at_end), at_end))
            except UnicodeError as error:
                before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
                cause = f"not valid {codec.name}; name the file's encoding with --encoding, such as latin-1"
                raise InputError(cause, name, line + max(before.count(b"\n"), before.count(b"\r"))) from None
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"the gzip data is damaged or cut short ({error})", name, line) from None
            _check(text, name, line)
            end = text.rfind(b"\n") + 1
            whole, unfinished = text[:end], text[end:]
            if at_end and unfinished:
                whole += unfinished + b"\n"
            if whole:
                yield line, whole
                line += whole.count(b"\n")


def read_lines(path: str, encoding: str, limit: int, too_long: str) -> list[str]:
    """All lines of a small file."""
    text = bytearray()
    for line, block in read_blocks(path, encoding):
        text += block
        if len(text) > limit:
            raise InputError(too_long, display_name(path), line)
    return to_text(bytes(text)).split("\n")[:-1]


def _open(path: str) -> AbstractContextManager[Any]:
    if path == STDIN:
        return nullcontext(sys.stdin.buffer)
    if path.lower().endswith(".gz"):  # buffered, so that a read gives a full block
        return io.BufferedReader(gzip.GzipFile(path), BLOCK_BYTES)
    return Path(path).open("rb")


def _check(text: bytes, name: str, line: int) -> None:
    if (at := text.find(b"\0")) >= 0:
        cause = "holds a NUL byte, so it is not text; for UTF-16 without a byte-order mark use --encoding"
        raise InputError(cause, name, line + text.count(b"\n", 0, at))
    if len(text) > limits.LINE_BYTES and text.find(b"\n", 0, limits.LINE_BYTES + 1) < 0:
        raise InputError(
            f"the line is longer than {limits.LINE_BYTES:,} bytes; put one token on a line", name, line
        )
