"""How a table is cut up: its separator, its header, and whether its rows are ragged."""

import re
from dataclasses import replace

import numpy as np

from crftool import limits
from crftool.corpus.cells import Cells, split_cells, split_line
from crftool.corpus.chunks import Chunking
from crftool.corpus.guesses.asides import find_asides
from crftool.corpus.guesses.file_format import suffix_of
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.reading import BLANKS
from crftool.corpus.strings import to_text
from crftool.errors import InputError
from crftool.settings import COLUMNS, CSV

WORD_HEADING = re.compile(r"(?i)(word|token|form|text|char(acter)?)s?")
LABEL_HEADING = re.compile(
    r"(?i)((ner?|entity|iob2?|bio|gold|true)([ _-]?(tag|label))?|tag|label|class|target)s?"
)
SENTENCE_HEADING = re.compile(r"(?i)sent(ence)?[ _-]?(#|id|idx|index|no|nr|num(ber)?)?")
ID_HEADING = re.compile(
    r"(?i)#|unnamed: 0|((doc(ument)?|tok(en)?|word|row)[ _-]?)?(id|idx|index)|doc(ument)?"
)
OTHER_HEADING = re.compile(
    r"(?i)(lemma|[ux]?pos|chunk|pred(ict(ed|ion))?|feat(ure)?|col(umn)?)s?([ _-]?(tag|label|\d+)s?)?"
)
HEADINGS = WORD_HEADING, LABEL_HEADING, SENTENCE_HEADING, ID_HEADING, OTHER_HEADING
SEPARATOR_LINE = re.compile(rb"sep=.\n")  # by which Excel is told the separator
RAGGED_SHARE = 0.05  # of rows; fewer with another width are slips


def is_heading(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in HEADINGS)


def table_of(file: OpenFile) -> tuple[Layout, Cells, set[int]]:
    """The layout, still without roles; the sample's rows; and the lines above them that head the file."""
    reading, sample = file.reading, file.sample
    heading_lines = {1} if SEPARATOR_LINE.match(sample) else set()
    asides = find_asides(sample, 1, reading.comments, lambda _: True)
    separator, cells = _separator(file, {*asides, *heading_lines})
    if not len(cells.widths):  # then what looked like comments may be all the rows there are
        asides = find_asides(sample, 1, reading.comments, lambda line: "=" in line or line.count(" ") > 4)
        separator, cells = _separator(file, {*asides, *heading_lines})
    if not len(cells.widths):
        return Layout(separator=separator), cells, heading_lines
    if cells.usual_width > limits.COLUMNS:
        cause = f"more than {limits.COLUMNS:,} columns; put one token on a line or, for raw text, use --text"
        raise file.error(cause, int(cells.lines[0]))

    layout = Layout(width=cells.usual_width, separator=separator)
    if header := _header(file, layout, cells, asides):
        line, names = header
        heading_lines.add(line)
        width = max(len(names), layout.width) if separator != BLANKS else layout.width
        layout = replace(layout, width=width, names=names, has_header=True)
        cells = split_cells(sample, (file.name, 1), separator, width, {*asides, *heading_lines})
    is_named_csv = reading.input_format == CSV or (reading.input_format is None and reading.separator is None)
    is_csv = separator not in (BLANKS, "\t") and (is_named_csv or layout.has_header)
    return (
        _with_raggedness(file, replace(layout, format=CSV if is_csv else COLUMNS), cells),
        cells,
        heading_lines,
    )


def _separator(file: OpenFile, skipped: set[int]) -> tuple[str, Cells]:
    def cells_at(separator: str) -> Cells:
        return split_cells(file.sample, (file.name, 1), separator, skipped=skipped)

    def evenness(cells: Cells) -> float:
        return float(np.mean(cells.widths == cells.usual_width)) if cells.widths.max(initial=0) > 1 else 0

    if file.reading.separator:
        return file.reading.separator, cells_at(file.reading.separator)
    if file.reading.input_format == CSV or suffix_of(file.text.path) == ".csv":
        refusals = []
        for separator in sorted(",;|", key=lambda mark: -file.sample.count(mark.encode())):
            try:
                if evenness(cells := cells_at(separator)) > 0.5 and cells.usual_width > 1:
                    return separator, cells
            except InputError as error:
                refusals.append(error)
        if refusals and b"\t" not in file.sample and file.sample.count(b" ") < file.sample.count(b"\n") / 2:
            raise refusals[0]
        if evenness(cells_at(BLANKS)) < 0.5 or cells_at(BLANKS).usual_width == 1:
            return ",", cells_at(",")
    cells = cells_at(BLANKS)
    if not cells.is_even and b"\t" in file.sample:
        tabbed = cells_at("\t")
        if tabbed.usual_width > 1 and evenness(tabbed) > evenness(cells):
            return "\t", tabbed
    return BLANKS, cells


