"""The pruned lattice, in which each token keeps only K of the labels.

Those are its *candidates*, and each has a *slot*. The slots form an ordinary chain of K labels, with a matrix
for each position, on which the other lattices run unchanged. So a token costs K * K rather than L * L.

Candidates are chosen by beam search. They have the highest

    best[t, j] = node[t, j] + max_i(best[t - 1, i] + edge[t, i, j])

where i runs over the candidates of token t - 1. If they were chosen by their node scores alone, training
would never see, and so never correct, a run of poor labels that is held up by its transitions.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Floats, Ids, Offsets, padded, zeros
from crftool.kernels.lattices.chain import Chain, Tables, from_token, make_tables
from crftool.kernels.lattices.gold import UNKNOWN, Targets, best_allowed, between
from crftool.kernels.lattices.matrices import add_scaled, copy, fill
from crftool.kernels.lattices.parts import Parts, add_parts
from crftool.kernels.lattices.scoring import (
    Bags,
    Placement,
    gather_token,
    prefetch_rows,
    stride_of,
)
from crftool.kernels.lattices.viterbi import row_step
from crftool.kernels.runtime.access import item, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel
from crftool.kernels.runtime.simd import lane_max, load, maximum, splat, store

MARGIN = 7.0  # A candidate that is this far below the best is not extended when the next ones are chosen.


class Pruning(NamedTuple):
    """How a model's weights become a pruned lattice."""

    labels: int  # L
    placement: Placement  # the layout of the node weights
    parts: Parts
    matrix_step: int  # the floats from one row of the model's matrix of transitions to the next
    chain: Chain  # the chain of the K slots


class PrunedLattice(NamedTuple):
    """The arrays of a pruned lattice of up to T tokens."""

    candidates: Ids  # [T, K] the label in each slot
    scores: Tables  # the scores of the slots, and of each pair of neighbouring slots
    gold: Ids  # [T] the slot of each token's target, or UNKNOWN
    # The rest is scratch for one token.
    row: Floats  # its sum of weights, which begins with its node scores
    best: Floats  # [P] best[t, j] for each label
    kept: Floats  # [K] best[t, j] for each candidate


def make_lattice(pruning: Pruning, tokens: int) -> PrunedLattice:
    width = padded(pruning.placement.width)
    return PrunedLattice(
        candidates=np.zeros(tokens * pruning.chain.labels, np.int32),
        scores=make_tables(pruning.chain, tokens),
        gold=np.zeros(tokens, np.int32),
        row=zeros(width),
        best=zeros(width),
        kept=zeros(pruning.chain.labels),
    )


@inlined
def _lower_bound(row: Floats, stride: int, count: int) -> np.float32:
    """Return a score that at least `count` of the row's reach, so that few others need be looked at."""
    groups = (count + LANES - 1) // LANES
    bound = np.float32(np.inf)
    # Each lane of each group of vectors has a maximum of its own, and the least of those is a bound.
    for group in range(groups):
        maxima = splat(-np.inf)
        for j in range(group * LANES, stride, groups * LANES):
            maxima = maximum(maxima, load(row, j))
        bound = min(bound, -lane_max(maxima * -1))
    return bound


@inlined
def _choose_best(row: Floats, labels: int, count: int, chosen: Ids, scores: Floats) -> None:
    """Write the `count` labels that score highest in the row, and their scores. Of equals, the first wins."""
    stride = stride_of(labels)
    for j in range(labels, stride):
        set_item(row, j, -np.inf)
    least = _lower_bound(row, stride, count)
    found = 0
    for start in range(0, stride, LANES):
        if lane_max(load(row, start)) < least:
            continue
        for j in range(start, min(start + LANES, labels)):
            score = item(row, j)
            if score < least or (found == count and not score > least):
                continue
            slot = min(found, count - 1)
            while slot > 0 and item(scores, slot - 1) < score:
                set_item(scores, slot, item(scores, slot - 1))
                set_item(chosen, slot, item(chosen, slot - 1))
                slot -= 1
            set_item(scores, slot, score)
            set_item(chosen, slot, j)
            found = min(found + 1, count)
            if found == count:
                least = item(scores, count - 1)


@inlined
def _admit(label: int, count: int, chosen: Ids) -> int:
    """Return the label's slot. If it has none, it takes the last."""
    slot = 0
    while slot < count - 1 and item(chosen, slot) != label:
        slot += 1
    set_item(chosen, slot, label)
    return slot


