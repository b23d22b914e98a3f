"""Which format a file is in, from its name and its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crftool import settings
from crftool.corpus.cells import CELL
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.reading import Reading
from crftool.corpus.strings import to_text
from crftool.corpus.tokeniser import UNSPACED_RUN

JSON = "json"  # some format of records; `format_of_records` tells which
LINES_JUDGED = 200

JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"(\\.|[^"\\\n])*"[ \t]*:')
CONLLU_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){2}\t(_|[^\t]*=[^\t]*)")
TOKEN_FIELDS = ("tokens", "words")
DOCCANO_FIELDS = ("label", "labels", "entities")


def suffix_of(path: str) -> str:
    return Path(path.lower().removesuffix(".gz")).suffix


def is_brat(path: str) -> bool:
    is_paired = path.endswith(".txt") and Path(path).with_suffix(".ann").is_file()
    return is_paired or path.endswith(".ann") or Path(path).is_dir()


def format_of(file: OpenFile) -> str:
    if is_brat(file.text.path):
        return settings.BRAT
    if suffix_of(file.text.path) == ".conllu":
        return settings.CONLLU
    if file.reading.separator or file.reading.header:
        return settings.COLUMNS
    # Records and lines to segment are answered one by one, so those formats are told from the first.
    opening = file.text.peek(lambda start: b"\n" in start.lstrip())
    if opening.lstrip().startswith((b"{", b"[")) and (
        JSON_START.match(opening) or JSON_START.match(file.sample)
    ):
        return JSON
    tokeniser = file.expected.shape.tokeniser
    if tokeniser and tokeniser.is_segmenter and not _are_rows_of_characters(_first_lines(opening)):
        return settings.SEGMENTED

    lines = _first_lines(file.sample)
    rows = [CELL.findall(line) for line in lines]
    if not rows or file.expected.shape.are_examples or suffix_of(file.text.path) == ".csv":
        return settings.COLUMNS
    if all(map(CONLLU_ROW.fullmatch, lines)):
        return settings.CONLLU
    if slash_of(rows):
        return settings.WORD_TAG
    if file.purpose is Purpose.LEARN and _are_segmented([line.split() or [line] for line in lines]):
        return settings.SEGMENTED
    return settings.COLUMNS


def _first_lines(text: bytes) -> list[str]:
    """Less blank ones, and those that may be comments."""
    lines = map(to_text, text.split(b"\n", LINES_JUDGED)[:LINES_JUDGED])
    return [line for line in lines if line.strip(" \t") and not line.startswith("#")]


def slash_of(rows: Sequence[list[str]]) -> str | None:
    """The mark between word and tag, if these are lines of word/tag or word_tag."""
    cells = [cell for row in rows for cell in row]
    for mark in "/_" if len(cells) >= 2 * len(rows) else "":
        tags = [cell.rpartition(mark)[2] for cell in cells if mark in cell[1:-1]]
        if len(tags) >= 0.9 * len(cells) and 2 * sum(map(str.isdecimal, tags)) < len(tags):
            is_table = len({len(row) for row in rows}) == 1 and len(rows) > 5
            return None if is_table and 2 * len(set(tags)) > len(tags) else mark
    return None


def _are_rows_of_characters(lines: list[str]) -> bool:
    """As opposed to lines of text: each is a character, and then perhaps tags."""
    rows = [re.split(r"[ \t,;]+", line[1:]) for line in lines[1:] or lines]
    return all(not row[0] and row[-1].isascii() for row in rows)


def _are_segmented(rows: list[list[str]]) -> bool:
    """Lines of spaced words in a script that has no spaces. Unlike rows, they differ in length."""
    text = "".join(cell for row in rows for cell in row)
    is_unspaced = 2 * len(UNSPACED_RUN.sub("", text)) < len(text)
    [(usual_width, count)] = Counter(map(len, rows)).most_common(1)
    ends_in_tags = all(row[-1].isascii() and row[-1][0].isalpha() for row in rows)
    is_table = count >= 0.9 * len(rows) and (usual_width < 4 or len(rows) > 10)
    return is_unspaced and not ends_in_tags and not is_table


def format_of_records(records: Sequence[dict[str, Any]], reading: Reading) -> str | None:
    def values(*fields: str) -> list[Any]:
        return [record[field] for record in records for field in fields if field in record]

    def any_is(kind: type, *fields: str) -> bool:
        return any(isinstance(value, kind) for value in values(*fields))

    text, token_fields = (
        reading.word_column or "text",
        [reading.word_column] if reading.word_column else TOKEN_FIELDS,
    )
    if any_is(dict, "data"):
        return settings.LABEL_STUDIO
    if any_is(str, text) and (any_is(list, "spans") or any_is(str, "answer")):
        return settings.PRODIGY
    if any(
        isinstance(tokens, list) and tokens and isinstance(tokens[0], str) for tokens in values(*token_fields)
    ):
        return settings.TOKENS
    if any_is(list, *DOCCANO_FIELDS):
        return settings.DOCCANO
    return settings.PRODIGY if any_is(str, text) or not records else None
