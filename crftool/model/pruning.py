"""Making a model smaller, by dropping the weights that have little effect.

A weight's *effect* is the most that it can add to a label's score, or take from it. That is its size, times
the largest value of its attribute, times the gain of any layers between it and the scores.
"""

from dataclasses import replace

import numpy as np

from crftool.base.arrays import Flags, Floats
from crftool.base.errors import OptionError
from crftool.kernels.text.strings import ABSENT
from crftool.model.model import Model
from crftool.model.types.catalogue import type_of


def pruned(model: Model, threshold: float, largest_value: float | None = None) -> Model:
    """Return the model without the weights whose effect is under the threshold.

    `largest_value` bounds the values of those attributes for which the model records none.
    """
    if not 0 < threshold < np.inf:
        raise OptionError(f"the effect under which weights are pruned must be above 0, not {threshold:g}")
    values = _largest_values(model, largest_value)
    smaller = model.only(lambda head: _kept(head, threshold, values)).with_each_head(_densified)
    if not smaller.attribute_count:
        raise OptionError(f"pruning at {threshold:g} would leave no weight; give a smaller number")
    return replace(smaller, training={**model.training, "pruned": threshold})


def _kept(model: Model, threshold: float, largest_values: Floats) -> tuple[Flags, Flags]:
    """Mark the node weights and the edge weights that stay."""
    node_effects = _node_effects(model, largest_values)
    edge_effects = np.abs(model.edges.weights)
    # Learners such as pa fix no scale, and may leave all scores tiny. The threshold shrinks with them.
    largest = max(node_effects.max(initial=0), edge_effects.max(initial=0))
    least = threshold * float(largest) if 0 < largest < 1 else threshold
    kept_nodes = node_effects >= least
    if model.dense_network:  # The attributes that it reads must stay.
        kept_nodes[model.nodes.firsts()[model.dense_network.rows != ABSENT]] = True
    return kept_nodes, edge_effects >= least


def _densified(model: Model) -> Model:
    return replace(model, nodes=model.nodes.densified_if_smaller(), edges=model.edges.densified_if_smaller())


def _largest_values(model: Model, stated: float | None) -> Floats:
    """Return the largest value [A] of each node attribute."""
    if stated is not None and not 0 < stated < np.inf:
        raise OptionError(f"--largest-value must be above 0, not {stated:g}")
    values = model.known_largest_values()
    is_unknown = values == 0
    if stated is None and is_unknown.any():
        cause = (
            "the model does not record how large its features' values are, on which a weight's effect depends"
        )
        raise OptionError(f"{cause}; give --largest-value, which is 1 if all are strings or booleans")
    return np.where(is_unknown, np.float32(max(stated or 1, 1)), values)


def _node_effects(model: Model, largest_values: Floats) -> Floats:
    """Return the effect of each of the node table's weights."""
    table = model.nodes
    width, starts, cells = table.placement
    gains = type_of(model.type, model.features).gains(model.layers, width)
    effects: Floats = np.abs(table.weights)
    if table.is_sparse:
        effects *= np.repeat(largest_values, np.diff(starts)) * gains[cells]
    else:
        rows = effects.reshape(table.count, width)
        rows *= largest_values[:, None]
        rows *= gains
    return effects
