"""Steps of dual coordinate ascent on the pruned lattice. See learning/learners/dual.py.

A token's candidates change as the weights do, so it keeps its residuals as short lists: one by label, and
one by pair of labels. A step drops the entries that have become negligible, and takes them out of the weights
too, so the weights always agree with what is kept.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Flags, Floats, Ids, Offsets, padded, zeros
from crftool.kernels.lattices.chain import Tables, Workspace, make_tables, make_workspace
from crftool.kernels.lattices.gold import Targets, between
from crftool.kernels.lattices.lattice import forward_backward, subtract_gold
from crftool.kernels.lattices.matrices import copy
from crftool.kernels.lattices.parts import Parts
from crftool.kernels.lattices.pruned import PrunedLattice, Pruning, make_lattice, prune_sentence
from crftool.kernels.lattices.scoring import Bags, Placement, run_of, split_bag
from crftool.kernels.runtime.access import add_to_item, item, set_item, variable
from crftool.kernels.runtime.jit import inlined, inner, kernel

LIST_LENGTH = 16  # the most entries in a token's list
NEGLIGIBLE = 1e-4  # A smaller residual is not kept.
ALWAYS_KEPT = 1e-2  # A larger one is, however short the step. Otherwise short steps would get nowhere.


class Lists(NamedTuple):
    """A sparse vector for each of N tokens. A list that is not full ends at a value of 0."""

    keys: Ids  # [N, LIST_LENGTH]
    values: Floats  # [N, LIST_LENGTH]


class State(NamedTuple):
    """The dual variables of a batch, and the weights that they stand for."""

    sums: Tables  # for each weight, -sum(features * kept residuals) / l2
    l2: float
    nodes: Lists  # the kept residuals, by label
    edges: Lists  # the kept residuals of the step into each token, by cell of the matrix of transitions
    overlaps: Floats  # [N] the penalty's curvature for each token; see `dual.measure_overlaps`
    gaps: Doubles  # [pieces] how far each piece's kept residuals were from the model's at its last visit


class Move(NamedTuple):
    """The way from one token's kept residuals to the model's, over the keys that either has."""

    keys: Ids
    kept: Floats
    change: Floats


class Row(NamedTuple):
    """A change in one row of weights, with a list of the cells that are in use."""

    values: Floats  # These are zeros between uses.
    cells: Ids  # A cell is listed again if its value comes back to zero on the way.


class Scratch(NamedTuple):
    """The arrays for a step on one piece."""

    lattice: PrunedLattice
    gold: Targets  # the lattice's `gold`
    residuals: Tables  # by slot
    marginals: Floats  # [T, K] by slot
    work: Workspace
    move: Move
    row: Row


def make_scratch(pruning: Pruning, tokens: int) -> Scratch:
    chain, width = pruning.chain, padded(pruning.placement.width)
    keys = chain.labels**2 + LIST_LENGTH
    lattice = make_lattice(pruning, tokens)
    return Scratch(
        lattice=lattice,
        gold=Targets(lattice.gold),
        residuals=make_tables(chain, tokens),
        marginals=zeros(tokens * chain.stride),
        work=make_workspace(chain, tokens),
        move=Move(np.zeros(keys, np.int32), zeros(keys), zeros(keys)),
        row=Row(zeros(width), np.zeros((chain.labels + LIST_LENGTH) * width, np.int32)),
    )


@inlined
def _append(move: Move, size: int, key: int, residual: np.float32) -> int:
    """Add a key that has this residual in the model, and none kept. Return the move's new size."""
    set_item(move.keys, size, key)
    set_item(move.kept, size, 0)
    set_item(move.change, size, residual)
    return size + 1


@inlined
def _subtract_kept(lists: Lists, token: int, move: Move, size: int) -> int:
    """Complete a move that has only the model's residuals, and return its new size."""
    for at in range(token * LIST_LENGTH, (token + 1) * LIST_LENGTH):
        key, value = item(lists.keys, at), item(lists.values, at)
        if value == 0:
            break
        k = 0
        while k < size and item(move.keys, k) != key:
            k += 1
        if k == size:
            size = _append(move, size, key, np.float32(0))
        set_item(move.kept, k, value)
        add_to_item(move.change, k, -value)
    return size


