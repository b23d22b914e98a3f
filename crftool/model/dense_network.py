"""The network over dense inputs: one hidden layer, whose scores are added to those of the attributes.

units = max(0, inputs @ input + the sum of the frequent attributes' rows + bias)
scores = units @ output
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets, offsets_of, padded
from crftool.features.dataset import UNIT_VALUES
from crftool.features.dense import DenseInputs
from crftool.kernels.lattices.scoring import Bags, gather
from crftool.kernels.text.strings import ABSENT
from crftool.model.table import WeightTable


@dataclass(frozen=True, eq=False)
class DenseNetwork:
    """The weights of a network with D inputs, K units and L labels. F of the A attributes feed it too."""

    rows: Ids  # [A] each node attribute's row in `attributes`, or ABSENT
    attributes: WeightTable  # [F, K], dense
    input: Floats  # [D, K]
    bias: Floats  # [K]
    output: Floats  # [K, L]

    @classmethod
    def mean(cls, networks: Sequence["DenseNetwork"]) -> "DenseNetwork":
        """Return a network that scores the mean of these, which must have the same `rows`."""
        return cls(
            rows=networks[0].rows,
            attributes=WeightTable.of_rows(np.hstack([each.attributes.rows() for each in networks])),
            input=np.hstack([each.input for each in networks]),
            bias=np.hstack([each.bias for each in networks]),
            output=np.vstack([each.output for each in networks]) * np.float32(1 / len(networks)),
        )

    def scaled(self, factor: float) -> "DenseNetwork":
        """Return the network with its scores multiplied by a factor."""
        return replace(self, output=self.output * np.float32(factor))

    @property
    def weight_count(self) -> int:
        return sum(x.size for x in (self.attributes.weights, self.input, self.bias, self.output))

    def take(self, attributes: Offsets) -> "DenseNetwork":
        """Return the network for a model of those attributes. Its rows follow their order."""
        rows = self.rows[attributes]
        has_row = rows != ABSENT
        return replace(self, rows=rows_for(has_row), attributes=self.attributes.take(rows[has_row]))

    def sums(self, bags: Bags, start: int, end: int) -> Floats:
        """Return the sums of the rows of the tokens [start, end), flat and padded."""
        table, sums = self.attributes, np.empty((end - start) * padded(len(self.bias)), np.float32)
        gather(
            frequent_bags(self.rows, bags, start, end), 0, end - start, table.placement, table.storage, sums
        )
        return sums

    def scores(self, inputs: DenseInputs, start: int, end: int, sums: Floats) -> Floats:
        """Return the label scores [end - start, L] of the tokens [start, end), which have these `sums`."""
        units: Floats = inputs.matrix(start, end) @ self.input
        units += sums.reshape(end - start, -1)[:, : len(self.bias)]
        units += self.bias
        scores: Floats = np.maximum(units, 0, out=units) @ self.output
        return scores


def rows_for(has_row: Array) -> Ids:
    """Return consecutive row numbers for the attributes that are marked, and ABSENT for the others."""
    return np.where(has_row, np.cumsum(has_row) - 1, ABSENT).astype(np.int32)


def frequent_bags(rows: Ids, bags: Bags, first: int, last: int) -> Bags:
    """Return the bags [first, last), with each attribute replaced by its row, or dropped if it has none."""
    starts = bags.starts[first : last + 1]
    found = rows[bags.ids[starts[0] : starts[-1]]]
    has_row = found != ABSENT
    return Bags(offsets_of(has_row)[starts - starts[0]], found[has_row], UNIT_VALUES)
