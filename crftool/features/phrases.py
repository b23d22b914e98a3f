"""The %phrase macro, which gives each token's place in the longest listed phrase that covers it.

Tokens are compared with an entry without its spaces, so that a list serves however the text was tokenised:
"St. Louis" matches two tokens or three, and a dictionary's word matches its characters. But "To go" does not
match "Togo".
"""

import itertools
import re
from collections import defaultdict

import numpy as np

from crftool.base.arrays import Ids, Offsets
from crftool.corpus.text.characters import UNSPACED
from crftool.corpus.text.column import Column
from crftool.corpus.text.memo import WORD_BYTES, Memo
from crftool.corpus.text.sorted_table import SortedTable
from crftool.features.macros import TextFunction
from crftool.features.tables import without_spaces

OUTSIDE = "O"
NO_MATCH = -1
BEGINS, INSIDE, ENDS, SINGLE = range(4)
PLACES = "BIES"
NEEDLESS_SPACE = re.compile(rf"(?<![^\W{UNSPACED}]) | (?![^\W{UNSPACED}])")  # a space not between words

Match = tuple[str | None, bool]  # the matched entry's value or None, and whether a longer n-gram may match


def _with_needed_spaces(text: str) -> str:
    return NEEDLESS_SPACE.sub("", " ".join(text.split()))


def _match(index: SortedTable, ngram: tuple[str, ...]) -> Match:
    """Return the value of the first entry that an n-gram matches or None, and whether a longer one may."""
    text = "".join(ngram)
    entries, starts_an_entry = index.search(without_spaces(text))
    # A space may be a token, but two in a row end the n-gram, which could otherwise grow without limit.
    may_grow = starts_an_entry and bool("".join(ngram[-2:]).strip())
    if ngram[-1].strip():
        are_characters = len(text) == len(ngram)
        for entry in entries:
            phrase, _, value = entry.partition("\t")
            if are_characters or _with_needed_spaces(phrase) == _with_needed_spaces(" ".join(ngram)):
                return value, may_grow
    return None, may_grow


class PhraseList:
    """The %phrase macro over one list. It applies `read` to each token before it looks for phrases."""

    def __init__(self, index: SortedTable, ignore_case: bool, read: TextFunction = str) -> None:
        self._index = index
        # Most n-grams never grow past one token, so those are remembered.
        self._word_matches: Memo[str, Match] = Memo(lambda word: _match(index, (word,)), WORD_BYTES)
        self._fold: TextFunction = (lambda cell: read(cell).lower()) if ignore_case else read

    def places(self, column: Column, offsets: Offsets) -> Column:
        """Return each token's place in a phrase: B, I, E, S or O.

        The entry's value follows if it has one, as in B-LOC. Where phrases overlap, the longer wins, and of
        two that are equally long, the first.
        """
        lengths, values, value_names = self._longest_from_each_token(column, offsets)
        outside = len(PLACES) * len(value_names)
        codes = np.full(len(lengths), outside, np.int32)
        for length in np.unique(lengths[lengths > 0]).tolist():
            firsts = np.flatnonzero(lengths == length)
            places = [SINGLE] if length == 1 else [BEGINS, *[INSIDE] * (length - 2), ENDS]
            for step, place in enumerate(places):
                codes[firsts + step] = values[firsts] * len(PLACES) + place
        used, numbers = np.unique(codes, return_inverse=True)
        names = [OUTSIDE if code == outside else _place_name(code, value_names) for code in used.tolist()]
        return Column.of_numbers(names, numbers.astype(np.int32))

    def _longest_from_each_token(self, column: Column, offsets: Offsets) -> tuple[Ids, Ids, list[str]]:
        """Find the longest match that starts at each token.

        Return its length in tokens or 0 [N], its value's number [N], and the values. All n-grams grow by a
        token at a time while an entry starts with them. Equal n-grams are looked up once.
        """
        words = [self._fold(word) for word in column.values.as_texts()]
        lengths, values = np.zeros((2, len(column.codes)), np.int32)
        sentence_ends = np.repeat(offsets[1:], np.diff(offsets))
        firsts = np.flatnonzero(np.array([bool(word.strip()) for word in words], bool)[column.codes])
        numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        ngrams: list[tuple[str, ...]] = [(word,) for word in words]
        ngram_of = column.codes[firsts].astype(np.int64)
        matches = list(map(self._word_matches.__getitem__, words))
        for length in itertools.count(1):
            numbered = [NO_MATCH if value is None else numbers[value] for value, _ in matches]
            found = np.array(numbered, np.int32)[ngram_of]
            is_match = found != NO_MATCH
            lengths[firsts[is_match]] = length
            values[firsts[is_match]] = found[is_match]
            may_grow = [may_grow for _, may_grow in matches]
            goes_on = np.array(may_grow, bool)[ngram_of] & (firsts + length < sentence_ends[firsts])
            if not goes_on.any():
                break
            firsts = firsts[goes_on]
            # An n-gram's number and the next word's are combined into one integer, to find distinct pairs.
            pairs, ngram_of = np.unique(
                ngram_of[goes_on] * len(words) + column.codes[firsts + length], return_inverse=True
            )
            ngrams = [(*ngrams[pair // len(words)], words[pair % len(words)]) for pair in pairs.tolist()]
            matches = [_match(self._index, ngram) for ngram in ngrams]
        return lengths, values, list(numbers)


def _place_name(code: int, values: list[str]) -> str:
    number, place = divmod(code, len(PLACES))
    return f"{PLACES[place]}-{values[number]}" if values[number] else PLACES[place]
