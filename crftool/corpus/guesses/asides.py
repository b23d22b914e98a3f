"""Finding the lines of a table that are not tokens: comments, and the marks between documents."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator

from crftool.corpus.cells import split_line
from crftool.corpus.layout import Layout
from crftool.corpus.reading import NONE
from crftool.corpus.text.strings import to_bytes, to_text

DOCUMENT_START = "-DOCSTART-"
METADATA = re.compile(rb"# [\w:.-]+ = ")  # Such a comment may stand anywhere.
PROSE_COMMENT = re.compile(r"#+ .*\t")  # A row would not have a space before its first tab.
PROBABILITY_LINE = re.compile(r"# (\d+ )?[01]\.\d{6}")  # a line that tag -v or tag -n writes


def find_asides(
    text: bytes, first_line: int, prefix: str | None, is_comment: Callable[[str], bool]
) -> dict[int, str]:
    """Return the comments and document marks in some text, by line number.

    Unless the user gave their prefix, comments start with #, pass `is_comment`, and either come before a
    sentence or look like metadata.
    """
    found = dict(_lines_starting(text, DOCUMENT_START))
    if prefix is None:
        ends = {start + len(line) for start, line in found.items()}
        for start, line in _lines_starting(text, "#"):
            previous = text[text.rfind(b"\n", 0, max(start - 1, 0)) + 1 : start]
            is_between_sentences = not previous.strip(b" \t,;\n") or start - 1 in ends
            may_be_comment = is_between_sentences or METADATA.match(line)
            if may_be_comment and is_comment(to_text(line)):
                found[start] = line
                ends.add(start + len(line))
    elif prefix != NONE:
        found.update(_lines_starting(text, prefix))

    numbered = {}
    number = first_line
    counted = 0
    for start in sorted(found):
        number = number + text.count(b"\n", counted, start)
        counted = start
        numbered[number] = to_text(found[start])
    return numbered


def repeated_headers(text: bytes, first_line: int, header: str) -> dict[int, str]:
    """Return the lines that repeat the header, by number. Files that were joined have one each."""
    wanted = to_bytes(header)
    if wanted not in text:
        return {}
    lines = enumerate(text.split(b"\n"), first_line)
    return {number: to_text(line) for number, line in lines if line.removeprefix(BOM_UTF8) == wanted}


def _lines_starting(text: bytes, prefix: str) -> Iterator[tuple[int, bytes]]:
    """Yield the byte offset and the text of each line that starts with the prefix."""
    wanted = to_bytes(prefix)
    start = text.find(wanted)
    while start >= 0:
        end = text.index(b"\n", start)
        if start == 0 or text[start - 1] == ord("\n"):
            yield start, text[start:end]
        start = text.find(wanted, end)


def cannot_be_row(line: str, layout: Layout, labels: Collection[str]) -> bool:
    """Whether a line that starts with # must be a comment, and not a hashtag or the token # itself."""
    if PROBABILITY_LINE.fullmatch(line):
        return False
    if 0 in layout.numbering:
        return True
    cells = split_line(line, layout.separator)
    is_hashtag = bool(cells[0].split(" ")[0].strip("#"))
    if PROSE_COMMENT.match(line) and not any(cell in labels for cell in cells[1:]):
        return True
    if len(cells) == layout.width:
        label = cells[-1 if layout.label is None else layout.label].strip()
        return layout.width > 1 and not is_hashtag and label not in labels and _is_no_label(label, layout)
    if len(cells) == 1:
        return not is_hashtag or " " in line or "=" in line
    lacks_a_cell = layout.is_ragged or len(cells) == layout.width - 1
    return not (lacks_a_cell and cells[-1] in labels)


def _is_no_label(cell: str, layout: Layout) -> bool:
    """Whether a cell cannot be a label, like the domain=train that ends a comment."""
    is_no_chunk_label = layout.spelling is not None and not layout.spelling.split(cell) and not cell.isupper()
    return is_no_chunk_label or "=" in cell.strip("=")