@inlined
def _extend(
    pruning: Pruning,
    before: Ids,
    weights: Tables,
    anchor: Tables | None,
    out: PrunedLattice,
) -> None:
    """Fill `out.best` from the token's node scores and the candidates `before` it, less their best score."""
    for slot in range(pruning.chain.labels):
        lead = item(out.kept, slot) - item(out.kept, 0) if slot > 0 else np.float32(0)
        if not lead > -MARGIN:
            break
        start = item(before, slot) * pruning.matrix_step
        # The first candidate has nothing to beat. Written so, the loop also avoids a slow masked store.
        so_far, handicap = (out.best, 0.0) if slot > 0 else (out.row, -np.inf)
        for j in range(0, stride_of(pruning.labels), LANES):
            edges = load(weights.edges, start + j)
            if anchor is not None:
                edges += load(anchor.edges, start + j)
            store(out.best, j, maximum(load(out.row, j) + edges + lead, load(so_far, j) + handicap))


@inlined
def _score_pairs(
    pruning: Pruning, t: int, weights: Tables, anchor: Tables | None, out: PrunedLattice
) -> None:
    """Fill the matrix of the step into token t."""
    chain = pruning.chain
    before, after = tail(out.candidates, (t - 1) * chain.labels), tail(out.candidates, t * chain.labels)
    for i in range(chain.labels):
        row = tail(out.scores.edges, t * chain.step + i * row_step(chain))
        for j in range(chain.labels):
            cell = item(before, i) * pruning.matrix_step + item(after, j)
            score = item(weights.edges, cell)
            if anchor is not None:
                score += item(anchor.edges, cell)
            set_item(row, j, score)


@inner
def prune_sentence(
    pruning: Pruning,
    bags: Bags,
    start: int,
    targets: Targets,
    is_continued: bool,
    weights: Tables,
    anchor: Tables | None,
    out: PrunedLattice,
) -> None:
    """Build the lattice of the sentence that begins at token `start`, and has these targets.

    A token's target is always among its candidates; of a set, the best is. If the sentence `is_continued`
    from its first token, that is held to its target. The model's weights are those given plus the anchor.
    """
    count, stride, placement = pruning.chain.labels, pruning.chain.stride, pruning.placement
    for t in range(len(targets.codes)):
        prefetch_rows(bags, start + t + 1, placement, weights.nodes)
        gather_token(bags, start + t, placement, weights.nodes, None, out.row)
        if anchor is not None:
            gather_token(bags, start + t, placement, anchor.nodes, None, out.best)
            add_scaled(out.row, out.best, len(out.row), 1.0)
        add_parts(pruning.parts, out.row)

        target = best_allowed(targets, t, out.row)
        if t > 0:
            _extend(pruning, tail(out.candidates, (t - 1) * count), weights, anchor, out)
        else:
            if is_continued:
                fill(out.row, len(out.row), -np.inf)
                set_item(out.row, target, 0)
            copy(out.best, out.row, len(out.row))

        chosen = tail(out.candidates, t * count)
        _choose_best(out.best, pruning.labels, count, chosen, out.kept)
        set_item(out.gold, t, UNKNOWN if target == UNKNOWN else _admit(target, count, chosen))
        set_item(out.kept, count - 1, item(out.best, item(chosen, count - 1)))
        for slot in range(count):
            set_item(out.scores.nodes, t * stride + slot, item(out.row, item(chosen, slot)))
        if t > 0:
            _score_pairs(pruning, t, weights, anchor, out)


@light_kernel(lambda pruning, targets, **_: len(targets.codes) * 10 * pruning.placement.width)
def prune(
    pruning: Pruning, bags: Bags, offsets: Offsets, targets: Targets, weights: Tables, out: PrunedLattice
) -> None:
    """Build the lattice of consecutive sentences. The targets and the lattice begin at token offsets[0]."""
    for sentence in range(len(offsets) - 1):
        start = item(offsets, sentence)
        first, last = start - item(offsets, 0), item(offsets, sentence + 1) - item(offsets, 0)
        candidates = tail(out.candidates, first * pruning.chain.labels)
        scores = from_token(pruning.chain, out.scores, first)
        own = PrunedLattice(candidates, scores, tail(out.gold, first), out.row, out.best, out.kept)
        gold = between(targets, first, last)
        prune_sentence(pruning, bags, start, gold, variable(False), weights, None, own)
