"""One line that says how a file was read."""

from crftool import settings
from crftool.corpus.chunks import Spelling
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import Remarks
from crftool.corpus.reading import BLANKS, LITERAL

TITLES = {
    settings.COLUMNS: "columns",
    LITERAL: "columns",
    settings.CSV: "CSV",
    settings.CONLLU: "CoNLL-U",
    settings.WORD_TAG: "lines of word/tag",
    settings.SEGMENTED: "lines of words to segment",
    settings.TEXT: "raw text",
    settings.TOKENS: "JSON lists of tokens",
    settings.DOCCANO: "texts with spans, in doccano's JSON",
    settings.PRODIGY: "texts with spans, in Prodigy's JSON",
    settings.LABEL_STUDIO: "texts with spans, in Label Studio's JSON",
    settings.BRAT: "texts with spans, in brat's files",
}


def describe(name: str, layout: Layout, remarks: Remarks) -> str:
    def column(k: int) -> str:
        name = layout.name_of(k)
        if layout.format in (settings.CONLLU, settings.TOKENS):
            return str(name)
        return f"column {k} ({name})" if name else f"column {k}"

    def columns(numbers: list[int]) -> str:
        if layout.names or len(numbers) == 1:
            return " and ".join(map(column, numbers))
        return f"columns {', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"

    how = TITLES[layout.format]
    if layout.format in (settings.COLUMNS, settings.CSV):
        how = "ragged " * layout.is_ragged + how
        if layout.separator != BLANKS:
            how += " separated by " + ("tabs" if layout.separator == "\t" else f"'{layout.separator}'")
        how += ", with a header" * layout.has_header

    facts = []
    if layout.tokeniser:
        facts.append(f"tokenised by {layout.tokeniser.unit}")
    elif layout.format != settings.WORD_TAG:
        if layout.sentence is not None:
            facts.append(f"sentences by {column(layout.sentence)}")
        if numbering := [k for k in layout.numbering if k != layout.sentence]:
            facts.append(f"numbering in {columns(numbering)}")
        facts.append(f"words in {column(layout.word)}")
        if layout.label is not None:
            facts.append(f"labels in {'the last column' if layout.is_ragged else column(layout.label)}")
        if layout.unused and layout.format != settings.CONLLU:
            facts.append(f"no automatic features from {columns(list(layout.unused))}")
    if layout.spelling not in (None, Spelling()):
        facts.append(f"roles spelled as in {layout.spelling.join('B', 'TYPE')}")
    left_out = [f"left out {kind}: {count:,}" for kind, count in remarks.counts.items()]
    return (
        "; ".join(
            [f"Read {name} as {how}" + ": " * bool(facts) + ", ".join(facts), *remarks.choices, *left_out]
        )
        + "."
    )


def is_obvious(layout: Layout, remarks: Remarks) -> bool:
    """Whether the reading would surprise nobody, so that it need not be said."""
    is_plain = layout.word == 0 and not (layout.has_header or layout.numbering or layout.is_ragged)
    is_usual = layout.format in (
        settings.BRAT,
        settings.COLUMNS,
        settings.CONLLU,
        settings.TEXT,
        settings.SEGMENTED,
        LITERAL,
    )
    has_label_last = layout.label in (None, layout.width - 1) or layout.format == settings.CONLLU
    return is_plain and is_usual and has_label_last and not remarks.choices and not remarks.counts
