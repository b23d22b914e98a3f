"""Weights to scores, and back: the sum of a token's attributes' rows, and its transpose.

Node and edge attributes use the same two kernels. They differ only in the width of a row.
"""

from typing import Any, NamedTuple

import numpy as np

from crftool.arrays import LANES, Floats, Ids, Offsets
from crftool.kernels.lattices.shrinking import Threshold, shrunk, shrunk_lanes
from crftool.kernels.runtime.access import add_to_item, item, prefetch, tail
from crftool.kernels.runtime.jit import everywhere, inlined, inner, kernel
from crftool.kernels.runtime.simd import STRIP, load, load_like, masked, splat, splat_strip, store


class Bags(NamedTuple):
    """A bag of attributes for each token: token t has ids[starts[t]:starts[t + 1]]."""

    starts: Offsets  # [N + 1]
    ids: Ids
    values: Floats  # one for each id, if `has_values`; otherwise all are 1


class Placement(NamedTuple):
    """Where each attribute's weights lie.

    Dense: attribute a owns weights[a * width:][:width].
    If `is_sparse`: it owns weights[starts[a]:starts[a + 1]], and `cells` says which score each adds to.
    A sparse run as long as `width` is a dense row, in which a negative cell marks a weight that stays zero.
    """

    width: int
    starts: Offsets  # [A + 1]
    cells: Ids


@everywhere
def has_values(bags: Bags) -> bool:
    return len(bags.values) > 0


@everywhere
def is_sparse(placement: Placement) -> bool:
    return len(placement.starts) > 0


@inlined
def stride_of(width: int) -> int:
    return (width + LANES - 1) // LANES * LANES


@inlined
def value_of(bags: Bags, entry: int) -> np.float32:
    return item(bags.values, entry) if has_values(bags) else np.float32(1)


@inlined
def run_of(placement: Placement, attribute: int) -> tuple[int, int]:
    if is_sparse(placement):
        return item(placement.starts, attribute), item(placement.starts, attribute + 1)
    return attribute * placement.width, (attribute + 1) * placement.width


@inlined
def entries(bags: Bags, token: int) -> range:
    return range(item(bags.starts, token), item(bags.starts, token + 1))


@inlined
def _prefetch_rows(bags: Bags, token: int, width: int, weights: Floats) -> None:
    if token + 1 < len(bags.starts):
        for entry in entries(bags, token):
            start = item(bags.ids, entry) * width
            prefetch(weights, start)
            prefetch(weights, start + 2 * LANES)


@inlined
def _prefetch_runs(bags: Bags, token: int, placement: Placement, weights: Floats) -> None:
    """In two steps, since a run's place must arrive before the run can be asked for."""
    if token + 3 < len(bags.starts):
        for entry in entries(bags, token + 2):
            prefetch(placement.starts, item(bags.ids, entry))
        for entry in entries(bags, token):
            start = item(placement.starts, item(bags.ids, entry))
            prefetch(weights, start)
            prefetch(placement.cells, start)


@inlined
def _sum_columns(
    bags: Bags, token: int, width: int, weights: Floats, threshold: Threshold, j: int, total: Any
) -> Any:
    for entry in entries(bags, token):
        lanes = load_like(weights, item(bags.ids, entry) * width + j, total)
        total += shrunk_lanes(lanes, threshold) * value_of(bags, entry)
    return total


@inlined
def _add_columns(bags: Bags, token: int, width: int, weights: Floats, j: int, change: Any) -> None:
    for entry in entries(bags, token):
        at = item(bags.ids, entry) * width + j
        store(weights, at, load_like(weights, at, change) + change * value_of(bags, entry))


@inner
def _gather_sparse(
    bags: Bags,
    first: int,
    last: int,
    placement: Placement,
    weights: Floats,
    threshold: Threshold,
    sums: Floats,
) -> None:
    stride = stride_of(placement.width)
    for token in range(first, last):
        row = (token - first) * stride
        _prefetch_runs(bags, token + 2, placement, weights)
        for j in range(row, row + stride, LANES):
            store(sums, j, splat(0))
        for entry in entries(bags, token):
            value = value_of(bags, entry)
            start, end = run_of(placement, item(bags.ids, entry))
            if end - start == placement.width:
                for j in range(0, stride, LANES):
                    store(
                        sums,
                        row + j,
                        load(sums, row + j) + shrunk_lanes(load(weights, start + j), threshold) * value,
                    )
            else:
                for k in range(start, end):
                    add_to_item(
                        sums, row + item(placement.cells, k), shrunk(item(weights, k), threshold) * value
                    )


@kernel
def gather(bags: Bags, first: int, last: int, placement: Placement, weights: Floats, sums: Floats) -> None:
    """sums[t - first] = the rows of token t's attributes, added in order, for t in [first, last).

    Rows of `sums` are padded to whole vectors. If the placement's are not, their padding is left undefined
    and `weights` must have a vector to spare at its end.
    """
    gather_shrunk(bags, first, last, placement, weights, None, sums)


@inner
def gather_shrunk(
    bags: Bags,
    first: int,
    last: int,
    placement: Placement,
    weights: Floats,
    threshold: Threshold,
    sums: Floats,
) -> None:
    """Likewise, with the soft threshold applied to each weight as it is read."""
    if is_sparse(placement):
        _gather_sparse(bags, first, last, placement, weights, threshold, sums)
        return
    width, stride = placement.width, stride_of(placement.width)
    strips = stride - stride % STRIP
    for token in range(first, last):
        row = (token - first) * stride
        _prefetch_rows(bags, token + 2, width, weights)
        for j in range(0, strips, STRIP):
            store(sums, row + j, _sum_columns(bags, token, width, weights, threshold, j, splat_strip(0)))
        for j in range(strips, stride, LANES):
            store(sums, row + j, _sum_columns(bags, token, width, weights, threshold, j, splat(0)))


@inlined
def _add_runs(
    bags: Bags, token: int, placement: Placement, row: Floats, factor: float, weights: Floats
) -> None:
    for entry in entries(bags, token):
        scale = np.float32(factor) * value_of(bags, entry)
        start, end = run_of(placement, item(bags.ids, entry))
        if end - start == placement.width:
            for j in range(0, placement.width, LANES):
                change = masked(placement.cells, start + j, load(row, j) * scale)
                store(weights, start + j, load(weights, start + j) + change)
        else:
            for k in range(start, end):
                add_to_item(weights, k, item(row, item(placement.cells, k)) * scale)


@kernel
def scatter(
    bags: Bags, first: int, last: int, placement: Placement, rows: Floats, factor: float, weights: Floats
) -> None:
    """Add factor * rows[t - first] to the weights of token t's attributes. Rows are whole vectors."""
    width = placement.width
    strips = width - width % STRIP
    for token in range(first, last):
        row = tail(rows, (token - first) * width)
        if is_sparse(placement):
            _add_runs(bags, token, placement, row, factor, weights)
            continue
        for j in range(0, strips, STRIP):
            _add_columns(bags, token, width, weights, j, load_like(row, j, splat_strip(0)) * factor)
        for j in range(strips, width, LANES):
            _add_columns(bags, token, width, weights, j, load(row, j) * factor)
