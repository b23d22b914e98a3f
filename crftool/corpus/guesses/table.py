"""Guessing how a table is split up: its separator, its header, and whether its rows are ragged."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from crftool.base import limits
from crftool.base.arrays import offsets_of
from crftool.base.errors import InputError
from crftool.base.settings import CSV
from crftool.corpus.cells import Cells, split_cells, split_line
from crftool.corpus.guesses.asides import find_asides, repeated_headers
from crftool.corpus.guesses.contents import MAJORITY
from crftool.corpus.guesses.headings import is_heading
from crftool.corpus.labels.chunks import OUTSIDE, Chunking, Spelling
from crftool.corpus.labels.joining import JOINER
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import ADDED_PREFIX
from crftool.corpus.reading import BLANKS
from crftool.corpus.text.strings import to_text

SEPARATOR_LINE = re.compile(rb"sep=.\n")  # Such a line tells Excel the separator.
LONE_QUOTE = re.compile(rb'(?<![^ \t\n])"(?![^ \t\n])')  # A file that quotes its cells has none.
LABEL_STUDIO_COLUMN = "-X-"  # It follows the word in Label Studio's CoNLL, whose labels often have spaces.
FEWEST_COMMENT_SPACES = 5  # Where every line starts with #, one with so many spaces is still a comment.
FEWEST_HASH_HEADER_COLUMNS = 3  # A line that starts with # may be a header only if it has so many names.
SURE_HEADINGS = 3  # So many usual names make a row a header. One fewer will do if its last cell is one.
# Rows of another width are slips, unless there are at least this share of them and this many.
RAGGED_SHARE = 0.05
FEWEST_RAGGED_ROWS = 3
FEWEST_RAGGED_COLUMNS = 3  # Without a template, the narrowest of ragged rows must have so many cells.
LABEL_AND_UNREAD_COLUMN = 2  # With one, it must have so many beyond those that the template reads.
USES_PER_TAG = 2  # Values that occur this often on average may be tags.
FAMILIAR_END_SHARE = 0.75  # At least this share of the odd rows must end in a value that a usual row ends in.
FEWEST_LABELLED_COLUMNS = 2  # a word and its label


def table_of(file: OpenFile) -> tuple[Layout, Cells]:
    """Return the file's layout, still without roles for its columns, and the rows of its sample."""
    above = (1,) if SEPARATOR_LINE.match(file.sample) else ()
    # Until it is known what a row looks like, whatever may be a comment is left out, unless no row remains.
    asides = find_asides(file.sample, 1, file.reading.comments, lambda _: True)
    separator, cells = _separator(file, {*asides, *above})
    if not len(cells.widths):
        asides = find_asides(file.sample, 1, file.reading.comments, _is_surely_comment)
        separator, cells = _separator(file, {*asides, *above})
    may_quote = separator in (BLANKS, "\t") and not LONE_QUOTE.search(file.sample)
    layout = Layout(separator=separator, lines_above=above, may_quote=may_quote)
    if not len(cells.widths):
        return layout, cells
    if separator == BLANKS:
        cells = with_spaced_labels(cells, int(cells.widths.min()))
    if cells.usual_width > limits.COLUMNS:
        cause = f"more than {limits.COLUMNS:,} columns; put one token on a line or, for raw text, use --text"
        raise file.error(cause, int(cells.lines[0]))

    layout = _with_header(file, replace(layout, width=cells.usual_width), cells, asides)
    if layout.header_line:
        skipped = {*asides, *layout.lines_above, *repeated_headers(file.sample, 1, header_of(file, layout))}
        cells = split_cells(file.sample, (file.name, 1), separator, layout.width, skipped)
    else:
        layout = _with_raggedness(file, layout, cells)
    # Plain rows with a --separator are written back as crf_test writes them.
    is_plain = file.reading.separator and file.reading.input_format != CSV and not layout.header_line
    if layout.has_quoting and not is_plain:
        layout = replace(layout, format=CSV)
    return layout, cells


def _is_surely_comment(line: str) -> bool:
    return "=" in line or line.count(" ") >= FEWEST_COMMENT_SPACES


