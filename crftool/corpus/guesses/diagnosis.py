"""Checks that say what is wrong with a file that is not the table it was taken for."""

import re

from crftool.base.safe_text import quoted
from crftool.corpus.guesses import headings
from crftool.corpus.guesses.asides import PROBABILITY_LINE
from crftool.corpus.guesses.contents import MAJORITY, chunking_of, is_blank
from crftool.corpus.guesses.headings import is_heading
from crftool.corpus.guesses.prose import holds_sentences, is_prose
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.reading import BLANKS, LITERAL, Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import to_text

TEMPLATE_LINE = re.compile(r"\s*[UuBb*].*%[A-Za-z]+\[[ @+-]*\d+ *,")
QUOTED = re.compile(r'".+"')
SWAPPED = "this looks like a template: are the template and the corpus swapped?"
TOKEN_ON_EACH_ROW = "put a token and its label on each row, and a blank line after each sentence"
ROWS_JUDGED = 100
LINES_JUDGED = 2 * ROWS_JUDGED  # Some lines are blank or comments.
FEWEST_ROWS = 20  # With so many rows, a fault in every one is no accident.
FEWEST_RAGGED_COLUMNS = 4  # --ragged is not suggested for a narrower table.
FEWEST_ROWS_FOR_HEADER = 10  # With fewer rows, a value that occurs only once is no sign of a header.
MOST_TITLE_ROWS = 4  # A header is looked for under a title of up to so many rows.
ROWS_PER_RARE_LABEL = 20  # Labels that occur once are unusual if there is at most one in so many rows.
# A single column has a missed separator if this share of its values hold one, and it has enough values.
SEPARATED_SHARE = 0.9
FEWEST_SEPARATED_VALUES = 2
MANY_LABELS = 1_000  # More labels than this are suspect as soon as they outnumber the words.
# Fewer labels are suspect only if they pass all three of these.
FEWEST_SUSPECT_LABELS = 30
SUSPECT_LABELS_PER_WORD = 2
SUSPECT_SINGLETON_SHARE = 0.4  # the share of the distinct labels that occur only once


def width_advice(line: str, layout: Layout, is_title: bool, may_be_ragged: bool) -> str:
    """Return the likeliest way out for a row with the wrong number of columns."""
    if TEMPLATE_LINE.match(line) or line.startswith("# Unigram"):
        return SWAPPED
    if PROBABILITY_LINE.fullmatch(line):
        return "this looks like the output of -v or -n; tag the file without them"
    if layout.format != LITERAL:
        if line.startswith("#"):
            return "if such lines are comments, use --comments '#'"
        tabbed_width = line.strip().count("\t") + 1
        if layout.separator == BLANKS and layout.width > 1 and tabbed_width == layout.width:
            return "if tokens hold spaces, use --separator tab"
        for mark in ",;":
            if layout.separator == BLANKS and layout.width == 1 and mark in line:
                return f"if columns are separated by '{mark}', use --separator '{mark}'"
    if layout.separator != BLANKS and layout.width == 1:
        return "does --separator suit this file?"
    if is_title:
        return "if this line is a title, delete it"
    is_wide = layout.width >= FEWEST_RAGGED_COLUMNS
    if layout.format != LITERAL and is_wide and may_be_ragged and not layout.is_ragged:
        return "give every row the same columns or, if the template reads none that differ, use --ragged"
    return "give every row the same columns"


def check_is_table(file: OpenFile) -> None:
    """Refuse a template, or prose, before it is taken apart as rows."""
    lines = [to_text(line) for line in file.sample.split(b"\n", LINES_JUDGED)[:-1]]
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip() and line[0] != "#"]
    if not numbered or file.reading.input_format:
        return
    first, first_line = numbered[0]
    if sum(bool(TEMPLATE_LINE.match(line)) for _, line in numbered) >= MAJORITY * len(numbered):
        raise file.error(SWAPPED, first)
    if file.reading.separator:
        return
    for mark in ",;":
        is_header = mark in first_line and all(map(is_heading, first_line.split(mark)))
        if is_header and file.text.suffix != ".csv":
            raise file.error(f"this looks like the header of CSV; use --separator '{mark}'", first)
    if is_prose(file, [line for _, line in numbered]):
        way_out = "use --text" if file.is_written_back else "it needs labels"
        cause = f"this looks like running text, not a token on each line; {way_out}"
        raise file.error(f"{cause} (or, if these are columns, --input-format columns)", first)


def check_sample(sample: Sentences, reading: Reading) -> None:
    """Refuse rows that agree in width and yet are not what they should be."""
    if reading.header is None and not sample.layout.header_line and sample.tokens >= FEWEST_ROWS_FOR_HEADER:
        _check_for_title(sample)
    if reading.separator:
        return
    first_row = [column[0] for column in sample.columns]
    if len(first_row) == 1:
        _check_for_separator(sample)
    elif not sample.layout.has_quoting and all(map(QUOTED.fullmatch, first_row)):
        raise sample.error(
            "every cell is in quotes; save the file without them, or as CSV with --separator ,"
        )


