"""Regrouping the lines of a table so that no sentence is split between batches."""

import re
from collections.abc import Callable, Iterator

from crftool import limits
from crftool.corpus.open_file import OpenFile
from crftool.text.decoding import count_lines

# Given a block of lines and the first one's number: where its last sentence starts, if that is certain.
Divider = Callable[[bytes, int], int | None]


def after_last_blank_line(separator: str) -> Divider:
    through_last_blank = re.compile(rb"(?s)(?:.*\n)?[ \t%s]*\n" % re.escape(separator.encode()))
    return lambda block, _: match.end() if (match := through_last_blank.match(block)) else None


def after_any_line(block: bytes, _: int) -> int:
    return len(block)


def whole_sentences(file: OpenFile, divide: Divider) -> Iterator[tuple[int, bytes]]:
    """Yield (the first line's number, whole lines) as soon as a sentence's end has arrived."""
    waiting: list[bytes] = []
    first_line, size = 1, 0
    for line, block in file.text.blocks():
        end = divide(block, line)
        if end is not None:
            yield first_line, b"".join([*waiting, block[:end]])
            first_line = line + count_lines(block[:end])
            block = block[end:]
            waiting = []
            size = 0
        waiting.append(block)
        size += len(block)
        if size > limits.SENTENCE_BYTES or line - first_line > limits.SENTENCE_ROWS:
            most = f"{limits.SENTENCE_ROWS:,} rows or {limits.SENTENCE_BYTES >> 20} MiB"
            cause = f"this sentence has more than {most}; end sentences with blank lines, or see --classify"
            raise file.error(cause, first_line)
    if size:
        yield first_line, b"".join(waiting)
