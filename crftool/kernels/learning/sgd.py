"""Gradient steps on one sentence at a time, for the plain and the gated CRF."""

from typing import NamedTuple

import numpy as np

from crftool.arrays import LANES, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain, Workspace
from crftool.kernels.lattices.lattice import add_path, forward_backward
from crftool.kernels.lattices.scoring import Bags, Placement, entries, run_of
from crftool.kernels.learning.online import Problem, Tables, edge_rows, score, update
from crftool.kernels.runtime.access import add_to_item, item, set_item, tail, variable
from crftool.kernels.runtime.jit import inner, kernel
from crftool.kernels.runtime.simd import lane_max, lane_sum, load, maximum, splat


class Gates(NamedTuple):
    """Gate g is the logistic function of the sum of theta[starts[g]:starts[g + 1]], or 1 if that is empty."""

    starts: Offsets  # [G + 1]; empty in a model without gates
    of_nodes: Ids  # [A] each attribute's gate
    of_edges: Ids
    values: Floats  # [G] scratch
    slopes: Floats  # [G] scratch


@inner
def _wrong_tokens(chain: Chain, gold: Ids, marginals: Floats) -> int:
    """How many tokens' most probable label is not the gold one."""
    wrong = 0
    for t in range(len(gold)):
        best = splat(0)
        for j in range(t * chain.stride, (t + 1) * chain.stride, LANES):
            best = maximum(best, load(marginals, j))
        first = 0
        while first < chain.labels - 1 and item(marginals, t * chain.stride + first) < lane_max(best):
            first += 1
        wrong += first != item(gold, t)
    return wrong


@inner
def _apply_gates(bags: Bags, first: int, last: int, owners: Ids, gates: Gates) -> None:
    """A gate acts as the value of each attribute of its line."""
    for entry in range(bags.starts[first], bags.starts[last]):
        set_item(bags.values, entry, item(gates.values, item(owners, item(bags.ids, entry))))


@inner
def _add_gate_slopes(
    bags: Bags,
    first: int,
    last: int,
    placement: Placement,
    weights: Floats,
    residuals: Floats,
    owners: Ids,
    slopes: Floats,
) -> None:
    """slopes[g] += residuals[t] . weights[a], for each attribute a of gate g on each token t."""
    for t in range(first, last):
        row = (t - first) * placement.width
        for entry in entries(bags, t):
            attribute = item(bags.ids, entry)
            start, end = run_of(placement, attribute)
            whole, listed = splat(0), np.float32(0)
            if end - start == placement.width:
                for j in range(0, placement.width, LANES):
                    whole += load(weights, start + j) * load(residuals, row + j)
            else:
                for k in range(start, end):
                    listed += item(weights, k) * item(residuals, row + item(placement.cells, k))
            add_to_item(slopes, item(owners, attribute), lane_sum(whole) + listed)


@kernel
def descend(
    problem: Problem,
    order: Offsets,
    rate: float,
    weights: Floats,
    gates: Gates,
    theta: Floats,
    scores: Tables,
    residuals: Tables,
    work: Workspace,
) -> int:
    """Step against each sentence's gradient. Returns the tokens that were wrong before their step."""
    chain, gated, wrong = problem.chain, len(gates.starts) > 0, 0
    for sentence in order:
        start, end = problem.offsets[sentence], problem.offsets[sentence + 1]
        first, last = edge_rows(chain, start, end)
        if gated:
            for g in range(len(gates.values)):
                total = 0.0
                for k in range(gates.starts[g], gates.starts[g + 1]):
                    total += theta[k]
                gates.values[g] = 1 / (1 + np.exp(-total)) if gates.starts[g] < gates.starts[g + 1] else 1.0
                gates.slopes[g] = 0
            _apply_gates(problem.nodes, start, end, gates.of_nodes, gates)
            _apply_gates(problem.edges, first, last, gates.of_edges, gates)
        score(problem, start, end, weights, scores)
        forward_backward(
            chain,
            end - start,
            scores.nodes,
            scores.edges,
            residuals.nodes,
            residuals.edges,
            work,
            variable(False),
        )
        wrong += _wrong_tokens(chain, problem.gold[start:end], residuals.nodes)
        add_path(chain, problem.gold[start:end], -1.0, residuals.nodes, residuals.edges)
        if gated:
            edge_weights = tail(weights, problem.node_size)
            _add_gate_slopes(
                problem.nodes,
                start,
                end,
                problem.node_placement,
                weights,
                residuals.nodes,
                gates.of_nodes,
                gates.slopes,
            )
            _add_gate_slopes(
                problem.edges,
                first,
                last,
                problem.edge_placement,
                edge_weights,
                residuals.edges,
                gates.of_edges,
                gates.slopes,
            )
            for g in range(len(gates.values)):
                for k in range(gates.starts[g], gates.starts[g + 1]):
                    theta[k] -= rate * gates.slopes[g] * gates.values[g] * (1 - gates.values[g])
        update(problem, start, end, residuals, -rate, weights)
    return wrong
