"""Writing CSV back. It is read like any other table."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from crftool.arrays import Offsets
from crftool.corpus.cells import split_line
from crftool.corpus.layout import Layout
from crftool.corpus.original import ADDED_COLUMN, Original, Tagging
from crftool.text.strings import to_bytes, to_text
from crftool.text.style import TextStyle


@dataclass(frozen=True, eq=False)
class Spreadsheet(Original):
    """Each line stays as it is, quotes and all, and gains a cell."""

    text: bytes
    first_line: int
    rows: Offsets  # [N] each token's line
    header_lines: Sequence[int]
    layout: Layout
    style: TextStyle

    @property
    def stands_alone(self) -> bool:
        return self.layout.header_line is not None or bool(self.style.byte_order_mark)

    def saved_style(self) -> TextStyle:
        return self.style

    def write(self, tagging: Tagging) -> bytes:
        lines = dict(enumerate(to_text(self.text).split("\n"), self.first_line))
        separator = self.layout.separator
        added = dict(zip(self.rows.tolist(), tagging.labels.mapped(self._quoted).texts(), strict=True))
        added |= dict.fromkeys(self.header_lines, ADDED_COLUMN)
        for number, cell in added.items():
            line = lines[number]
            for _ in range(len(split_line(line, separator)) - self.layout.width):  # empty columns
                line = line.rpartition(separator)[0]
            lines[number] = line + separator + cell
        return to_bytes("\n".join(lines.values()))

    def _quoted(self, cell: str) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self.layout.separator, lineterminator="").writerow([cell])
        return line.getvalue()