@inlined
def _node_move(pruning: Pruning, t: int, token: int, state: State, scratch: Scratch) -> int:
    """Find the move of the nodes of the lattice's token t, which begins with its slots. Return its size."""
    chain = pruning.chain
    for slot in range(chain.labels):
        label = item(scratch.lattice.candidates, t * chain.labels + slot)
        _append(scratch.move, slot, label, item(scratch.residuals.nodes, t * chain.stride + slot))
    return _subtract_kept(state.nodes, token, scratch.move, chain.labels)


@inlined
def _edge_move(pruning: Pruning, t: int, token: int, state: State, scratch: Scratch) -> int:
    """Find the move of the edges into the lattice's token t, and return its size."""
    chain, candidates = pruning.chain, scratch.lattice.candidates
    size = variable(0)
    for i in range(chain.labels):
        row = item(candidates, (t - 1) * chain.labels + i) * pruning.matrix_step
        for j in range(chain.labels):
            residual = item(scratch.residuals.edges, t * chain.step + i * chain.stride + j)
            if abs(residual) > NEGLIGIBLE:
                size = _append(scratch.move, size, row + item(candidates, t * chain.labels + j), residual)
    return _subtract_kept(state.edges, token, scratch.move, size)


@inner
def _advance(lists: Lists, token: int, move: Move, size: int, step: float) -> None:
    """Move a token's kept residuals that share of the way, and set `move.change` to how much each moved."""
    wanted, least = move.change, 0
    for k in range(size):
        set_item(wanted, k, item(move.kept, k) + step * item(move.change, k))
        least = k if item(wanted, k) < item(wanted, least) else least

    # The cut-off rises until the rest fit. The most negative residual, which is the gold one's, takes up
    # what is dropped, so that the residuals still sum to zero.
    cut_off, count = max(min(NEGLIGIBLE, step * ALWAYS_KEPT), 1e-30) / 2, LIST_LENGTH
    while count >= LIST_LENGTH:
        cut_off, count = 2 * cut_off, 0
        for k in range(size):
            count += k != least and abs(item(wanted, k)) > cut_off
    total = np.float32(0)
    for k in range(size):
        if k == least or not abs(item(wanted, k)) > cut_off:
            set_item(wanted, k, 0)
        total += item(wanted, k)
    set_item(wanted, least, -total)

    at = token * LIST_LENGTH
    for k in range(size):
        if item(wanted, k) != 0:
            set_item(lists.keys, at, item(move.keys, k))
            set_item(lists.values, at, item(wanted, k))
            at += 1
        set_item(move.change, k, item(wanted, k) - item(move.kept, k))
    if at < (token + 1) * LIST_LENGTH:
        set_item(lists.values, at, 0)


@inlined
def _add_to_cell(row: Row, count: int, cell: int, change: np.float32) -> int:
    """Add to a cell of a row that has `count` in use, and return the new count."""
    set_item(row.cells, count, cell)
    count += item(row.values, cell) == 0
    add_to_item(row.values, cell, change)
    return count


@inlined
def _spread(parts: Parts, move: Move, size: int, least: float, row: Row) -> int:
    """Add each change over `least` to the cells of its label and its parts. Return how many are in use."""
    count = variable(0)
    for k in range(size):
        label, change = item(move.keys, k), item(move.change, k)
        if abs(change) > least:
            count = _add_to_cell(row, count, label, change)
            for at in range(item(parts.starts, label), item(parts.starts, label + 1)):
                count = _add_to_cell(row, count, item(parts.cells, at), change)
    return count


@inlined
def _clear(row: Row, count: int) -> np.float32:
    """Set the row back to zeros, and return the sum of squares that it had."""
    squares = np.float32(0)
    for k in range(count):
        value = item(row.values, item(row.cells, k))
        squares += value * value
        set_item(row.values, item(row.cells, k), 0)
    return squares


