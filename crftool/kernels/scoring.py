"""Weights to scores, and back: the sum of a token's attributes' rows, and its transpose.

Node and edge attributes use the same two kernels. They differ only in the width of a row.
"""

from typing import Any, NamedTuple

import numpy as np

from crftool.arrays import LANES, Floats, Ids, Offsets
from crftool.kernels.access import add_to_item, item, prefetch, tail
from crftool.kernels.jit import inlined, inner, kernel
from crftool.kernels.simd import STRIP, load, load_like, masked, splat, splat_strip, store


class Features(NamedTuple):
    """The attributes of each token: token t has ids[starts[t]:starts[t + 1]]."""

    starts: Offsets  # [N + 1]
    ids: Ids
    values: Floats  # one for each id, or empty if all are 1


class Layout(NamedTuple):
    """Where each attribute's weights lie.

    Dense, when `starts` is empty: attribute a owns weights[a * width:][:width].
    Sparse: it owns weights[starts[a]:starts[a + 1]], and `cells` says which score each of them adds to.
    A sparse run as long as `width` is a dense row, in which a negative cell marks a weight that stays zero.
    """

    width: int
    starts: Offsets  # [A + 1]
    cells: Ids


@inlined
def stride_of(width: int) -> int:
    return (width + LANES - 1) // LANES * LANES


@inlined
def value_of(features: Features, entry: int) -> np.float32:
    return item(features.values, entry) if len(features.values) else np.float32(1)


@inlined
def run_of(layout: Layout, attribute: int) -> tuple[int, int]:
    if len(layout.starts):
        return item(layout.starts, attribute), item(layout.starts, attribute + 1)
    return attribute * layout.width, (attribute + 1) * layout.width


@inlined
def entries(features: Features, token: int) -> range:
    return range(item(features.starts, token), item(features.starts, token + 1))


@inlined
def _prefetch_rows(features: Features, token: int, width: int, weights: Floats) -> None:
    if token + 1 < len(features.starts):
        for entry in entries(features, token):
            start = item(features.ids, entry) * width
            prefetch(weights, start)
            prefetch(weights, start + 2 * LANES)


@inlined
def _prefetch_runs(features: Features, token: int, layout: Layout, weights: Floats) -> None:
    """In two steps, since a run's place must arrive before the run can be asked for."""
    if token + 3 < len(features.starts):
        for entry in entries(features, token + 2):
            prefetch(layout.starts, item(features.ids, entry))
        for entry in entries(features, token):
            start = item(layout.starts, item(features.ids, entry))
            prefetch(weights, start)
            prefetch(layout.cells, start)


@inlined
def _sum_columns(features: Features, token: int, width: int, weights: Floats, j: int, total: Any) -> Any:
    for entry in entries(features, token):
        total += load_like(weights, item(features.ids, entry) * width + j, total) * value_of(features, entry)
    return total


@inlined
def _add_columns(features: Features, token: int, width: int, weights: Floats, j: int, change: Any) -> None:
    for entry in entries(features, token):
        at = item(features.ids, entry) * width + j
        store(weights, at, load_like(weights, at, change) + change * value_of(features, entry))


@inner
def _gather_sparse(
    features: Features, first: int, last: int, layout: Layout, weights: Floats, sums: Floats
) -> None:
    stride = stride_of(layout.width)
    for token in range(first, last):
        row = (token - first) * stride
        _prefetch_runs(features, token + 2, layout, weights)
        for j in range(row, row + stride, LANES):
            store(sums, j, splat(0))
        for entry in entries(features, token):
            value = value_of(features, entry)
            start, end = run_of(layout, item(features.ids, entry))
            if end - start == layout.width:
                for j in range(0, stride, LANES):
                    store(sums, row + j, load(sums, row + j) + load(weights, start + j) * value)
            else:
                for k in range(start, end):
                    add_to_item(sums, row + item(layout.cells, k), item(weights, k) * value)


@kernel
def gather(features: Features, first: int, last: int, layout: Layout, weights: Floats, sums: Floats) -> None:
    """sums[t - first] = the rows of token t's attributes, added in order, for t in [first, last).

    Rows of `sums` are padded to whole vectors. If the layout's are not, their padding is left undefined
    and `weights` must have a vector to spare at its end.
    """
    if len(layout.starts):
        _gather_sparse(features, first, last, layout, weights, sums)
        return
    width, stride = layout.width, stride_of(layout.width)
    strips = stride - stride % STRIP
    for token in range(first, last):
        row = (token - first) * stride
        _prefetch_rows(features, token + 2, width, weights)
        for j in range(0, strips, STRIP):
            store(sums, row + j, _sum_columns(features, token, width, weights, j, splat_strip(0)))
        for j in range(strips, stride, LANES):
            store(sums, row + j, _sum_columns(features, token, width, weights, j, splat(0)))


@inlined
def _add_runs(
    features: Features, token: int, layout: Layout, row: Floats, factor: float, weights: Floats
) -> None:
    for entry in entries(features, token):
        scale = np.float32(factor) * value_of(features, entry)
        start, end = run_of(layout, item(features.ids, entry))
        if end - start == layout.width:
            for j in range(0, layout.width, LANES):
                change = masked(layout.cells, start + j, load(row, j) * scale)
                store(weights, start + j, load(weights, start + j) + change)
        else:
            for k in range(start, end):
                add_to_item(weights, k, item(row, item(layout.cells, k)) * scale)


@kernel
def scatter(
    features: Features, first: int, last: int, layout: Layout, rows: Floats, factor: float, weights: Floats
) -> None:
    """Add factor * rows[t - first] to the weights of token t's attributes. Rows are whole vectors."""
    width = layout.width
    strips = width - width % STRIP
    for token in range(first, last):
        row = tail(rows, (token - first) * width)
        if len(layout.starts):
            _add_runs(features, token, layout, row, factor, weights)
            continue
        for j in range(0, strips, STRIP):
            _add_columns(features, token, width, weights, j, load_like(row, j, splat_strip(0)) * factor)
        for j in range(strips, width, LANES):
            _add_columns(features, token, width, weights, j, load(row, j) * factor)
