"""Guessing a file's format from its name and its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from crftool.base import settings
from crftool.base.files import head_of
from crftool.corpus.cells import CELL
from crftool.corpus.guesses.contents import MAJORITY
from crftool.corpus.guesses.foreign import check_has_no_markup, check_text_is_ours
from crftool.corpus.guesses.sentence_cells import sentence_table
from crftool.corpus.labels.chunks import Chunking, in_every_spelling
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.text.characters import UNSPACED_RUN
from crftool.corpus.text.decoding import STDIN
from crftool.corpus.text.strings import to_text

JSON = "json"  # This stands for any format of records. guesses/fields.py tells which.
LINES_JUDGED = 200
BIAS = "bias"  # the attribute that every token of CRFsuite's data usually has
FEWEST_ATTRIBUTE_CELLS = 2  # Every line of CRFsuite's data has a label and at least one attribute.
FEWEST_CELLS_IN_WIDEST = 3  # Some line has more, or else the file is plain columns.
FEWEST_BIAS_ROWS = 3  # A second cell that is the same in so many rows is taken for a bias.
USES_PER_LABEL = 2  # Values that occur this often on average may be labels or tags.
TAGGED_SHARE = 0.9  # In lines of word/tag, at least this share of the cells hold the mark.
TAGGED_WORDS_PER_LINE = 2  # Such lines average at least so many cells.
FEWEST_EVEN_TAGGED_LINES = 6  # So many such lines of one width suggest columns instead.
# Lines in an unspaced script are columns if nearly all have one width, and they are narrow or not too few.
EVEN_SHARE = 0.9
NARROW_WIDTH = 3
FEWEST_EVEN_WIDE_LINES = 4

SEQ_NAMES = ("seq.in", "seq.out")
BY_SUFFIX = {".parquet": settings.PARQUET, ".spacy": settings.SPACY}
PARQUET_MAGIC = b"PAR1\x15"  # The last byte opens the first page's header, and is in no text.
# The first pattern that matches the start of a file gives its format.
BY_START = {
    settings.ENAMEX: re.compile(r"(?:[^<]*<)+?(?i:(?:ENAMEX|TIMEX|NUMEX)\s[^<>]{0,200}?TYPE\s*=)"),
    # Without a declaration, it takes a root, a child, and some element with its text on one line.
    settings.XML: re.compile(
        r"\s*(?:<\?xml |<!DOCTYPE |(?=<\w+(?: \w+=.*)?>\s*<\w+[ >])(?:[^<]*<)+?(\w+)>[^<>\n]+</\1>)"
    ),
    settings.PUBTATOR: re.compile(r"\s*([^|\s]+)\|t\|.*\n(?:\1\|a\||\1\t\d|\s*[^|\s]+\|t\|)"),
}
# This matches the start of an object or of one of spaCy's pairs, by itself or in an array.
JSON_START = re.compile(
    rb'\s*(?:\[\s*)?(?:\{\s*"(?:\\.|[^"\\\n])*"[ \t]*:|\[\s*"(?:\\.|[^"\\\n])*",\s*(?:\{|\[\s*[][]))'
)
ATTRIBUTE = re.compile(r"[^=]=|[^\d:]:[-+.\d]|\\:")
CONLLU_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){2}\t(_|[^\t]*=[^\t]*)")


def is_brat(path: str) -> bool:
    """Whether a path is a folder, an .ann file, or a .txt file with an .ann file beside it."""
    is_paired = path.endswith(".txt") and Path(path).with_suffix(".ann").is_file()
    return is_paired or path.endswith(".ann") or Path(path).is_dir()


def is_conllu(file: OpenFile) -> bool:
    """Whether a file is in CoNLL-U.

    Lines to tag are answered one by one, so for those only the file's name can tell.
    """
    if file.text.suffix == ".conllu":
        return True
    lines = [] if file.purpose.writes_back else _first_lines(file.sample)
    return bool(lines) and all(map(CONLLU_ROW.fullmatch, lines))


def format_of(file: OpenFile) -> str:
    """Return the name of the file's format, or JSON for any format of records."""
    if file.expected.shape.format == settings.CRFSUITE:
        return settings.CRFSUITE
    if is_brat(file.text.path):
        return settings.BRAT
    if by_name := _format_by_name(file):
        return by_name
    tokeniser = file.expected.shape.tokeniser
    is_for_segmenter = tokeniser is not None and tokeniser.is_segmenter
    if file.text.suffix == ".conllu":
        has_words_to_find = is_for_segmenter and file.expected.shape.format != settings.CONLLU
        return settings.SEGMENTED if has_words_to_find else settings.CONLLU
    if file.reading.separator or file.reading.header or file.text.suffix == ".csv":
        check_text_is_ours(file)
        check_has_no_markup(file)
        return settings.SENTENCE_ROWS if sentence_table(file) else settings.COLUMNS

    if file.text.suffix == ".json" and b"".join(file.sample.split()) == b"[]":
        return JSON
    # Records and lines to segment are answered one by one, so those formats are told from the first.
    opening = file.text.peek(lambda start: b"\n" in start.lstrip())
    may_be_json = opening.lstrip().startswith((b"{", b"["))
    if may_be_json and (JSON_START.match(opening) or JSON_START.match(file.sample)):
        return JSON
    if not (is_for_segmenter and file.purpose.writes_back):
        check_text_is_ours(file)
        if by_start := next((name for name, x in BY_START.items() if x.match(to_text(file.sample))), None):
            return by_start
        if file.text.suffix == ".xml":
            return settings.XML
        check_has_no_markup(file)
    if is_for_segmenter:
        return settings.COLUMNS if _are_rows_of_characters(file, opening) else settings.SEGMENTED

    lines = _first_lines(file.sample)
    if not lines or file.expected.shape.are_examples:
        return settings.COLUMNS
    if all(map(CONLLU_ROW.fullmatch, lines)):
        return settings.CONLLU
    if sentence_table(file):
        return settings.SENTENCE_ROWS
    if file.expected.columns_read is None and _are_attribute_lines([line.split("\t") for line in lines]):
        return settings.CRFSUITE
    if _are_tagged_words(file, [CELL.findall(line) for line in lines]):
        return settings.WORD_TAG
    if file.purpose is Purpose.LEARN and _are_spaced_words([line.split() or [line] for line in lines]):
        return settings.SEGMENTED
    return settings.COLUMNS


