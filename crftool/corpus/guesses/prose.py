"""Recognising running text, which must not be taken apart as rows."""

from collections import Counter
from collections.abc import Collection

from crftool.base.settings import BY_CHARACTERS
from crftool.corpus.cells import CELL
from crftool.corpus.guesses.contents import MAJORITY
from crftool.corpus.labels.chunks import SPELLINGS
from crftool.corpus.open_file import OpenFile
from crftool.corpus.text.characters import UNSPACED_RUN, WIDE_STOPS
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import to_text

LONGEST_WORD = 20  # the most characters in a word of a script without spaces
EVEN_SHARE = 0.8  # Lines look like a table if this share of them have the same width.
FEWEST_TABLE_ROWS = 8  # It takes so many rows to tell that their last cells are tags.
WORDS_PER_TAG = 2  # A table has at least so many distinct words for each distinct tag.
OPENING_LINES = 3  # In prose, one of so many first lines is made of words.
FEWEST_PLAIN_WORDS = 6  # A line of so many alphabetic cells is prose, even in capitals.
LEMMA_PREFIX = 3  # A cell that shares so many first letters with the token is taken for its lemma.
CELLS_JUDGED = 100
# A cell with so many spaces, or so many bars, holds a whole sentence.
FEWEST_SENTENCE_SPACES = 2
FEWEST_SENTENCE_BARS = 4


def starts_as_prose(file: OpenFile) -> bool:
    lines = [line for line in to_text(file.sample).split("\n")[:CELLS_JUDGED] if CELL.search(line)]
    return bool(lines) and is_prose(file, lines)


def is_prose(file: OpenFile, lines: list[str]) -> bool:
    """Whether a file's first lines are running text, rather than rows with one token each."""
    shape, labels = file.expected.shape, file.expected.labels
    if shape.are_examples or file.text.suffix == ".csv" or any("\t" in line.strip() for line in lines):
        return False
    rows = [CELL.findall(line) for line in lines]
    if _evenness(rows) >= EVEN_SHARE and not file.purpose.writes_back:  # Its labels will be checked later.
        return False
    by_characters = shape.tokeniser is not None and shape.tokeniser.unit == BY_CHARACTERS
    if _at_least_half([_is_unspaced_phrase(row, 1 if by_characters else LONGEST_WORD) for row in rows]):
        return True
    if _may_be_like_training(file, rows) or _end_in_tags(rows):
        return False
    are_wordy = [is_wordy(row, labels.names if labels else ()) for row in rows]
    return _at_least_half(are_wordy) and any(are_wordy[:OPENING_LINES])


def is_wordy(row: list[str], labels: Collection[str] = ()) -> bool:
    """Whether the cells after the first are words, and not the tags, lemmas or labels of a token."""
    if row[-1] in labels and row[-1] not in ".!?":
        return False
    if len(row) >= FEWEST_PLAIN_WORDS and all(cell.strip(".,!?").isalpha() for cell in row):
        return True
    token, *later = row[1:] if row[0].isdecimal() and len(row) > 1 else row

    def is_word(cell: str) -> bool:
        is_label = cell in labels or any((parts := each.split(cell)) and parts.type for each in SPELLINGS)
        is_lemma = cell.lower()[:LEMMA_PREFIX] == token.lower()[:LEMMA_PREFIX]
        return not (cell.isupper() or is_label or is_lemma)

    are_words = [is_word(cell) for cell in later if any(map(str.isalpha, cell))]
    return sum(are_words) > MAJORITY * len(are_words)


def holds_sentences(words: Column) -> bool:
    """Whether a column has a whole text, or all the labels of one, in each cell."""
    first = words.take(slice(CELLS_JUDGED))
    return _at_least_half([_is_sentence(first[row]) for row in range(len(first.codes))])


def _is_sentence(cell: str) -> bool:
    # Morphological features such as Case=Nom|Number=Sing have bars too.
    is_joined_by_bars = cell.count("|") >= FEWEST_SENTENCE_BARS and "=" not in cell
    is_unspaced = len("".join(UNSPACED_RUN.findall(cell))) > LONGEST_WORD
    return cell.count(" ") >= FEWEST_SENTENCE_SPACES or is_joined_by_bars or is_unspaced


def _at_least_half(flags: list[bool]) -> bool:
    return sum(flags) >= MAJORITY * len(flags)


def _evenness(rows: list[list[str]]) -> float:
    """Return the share of the rows that have the commonest width."""
    return max(Counter(map(len, rows)).values()) / len(rows)


def _is_unspaced_phrase(row: list[str], longest_token: int) -> bool:
    """Whether a row starts with a phrase in a script without spaces, and has no ASCII tag after it."""
    length = sum(map(len, UNSPACED_RUN.findall(row[0])))
    is_phrase = length > longest_token or (length > 0 and row[0][-1] in WIDE_STOPS)
    return is_phrase and (len(row) == 1 or not row[-1].isascii())


def _may_be_like_training(file: OpenFile, rows: list[list[str]]) -> bool:
    """Whether the rows may be like those of a training corpus whose own rows resembled prose."""
    shape, needed = file.expected.shape, file.expected.inputs_needed
    could_be_wordy = needed > 1 if shape.resembles_prose is None else shape.resembles_prose
    return could_be_wordy and _evenness(rows) == 1 and len(rows[0]) <= (shape.columns or needed + 1)


def _end_in_tags(rows: list[list[str]]) -> bool:
    """Whether the rows form a table whose last column has far fewer values than its first."""
    tokens = {row[0] for row in rows}
    lasts = {row[-1] for row in rows}
    is_table = len(rows) >= FEWEST_TABLE_ROWS and _evenness(rows) >= EVEN_SHARE
    are_few = WORDS_PER_TAG * len(lasts) <= len(tokens)
    return is_table and are_few and any(last[-1].isalnum() for last in lasts)
