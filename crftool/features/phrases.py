"""%phrase: each token's place in the longest listed phrase that covers it.

Tokens are compared with an entry without its spaces, so that a list serves however the text was cut:
St. Louis matches two tokens or three, and a dictionary's word matches its characters. But To go is not Togo.
"""

import itertools
import re
from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from crftool.arrays import Ids, Offsets
from crftool.text.column import Column
from crftool.text.tokeniser import UNSPACED

OUTSIDE = "O"
NO_MATCH = -1
BEGINS, INSIDE, ENDS, SINGLE = range(4)
PLACES = "BIES"
NEEDLESS_SPACE = re.compile(rf"(?<![^\W{UNSPACED}]) | (?![^\W{UNSPACED}])")  # one that parts no two words


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _spaced(text: str) -> str:
    return NEEDLESS_SPACE.sub("", " ".join(text.split()))


class PhraseList:
    def __init__(self, table: Mapping[str, str], ignore_case: bool) -> None:
        self._fold = str.lower if ignore_case else str
        self._values = list(dict.fromkeys(table.values()))
        numbers = {value: number for number, value in enumerate(self._values)}
        self._entries: dict[str, list[tuple[str, int]]] = {}
        for phrase, value in table.items():
            folded = self._fold(phrase)
            self._entries.setdefault(_squeezed(folded), []).append((folded, numbers[value]))
        self._sorted = sorted(self._entries)

    def places(self, column: Column, offsets: Offsets) -> Column:
        """B, I, E, S or O; with the entry's value if it has one, as in B-LOC. Of equals, the first wins."""
        lengths, values = self._longest_from_each_token(column, offsets)
        outside = len(PLACES) * len(self._values)
        codes = np.full(len(lengths), outside, np.int32)
        for length in np.unique(lengths[lengths > 0]).tolist():
            firsts = np.flatnonzero(lengths == length)
            places = [SINGLE] if length == 1 else [BEGINS, *[INSIDE] * (length - 2), ENDS]
            for step, place in enumerate(places):
                codes[firsts + step] = values[firsts] * len(PLACES) + place
        used, numbers = np.unique(codes, return_inverse=True)
        names = [OUTSIDE if code == outside else self._name(code) for code in used.tolist()]
        return Column.of_numbers(names, numbers.astype(np.int32))

    def _name(self, code: int) -> str:
        number, place = divmod(code, len(PLACES))
        return f"{PLACES[place]}-{self._values[number]}" if self._values[number] else PLACES[place]

    def _longest_from_each_token(self, column: Column, offsets: Offsets) -> tuple[Ids, Ids]:
        """[N] its length in tokens, or 0, and its value.

        All runs grow by a token at a time while an entry starts with them. Equal runs are looked up once.
        """
        words = [self._fold(word) for word in column.values.as_texts()]
        lengths, values = np.zeros((2, len(column.codes)), np.int32)
        sentence_ends = np.repeat(offsets[1:], np.diff(offsets))
        firsts = np.flatnonzero(column.where(str.strip))
        runs = [[word] for word in words]
        run_of = column.codes[firsts].astype(np.int64)
        for length in itertools.count(1):
            keys = [_squeezed("".join(run)) for run in runs]
            found = np.array(list(map(self._value_of, keys, runs)), np.int32)[run_of]
            is_match = found != NO_MATCH
            lengths[firsts[is_match]] = length
            values[firsts[is_match]] = found[is_match]
            may_grow = list(map(self._starts_an_entry, keys, runs))
            goes_on = np.array(may_grow, bool)[run_of] & (firsts + length < sentence_ends[firsts])
            if not goes_on.any():
                break
            firsts = firsts[goes_on]
            pairs, run_of = np.unique(
                run_of[goes_on] * len(words) + column.codes[firsts + length], return_inverse=True
            )
            runs = [[*runs[pair // len(words)], words[pair % len(words)]] for pair in pairs.tolist()]
        return lengths, values

    def _value_of(self, key: str, run: list[str]) -> int:
        if key not in self._entries or not run[-1].strip():
            return NO_MATCH
        are_characters = len("".join(run)) == len(run)
        for phrase, value in self._entries[key]:
            if are_characters or _spaced(phrase) == _spaced(" ".join(run)):
                return value
        return NO_MATCH

    def _starts_an_entry(self, key: str, run: list[str]) -> bool:
        if not "".join(run[-2:]).strip():  # a space may be a token, but a run of them would never end
            return False
        after = bisect_right(self._sorted, key)
        return after < len(self._sorted) and self._sorted[after].startswith(key)
