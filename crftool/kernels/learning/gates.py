"""The gates of a gated CRF during a step on one sentence, where a gate is the value of its attributes."""

import numpy as np

from crftool.base.arrays import LANES, Floats, Ids
from crftool.kernels.lattices.chain import Tables
from crftool.kernels.lattices.scoring import Bags, Placement, entries, run_of
from crftool.kernels.layers import Gates
from crftool.kernels.learning.online import Problem, edge_rows
from crftool.kernels.runtime.access import add_to_item, item, set_item, tail
from crftool.kernels.runtime.jit import inner
from crftool.kernels.runtime.simd import lane_sum, load, splat


@inner
def _set_values(bags: Bags, first: int, last: int, gate_of: Ids, values: Floats) -> None:
    """Set the value of each entry in the bags [first, last) to that of its attribute's gate."""
    for entry in range(bags.starts[first], bags.starts[last]):
        set_item(bags.values, entry, item(values, item(gate_of, item(bags.ids, entry))))


@inner
def apply_gates(problem: Problem, start: int, end: int, weights: Floats, gates: Gates) -> None:
    """Give the attributes of the tokens [start, end) the values of their gates."""
    for g in range(len(gates.values)):
        total = 0.0
        for k in range(gates.starts[g], gates.starts[g + 1]):
            total += weights[k]
        has_parameters = gates.starts[g] < gates.starts[g + 1]
        gates.values[g] = 1 / (1 + np.exp(-total)) if has_parameters else 1.0
    first, last = edge_rows(problem.chain, start, end)
    _set_values(problem.nodes, start, end, gates.of_nodes, gates.values)
    _set_values(problem.edges, first, last, gates.of_edges, gates.values)


@inner
def _add_slopes(
    bags: Bags,
    rows: tuple[int, int],
    placement: Placement,
    weights: Floats,
    residuals: Floats,
    gate_of: Ids,
    derivatives: Floats,
) -> None:
    """Add residuals[t] . weights[a] to derivatives[g], for each attribute a of gate g in each row t."""
    first, last = rows
    for t in range(first, last):
        row = (t - first) * placement.width
        for entry in entries(bags, t):
            attribute = item(bags.ids, entry)
            start, end = run_of(placement, attribute)
            whole = splat(0)
            listed = np.float32(0)
            if end - start == placement.width:
                for j in range(0, placement.width, LANES):
                    whole += load(weights, start + j) * load(residuals, row + j)
            else:
                for k in range(start, end):
                    listed += item(weights, k) * item(residuals, row + item(placement.cells, k))
            add_to_item(derivatives, item(gate_of, attribute), lane_sum(whole) + listed)


@inner
def step_gates(
    problem: Problem, start: int, end: int, residuals: Tables, rate: float, weights: Floats, gates: Gates
) -> None:
    """Move the gates' parameters against the gradient of the tokens [start, end)."""
    derivatives = gates.derivatives
    for g in range(len(derivatives)):
        derivatives[g] = 0
    _add_slopes(
        problem.nodes,
        (start, end),
        problem.node_placement,
        weights,
        residuals.nodes,
        gates.of_nodes,
        derivatives,
    )
    rows = edge_rows(problem.chain, start, end)
    edge_weights = tail(weights, problem.node_size)
    _add_slopes(
        problem.edges,
        rows,
        problem.edge_placement,
        edge_weights,
        residuals.edges,
        gates.of_edges,
        derivatives,
    )
    for g in range(len(derivatives)):
        for k in range(gates.starts[g], gates.starts[g + 1]):
            weights[k] -= rate * derivatives[g] * gates.values[g] * (1 - gates.values[g])