def _header(
    file: OpenFile, layout: Layout, cells: Cells, asides: dict[int, str]
) -> tuple[int, tuple[str, ...]] | None:
    """Its line and its names."""
    if file.reading.header is False:
        return None

    def names_on(line: int) -> tuple[str, ...]:
        text = to_text(file.sample.split(b"\n", line)[line - 1])
        names = [name.strip(" \t") for name in split_line(text, layout.separator)]
        while len(names) > layout.width and not names[-1]:
            names.pop()
        return tuple(names)

    first = int(cells.lines[0])
    if first - 1 in asides:  # a header may start with #, the name of a column of numbers
        names = names_on(first - 1)
        if len(names) == layout.width > 2 and all(map(is_heading, names)):
            return first - 1, names
    names, reading = names_on(first), file.reading
    named = {reading.word_column, reading.label_column, reading.sentence_column} - {None}
    is_named = any(name in named and not name.isdecimal() for name in names)
    return (
        (first, names) if reading.header or is_named or _cannot_be_data(file, layout, cells, names) else None
    )


def _cannot_be_data(file: OpenFile, layout: Layout, cells: Cells, names: tuple[str, ...]) -> bool:
    known = file.expected.labels.names if file.expected.labels else []
    if (
        len(names) < layout.width
        or (len(names) > layout.width and layout.separator == BLANKS)
        or names[-1] in known
    ):
        return False
    last = cells.ragged_column(-1)
    if last.counts()[last.codes[0]] > 1:
        return False
    is_csv = layout.separator not in (BLANKS, "\t")
    headings = sum(map(is_heading, names))
    if headings >= min(2, len(names) + (not is_csv)) and (is_heading(names[-1]) or headings > 2):
        return True
    if file.expected.shape.label_name in names and headings + is_csv:
        return True
    if not is_csv or not names[-1] or len(last.values) > limits.CHAIN_LABELS:
        return False
    # A CSV file usually has a header, in whatever language. It shows as a stranger among chunk labels.
    chunking = Chunking(last.values.as_texts()[1:])
    return chunking.marks_chunks and not chunking.spelling.split(names[-1]) and names[-1] != chunking.outside


def _with_raggedness(file: OpenFile, layout: Layout, cells: Cells) -> Layout:
    """Rows may differ in width where they regularly do, and where no column that is read is affected."""
    read, shape = file.expected.columns_read, file.expected.shape
    if not len(cells.widths) or layout.has_header:
        return layout
    narrowest = int(cells.widths.min())
    needed = narrowest - 1 if read is None else max(read, default=0) + 1
    is_regular = np.sum(cells.widths != layout.width) >= max(3, RAGGED_SHARE * len(cells.widths))
    is_habit = (
        read is not None and is_regular and narrowest >= needed + 2 and _share_tags(cells, layout.width)
    )
    if not (file.reading.ragged or is_habit or (shape.is_ragged and not cells.is_even)):
        return layout
    has_labels = file.purpose is not Purpose.TAG
    return replace(layout, is_ragged=True, width=max(needed, 1) + has_labels)


def _share_tags(cells: Cells, usual_width: int) -> bool:
    """Whether the odd rows end as the usual ones do, in one of few values. Lines of prose do not."""
    last, is_usual = cells.ragged_column(-1), cells.widths == usual_width
    is_tag = 2 * len(last.values) <= len(last.codes) and last.share(lambda cell: cell.strip(".!?")) > 0.5
    return is_tag and bool(np.isin(last.codes[~is_usual], last.codes[is_usual]).mean() >= 0.75)
