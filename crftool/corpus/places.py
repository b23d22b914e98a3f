"""The positions of tokens and records in their files, for use in messages."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Offsets, offsets_of
from crftool.base.errors import InputError

PROGRAM = "<rows>"  # stands for the file's name when a program gives the rows
NO_RECORD = 0  # the record number of a token that is in no JSON array


class Place(NamedTuple):
    """The position of one token or record in a file."""

    file: str
    line: int  # or the row, in a table that is not text
    record: int | None = None  # the position, from 1, in a JSON array, which may be all on one line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + ("" if self.record is None else f": record {self.record}")

    def within(self, name: str) -> str:
        """Describe the place for a message that already names a file or a folder."""
        if self.file != name:
            return str(self)
        return f"line {self.line}" if self.record is None else f"record {self.record}"

    def error(self, cause: str) -> InputError:
        return InputError(cause, str(self))


@dataclass(frozen=True, eq=False)
class Places:
    """The positions of N tokens in their files."""

    files: tuple[tuple[int, str], ...]  # each file's first token and name
    lines: Offsets  # [N] each token's line number
    records: Offsets | None = None  # [N] each token's record number, if any token is in a JSON array

    @classmethod
    def in_file(cls, name: str, lines: Offsets) -> "Places":
        return cls(((0, name),), lines)

    @classmethod
    def in_program(cls, tokens: int) -> "Places":
        """Return places for tokens that a program gave, which count as one line each."""
        return cls.in_file(PROGRAM, np.arange(1, tokens + 1))

    @classmethod
    def of_records(cls, name: str, places: Sequence[Place], lengths: Offsets) -> "Places":
        """Return the tokens' places, given each record's place and number of tokens.

        `name` may be a folder, with the records in several files within it.
        """
        files = [(0, name)]
        for first, place in zip(offsets_of(lengths).tolist(), places, strict=False):
            if place.file != files[-1][1]:
                files.append((first, place.file))
        lines = np.repeat(np.array([place.line for place in places], np.int64), lengths)
        numbers = [place.record for place in places if place.record is not None]
        return cls(tuple(files), lines, np.repeat(numbers, lengths) if numbers else None)

    @classmethod
    def chain(cls, parts: Sequence["Places"]) -> "Places":
        firsts = offsets_of([len(part.lines) for part in parts]).tolist()
        files = [
            (first + token, name)
            for first, part in zip(firsts, parts, strict=False)
            for token, name in part.files
        ]
        lines = np.concatenate([part.lines for part in parts])
        if all(part.records is None for part in parts):
            return cls(tuple(files), lines)
        records = [np.full_like(x.lines, NO_RECORD) if x.records is None else x.records for x in parts]
        return cls(tuple(files), lines, np.concatenate(records))

    def take(self, tokens: Offsets) -> "Places":
        """Return the places of the given tokens, whose numbers must be in increasing order."""
        files = tuple((int(np.searchsorted(tokens, first)), name) for first, name in self.files)
        return Places(files, self.lines[tokens], None if self.records is None else self.records[tokens])

    def __getitem__(self, token: int) -> Place:
        _, name = self.files[bisect_right(self.files, token, key=lambda file: file[0]) - 1]
        if self.records is None or self.records[token] == NO_RECORD:
            return Place(name, int(self.lines[token]))
        return Place(name, int(self.lines[token]), int(self.records[token]))

    def error(self, cause: str, token: int) -> InputError:
        """Return an error at the token's place or, if there are no tokens, one that names only the file."""
        return self[token].error(cause) if len(self.lines) else InputError(cause, self.files[-1][1])
