"""Kernels that sum each token's weights into scores, and spread changes in scores back over the weights.

With X as the sparse matrix of tokens by attributes, `gather` finds X @ weights, and `scatter` adds X.T @
changes to the weights.

Node and edge attributes use the same two kernels. They differ only in the width of a row.
"""

from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Floats, Ids, Offsets
from crftool.kernels.runtime.access import add_to_item, item, prefetch, set_item, tail
from crftool.kernels.runtime.jit import everywhere, inlined, kernel, light_kernel
from crftool.kernels.runtime.simd import (
    STRIP,
    load,
    load_like,
    masked,
    maximum,
    minimum,
    splat,
    splat_strip,
    store,
)

Threshold = np.float32 | None


@inlined
def shrunk(x: np.float32, threshold: Threshold) -> np.float32:
    """Return x moved towards zero by the threshold, but not past it. This is the soft threshold of L1."""
    if threshold is None:
        return x
    return x - max(min(x, threshold), -threshold)


@inlined
def shrunk_lanes(x: Any, threshold: Threshold) -> Any:
    """Apply `shrunk` to each lane of a vector."""
    if threshold is None:
        return x
    return x - maximum(minimum(x, threshold), -threshold)


class Bags(NamedTuple):
    """A bag of attributes for each token: token t has ids[starts[t]:starts[t + 1]]."""

    starts: Offsets  # [N + 1] where each token's entries begin
    ids: Ids  # each entry's attribute
    values: Floats  # one for each id, if `has_values`; otherwise all are 1


class Placement(NamedTuple):
    """The layout of each attribute's weights in a flat array.

    If it is dense, attribute a owns the row weights[a * width:][:width]. If `is_sparse`, the attribute
    owns the block weights[starts[a]:starts[a + 1]], and `cells` says which score each of those adds to. A
    block as long as `width` is a dense row, in which a negative cell marks a weight that stays zero.
    """

    width: int  # the scores in one row
    starts: Offsets  # [A + 1] where each attribute's weights begin, or empty if dense
    cells: Ids  # each weight's column in a row of scores, if sparse


@everywhere
def has_values(bags: Bags) -> bool:
    return len(bags.values) > 0


@everywhere
def is_sparse(placement: Placement) -> bool:
    return len(placement.starts) > 0


@inlined
def stride_of(width: int) -> int:
    """Return the width rounded up to whole vectors."""
    return (width + LANES - 1) // LANES * LANES


@inlined
def value_of(bags: Bags, entry: int) -> np.float32:
    return item(bags.values, entry) if has_values(bags) else np.float32(1)


@inlined
def run_of(placement: Placement, attribute: int) -> tuple[int, int]:
    """Return the start and end of the attribute's weights."""
    if is_sparse(placement):
        return item(placement.starts, attribute), item(placement.starts, attribute + 1)
    return attribute * placement.width, (attribute + 1) * placement.width


@inlined
def entries(bags: Bags, token: int) -> range:
    """Return the positions in `bags.ids` of the token's attributes."""
    return range(item(bags.starts, token), item(bags.starts, token + 1))


@inlined
def _is_row(placement: Placement, attribute: int) -> bool:
    """Whether the attribute has a whole row of weights."""
    start, end = run_of(placement, attribute)
    return end - start == placement.width


@kernel
def put_rows_first(bags: Bags, placement: Placement, out: Bags) -> None:
    """Copy the bags, with the attributes that have whole rows at the head of each, which is faster to sum."""
    for token in range(len(bags.starts) - 1):
        head = item(bags.starts, token)
        rear = item(bags.starts, token + 1) - 1
        for entry in entries(bags, token):
            is_row = _is_row(placement, item(bags.ids, entry))
            place = head if is_row else rear
            set_item(out.ids, place, item(bags.ids, entry))
            if has_values(bags):
                set_item(out.values, place, item(bags.values, entry))
            head += 1 if is_row else 0
            rear -= 0 if is_row else 1


@inlined
def split_bag(bags: Bags, token: int, placement: Placement) -> tuple[range, range]:
    """Return the entries at the head of a bag that have whole rows, and the rest."""
    first, last = item(bags.starts, token), item(bags.starts, token + 1)
    middle = first if is_sparse(placement) else last
    while middle < last and _is_row(placement, item(bags.ids, middle)):
        middle += 1
    return range(first, middle), range(middle, last)


@inlined
def prefetch_row(attribute: int, placement: Placement, weights: Floats) -> None:
    """Prefetch an attribute's weights or, if the placement is sparse, where they start."""
    if is_sparse(placement):
        prefetch(placement.starts, attribute)
    else:
        prefetch(weights, attribute * placement.width)
        prefetch(weights, attribute * placement.width + min(placement.width - 1, 2 * LANES))


