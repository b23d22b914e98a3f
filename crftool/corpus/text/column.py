"""One column of many rows, with each distinct value stored once."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crftool.base.arrays import Array, Bytes, Flags, Ids, Offsets
from crftool.corpus.text.strings import Strings, StringSet


def number_distinct(texts: Iterable[str]) -> tuple[list[str], Ids]:
    """Return the distinct texts in order of arrival, and each text's number among them."""
    numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, texts), np.int32)
    return list(numbers), codes


@dataclass(frozen=True, eq=False)
class Column:
    """A string for each of N tokens, dictionary-encoded: token i has values[codes[i]]."""

    values: Strings  # the distinct strings
    codes: Ids  # [N] the number of each token's value

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Column":
        return cls.of_numbers(*number_distinct(texts))

    @classmethod
    def of_numbers(cls, names: Sequence[str], numbers: Ids) -> "Column":
        return cls(Strings.of(names), numbers)

    @classmethod
    def of_strings(cls, strings: Strings) -> "Column":
        return cls.of_spans(strings.data, strings.bounds[:-1], strings.bounds[1:])

    @classmethod
    def of_spans(cls, text: Bytes, starts: Offsets, ends: Offsets, step: int = 1) -> "Column":
        """Return the column of text[starts[i]:ends[i]], for every step-th i."""
        values = StringSet()
        codes = values.find(text, starts, ends, add=True, step=step)
        return cls(values.strings, codes)

    @classmethod
    def chain(cls, columns: Sequence["Column"]) -> "Column":
        """Return the columns' tokens end to end, with their values merged."""
        merged = StringSet()
        codes = np.concatenate([merged.add(column.values)[column.codes] for column in columns])
        return cls(merged.strings, codes)

    @classmethod
    def combined(cls, columns: Sequence["Column"], function: Callable[..., str]) -> "Column":
        """Return the function of each token's values in two or more columns.

        It is computed once for each distinct combination, in order of arrival.
        """
        codes = columns[0].codes.astype(np.int64)
        for column in columns[1:]:
            pairs = codes * len(column.values) + column.codes
            _, firsts, codes = np.unique(pairs, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        results = cls.of(map(function, *(column.take(firsts[order]).texts() for column in columns)))
        return results.take(np.argsort(order)[codes])

    def __getitem__(self, token: int) -> str:
        return self.values[self.codes[token]]

    def texts(self) -> list[str]:
        """Return each token's value."""
        return list(map(self.values.as_texts().__getitem__, self.codes.tolist()))

    def numbered(self, numbers: dict[str, int], missing: int = -1) -> Ids:
        """Return [N] the number that `numbers` gives each token's value, or `missing` if it gives none."""
        known = np.array([numbers.get(value, missing) for value in self.values.as_texts()], np.int32)
        return known[self.codes]

    def where(self, test: Callable[[str], object]) -> Flags:
        """Return [N] whether each token's value passes the test."""
        passes = np.array([bool(test(value)) for value in self.values.as_texts()], bool)
        return passes[self.codes]

    def share(self, test: Callable[[str], object]) -> float:
        """Return the share of the tokens whose value passes the test."""
        return float(self.where(test).mean())

    def mapped(self, function: Callable[[str], str]) -> "Column":
        """Return the column with each value replaced by the function's result, which is computed once."""
        results = Column.of(map(function, self.values.as_texts()))
        return Column(results.values, results.codes[self.codes])

    def take(self, tokens: Array | slice) -> "Column":
        """Return a column of some of the tokens. All the values stay, whether they are used or not."""
        return Column(self.values, self.codes[tokens])

    def compacted(self) -> "Column":
        """Return the column without the values that no token has."""
        is_used = np.zeros(len(self.values), bool)
        is_used[self.codes] = True
        numbers = np.cumsum(is_used, dtype=np.int32) - 1
        return Column(self.values.take(np.flatnonzero(is_used)), numbers[self.codes])

    def counts(self) -> Offsets:
        """Return how many tokens have each value."""
        return np.bincount(self.codes, minlength=len(self.values))
