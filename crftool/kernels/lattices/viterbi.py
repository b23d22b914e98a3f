"""The best path, in float64 as CRF++ finds it. Of equal paths, the one with the earliest labels wins."""

from typing import Any

import numpy as np

from crftool.arrays import LANES, Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.runtime.access import item, set_item, tail
from crftool.kernels.runtime.jit import inlined, kernel
from crftool.kernels.runtime.simd import STRIP, load, load_like, maximum, splat, splat_strip, store, widen


@inlined
def _row_step(chain: Chain) -> int:
    """The distance between a matrix's rows: P in training, L in a saved model. It is never tiled."""
    return item(chain.cells, chain.labels) if chain.labels > 1 else 0


@inlined
def _best_columns(before: Doubles, labels: int, matrix: Floats, step: int, j: int, model: Any) -> Any:
    best = widen(load_like(matrix, j, model)) + item(before, 0)
    for i in range(1, labels):
        best = maximum(widen(load_like(matrix, i * step + j, model)) + item(before, i), best)
    return best


@inlined
def _best_label(scores: Doubles, labels: int, column: Floats, step: int, linked: bool) -> int:
    """The first i with the highest scores[i], plus column[i * step] if linked."""
    best, winner = -np.inf, 0
    for i in range(labels):
        score = item(scores, i) + (item(column, i * step) if linked else 0.0)
        winner = i if score > best else winner
        best = max(best, score)
    return winner


@kernel
def trace_back(chain: Chain, best: Doubles, edges: Floats, last: int, path: Ids) -> None:
    """Complete path[:last] from path[last]. Finding each predecessor anew is cheaper than storing all."""
    step = _row_step(chain) if chain.width else 0
    for t in range(last, 0, -1):
        column = tail(edges, t * chain.step + item(path, t))
        before = tail(best, (t - 1) * chain.stride)
        set_item(path, t - 1, _best_label(before, chain.labels, column, step, chain.width > 0))


@kernel
def best_paths(
    chain: Chain, offsets: Offsets, nodes: Floats, edges: Floats, best: Doubles, paths: Ids
) -> None:
    """Fill the paths of consecutive sentences. Scores and paths begin at token offsets[0].

    best[t, j] = node[t, j] + max_i(best[t - 1, i] + edge[t, i, j]), left as the last sentence has it.
    """
    labels, stride = chain.labels, chain.stride
    step, strips = _row_step(chain) if chain.width else 0, stride - stride % STRIP
    for sentence in range(len(offsets) - 1):
        first, length = offsets[sentence] - offsets[0], offsets[sentence + 1] - offsets[sentence]
        own_edges, path = tail(edges, first * chain.step), tail(paths, first)
        for t in range(length):
            row, node = t * stride, (first + t) * stride
            if t and chain.width:
                before, matrix = tail(best, row - stride), tail(own_edges, t * chain.step)
                for j in range(0, strips, STRIP):
                    reach = _best_columns(before, labels, matrix, step, j, splat_strip(0))
                    store(best, row + j, reach + widen(load_like(nodes, node + j, reach)))
                for j in range(strips, stride, LANES):
                    rest = _best_columns(before, labels, matrix, step, j, splat(0))
                    store(best, row + j, rest + widen(load(nodes, node + j)))
            else:
                before = tail(best, max(row - stride, 0))
                carried = item(before, _best_label(before, labels, nodes, step, False)) if t else 0.0
                for j in range(0, stride, LANES):
                    store(best, row + j, widen(load(nodes, node + j)) + carried)
        set_item(path, length - 1, _best_label(tail(best, (length - 1) * stride), labels, nodes, step, False))
        trace_back(chain, best, own_edges, length - 1, path)
