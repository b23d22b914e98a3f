"""From one sentence's attribute strings to its best path in one call, for calls cost more than the work."""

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
    matrix: Floats
    bans: Floats  # as for `ban_ends`, or none


class Room(NamedTuple):
    """For the longest sentence."""

    bags: Bags
    nodes: Floats  # [T, P]
    best: Doubles  # [T, P]
    extent: Offsets  # 0 and T
    path: Ids  # [T]


@inlined
def _look_up(index: Index, spelled: Spelled, bags: Bags) -> None:
    """Unknown attributes are left out."""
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


def _cost(scorer: Scorer, spelled: Spelled, **_: Room) -> float:
    return len(spelled.bounds) * 25 + len(spelled.starts) * scorer.chain.labels**2 / 4


@light_kernel(_cost)
def find_path(scorer: Scorer, room: Room, spelled: Spelled) -> None:
    tokens = room.extent[1] = len(spelled.starts) - 1
    _look_up(scorer.attributes, spelled, room.bags)
    bags = Bags(room.bags.starts[: tokens + 1], room.bags.ids, room.bags.values)
    gather(bags, variable(0), tokens, scorer.placement, scorer.weights, room.nodes)
    if len(scorer.bans):
        ban_ends(scorer.chain.labels, room.extent, scorer.bans, room.nodes)
    best_paths(scorer.chain, room.extent, room.nodes, scorer.matrix, room.best, room.path)
