"""A sound template for a corpus that comes without one."""

from crftool.corpus.guesses.tokens import holds_characters
from crftool.corpus.sentences import Sentences
from crftool.features.template import Template
from crftool.features.template_files import parse_template

SOURCE = "the automatic template"
MOST_TAGS = 500  # a column with no more values than this can be combined in threes
MOST_COMBINED = 3  # further columns are read at the token and its neighbours only


def automatic_template(corpus: Sentences, is_chain: bool, in_context: bool) -> Template:
    return parse_template(automatic_lines(corpus, is_chain, in_context), SOURCE)


def automatic_lines(corpus: Sentences, is_chain: bool, in_context: bool) -> list[str]:
    columns = corpus.layout.useful_inputs
    sections = {}
    for rank, k in enumerate(columns):
        column = corpus.columns[k]
        if not in_context:
            sections[f"Column {k}"] = [
                _read("x", k, 0),
                *(_spelling(k) if len(column.values) > MOST_TAGS else []),
            ]
        elif rank == 0 and holds_characters(column):
            sections[f"Characters in column {k}, and their classes"] = _characters(k)
        elif rank == 0:
            sections[f"Words in column {k}"] = _words(k)
            sections["Their spelling"] = _spelling(k) + _spelling_around(k)
        elif rank <= MOST_COMBINED and len(column.values) <= MOST_TAGS:
            sections[f"Tags in column {k}, alone and with the word"] = _tags(k, columns[0])
        else:
            sections[f"Column {k}"] = [_read("x", k, row) for row in (-1, 0, 1)]
    lines = ["# Each label's own frequency", "Ubias"]
    number = 0
    for title, bodies in sections.items():
        lines += ["", f"# {title}", *(f"U{number + i:02}:{body}" for i, body in enumerate(bodies))]
        number += len(bodies)
    return [*lines, "", "# Label transitions", "B"] if is_chain else lines


def _read(macro: str, column: int, *rows: int) -> str:
    return "/".join(f"%{macro}[{row},{column}]" for row in rows)


def _runs(macro: str, column: int, length: int, first: int, last: int) -> list[str]:
    """Every run of that many rows within first..last."""
    return [_read(macro, column, *range(row, row + length)) for row in range(first, last - length + 2)]


def _words(k: int) -> list[str]:
    return [_read("x", k, 0), *_runs("lower", k, 1, -2, 2), *_runs("lower", k, 2, -1, 1)]


def _spelling(k: int) -> list[str]:
    affixes = [f"%{side}[0,{k},{length}]" for side in ("Prefix", "Suffix") for length in (1, 2, 3, 4)]
    return [_read("shape", k, 0), *affixes]


def _spelling_around(k: int) -> list[str]:
    endings = [f"%Suffix[{row},{k},3]" for row in (-1, 1)]
    return [
        _read("shape", k, -1),
        _read("shape", k, 1),
        *_runs("shape", k, 2, -1, 1),
        _read("shape", k, -1, 0, 1),
        *endings,
    ]


def _characters(k: int) -> list[str]:
    characters = [*_runs("x", k, 1, -2, 2), *_runs("x", k, 2, -2, 2), _read("x", k, -1, 1)]
    return [
        *characters,
        *_runs("class", k, 1, -1, 1),
        *_runs("class", k, 2, -1, 1),
        _read("class", k, -1, 0, 1),
    ]


def _tags(k: int, words: int) -> list[str]:
    with_word = [f"{_read('lower', words, 0)}/{_read('x', k, row)}" for row in (-1, 0, 1)]
    return [*_runs("x", k, 1, -2, 2), *_runs("x", k, 2, -2, 2), *_runs("x", k, 3, -2, 2), *with_word]
