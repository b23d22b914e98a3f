"""Whether a file is running text, which must not be taken apart as rows."""

from collections import Counter
from collections.abc import Collection

from crftool.base.settings import BY_CHARACTERS
from crftool.corpus.cells import CELL
from crftool.corpus.labels.chunks import SPELLINGS
from crftool.corpus.open_file import OpenFile
from crftool.corpus.text.column import Column
from crftool.corpus.text.tokeniser import UNSPACED_RUN, WIDE_STOPS

LONGEST_WORD = 20  # in characters of a script without spaces


def is_prose(file: OpenFile, lines: list[str]) -> bool:
    shape, labels = file.expected.shape, file.expected.labels
    if shape.are_examples or file.text.suffix == ".csv" or any("\t" in line.strip() for line in lines):
        return False
    rows = [CELL.findall(line) for line in lines]
    if _evenness(rows) >= 0.8 and not file.purpose.writes_back:  # its labels will tell
        return False
    by_characters = shape.tokeniser is not None and shape.tokeniser.unit == BY_CHARACTERS
    if _most([_is_unspaced_phrase(row, 1 if by_characters else LONGEST_WORD) for row in rows]):
        return True
    if _may_be_like_training(file, rows) or _end_in_tags(rows):
        return False
    are_wordy = [is_wordy(row, labels.names if labels else ()) for row in rows]
    return _most(are_wordy) and any(are_wordy[:3])


def is_wordy(row: list[str], labels: Collection[str] = ()) -> bool:
    """Whether the cells after the first are words, and not the tags, lemmas or labels of a token."""
    if row[-1] in labels and row[-1] not in ".!?":
        return False
    if len(row) > 5 and all(cell.strip(".,!?").isalpha() for cell in row):  # in capitals too
        return True
    token, *later = row[1:] if row[0].isdecimal() and len(row) > 1 else row

    def is_word(cell: str) -> bool:
        is_label = cell in labels or any((parts := each.split(cell)) and parts.kind for each in SPELLINGS)
        is_lemma = cell.lower()[:3] == token.lower()[:3]
        return not (cell.isupper() or is_label or is_lemma)

    are_words = [is_word(cell) for cell in later if any(map(str.isalpha, cell))]
    return 2 * sum(are_words) > len(are_words)


def holds_sentences(words: Column) -> bool:
    """Whether a column has a whole text, or all the labels of one, in each cell."""
    first = words.take(slice(100))
    return _most([_is_sentence(first[row]) for row in range(len(first.codes))])


def _is_sentence(cell: str) -> bool:
    is_joined_by_bars = cell.count("|") >= 4 and "=" not in cell  # unlike Case=Nom|Number=Sing|...
    is_unspaced = len("".join(UNSPACED_RUN.findall(cell))) > LONGEST_WORD
    return cell.count(" ") >= 2 or is_joined_by_bars or is_unspaced


def _most(flags: list[bool]) -> bool:
    return 2 * sum(flags) >= len(flags)


def _evenness(rows: list[list[str]]) -> float:
    return max(Counter(map(len, rows)).values()) / len(rows)


def _is_unspaced_phrase(row: list[str], longest_token: int) -> bool:
    length = sum(map(len, UNSPACED_RUN.findall(row[0])))
    is_phrase = length > longest_token or (length > 0 and row[0][-1] in WIDE_STOPS)
    return is_phrase and (len(row) == 1 or not row[-1].isascii())


def _may_be_like_training(file: OpenFile, rows: list[list[str]]) -> bool:
    shape, needed = file.expected.shape, file.expected.inputs_needed
    could_be_wordy = needed > 1 if shape.resembles_prose is None else shape.resembles_prose
    return could_be_wordy and _evenness(rows) == 1 and len(rows[0]) <= (shape.columns or needed + 1)


def _end_in_tags(rows: list[list[str]]) -> bool:
    tokens = {row[0] for row in rows}
    lasts = {row[-1] for row in rows}
    is_table = len(rows) >= 8 and _evenness(rows) >= 0.8
    return is_table and 2 * len(lasts) <= len(tokens) and any(last[-1].isalnum() for last in lasts)