def header_of(file: OpenFile, layout: Layout) -> str:
    """Return the header's line, as it is written."""
    assert layout.header_line
    return _line(file, layout.header_line)


def _line(file: OpenFile, number: int) -> str:
    return to_text(file.sample.split(b"\n", number)[number - 1])


def _separator(file: OpenFile, skipped: set[int]) -> tuple[str, Cells]:
    """Return the user's separator or the likeliest one, and the sample's cells when split by it."""

    def cells_at(separator: str) -> Cells:
        return split_cells(file.sample, (file.name, 1), separator, skipped=skipped)

    if file.reading.separator:
        return file.reading.separator, cells_at(file.reading.separator)
    cells = cells_at(BLANKS)
    if file.reading.input_format == CSV or file.text.suffix == ".csv":
        marks = sorted(",;|", key=lambda mark: -file.sample.count(mark.encode()))
        for mark in marks:
            with suppress(InputError):  # The quotes may not pair up with this mark as the separator.
                if _evenness(marked := cells_at(mark)) > MAJORITY:
                    return mark, marked
        if _evenness(cells) <= MAJORITY and b"\t" not in file.sample:
            return marks[0], cells_at(marks[0])
    if not cells.is_even and b"\t" in file.sample and _evenness(tabbed := cells_at("\t")) > _evenness(cells):
        return "\t", tabbed
    return BLANKS, cells


def _evenness(cells: Cells) -> float:
    """Return the share of the rows that have the usual width, or 0 if that is a single column."""
    if not len(cells.widths) or cells.usual_width == 1:
        return 0.0
    return float(np.mean(cells.widths == cells.usual_width))


def _with_header(file: OpenFile, layout: Layout, cells: Cells, asides: dict[int, str]) -> Layout:
    """Return the layout with its header, if the first row or the comment above it is one."""
    reading = file.reading
    line = int(cells.lines[0])
    if reading.header is False:
        return layout
    if line - 1 in asides:  # A header may start with #, as the name of a column of numbers.
        names = _names_on(line - 1, file, layout)
        is_wide = layout.width >= FEWEST_HASH_HEADER_COLUMNS
        if is_wide and len(names) == layout.width and all(map(is_heading, names)):
            return _headed(layout, line - 1, names)
    names = _names_on(line, file, layout)
    asked_for = {reading.word_column, reading.label_column, reading.sentence_column}
    asked_for |= set(reading.label_column.split(JOINER) if reading.label_column else ())
    is_named = any(name in asked_for and not name.isdecimal() for name in names)
    if reading.header or is_named or _cannot_be_data(file, layout, cells, names):
        return _headed(layout, line, names)
    return layout


def _names_on(line: int, file: OpenFile, layout: Layout) -> tuple[str, ...]:
    names = [name.strip(" \t") for name in split_line(_line(file, line), layout.separator)]
    while len(names) > layout.width and not names[-1]:
        names.pop()
    return tuple(names)


def _headed(layout: Layout, line: int, names: tuple[str, ...]) -> Layout:
    """Return the layout with these names as its header, on that line."""
    width = layout.width if layout.separator == BLANKS else max(len(names), layout.width)
    return replace(
        layout, width=width, names=names, header_line=line, lines_above=(*layout.lines_above, line)
    )


def _cannot_be_data(file: OpenFile, layout: Layout, cells: Cells, names: tuple[str, ...]) -> bool:
    """Whether the first row, whose cells are `names`, must be a header rather than a token."""
    last = cells.ragged_column(-1)
    known = file.expected.labels
    fits = len(names) == layout.width or (len(names) > layout.width and layout.separator != BLANKS)
    copies = len(repeated_headers(file.sample, 1, _line(file, int(cells.lines[0]))))
    may_be_repeated = any(map(is_heading, names)) or layout.has_quoting
    uses_as_header = copies if may_be_repeated else 1
    recurs = last.counts()[last.codes[0]] > uses_as_header
    ends_in_a_label = recurs or (known is not None and names[-1] in known.numbers)
    if not fits or ends_in_a_label:
        return False
    usual_names = sum(map(is_heading, names))
    if usual_names >= SURE_HEADINGS or (usual_names == SURE_HEADINGS - 1 and is_heading(names[-1])):
        return True
    if names[-1] in (ADDED_PREFIX + name for name in names):
        return True
    if len(names) > 1 and set(names) <= set(file.expected.shape.names):
        return True
    if not layout.has_quoting or not names[-1] or len(last.values) > limits.CHAIN_LABELS:
        return False
    # A CSV file usually has a header, in whatever language. Its last name stands out among chunk labels.
    chunking = Chunking(last.values.as_texts()[1:])
    stands_out = not chunking.spelling.split(names[-1]) and names[-1] != chunking.outside
    return usual_names == len(names) or (chunking.marks_chunks and stands_out)