@inlined
def _add_row(
    bags: Bags, token: int, placement: Placement, row: Row, count: int, factor: np.float32, weights: Floats
) -> None:
    """Add factor * row to the weights of each of a token's attributes, and clear the row."""
    whole_rows, lists = split_bag(bags, token, placement)
    for entry in lists:
        start, end = run_of(placement, item(bags.ids, entry))
        for k in range(start, end):
            add_to_item(weights, k, factor * item(row.values, item(placement.cells, k)))
    for k in range(count):
        cell = item(row.cells, k)
        for entry in whole_rows:
            start, _ = run_of(placement, item(bags.ids, entry))
            add_to_item(weights, start + cell, factor * item(row.values, cell))
        set_item(row.values, cell, 0)


@inlined
def _find_residuals(pruning: Pruning, length: int, scratch: Scratch) -> None:
    """Fill the marginals and residuals of a lattice."""
    chain, lattice = pruning.chain, scratch.lattice
    forward_backward(chain, length, lattice.scores, scratch.residuals, scratch.work, variable(False))
    copy(scratch.marginals, scratch.residuals.nodes, length * chain.stride)
    gold = between(scratch.gold, 0, length)
    subtract_gold(chain, gold, lattice.scores, scratch.residuals, scratch.work, variable(False))


@inlined
def _curvatures(
    pruning: Pruning, first: int, own: range, state: State, scratch: Scratch
) -> tuple[float, float, float]:
    """Return the curvatures along a piece's moves: the penalty's, then as in `dual._entropy_curvature`."""
    chain = pruning.chain
    penalty = rises = total = before = 0.0
    for token in own:
        size = _node_move(pruning, token - first, token, state, scratch)
        entropy = 0.0
        for k in range(size):
            change = item(scratch.move.change, k)
            marginal = item(scratch.marginals, (token - first) * chain.stride + k) if k < chain.labels else 0
            entropy += change * change / (max(marginal - change / 2, abs(change) / 2) + 1e-12)
        rises += max(entropy - before, 0.0)
        total += entropy
        before = entropy
        count = _spread(pruning.parts, scratch.move, size, NEGLIGIBLE, scratch.row)
        penalty += item(state.overlaps, token) * _clear(scratch.row, count)
    return penalty, rises, total


@kernel
def ascend(
    pruning: Pruning,
    bags: Bags,
    targets: Targets,
    offsets: Offsets,
    continues: Flags,
    order: Offsets,
    damping: float,
    anchor: Tables | None,
    state: State,
    scratch: Scratch,
) -> None:
    """Move each piece's kept residuals towards the model's by Newton's step, and the sums with them.

    Piece k has the tokens [offsets[k], offsets[k + 1]), and continues[k] says if it continues a sentence.
    """
    move = scratch.move
    for piece in order:
        own = range(offsets[piece], offsets[piece + 1])
        is_continued = continues[piece]
        first = own.start - 1 if is_continued else own.start
        gold, lattice = between(targets, first, own.stop), scratch.lattice
        prune_sentence(pruning, bags, first, gold, is_continued, state.sums, anchor, lattice)
        _find_residuals(pruning, own.stop - first, scratch)
        penalty, entropy, state.gaps[piece] = _curvatures(pruning, first, own, state, scratch)
        step = entropy / (entropy + damping * penalty / state.l2 + 1e-30)

        factor = np.float32(-1 / state.l2)
        for token in own:
            size = _node_move(pruning, token - first, token, state, scratch)
            _advance(state.nodes, token, move, size, step)
            count = _spread(pruning.parts, move, size, 0.0, scratch.row)
            if count > 0:
                _add_row(bags, token, pruning.placement, scratch.row, count, factor, state.sums.nodes)
            if token > first:
                size = _edge_move(pruning, token - first, token, state, scratch)
                _advance(state.edges, token, move, size, step)
                for k in range(size):
                    add_to_item(state.sums.edges, item(move.keys, k), factor * item(move.change, k))
