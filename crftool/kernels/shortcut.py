"""The kernels that only tagging/shortcut.py calls.

Each does several steps in one call, because on a short text separate calls would cost more than the work.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.potentials import Potentials
from crftool.kernels.lattices.scoring import Bags, Placement, gather
from crftool.kernels.lattices.viterbi import NO_DEAD_END, ban_ends, best_paths, constrain, dead_end
from crftool.kernels.runtime.access import item, set_item, variable
from crftool.kernels.runtime.jit import inlined, light_kernel
from crftool.kernels.text.marshalled import Spelled
from crftool.kernels.text.strings import ABSENT, Index, find_spans


class Rules(NamedTuple):
    """What rules out states, besides the bans in the edge scores."""

    bans: Floats  # the scores that `ban_ends` adds, or empty if there are none
    label_of_state: Ids  # [L] each state's number among the user's labels
    known: Ids  # [N] each token's given label, as for `constrain`


class Scorer(NamedTuple):
    """The attributes and node weights of a linear model."""

    attributes: Index
    placement: Placement
    weights: Floats


@light_kernel(lambda potentials, sentences, **_: potentials.size(sentences) * potentials.chain.labels / 4)
def decode(
    potentials: Potentials, rules: Rules, best: Doubles, paths: Ids, is_constrained: bool, sentences: int
) -> int:
    """Apply the rules to the node scores, and do as `best_paths` does. Return the constraints' `dead_end`."""
    chain, all_offsets, (nodes, edges), _ = potentials
    offsets, tokens = all_offsets[: sentences + 1], item(all_offsets, sentences)
    if len(rules.bans):
        ban_ends(chain.labels, offsets, rules.bans, nodes)
    if is_constrained:
        constrain(chain, rules.label_of_state, rules.known[:tokens], nodes)
    best_paths(chain, offsets, nodes, edges, best, paths)
    return dead_end(chain, best, tokens) if is_constrained else NO_DEAD_END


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


@light_kernel(lambda spelled, **_: 25 * len(spelled.bounds))
def score_spelled(scorer: Scorer, buffers: Bags, offsets: Offsets, nodes: Floats, spelled: Spelled) -> None:
    """Fill `offsets` and `nodes` for one sentence. `buffers` must be able to hold its attributes."""
    tokens = offsets[1] = len(spelled.starts) - 1
    _look_up(scorer.attributes, spelled, buffers)
    bags = Bags(buffers.starts[: tokens + 1], buffers.ids, buffers.values)
    gather(bags, variable(0), tokens, scorer.placement, scorer.weights, nodes)
