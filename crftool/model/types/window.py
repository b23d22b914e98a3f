"""A hidden layer over a window of word vectors, whose scores are added to a linear model's.

units = max(0, inputs @ window + the sum of the frequent attributes' rows + bias)
scores = units @ output
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets, offsets_of, padded
from crftool.features.dataset import UNIT_VALUES, Dataset
from crftool.features.windows import window_inputs
from crftool.kernels.lattices.scoring import Bags, gather
from crftool.kernels.text.strings import ABSENT
from crftool.model.table import WeightTable

PART_TOKENS = 512  # whose inputs stay in cache


@dataclass(frozen=True, eq=False)
class WindowLayer:
    rows: Ids  # [A] each node attribute's in `attributes`, or ABSENT
    attributes: WeightTable  # [F, K], dense
    window: Floats  # [WORDS * D, K]
    bias: Floats  # [K]
    output: Floats  # [K, L]

    @classmethod
    def joined(cls, layers: Sequence["WindowLayer"], share: float) -> "WindowLayer":
        """One that scores `share` times the mean of these, which must have the same `rows`."""
        return cls(
            rows=layers[0].rows,
            attributes=WeightTable.of_rows(np.hstack([layer.attributes.rows() for layer in layers])),
            window=np.hstack([layer.window for layer in layers]),
            bias=np.hstack([layer.bias for layer in layers]),
            output=np.vstack([layer.output for layer in layers]) * np.float32(share / len(layers)),
        )

    @property
    def weight_count(self) -> int:
        return sum(x.size for x in (self.attributes.weights, self.window, self.bias, self.output))

    def take(self, attributes: Offsets) -> "WindowLayer":
        """For a model of those attributes. The rows follow their order, and so show no other."""
        rows = self.rows[attributes]
        has_row = rows != ABSENT
        return replace(self, rows=rows_for(has_row), attributes=self.attributes.take(rows[has_row]))

    def scores(self, points: Array, data: Dataset, start: int, end: int) -> Floats:
        """[end - start, L]"""
        parts = []
        for first in range(start, end, PART_TOKENS):
            last = min(first + PART_TOKENS, end)
            inputs = window_inputs(points, data.windows[first:last])
            parts.append(self._units(inputs, frequent_bags(self.rows, data.nodes, first, last)) @ self.output)
        return np.concatenate(parts)

    def _units(self, inputs: Floats, bags: Bags) -> Floats:
        """[tokens, K]"""
        tokens = len(inputs)
        table = self.attributes
        sums = np.empty((tokens, padded(len(self.bias))), np.float32)
        gather(bags, 0, tokens, table.placement, table.storage, sums.ravel())
        units: Floats = inputs @ self.window
        units += sums[:, : len(self.bias)]
        units += self.bias
        return np.maximum(units, 0, out=units)


def rows_for(has_row: Array) -> Ids:
    return np.where(has_row, np.cumsum(has_row) - 1, ABSENT).astype(np.int32)


def frequent_bags(rows: Ids, bags: Bags, first: int, last: int) -> Bags:
    """Of the tokens [first, last): the rows of the attributes that have one."""
    starts = bags.starts[first : last + 1]
    found = rows[bags.ids[starts[0] : starts[-1]]]
    has_row = found != ABSENT
    return Bags(offsets_of(has_row)[starts - starts[0]], found[has_row], UNIT_VALUES)
