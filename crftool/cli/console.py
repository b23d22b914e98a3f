"""Printing of results to standard output, and of progress to standard error."""

import logging
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from crftool.base.safe_text import json_text, printable

log = logging.getLogger(__name__)


def be_quiet() -> None:
    logging.getLogger("crftool").setLevel(logging.WARNING)


def write_lines(lines: Iterable[str]) -> None:
    """Print a report for people, with any control characters escaped."""
    text = "".join(printable(line).rstrip(" ") + "\n" for line in lines)
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))


def write_bytes(content: bytes) -> None:
    sys.stdout.buffer.write(content)


def write_json(value: Any, indent: int | None = 2) -> None:
    sys.stdout.buffer.write(json_text(value, indent).encode() + b"\n")


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Return the rows as lines with aligned columns.

    `align` has < or > for each column. Its last character serves all further columns.
    """
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    sides = align.ljust(len(widths), align[-1])
    return ["  ".join(map(_padded, row, widths, sides)) for row in cells]


def _padded(cell: str, width: int, side: str) -> str:
    gap = " " * (width - _width(cell))
    return cell + gap if side == "<" else gap + cell


def _width(text: str) -> int:
    """Return the number of terminal cells that the text takes."""
    shown = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in ("W", "F") else 1 for c in shown)


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"


def scores(f1: float | None, accuracy: float) -> str:
    text = f"accuracy {percent(accuracy)}"
    return text if f1 is None else f"F1 {percent(f1)}, {text}"


class Progress:
    """A display of progress: a bar on a terminal, and elsewhere a line for each step."""

    def __init__(self, unit: str, total: int | None, done: int = 0) -> None:
        self.unit = unit
        self.done = done
        self.bar = None
        if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
            from tqdm import tqdm

            self.bar = tqdm(total=total, initial=done, unit=unit, leave=False, dynamic_ncols=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()

    def reach(self, done: int, total: int | None) -> None:
        """Move the bar, if there is one, without printing a line."""
        if self.bar is not None:
            self.bar.total = total
            self.bar.update(done - self.bar.n)

    def step(self, text: str) -> None:
        """Count one more step, and show the text that describes it."""
        self.done += 1
        if self.bar is None:
            log.info("%s %d: %s", self.unit, self.done, text)
        else:
            self.bar.set_postfix_str(text, refresh=False)
            self.bar.update()
