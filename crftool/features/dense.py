"""Dense inputs: a vector of D numbers for each token, which the dense network reads.

To add a source of them, write a `DenseSource` in a file of its own and name it in feature_map.DENSE_SOURCES.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets, offsets_of
from crftool.base.scratch import large_array
from crftool.kernels.text.strings import ABSENT

FEW_ROWS = 2_048


@dataclass(frozen=True, eq=False)
class DenseInputs:
    """A matrix [N, D] in which each token's row is W rows of a table, side by side, so that D = W * E.

    Word vectors share a table among all tokens. An encoder has a row for each sub-word. Large subsets,
    such as the folds of a cross-validation, share the table.
    """

    table: Array  # [R, E] int8 or float32
    rows: Ids  # [N, W] each token's rows of the table, where ABSENT stands for zeros
    scale: float = 1.0  # the factor that brings the table's numbers to a size of about 1

    @classmethod
    def chain(cls, parts: Sequence["DenseInputs"]) -> "DenseInputs":
        """Concatenate inputs from one source."""
        first = parts[0]
        if all(part.table is first.table for part in parts):
            return replace(first, rows=np.concatenate([part.rows for part in parts]))
        starts = offsets_of([len(part.table) for part in parts]).tolist()
        table = large_array((starts[-1], first.table.shape[1]), first.table.dtype, "keeping dense inputs")
        np.concatenate([part.table for part in parts], out=table)
        rows = [part.rows + start * (part.rows != ABSENT) for part, start in zip(parts, starts, strict=False)]
        return replace(first, table=table, rows=np.concatenate(rows, dtype=np.int32))

    def take(self, tokens: Offsets) -> "DenseInputs":
        """Return the inputs of these tokens. A few get their own table, so that a large one can be freed."""
        rows = self.rows[tokens]
        if rows.size > FEW_ROWS:
            return replace(self, rows=rows)
        own_rows = np.arange(rows.size, dtype=np.int32).reshape(rows.shape)
        own_rows[rows == ABSENT] = ABSENT
        return replace(self, table=self.table[rows.ravel()], rows=own_rows)

    def matrix(self, start: int, end: int) -> Floats:
        """Return the inputs [end - start, D] of the tokens [start, end)."""
        rows = self.rows[start:end]
        vectors = self.table[rows]
        vectors[rows == ABSENT] = 0
        inputs: Floats = np.multiply(vectors, self.scale, dtype=np.float32)
        return inputs.reshape(len(rows), -1)


class DenseSource(Protocol):
    """Something that computes dense inputs from the words of whole sentences."""

    @property
    def column(self) -> int:
        """The column of the words, which must be among the template's `columns_read`."""

    @property
    def width(self) -> int:
        """D, the number of inputs for each token."""

    def inputs(self, words: Iterable[str], offsets: Offsets) -> DenseInputs:
        """Return the inputs of N words, where sentence s has words[offsets[s]:offsets[s + 1]]."""
