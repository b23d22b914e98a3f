"""Telling what is wrong with a file that is not the corpus it was taken for."""

import re

from crftool.corpus.sentences import Sentences

TEMPLATE_LINE = re.compile(r"\s*[UuBb*].*%[A-Za-z]+\[[ @+-]*\d+ *,")
HEADING = re.compile(
    r"(?i)(word|token|form|text|char|lemma|[ux]?pos|postag|chunk|ner?|entity|iob|bio|tag|label|class|gold"
    r"|pred(ict(ed|ion))?|target|feat(ure)?|col(umn)?)s?([ _-]?(tag|label|\d+)s?)?"
)
QUOTED = re.compile(r'".+"')
PROBABILITY_LINE = re.compile(r"# (\d+ )?[01]\.\d{6}")
CONLLU_ADVICE = "if this is CoNLL-U, name the file *.conllu or use --conllu"


def width_advice(line: str, expected: int, separator: str | None, at_top: bool, drop_in: bool) -> str:
    """The likeliest way out for a row with the wrong number of columns."""
    if TEMPLATE_LINE.match(line) or (at_top and line.startswith("# Unigram")):
        return "this looks like a template: are the template and the corpus swapped?"
    if PROBABILITY_LINE.fullmatch(line):
        return "this looks like the output of -v or -n; tag the file without them"
    if not drop_in:
        if line.startswith("#") and expected == 10:
            return CONLLU_ADVICE
        if separator is None and line.strip().count("\t") + 1 == expected > 1:
            return "if tokens hold spaces, use --separator tab"
        for mark in ",;":
            if separator is None and expected == 1 and mark in line:
                return f"if columns are separated by '{mark}', use --separator '{mark}'"
    if separator and expected == 1:
        return "does --separator suit this file?"
    if at_top:
        return "if this line is a title or a header, delete it"
    return "give every row the same columns"


def check_opening(sentences: Sentences, separator: str | None) -> None:
    """Refuse a first batch whose rows agree in width and yet are not what they should be."""
    first_row = [column.values[column.codes[0]] for column in sentences.columns]
    last = sentences.columns[-1]
    is_heading = [bool(HEADING.fullmatch(cell)) for cell in first_row]
    if sum(is_heading) >= 2 and is_heading[-1] and last.counts()[last.codes[0]] == 1:
        raise sentences.error("this row looks like a header, not a token; delete it")
    if separator in (None, "\t") and len(first_row) > 1 and all(QUOTED.fullmatch(cell) for cell in first_row):
        raise sentences.error(
            "every cell is in quotes; save the file without them, or as CSV with --separator ,"
        )
    if len(first_row) == 1:
        values = last.values.as_texts()[:200]
        if 2 * sum(bool(TEMPLATE_LINE.match(value)) for value in values) >= len(values):
            raise sentences.error("this looks like a template: are the template and the corpus swapped?")
        for mark in ",;" if separator is None else "":
            if len(values) >= 2 and sum(mark in value.strip(mark) for value in values) >= 0.9 * len(values):
                raise sentences.error(
                    f"found one column; if '{mark}' separates columns, use --separator '{mark}'"
                )


def check_first_row(corpus: Sentences) -> None:
    """Refuse a header in any language: a first row with nothing in common with the rest of the file."""
    counts = [column.counts() for column in corpus.columns]
    is_unique = [seen[column.codes[0]] == 1 for seen, column in zip(counts, corpus.columns, strict=True)]
    is_remark = corpus.columns[0].values[corpus.columns[0].codes[0]] == "#" and is_unique[-1]
    few_are_rare = corpus.tokens >= 10 and (counts[-1] == 1).sum() <= max(corpus.tokens // 20, 1)
    if (all(is_unique) or is_remark) and few_are_rare:
        raise corpus.error(
            "this row looks like a header, as its values do not occur again;"
            " delete it or, if it is data, let the file start with something else"
        )
