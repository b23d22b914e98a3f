"""The one-line message that tells the user how a file was read."""

from collections.abc import Iterator, Sequence

from crftool.base import settings
from crftool.corpus.labels.chunks import Spelling
from crftool.corpus.layout import END_OF_SENTENCE, Layout
from crftool.corpus.open_file import Remarks
from crftool.corpus.reading import BLANKS, LITERAL

TITLES = {
    settings.COLUMNS: "columns",
    LITERAL: "columns",
    settings.CSV: "CSV",
    settings.CONLLU: "CoNLL-U",
    settings.CRFSUITE: "labels and attributes, in CRFsuite's format",
    settings.WORD_TAG: "lines of word/tag",
    settings.SEGMENTED: "lines of words to segment",
    settings.TEXT: "raw text",
    settings.TOKENS: "lists of tokens",
    settings.SENTENCE_ROWS: "a table of raw texts",
    settings.DOCCANO: "texts with spans, in doccano's JSON",
    settings.PRODIGY: "texts with spans, in Prodigy's JSON",
    settings.LABEL_STUDIO: "texts with spans, in Label Studio's JSON",
    settings.BRAT: "texts with spans, in brat's files",
    settings.PAIRS: "spaCy's pairs of a text and its entities",
    settings.STRINGS: "texts with entities as strings, which are sought in them",
    settings.SPACY: "texts with spans, in spaCy's DocBin",
    settings.XML: "texts with spans, in inline XML",
    settings.ENAMEX: "lines of text with ENAMEX tags",
    settings.PUBTATOR: "texts with spans, in PubTator's format",
}
TABLES = (settings.COLUMNS, settings.CSV, LITERAL)
# These formats can be read in only one way, so they need no description.
UNMISTAKABLE: tuple[str, ...] = (
    settings.BRAT,
    settings.CRFSUITE,
    settings.CONLLU,
    settings.TEXT,
    settings.SEGMENTED,
)
UNMISTAKABLE += (settings.XML, settings.ENAMEX, settings.PUBTATOR)


def describe(name: str, layout: Layout, remarks: Remarks) -> str:
    """Return a line with the file's format, its columns' roles, the choices made and what was left out."""
    reading = f"Read {name} as {_title(layout)}"
    if facts := list(_facts(layout)):
        reading += f": {', '.join(facts)}"
    left_out = [f"left out {kind}: {count:,}" for kind, count in remarks.counts.items()]
    return "; ".join([reading, *remarks.choices, *left_out]) + "."


def is_obvious(layout: Layout, remarks: Remarks) -> bool:
    """Whether the reading would surprise nobody, so that it need not be said."""
    if remarks.choices or remarks.counts:
        return False
    is_plain = layout.word == 0 and layout.label in (None, layout.width - 1)
    has_more = bool(layout.header_line or layout.numbering or layout.is_ragged)
    return layout.format in UNMISTAKABLE or (layout.format in TABLES and is_plain and not has_more)


def _title(layout: Layout) -> str:
    title = f"ragged {TITLES[layout.format]}" if layout.is_ragged else TITLES[layout.format]
    if layout.format in TABLES and layout.separator != BLANKS:
        title += " separated by tabs" if layout.separator == "\t" else f" separated by '{layout.separator}'"
    return f"{title}, with a header" if layout.header_line else title


def _facts(layout: Layout) -> Iterator[str]:
    """Yield a phrase for each part of the layout that the user may want to check."""
    dividers = [k for k in layout.numbering if k in (*layout.sentence_ids, layout.token_counter)]
    if dividers:
        yield f"sentences by {_named(layout, dividers)}"
    if numbering := [k for k in layout.numbering if k not in dividers]:
        yield f"numbering in {_named(layout, numbering)}"
    if layout.format in TABLES or layout.names:
        yield f"words in {_named(layout, [layout.word])}"
        if layout.joined and layout.format in TABLES:
            yield f"labels joined from {_named(layout, layout.joined)}"
        elif layout.label is not None:
            yield f"labels in {'the last column' if layout.is_ragged else _named(layout, [layout.label])}"
    if layout.end_marks is not None:
        yield f"sentences by {END_OF_SENTENCE} in {_named(layout, [layout.end_marks])}"
    if layout.leaks:
        leaks = _named(layout, layout.leaks)
        yield f"no automatic features from {leaks}, which would give the label away (see -t)"
    if (unused := [k for k in layout.unused if k not in layout.leaks]) and layout.format != settings.CONLLU:
        yield f"no automatic features from {_named(layout, unused)}"
    if layout.tokeniser:
        yield f"tokenised by {layout.tokeniser.unit}"
    if layout.spelling and layout.spelling != Spelling():
        yield f"roles spelled as in {layout.spelling.join('B', 'TYPE')}"


def _named(layout: Layout, columns: Sequence[int]) -> str:
    """Return a phrase for some columns of a table, or the names of some fields of another format."""
    if layout.format not in TABLES:
        return " and ".join(str(layout.name_of(k)) for k in columns)
    return named_columns(columns, layout.names)


def named_columns(columns: Sequence[int], names: Sequence[str]) -> str:
    """Return a phrase such as "columns 0 (word) and 2"."""
    *others, last = [f"{k} ({names[k]})" if k < len(names) and names[k] else str(k) for k in columns]
    return f"columns {', '.join(others)} and {last}" if others else f"column {last}"
