"""Telling what is wrong with a file that is not the table it was taken for."""

import re
from collections import Counter

from crftool.corpus.cells import CELL
from crftool.corpus.chunks import SPELLINGS
from crftool.corpus.guesses.asides import PROBABILITY_LINE
from crftool.corpus.guesses.roles import chunking_of
from crftool.corpus.guesses.table import is_heading
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.reading import BLANKS, LITERAL, Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.strings import to_text
from crftool.corpus.tokeniser import UNSPACED_RUN, WIDE_STOPS
from crftool.safe_text import quoted
from crftool.settings import BY_CHARACTERS

TEMPLATE_LINE = re.compile(r"\s*[UuBb*].*%[A-Za-z]+\[[ @+-]*\d+ *,")
QUOTED = re.compile(r'".+"')
SWAPPED = "this looks like a template: are the template and the corpus swapped?"
ROWS_JUDGED = 100
MANY_LABELS = 1_000


def width_advice(line: str, layout: Layout, at_top: bool) -> str:
    """The likeliest way out for a row with the wrong number of columns."""
    if TEMPLATE_LINE.match(line) or (at_top and line.startswith("# Unigram")):
        return SWAPPED
    if PROBABILITY_LINE.fullmatch(line):
        return "this looks like the output of -v or -n; tag the file without them"
    if layout.format != LITERAL:
        if line.startswith("#"):
            return "if such lines are comments, use --comments '#'"
        if layout.separator == BLANKS and line.strip().count("\t") + 1 == layout.width > 1:
            return "if tokens hold spaces, use --separator tab"
        for mark in ",;":
            if layout.separator == BLANKS and layout.width == 1 and mark in line:
                return f"if columns are separated by '{mark}', use --separator '{mark}'"
    if layout.separator != BLANKS and layout.width == 1:
        return "does --separator suit this file?"
    if at_top:
        return "if this line is a title, delete it"
    if layout.format != LITERAL and layout.width > 3 and not layout.is_ragged:
        return "give every row the same columns or, if the template reads none that differ, use --ragged"
    return "give every row the same columns"


def check_is_table(file: OpenFile) -> None:
    """Refuse a template, or prose, before it is taken apart as rows."""
    lines = [to_text(line) for line in file.sample.split(b"\n", 2 * ROWS_JUDGED)[:-1]]
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip() and line[0] != "#"]
    if not numbered or file.reading.input_format:
        return
    first = numbered[0][0]
    if 2 * sum(bool(TEMPLATE_LINE.match(line)) for _, line in numbered) >= len(numbered):
        raise file.error(SWAPPED, first)
    if file.reading.separator or not _is_prose(file, [line for _, line in numbered]):
        return
    way_out = "use --text" if file.purpose.writes_back else "it needs labels"
    raise file.error(
        f"this looks like running text, not a token on each line; {way_out}"
        " (or, if these are columns, --input-format columns)",
        first,
    )


def _is_prose(file: OpenFile, lines: list[str]) -> bool:
    shape, labels = file.expected.shape, file.expected.labels
    if shape.are_examples or any("\t" in line.strip() for line in lines) or file.text.path.endswith(".csv"):
        return False
    rows = [CELL.findall(line) for line in lines]
    [(_, usual)] = Counter(map(len, rows)).most_common(1)
    is_even = usual == len(rows)
    if (
        usual >= 0.8 * len(rows) and not file.purpose.writes_back
    ):  # if the last column is no label, that will be said
        return False
    by_characters = shape.tokeniser and shape.tokeniser.unit == BY_CHARACTERS
    if 2 * sum(_is_unspaced_phrase(row, 2 if by_characters else 9) for row in rows) > len(rows):
        return True
    needed = file.expected.inputs_needed
    fits = is_even and len(rows[0]) <= (shape.columns or needed + 1)
    if fits and (shape.resembles_prose or (shape.resembles_prose is None and needed > 1)):
        return False  # training's rows looked like this too, or may have
    return resembles_prose(rows, set(labels.names) if labels else set())


def _is_unspaced_phrase(row: list[str], shortest: int) -> bool:
    runs = UNSPACED_RUN.findall(row[0])
    is_phrase = sum(map(len, runs)) >= shortest or (bool(runs) and row[0][-1] in WIDE_STOPS)
    return is_phrase and (len(row) == 1 or not row[-1].isascii())


