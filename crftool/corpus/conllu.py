"""CoNLL-U: ten tab-separated columns, among lines that are not tokens and pass through untouched."""

import re
from collections.abc import Sequence

from crftool.corpus.sentences import CONLLU_COLUMNS, Sentences
from crftool.corpus.strings import to_bytes
from crftool.errors import OptionError
from crftool.safe_text import quoted

# A comment, a multi-word range such as 3-4, or an empty node such as 8.1.
NOT_A_TOKEN = re.compile(rb" *(?:#|\d+[-.]\d+\t)")


def has_suffix(path: str) -> bool:
    return path.lower().removesuffix(".gz").endswith(".conllu")


def column_number(column: str) -> int:
    """Of a column given by its number or by its CoNLL-U name."""
    if not column.isdecimal() and column.upper() not in CONLLU_COLUMNS:
        raise OptionError(
            f"--label-column takes a number, from 0, or a name such as UPOS; not {quoted(column)}"
        )
    return int(column) if column.isdecimal() else CONLLU_COLUMNS.index(column.upper())


def with_labels(sentences: Sentences, column: int, labels: Sequence[str]) -> bytes:
    """The text that the sentences were read from, with one column replaced."""
    first_line, text = sentences.verbatim
    lines = text.split(b"\n")
    for number, label in zip(sentences.lines.tolist(), labels, strict=True):
        cells = lines[number - first_line].split(b"\t")
        cells[column] = to_bytes(label)
        lines[number - first_line] = b"\t".join(cells)
    text = b"\n".join(lines)
    return text if text.endswith(b"\n\n") else text + b"\n"