def _with_raggedness(file: OpenFile, layout: Layout, cells: Cells) -> Layout:
    """Return the layout marked as ragged, if its rows may differ in width.

    They may if the user or the model says so, or if they regularly do and no column that is read is affected.
    """
    read = file.expected.columns_read
    narrowest = int(cells.widths.min())
    needed = max(narrowest - 1, 1) if read is None else max(read, default=0) + 1
    odd_rows = np.sum(cells.widths != layout.width)
    is_regular = odd_rows >= max(FEWEST_RAGGED_ROWS, RAGGED_SHARE * len(cells.widths))
    if read is None:
        # Without a template, only tabs show that no token holds a space, which would shift the columns.
        has_unread_column = narrowest >= FEWEST_RAGGED_COLUMNS and _has_only_tabs(cells)
    else:
        has_unread_column = narrowest >= needed + LABEL_AND_UNREAD_COLUMN
    is_expected = file.reading.ragged or (file.expected.shape.is_ragged and not cells.is_even)
    if is_expected or (is_regular and has_unread_column and _end_in_tags(cells)):
        return replace(layout, is_ragged=True, width=needed if file.purpose is Purpose.TAG else needed + 1)
    return layout


def _has_only_tabs(cells: Cells) -> bool:
    """Whether neighbouring cells are always separated by a single tab."""
    bounds = offsets_of(cells.widths)
    inner = np.delete(np.arange(bounds[-1]), bounds[1:] - 1)
    ends = cells.ends[inner]
    return bool(((cells.data[ends] == ord("\t")) & (cells.starts[inner + 1] == ends + 1)).all())


def _end_in_tags(cells: Cells) -> bool:
    """Whether the odd rows end as the usual ones do, in one of few values. Lines of prose do not."""
    last = cells.ragged_column(-1)
    is_usual = cells.widths == cells.usual_width
    values_recur = USES_PER_TAG * len(last.values) <= len(last.codes)
    are_tags = values_recur and last.share(lambda cell: cell.strip(".!?")) > MAJORITY
    return are_tags and bool(
        np.isin(last.codes[~is_usual], last.codes[is_usual]).mean() >= FAMILIAR_END_SHARE
    )


def with_spaced_labels(cells: Cells, width: int) -> Cells:
    """Join the cells of labels that hold spaces, if every row wider than `width` ends in such a label.

    A stray cell after a label looks the same. But that label also occurs without it, and only once with it.
    """
    is_wider = cells.widths > width
    if width < FEWEST_LABELLED_COLUMNS or cells.widths.min(initial=width) < width or not is_wider.any():
        return cells
    first_words = cells.ragged_column(width - 1)
    opens_label = first_words.where(_opens_label)
    if not opens_label[is_wider].all():
        return cells
    joined = cells.with_last_joined(width)
    labels = joined.ragged_column(-1)
    if labels.where(lambda label: "\t" in label or any(map(_is_label, label.split()[1:]))).any():
        return cells
    if cells.ragged_column(1).where(LABEL_STUDIO_COLUMN.__eq__).all():
        return joined
    occurs_alone = np.isin(first_words.codes, first_words.codes[~is_wider])
    recurs = labels.counts()[labels.codes] > 1
    return joined if (recurs | ~occurs_alone)[is_wider].all() and recurs[is_wider].any() else cells


def _opens_label(word: str) -> bool:
    """Whether a word has a role and a type, as B-LOC does."""
    parts = Spelling().split(word)
    return bool(parts and parts.type)


def _is_label(word: str) -> bool:
    return word == OUTSIDE or _opens_label(word)
