"""The automatic template, which is written for a corpus that comes without one."""

from crftool.base.settings import MANY_LABELS
from crftool.corpus.description import named_columns
from crftool.corpus.guesses.quantities import quantity_columns
from crftool.corpus.guesses.tokens import holds_characters
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.features.template import Template
from crftool.features.template_files import parse_template

SOURCE = "the automatic template"
MOST_TAGS = 500  # A column with no more distinct values than this can be read in trigrams.
MOST_COMBINED = 3  # Only this many columns after the word may be read in n-grams.


def automatic_template(corpus: Sentences, is_chain: bool, in_context: bool) -> Template:
    return parse_template(automatic_lines(corpus, is_chain, in_context), SOURCE)


def automatic_lines(corpus: Sentences, is_chain: bool, in_context: bool) -> list[str]:
    """Return the lines of a template that suits the corpus's columns, with comments.

    `is_chain` adds label transitions. Without `in_context`, no line reads a neighbouring row.
    """
    columns = corpus.layout.useful_inputs
    quantities = quantity_columns(corpus)
    sections = {}
    for rank, k in enumerate(columns):
        column = corpus.columns[k]
        if k in quantities:
            changes = _ngrams("change", k, 1, 0, 1) if in_context else []
            sections[f"Numbers in column {k}"] = [_macros("magnitude", k, 0), *changes]
        elif not in_context:
            spelling = _spelling(k) if len(column.values) > MOST_TAGS else []
            sections[f"Column {k}"] = [_macros("x", k, 0), *spelling]
        elif rank == 0 and holds_characters(column):
            sections[f"Characters in column {k}, and their classes"] = _characters(k)
        elif rank == 0 and _has_many_tags(corpus):
            sections[f"Words in column {k}"] = [_macros("x", k, 0), *_ngrams("lower", k, 1, -1, 1)]
            sections["Their stems and affixes, as there are many labels"] = _morphology(k)
        elif rank == 0:
            sections[f"Words in column {k}"] = _words(k)
            sections["Their spelling"] = _spelling(k) + _spelling_around(k)
        elif rank <= MOST_COMBINED and len(column.values) <= MOST_TAGS:
            sections[f"Tags in column {k}, alone and with the word"] = _tags(k, columns[0])
        else:
            sections[f"Column {k}"] = [_macros("x", k, row) for row in (-1, 0, 1)]
    lines = ["# Each label's own frequency", "Ubias"]
    number = 0
    for title, bodies in sections.items():
        lines += ["", f"# {title}", *(f"U{number + i:02}:{body}" for i, body in enumerate(bodies))]
        number += len(bodies)
    return [*lines, "", "# Label transitions", "B"] if is_chain else lines


def notes_on_numbers(template: Template, corpus: Sentences) -> tuple[Note, ...]:
    """Return a note if the template is the automatic one, and takes some columns for numbers."""
    columns = [view.column for view in template.views if view.name == "magnitude"]
    if template.source != SOURCE or not columns:
        return ()
    named = named_columns(columns, corpus.layout.names)
    return (Note(f"The automatic template takes {named} for quantities, not for words or tags (see -t)."),)


def _has_many_tags(corpus: Sentences) -> bool:
    """Whether there are many labels, and they classify single words rather than mark chunks."""
    if corpus.layout.label is None or len(corpus.labels.values) < MANY_LABELS:
        return False
    chunking = Chunking(corpus.labels.values.as_texts(), corpus.reading.outside)
    has_outside = not chunking.inside[:-1].all()
    return bool(corpus.layout.joined) or not (chunking.marks_chunks or has_outside)


def _macros(macro: str, column: int, *rows: int) -> str:
    """Return a macro for each of the rows, joined by slashes, as in %x[-1,0]/%x[0,0]."""
    return "/".join(f"%{macro}[{row},{column}]" for row in rows)


def _ngrams(macro: str, column: int, length: int, first: int, last: int) -> list[str]:
    """Return the macros for each n-gram of that length within the rows from `first` to `last` inclusive."""
    return [_macros(macro, column, *range(row, row + length)) for row in range(first, last - length + 2)]


def _words(k: int) -> list[str]:
    return [_macros("x", k, 0), *_ngrams("lower", k, 1, -2, 2), *_ngrams("lower", k, 2, -1, 1)]


def _spelling(k: int) -> list[str]:
    affixes = [f"%{side}[0,{k},{length}]" for side in ("Prefix", "Suffix") for length in (1, 2, 3, 4)]
    return [_macros("shape", k, 0), *affixes]


def _spelling_around(k: int) -> list[str]:
    endings = [f"%Suffix[{row},{k},3]" for row in (-1, 1)]
    return [
        _macros("shape", k, -1),
        _macros("shape", k, 1),
        *_ngrams("shape", k, 2, -1, 1),
        _macros("shape", k, -1, 0, 1),
        *endings,
    ]


def _morphology(k: int) -> list[str]:
    affixes = [f"%{side}[0,{k},{length}]" for side in ("Prefix", "Suffix") for length in range(1, 8)]
    infixes = [f"%Trigram[0,{k},{skipped}]" for skipped in range(1, 7)]
    return [_macros("shape", k, 0), *affixes, *infixes, *(f"%Suffix[{row},{k},3]" for row in (-1, 1))]


def _characters(k: int) -> list[str]:
    characters = [*_ngrams("x", k, 1, -2, 2), *_ngrams("x", k, 2, -2, 2), _macros("x", k, -1, 1)]
    return [
        *characters,
        *_ngrams("class", k, 1, -1, 1),
        *_ngrams("class", k, 2, -1, 1),
        _macros("class", k, -1, 0, 1),
    ]


def _tags(k: int, words: int) -> list[str]:
    with_word = [f"{_macros('lower', words, 0)}/{_macros('x', k, row)}" for row in (-1, 0, 1)]
    return [*_ngrams("x", k, 1, -2, 2), *_ngrams("x", k, 2, -2, 2), *_ngrams("x", k, 3, -2, 2), *with_word]
