"""Telling what is wrong with a file that is not the corpus it was taken for."""

import re

from crftool.corpus.sentences import Sentences

TEMPLATE_LINE = re.compile(r"\s*[UuBb*].*%[A-Za-z]+\[[ @+-]*\d+ *,")
HEADING = re.compile(
    r"(?i)(word|token|form|text|char|lemma|[ux]?pos|postag|chunk|ner?|entity|iob|bio|tag|label|class|gold"
    r"|pred(ict(ed|ion))?|target|feat(ure)?|col(umn)?)s?([ _-]?(tag|label|\d+)s?)?"
)
CONLLU_ADVICE = "if this is CoNLL-U, name the file *.conllu or use --conllu"


def width_advice(line: str, expected: int, separator: str | None, at_top: bool, drop_in: bool) -> str:
    """The likeliest way out for a row with the wrong number of columns."""
    if TEMPLATE_LINE.match(line) or (at_top and line.startswith("# Unigram")):
        return "this looks like a template: are the template and the corpus swapped?"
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
    if sum(bool(HEADING.fullmatch(cell)) for cell in first_row) >= 2 and HEADING.fullmatch(first_row[-1]):
        raise sentences.error("this row looks like a header, not a token; delete it")
    if len(first_row) == 1:
        values = sentences.columns[0].values.as_texts()[:200]
        if 2 * sum(bool(TEMPLATE_LINE.match(value)) for value in values) >= len(values):
            raise sentences.error("this looks like a template: are the template and the corpus swapped?")
        for mark, name in ((",", "','"), (";", "';'"), ("\t", "tab"), (" ", "space")):
            split = sum(mark in value.strip(mark) for value in values)
            if mark != separator and len(values) >= 2 and split >= 0.9 * len(values):
                raise sentences.error(
                    f"found one column; if {name} separates columns, use --separator {name}"
                )


def check_first_row(corpus: Sentences) -> None:
    """Refuse a header in any language: a first row with nothing in common with the rest of the file."""
    counts = [column.counts() for column in corpus.columns]
    is_unique = all(seen[column.codes[0]] == 1 for seen, column in zip(counts, corpus.columns, strict=True))
    if is_unique and corpus.tokens >= 50 and 20 * (counts[-1] == 1).sum() <= corpus.tokens:
        raise corpus.error(
            "this row looks like a header, as none of its values occurs again;"
            " delete it or, if it is data, move its sentence further down"
        )