def _format_by_name(file: OpenFile) -> str | None:
    """Return the format of a file whose name tells it, or that is not text."""
    path = file.text.path
    if Path(path).name in SEQ_NAMES:
        return settings.SEQ
    if path != STDIN and head_of(path).startswith(PARQUET_MAGIC):
        return settings.PARQUET
    return BY_SUFFIX.get(Path(path).suffix.lower())


def _first_lines(text: bytes) -> list[str]:
    """Return the first lines of the text, without blank ones and those that may be comments."""
    lines = map(to_text, text.split(b"\n", LINES_JUDGED)[:LINES_JUDGED])
    return [line for line in lines if line.strip(" \t") and not line.startswith("#")]


def mark_before_tags(cells: Sequence[str]) -> str | None:
    """Return the mark between word and tag, if the cells look like word/tag. Dates and fractions do not."""
    for mark in "/_|":
        tags = [cell.rpartition(mark)[2] for cell in cells if mark in cell[1:-1]]
        if len(tags) >= TAGGED_SHARE * len(cells) and sum(map(str.isdecimal, tags)) < MAJORITY * len(tags):
            return mark
    return None


def _are_attribute_lines(rows: list[list[str]]) -> bool:
    """Whether the rows are CRFsuite's: a label, and then attributes such as w[0]=the or length:3.

    Such a line may also end in a mark such as __EOS__. Plain columns, by contrast, end in their label.
    """

    def are_attributes(cells: list[str]) -> bool:
        return sum(ATTRIBUTE.search(cell) is not None for cell in cells) > MAJORITY * len(cells)

    firsts = [row[0] for row in rows]
    lasts = [row[-1] for row in rows if not row[-1].startswith("__")]
    widths = set(map(len, rows))
    if min(widths) < FEWEST_ATTRIBUTE_CELLS or max(widths) < FEWEST_CELLS_IN_WIDEST or are_attributes(firsts):
        return False
    others = [cell for row in rows for cell in row[1:] if cell != BIAS]
    starts_with_chunks = Chunking(firsts).marks_chunks
    is_ragged = len(widths) > 1
    has_bias = len(rows) >= FEWEST_BIAS_ROWS and len({row[1] for row in rows}) == 1
    if starts_with_chunks and has_bias:
        return True
    may_start_with_label = starts_with_chunks or is_ragged or USES_PER_LABEL * len(set(firsts)) <= len(rows)
    return may_start_with_label and are_attributes(others) and are_attributes(lasts)


def _are_tagged_words(file: OpenFile, rows: list[list[str]]) -> bool:
    """Whether each row is a sentence of word/tag cells."""
    cells = [cell for row in rows for cell in row]
    known = file.expected.labels
    if len(cells) < TAGGED_WORDS_PER_LINE * len(rows) or not (mark := mark_before_tags(cells)):
        return False
    tags = [cell.rpartition(mark)[2] for cell in cells]
    # The columns of a model's corpus may be like this, so its labels must bear the reading out.
    if known and file.expected.shape.format != settings.WORD_TAG:
        labels = in_every_spelling(known.names)
        return sum(tag in labels for tag in tags) > MAJORITY * len(tags)
    is_even = len(rows) >= FEWEST_EVEN_TAGGED_LINES and len(set(map(len, rows))) == 1
    return not is_even or USES_PER_LABEL * len(set(tags)) <= len(tags)


def _are_rows_of_characters(file: OpenFile, opening: bytes) -> bool:
    """Whether a file for a segmenter has a character on each row, rather than lines to segment.

    Characters without labels count as rows only if the segmenter's corpus had rows.
    """
    labels = file.expected.labels.names if file.expected.labels else []
    knows_rows = file.expected.shape.format != settings.SEGMENTED

    def is_row(line: str) -> bool:
        *cells, last = CELL.findall(line)
        return last in labels if cells else knows_rows and len(last) == 1

    lines = _first_lines(file.sample if knows_rows else opening)
    return sum(map(is_row, lines)) > MAJORITY * len(lines)


def _are_spaced_words(rows: list[list[str]]) -> bool:
    """Whether the lines are words with spaces between, in a script that normally has none.

    Unlike rows of a table, such lines differ in length, and do not end in tags.
    """
    text = "".join(cell for row in rows for cell in row)
    is_unspaced = len(UNSPACED_RUN.sub("", text)) < MAJORITY * len(text)
    ends_in_tags = all(row[-1].isascii() and row[-1][0].isalpha() for row in rows)
    [(usual_width, count)] = Counter(map(len, rows)).most_common(1)
    may_be_table = usual_width <= NARROW_WIDTH or len(rows) >= FEWEST_EVEN_WIDE_LINES
    is_even = count >= EVEN_SHARE * len(rows) and may_be_table
    return is_unspaced and not ends_in_tags and not is_even
