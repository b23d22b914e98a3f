"""The style in which a file saves its text: its byte-order mark and its line ends."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
DOUBLED_CR = "\r\r\n"  # Python's csv module ends lines so on Windows, in a file opened without newline="".
LINE_END = re.compile(f"{DOUBLED_CR}|\r\n|\r|\n")


@dataclass(frozen=True)
class TextStyle:
    """A file's byte-order mark and line end, which reading removes and a spreadsheet program needs back."""

    byte_order_mark: bytes = b""
    line_end: str = "\n"
    is_at_start: bool = True  # The text to be written is the first of its file.

    def applied(self, blocks: Iterable[bytes], encode: Callable[[bytes], bytes]) -> Iterator[bytes]:
        """Yield UTF-8 text in this style. `encode` is for a file whose encoding no mark declares."""
        if self.is_at_start:
            yield self.byte_order_mark
        encoding = MARKS.get(self.byte_order_mark)
        line_end = "\r\n" if self.line_end == DOUBLED_CR else self.line_end  # Excel would show blank rows.
        for block in blocks:
            text = block.replace(b"\n", line_end.encode())
            yield text.decode().encode(encoding) if encoding else encode(text)


def byte_order_mark(head: bytes) -> bytes:
    return next((mark for mark in MARKS if head.startswith(mark)), b"")


class LineEnds:
    """A translator of every kind of line end into a newline, for text that arrives in blocks."""

    def __init__(self) -> None:
        self.first: str | None = None  # how the first line ends
        self._held = ""  # the last block's final CRs, which an LF may follow

    def translate(self, block: str, is_last: bool) -> str:
        text = self._held + block
        held = 0 if is_last else text.endswith("\r") + text.endswith("\r\r")
        text, self._held = text[: len(text) - held], text[len(text) - held :]
        if self.first is None and (match := LINE_END.search(text)):
            self.first = match[0]
        if "\r" not in text:
            return text
        if self.first == DOUBLED_CR:  # In any other file, this is a line's end and then a blank line.
            text = text.replace(DOUBLED_CR, "\n")
        return text.replace("\r\n", "\n").replace("\r", "\n")