def resembles_prose(rows: list[list[str]], labels: set[str]) -> bool:
    """Whether the cells after the first are words, and not the tags, lemmas or labels of a token."""

    def is_word(cell: str, token: str) -> bool:
        is_label = cell in labels or any((parts := each.split(cell)) and parts.kind for each in SPELLINGS)
        is_lemma = cell.lower()[:3] == token.lower()[:3]
        return any(c.isalpha() and not c.isupper() for c in cell) and not is_label and not is_lemma

    def is_wordy(row: list[str]) -> bool:
        later = [cell for cell in row[1 + row[0].isdecimal() :] if any(map(str.isalpha, cell))]
        is_shouted = len(row) > 5 and all(cell.strip(".,!?").isalpha() for cell in row)
        return row[-1] not in labels - {".", "!", "?"} and (
            is_shouted or 2 * sum(is_word(cell, row[0]) for cell in later) > len(later)
        )

    if len(rows) >= 8 and sum(len(row) == len(rows[0]) for row in rows) >= 0.8 * len(rows):
        tokens, lasts = {row[0] for row in rows}, {row[-1] for row in rows}
        if 2 * len(lasts) <= len(tokens) and any(last[-1].isalnum() for last in lasts):  # a column of tags
            return False
    return 2 * sum(map(is_wordy, rows)) >= len(rows) and any(map(is_wordy, rows[:3]))


def check_sample(sample: Sentences, reading: Reading) -> None:
    """Refuse rows that agree in width and yet are not what they should be."""
    first_row, layout = [column[0] for column in sample.columns], sample.layout
    for row in range(1, min(sample.tokens, 5)) if reading.header is None and not layout.has_header else ():
        cells = [column[row] for column in sample.columns]
        is_once = sample.columns[-1].counts()[sample.columns[-1].codes[row]] == 1
        if len(cells) > 1 and all(map(is_heading, cells)) and is_once and sample.tokens >= 10:
            raise sample.error(
                "this row looks like the header; delete the title above it, or use --no-header", row
            )
    if reading.separator:
        return
    if layout.separator in (BLANKS, "\t") and len(first_row) > 1 and all(map(QUOTED.fullmatch, first_row)):
        raise sample.error(
            "every cell is in quotes; save the file without them, or as CSV with --separator ,"
        )
    if len(first_row) == 1:
        values = sample.words.values.as_texts()[: 2 * ROWS_JUDGED]
        for mark in ",;":
            inner_mark = re.compile(f"[^0-9{mark}]{mark}.|.{mark}[^0-9{mark}]")  # unlike that of 1,250
            if len(values) >= 2 and sum(bool(inner_mark.search(x)) for x in values) >= 0.9 * len(values):
                raise sample.error(
                    f"found one column; if '{mark}' separates columns, use --separator '{mark}',"
                    " and if not, --separator space"
                )


def check_first_row(corpus: Sentences, reading: Reading) -> None:
    """Refuse what may be a header in any language: a first row with nothing in common with the rest."""
    if reading.header is not None or corpus.layout.has_header or corpus.layout.label is None:
        return
    is_unique = [column.counts()[column.codes[0]] == 1 for column in corpus.columns]
    label_is_unique, chunking = is_unique[corpus.layout.label], chunking_of(corpus.labels)
    if not label_is_unique or (chunking and corpus.labels[0] in (*chunking.parts, chunking.outside)):
        return
    few_are_rare = corpus.tokens >= 10 and (corpus.labels.counts() == 1).sum() <= max(corpus.tokens // 20, 1)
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
    if is_certain or layout.name_of(layout.label or 0) or layout.tokeniser:
        return
    counts, words = labels.counts(), max(len(corpus.columns[k].values) for k in layout.inputs)
    seldom_recur = len(counts) >= 30 and len(counts) > 2 * words and (counts == 1).mean() > 0.4
    if seldom_recur or len(counts) > max(MANY_LABELS, words):
        raise corpus.error(
            f"column {layout.label} has {len(counts):,} different labels, such as {quoted(labels[0])}:"
            f" are these words? If so, name the labels' column, as in --label-column {layout.word};"
            f" if not, use --label-column {layout.label}"
        )
