"""A kernel that takes one sentence from its attribute strings to its best path.

It does so in one call, because separate calls would cost more than the work.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.scoring import Bags, Placement, gather
from crftool.kernels.lattices.viterbi import ban_ends, best_paths
from crftool.kernels.runtime.access import item, set_item, variable
from crftool.kernels.runtime.jit import inlined, light_kernel
from crftool.kernels.text.marshalled import Spelled
from crftool.kernels.text.strings import ABSENT, Index, find_spans


class Scorer(NamedTuple):
    """A linear model whose positions share one matrix."""

    attributes: Index
    placement: Placement
    weights: Floats
    chain: Chain
    matrix: Floats  # [W] the transition scores
    bans: Floats  # the scores that `ban_ends` adds, or empty if there are none


class Buffers(NamedTuple):
    """The arrays that `find_path` works in, sized for the longest sentence that it will be given."""

    bags: Bags  # each token's known attributes
    nodes: Floats  # [T, P] the node scores
    best: Doubles  # [T, P] Viterbi's table; see `best_paths`
    extent: Offsets  # [2] the sentence's offsets, which are 0 and T
    path: Ids  # [T] the best path, which is the result


@inlined
def _look_up(index: Index, spelled: Spelled, bags: Bags) -> None:
    """Fill `bags` with the ids and values of each token's attributes, leaving out unknown ones."""
    count = len(spelled.bounds) - 1
    kept = variable(0)
    one, adds = variable(1), variable(False)
    find_spans(index, spelled.text, spelled.bounds, spelled.bounds[1:], one, adds, kept, bags.ids[:count])
    for token in range(len(spelled.starts) - 1):
        for k in range(item(spelled.starts, token), item(spelled.starts, token + 1)):
            if item(bags.ids, k) != ABSENT:
                set_item(bags.ids, kept, item(bags.ids, k))
                set_item(bags.values, kept, item(spelled.values, k) if len(spelled.values) else np.float32(1))
                kept += 1
        set_item(bags.starts, token + 1, kept)


def _cost(scorer: Scorer, spelled: Spelled, **_: Buffers) -> float:
    """Estimate the work of a call to `find_path`, which decides whether it is worth compiling."""
    return len(spelled.bounds) * 25 + len(spelled.starts) * scorer.chain.labels**2 / 4


@light_kernel(_cost)
def find_path(scorer: Scorer, buffers: Buffers, spelled: Spelled) -> None:
    """Write the sentence's best path to `buffers.path`."""
    tokens = buffers.extent[1] = len(spelled.starts) - 1
    _look_up(scorer.attributes, spelled, buffers.bags)
    bags = Bags(buffers.bags.starts[: tokens + 1], buffers.bags.ids, buffers.bags.values)
    gather(bags, variable(0), tokens, scorer.placement, scorer.weights, buffers.nodes)
    if len(scorer.bans):
        ban_ends(scorer.chain.labels, buffers.extent, scorer.bans, buffers.nodes)
    best_paths(scorer.chain, buffers.extent, buffers.nodes, scorer.matrix, buffers.best, buffers.path)