@inlined
def prefetch_rows(bags: Bags, token: int, placement: Placement, weights: Floats) -> None:
    """Prefetch the weights of a token's attributes. The token need not exist."""
    if not is_sparse(placement):
        if token + 1 < len(bags.starts):
            for entry in entries(bags, token):
                prefetch_row(item(bags.ids, entry), placement, weights)
    elif token + 3 < len(bags.starts):  # A block's start must arrive before its weights can be fetched.
        for entry in entries(bags, token + 2):
            prefetch_row(item(bags.ids, entry), placement, weights)
        for entry in entries(bags, token):
            start = item(placement.starts, item(bags.ids, entry))
            prefetch(weights, start)
            prefetch(weights, start + 2 * LANES)
            prefetch(placement.cells, start)


@inlined
def _sum_rows(
    bags: Bags, rows: range, placement: Placement, weights: Floats, threshold: Threshold, j: int, total: Any
) -> Any:
    """Return `total` plus the entries' weights times their values, for as many columns from j as it has."""
    for entry in rows:
        start, _ = run_of(placement, item(bags.ids, entry))
        total += shrunk_lanes(load_like(weights, start + j, total), threshold) * value_of(bags, entry)
    return total


def _gathering_cost(bags: Bags, first: int, last: int, placement: Placement, **_: Any) -> float:
    return (bags.starts[last] - bags.starts[first]) * (4 + placement.width / 4)


@light_kernel(_gathering_cost)
def gather(bags: Bags, first: int, last: int, placement: Placement, weights: Floats, sums: Floats) -> None:
    """Set sums[t - first] to the sum, in order, of the rows of token t's attributes, for t in [first, last).

    Rows of `sums` are padded to whole vectors. If the placement's are not, their padding is left undefined
    and `weights` must have a vector to spare at its end.
    """
    stride = stride_of(placement.width)
    for token in range(first, last):
        prefetch_rows(bags, token + 4, placement, weights)
        gather_token(bags, token, placement, weights, None, tail(sums, (token - first) * stride))


@inlined
def gather_token(
    bags: Bags, token: int, placement: Placement, weights: Floats, threshold: Threshold, out: Floats
) -> None:
    """Sum one token's weights as `gather` does, with the soft threshold applied to each as it is read."""
    stride = stride_of(placement.width)
    strips = stride - stride % STRIP
    rows, rest = split_bag(bags, token, placement)
    for j in range(0, strips, STRIP):
        store(out, j, _sum_rows(bags, rows, placement, weights, threshold, j, splat_strip(0)))
    for j in range(strips, stride, LANES):
        store(out, j, _sum_rows(bags, rows, placement, weights, threshold, j, splat(0)))
    for entry in rest:
        value = value_of(bags, entry)
        start, end = run_of(placement, item(bags.ids, entry))
        if end - start == placement.width:
            for j in range(0, stride, LANES):
                store(out, j, load(out, j) + shrunk_lanes(load(weights, start + j), threshold) * value)
        else:
            for k in range(start, end):
                add_to_item(out, item(placement.cells, k), shrunk(item(weights, k), threshold) * value)


@inlined
def _add_to_rows(bags: Bags, rows: range, placement: Placement, weights: Floats, j: int, change: Any) -> None:
    """Add the vector `change`, times each entry's value, to the entry's weights from column j on."""
    for entry in rows:
        start, _ = run_of(placement, item(bags.ids, entry))
        own = masked(placement.cells, start + j, change) if is_sparse(placement) else change
        store(weights, start + j, load_like(weights, start + j, own) + own * value_of(bags, entry))


@kernel
def scatter(
    bags: Bags, first: int, last: int, placement: Placement, changes: Floats, factor: float, weights: Floats
) -> None:
    """Add factor * changes[t - first] to the weights of token t's attributes. Rows are whole vectors."""
    width = placement.width
    strips = width - width % STRIP
    for token in range(first, last):
        change = tail(changes, (token - first) * width)
        rows, rest = split_bag(bags, token, placement)
        for j in range(0, strips, STRIP):
            _add_to_rows(bags, rows, placement, weights, j, load_like(change, j, splat_strip(0)) * factor)
        for j in range(strips, width, LANES):
            _add_to_rows(bags, rows, placement, weights, j, load(change, j) * factor)
        for entry in rest:
            scale = np.float32(factor) * value_of(bags, entry)
            start, end = run_of(placement, item(bags.ids, entry))
            for k in range(start, end):
                if item(placement.cells, k) >= 0:
                    add_to_item(weights, k, item(change, item(placement.cells, k)) * scale)
