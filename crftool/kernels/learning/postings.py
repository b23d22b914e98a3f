"""Kernels that sum residuals into the gradient, one attribute at a time.

With each attribute's tokens listed, its sum stays in registers and its row is written once. Threads can
take any ranges of attributes: they never write the same weight, and no sum changes its order.
"""

from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Floats, Ids, Offsets, offsets_of
from crftool.kernels.lattices.scoring import Bags, Placement, entries, has_values, is_sparse, run_of, value_of
from crftool.kernels.runtime.access import add_to_item, item, prefetch, set_item
from crftool.kernels.runtime.jit import inlined, kernel
from crftool.kernels.runtime.simd import STRIP, load, load_like, masked, splat, splat_strip, store
from crftool.kernels.text import expansion

PREFETCH_DISTANCE = 12  # entries between a prefetch and its use


class Postings(NamedTuple):
    """An inverted index of bags: row k of `tokens` lists the tokens that have attributes[k]."""

    attributes: Ids
    tokens: Bags


def postings_of(bags: Bags, first: int, last: int, attributes: int) -> Postings:
    """Return the postings of the bags [first, last), whose ids are below `attributes`."""
    own = slice(bags.starts[first], bags.starts[last])
    counts = np.zeros(attributes, np.int64)
    expansion.count(bags.ids[own], counts)
    present = np.flatnonzero(counts).astype(np.int32)
    tokens = Bags(offsets_of(counts[present]), np.empty_like(bags.ids[own]), np.empty_like(bags.values[own]))
    transpose_bags(bags, first, last, offsets_of(counts), tokens)
    return Postings(present, tokens)


@kernel
def transpose_bags(bags: Bags, first: int, last: int, cursors: Offsets, out: Bags) -> None:
    """Fill out's ids with tokens, counted from `first`. cursors[a] is where attribute a's next one goes."""
    for token in range(first, last):
        for entry in entries(bags, token):
            attribute = item(bags.ids, entry)
            at = item(cursors, attribute)
            set_item(cursors, attribute, at + 1)
            set_item(out.ids, at, token - first)
            if has_values(bags):
                set_item(out.values, at, item(bags.values, entry))


@inlined
def _sum_rows(tokens: Bags, k: int, rows: Floats, width: int, j: int, total: Any) -> Any:
    """Return `total` plus the rows of attribute k's tokens times their values, from column j on."""
    for entry in entries(tokens, k):
        coming = item(tokens.ids, min(entry + PREFETCH_DISTANCE, len(tokens.ids) - 1)) * width + j
        prefetch(rows, coming)
        prefetch(rows, coming + 2 * LANES)
        total += load_like(rows, item(tokens.ids, entry) * width + j, total) * value_of(tokens, entry)
    return total


@kernel
def collect(
    postings: Postings, first: int, last: int, placement: Placement, rows: Floats, gradient: Floats
) -> None:
    """Add to the gradient of each of attributes[first:last] the rows of its tokens."""
    tokens, width = postings.tokens, placement.width
    strips = width - width % STRIP
    for k in range(first, last):
        start, end = run_of(placement, item(postings.attributes, k))
        if end - start < width:
            for weight in range(start, end):
                total = np.float32(0)
                for entry in entries(tokens, k):
                    cell = item(tokens.ids, entry) * width + item(placement.cells, weight)
                    total += item(rows, cell) * value_of(tokens, entry)
                add_to_item(gradient, weight, total)
            continue
        for j in range(0, strips, STRIP):
            strip = _sum_rows(tokens, k, rows, width, j, splat_strip(0))
            store(gradient, start + j, load_like(gradient, start + j, strip) + strip)
        for j in range(strips, width, LANES):
            vector = _sum_rows(tokens, k, rows, width, j, splat(0))
            store(gradient, start + j, load(gradient, start + j) + vector)
        if is_sparse(placement):
            for j in range(start, end, LANES):
                store(gradient, j, masked(placement.cells, j, load(gradient, j)))