def _check_for_title(sample: Sentences) -> None:
    """Refuse a table whose header comes a few rows down, under a title."""
    last = sample.columns[-1]
    for row in range(1, MOST_TITLE_ROWS + 1):
        cells = [column[row] for column in sample.columns]
        are_headings = len(set(cells)) > 1 and all(map(is_heading, cells))  # The token # has the tag #.
        if are_headings and last.counts()[last.codes[row]] == 1:
            raise sample.error(
                "this row looks like the header; delete the title above it, or use --no-header", row
            )


def _check_for_separator(sample: Sentences) -> None:
    """Refuse a single column whose values nearly all hold a comma, or nearly all a semicolon."""
    values = [sample.words.values[k] for k in range(min(len(sample.words.values), ROWS_JUDGED))]
    for mark in ",;":
        inner_mark = re.compile(f"[^0-9{mark}]{mark}.|.{mark}[^0-9{mark}]")  # This passes over 1,250.
        separated = sum(bool(inner_mark.search(value)) for value in values)
        if len(values) >= FEWEST_SEPARATED_VALUES and separated >= SEPARATED_SHARE * len(values):
            advice = f"if '{mark}' separates columns, use --separator '{mark}', and if not, --separator space"
            raise sample.error(f"found one column; {advice}")


def check_words(sample: Sentences, file: OpenFile) -> None:
    """Refuse a table with a whole text on each row.

    A token may be a line of a document, if the user names its column and the rows form sequences.
    """
    if file.expected.shape.are_examples:
        return
    layout = sample.layout
    if file.expected.columns_read is None and sample.tokens >= FEWEST_ROWS and is_blank(sample.words):
        raise sample.error(f"column {layout.word} should hold the words, and is empty; fill it in")
    suspects = [layout.label] if file.reading.word_column else [layout.word, layout.label]
    has_named_words = headings.headed(layout, headings.WORD, [layout.word])
    is_one_sequence = len(sample) == 1 and layout.ends_at_blank_lines
    if is_one_sequence and not has_named_words and not file.purpose.writes_back:
        suspects = [*layout.inputs, layout.label]
    for k in suspects:
        if k is not None and holds_sentences(sample.columns[k]):
            way_out = "give the texts alone, with --text" if file.purpose.writes_back else TOKEN_ON_EACH_ROW
            raise sample.error(f"column {k} holds whole sentences; {way_out}")


def check_sentence_lengths(corpus: Sentences) -> None:
    """Refuse a file in which every sentence is one token, which would teach nothing about sequences."""
    if corpus.tokens >= FEWEST_ROWS and len(corpus) == corpus.tokens:
        raise corpus.error(
            "every sentence is one token long; remove the blank lines within sentences or, if each row is an"
            " example of its own, use --classify"
        )


def check_first_row(corpus: Sentences, reading: Reading) -> None:
    """Refuse what may be a header in any language: a first row with nothing in common with the rest."""
    if reading.header is not None or corpus.layout.header_line or corpus.layout.label is None:
        return
    is_unique = [column.counts()[column.codes[0]] == 1 for column in corpus.columns]
    label_is_unique = is_unique[corpus.layout.label]
    chunking = chunking_of(corpus.labels)
    if not label_is_unique or (chunking and corpus.labels[0] in (*chunking.parts, chunking.outside)):
        return
    rare_labels = (corpus.labels.counts() == 1).sum()
    most_rare_labels = max(corpus.tokens // ROWS_PER_RARE_LABEL, 1)
    few_are_rare = corpus.tokens >= FEWEST_ROWS_FOR_HEADER and rare_labels <= most_rare_labels
    if corpus.columns[0][0] == "#" and reading.comments is None and few_are_rare:
        raise corpus.error("this row may be a comment or a token; use --comments '#' or --comments none")
    if all(is_unique) and few_are_rare:
        raise corpus.error(
            "this row looks like a header, as its values do not occur again; use --header or --no-header"
        )


def check_labels_are_not_words(corpus: Sentences) -> None:
    """Refuse a label column that is more varied than the words, unless the user chose it."""
    layout, labels = corpus.layout, corpus.labels
    is_certain = corpus.reading.label_column is not None or layout.format == LITERAL
    if is_certain or layout.names or layout.tokeniser:
        return
    counts = labels.counts()
    words = max(len(corpus.columns[k].values) for k in layout.inputs)
    are_varied = len(counts) >= FEWEST_SUSPECT_LABELS and len(counts) > SUSPECT_LABELS_PER_WORD * words
    seldom_recur = are_varied and (counts == 1).mean() > SUSPECT_SINGLETON_SHARE
    if seldom_recur or len(counts) > max(MANY_LABELS, words):
        raise corpus.error(
            f"column {layout.label} has {len(counts):,} different labels, such as {quoted(labels[0])}:"
            f" are these words? If so, name the labels' column, as in --label-column {layout.word};"
            f" if not, use --label-column {layout.label}"
        )
