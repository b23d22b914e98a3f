"""Where tokens and records are in their files, for whoever has to find them there."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Offsets, offsets_of
from crftool.base.errors import InputError

PROGRAM = "<rows>"  # in place of a file's name
NO_RECORD = 0  # in an array of records' numbers


class Place(NamedTuple):
    file: str
    line: int
    record: int | None = None  # its number from 1 in a JSON array, which may be all on one line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + ("" if self.record is None else f": record {self.record}")

    def error(self, cause: str) -> InputError:
        return InputError(cause, str(self))


@dataclass(frozen=True, eq=False)
class Places:
    """Of N tokens."""

    files: tuple[tuple[int, str], ...]  # each one's first token and name
    lines: Offsets  # [N]
    records: Offsets | None = None  # [N] if any token is in a JSON array

    @classmethod
    def in_file(cls, name: str, lines: Offsets) -> "Places":
        return cls(((0, name),), lines)

    @classmethod
    def in_program(cls, tokens: int) -> "Places":
        return cls.in_file(PROGRAM, np.arange(1, tokens + 1))

    @classmethod
    def of_records(cls, name: str, places: Sequence[Place], lengths: Offsets) -> "Places":
        """Of records with so many tokens each. The file of that name may be a folder of others."""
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
        """They must rise."""
        files = tuple((int(np.searchsorted(tokens, first)), name) for first, name in self.files)
        return Places(files, self.lines[tokens], None if self.records is None else self.records[tokens])

    def __getitem__(self, token: int) -> Place:
        _, name = self.files[bisect_right(self.files, token, key=lambda file: file[0]) - 1]
        if self.records is None or self.records[token] == NO_RECORD:
            return Place(name, int(self.lines[token]))
        return Place(name, int(self.lines[token]), int(self.records[token]))

    def error(self, cause: str, token: int) -> InputError:
        return self[token].error(cause) if len(self.lines) else InputError(cause, self.files[-1][1])
