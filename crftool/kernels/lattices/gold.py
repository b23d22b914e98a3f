"""What is known of a token's label: one state, any state, or one of a set of states."""

from typing import Any

import numpy as np

from crftool.base.arrays import Flags, Floats, Ids
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.runtime.access import item, set_item
from crftool.kernels.runtime.jit import everywhere, inlined, inner

# A gold number from 0 up is a state. Below UNKNOWN, it names a row of a table of choices [K, L].
UNKNOWN = -1


@everywhere
def choice_row(gold: Any) -> Any:
    """The row that a gold number names; and the other way round, the gold number of a row."""
    return UNKNOWN - 1 - gold


@inlined
def is_one_path(gold: Ids) -> bool:
    lowest = 0
    for t in range(len(gold)):
        lowest = min(lowest, item(gold, t))
    return lowest >= 0


@inner
def ban_all_but_gold(chain: Chain, gold: Ids, choices: Flags, nodes: Floats) -> None:
    for t in range(len(gold)):
        known = item(gold, t)
        if known == UNKNOWN:
            continue
        for j in range(chain.labels):
            is_allowed = j == known if known >= 0 else choices[choice_row(known) * chain.labels + j]
            if not is_allowed:
                set_item(nodes, t * chain.stride + j, -np.inf)
