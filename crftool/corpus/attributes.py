"""Attributes that come with a corpus, so that no template has to make them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crftool.arrays import Floats, Offsets, offsets_of, ranges
from crftool.text.column import Column
from crftool.text.strings import Strings


@dataclass(frozen=True, eq=False)
class Attributes:
    """The M attributes of N tokens, one after another."""

    names: Column  # [M]
    values: Floats  # [M]
    starts: Offsets  # [N + 1] each token's first

    @classmethod
    def chain(cls, parts: Sequence["Attributes"]) -> "Attributes":
        return cls(
            Column.chain([part.names for part in parts]),
            np.concatenate([part.values for part in parts]),
            offsets_of(np.concatenate([np.diff(part.starts) for part in parts])),
        )

    def take(self, tokens: Offsets) -> "Attributes":
        counts = np.diff(self.starts)[tokens]
        picks = ranges(self.starts[tokens], counts)
        return Attributes(self.names.take(picks), self.values[picks], offsets_of(counts))

    def firsts(self) -> Column:
        """Each token's first attribute, or nothing. It stands for the word wherever one is shown."""
        names = self.names.values
        codes = np.full(len(self.starts) - 1, len(names))
        has_any = np.diff(self.starts) > 0
        codes[has_any] = self.names.codes[self.starts[:-1][has_any]]
        return Column.of_strings(Strings.chain([names, Strings.of([""])]).take(codes))
