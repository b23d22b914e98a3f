"""Which format a file is in, from its name and its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from crftool.base import settings
from crftool.corpus.cells import CELL
from crftool.corpus.guesses.foreign import check_text_is_ours
from crftool.corpus.labels.chunks import Chunking, in_every_spelling
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.text.strings import to_text
from crftool.corpus.text.tokeniser import UNSPACED_RUN

JSON = "json"  # some format of records; guesses/fields.py tells which
LINES_JUDGED = 200
BIAS = "bias"  # the attribute that every token of CRFsuite's data usually has

JSON_START = re.compile(
    rb'\s*(?:(?:\[\s*)?\{\s*"(?:\\.|[^"\\\n])*"[ \t]*:|\[\s*\[\s*"(?:\\.|[^"\\\n])*",\s*\{)'
)
ATTRIBUTE = re.compile(r"[^=]=|[^\d:]:[-+.\d]|\\:")
CONLLU_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){2}\t(_|[^\t]*=[^\t]*)")


def is_brat(path: str) -> bool:
    is_paired = path.endswith(".txt") and Path(path).with_suffix(".ann").is_file()
    return is_paired or path.endswith(".ann") or Path(path).is_dir()


def is_conllu(file: OpenFile) -> bool:
    """Lines to tag are answered one by one, so only their file's name can tell."""
    if file.text.suffix == ".conllu":
        return True
    lines = [] if file.purpose.writes_back else _first_lines(file.sample)
    return bool(lines) and all(map(CONLLU_ROW.fullmatch, lines))


def format_of(file: OpenFile) -> str:
    if file.expected.shape.format == settings.CRFSUITE:
        return settings.CRFSUITE
    if is_brat(file.text.path):
        return settings.BRAT
    tokeniser = file.expected.shape.tokeniser
    is_for_segmenter = tokeniser is not None and tokeniser.is_segmenter
    if file.text.suffix == ".conllu":
        has_words_to_find = is_for_segmenter and file.expected.shape.format != settings.CONLLU
        return settings.SEGMENTED if has_words_to_find else settings.CONLLU
    if file.reading.separator or file.reading.header or file.text.suffix == ".csv":
        check_text_is_ours(file)
        return settings.COLUMNS

    if file.text.suffix == ".json" and b"".join(file.sample.split()) == b"[]":
        return JSON
    # Records and lines to segment are answered one by one, so those formats are told from the first.
    opening = file.text.peek(lambda start: b"\n" in start.lstrip())
    may_be_json = opening.lstrip().startswith((b"{", b"["))
    if may_be_json and (JSON_START.match(opening) or JSON_START.match(file.sample)):
        return JSON
    if not (is_for_segmenter and file.purpose.writes_back):
        check_text_is_ours(file)
    if is_for_segmenter:
        return settings.COLUMNS if _are_rows_of_characters(file, opening) else settings.SEGMENTED

    lines = _first_lines(file.sample)
    if not lines or file.expected.shape.are_examples:
        return settings.COLUMNS
    if all(map(CONLLU_ROW.fullmatch, lines)):
        return settings.CONLLU
    if file.expected.columns_read is None and _list_attributes([line.split("\t") for line in lines]):
        return settings.CRFSUITE
    if _are_tagged_words(file, [CELL.findall(line) for line in lines]):
        return settings.WORD_TAG
    if file.purpose is Purpose.LEARN and _are_spaced_words([line.split() or [line] for line in lines]):
        return settings.SEGMENTED
    return settings.COLUMNS


def _first_lines(text: bytes) -> list[str]:
    """Less blank ones, and those that may be comments."""
    lines = map(to_text, text.split(b"\n", LINES_JUDGED)[:LINES_JUDGED])
    return [line for line in lines if line.strip(" \t") and not line.startswith("#")]


def mark_before_tags(cells: Sequence[str]) -> str | None:
    """The one between word and tag, if these are such as word/tag. Dates and fractions are not."""
    for mark in "/_|":
        tags = [cell.rpartition(mark)[2] for cell in cells if mark in cell[1:-1]]
        if len(tags) >= 0.9 * len(cells) and 2 * sum(map(str.isdecimal, tags)) < len(tags):
            return mark
    return None


def _list_attributes(rows: list[list[str]]) -> bool:
    """As CRFsuite's lines do: a label, and then such as w[0]=the or length:3. Columns end in their label.

    A line may also end in a mark such as __EOS__.
    """

    def are_attributes(cells: list[str]) -> bool:
        return 2 * sum(ATTRIBUTE.search(cell) is not None for cell in cells) > len(cells)

    firsts = [row[0] for row in rows]
    lasts = [row[-1] for row in rows if not row[-1].startswith("__")]
    if min(map(len, rows)) < 2 or max(map(len, rows)) < 3 or are_attributes(firsts):
        return False
    others = [cell for row in rows for cell in row[1:] if cell != BIAS]
    starts_with_chunks = Chunking(firsts).marks_chunks
    is_ragged = len(set(map(len, rows))) > 1
    if starts_with_chunks and len(rows) > 2 and len({row[1] for row in rows}) == 1:  # such as bias
        return True
    may_start_with_label = starts_with_chunks or is_ragged or 2 * len(set(firsts)) <= len(rows)
    return may_start_with_label and are_attributes(others) and are_attributes(lasts)


def _are_tagged_words(file: OpenFile, rows: list[list[str]]) -> bool:
    cells = [cell for row in rows for cell in row]
    known = file.expected.labels
    if len(cells) < 2 * len(rows) or not (mark := mark_before_tags(cells)):
        return False
    tags = [cell.rpartition(mark)[2] for cell in cells]
    # The columns of a model's corpus may be like this, so its labels must bear the reading out.
    if known and file.expected.shape.format != settings.WORD_TAG:
        labels = in_every_spelling(known.names)
        return 2 * sum(tag in labels for tag in tags) > len(tags)
    is_even = len(rows) > 5 and len(set(map(len, rows))) == 1
    return not is_even or 2 * len(set(tags)) <= len(tags)


def _are_rows_of_characters(file: OpenFile, opening: bytes) -> bool:
    """As opposed to lines for a segmenter to cut. Bare characters are rows only if its corpus had rows."""
    labels = file.expected.labels.names if file.expected.labels else []
    knows_rows = file.expected.shape.format != settings.SEGMENTED

    def is_row(line: str) -> bool:
        *cells, last = CELL.findall(line)
        return last in labels if cells else knows_rows and len(last) == 1

    lines = _first_lines(file.sample if knows_rows else opening)
    return 2 * sum(map(is_row, lines)) > len(lines)


def _are_spaced_words(rows: list[list[str]]) -> bool:
    """In a script that has no spaces. Unlike rows, such lines differ in length, and do not end in tags."""
    text = "".join(cell for row in rows for cell in row)
    is_unspaced = 2 * len(UNSPACED_RUN.sub("", text)) < len(text)
    ends_in_tags = all(row[-1].isascii() and row[-1][0].isalpha() for row in rows)
    [(usual_width, count)] = Counter(map(len, rows)).most_common(1)
    is_even = count >= 0.9 * len(rows) and (usual_width < 4 or len(rows) > 3)
    return is_unspaced and not ends_in_tags and not is_even
