"""The types and kernels shared by the learners that take one sentence at a time."""

from typing import NamedTuple

from crftool.base.arrays import Floats, Offsets
from crftool.kernels.lattices.chain import Chain, Tables, Workspace, make_tables, make_workspace
from crftool.kernels.lattices.gold import Targets
from crftool.kernels.lattices.scoring import Bags, Placement, gather, scatter
from crftool.kernels.runtime.access import tail
from crftool.kernels.runtime.jit import everywhere, inner


class Problem(NamedTuple):
    """Labelled sentences, and where the weights of their attributes lie."""

    chain: Chain
    offsets: Offsets  # [S + 1] each sentence's first token
    targets: Targets
    nodes: Bags
    edges: Bags
    node_placement: Placement
    edge_placement: Placement
    node_size: int  # the number of node weights, which the edge weights follow


class Scratch(NamedTuple):
    """The arrays for a step on one sentence."""

    scores: Tables
    change: Tables  # the residuals, from which the weights are updated
    work: Workspace


def make_scratch(chain: Chain, longest: int) -> Scratch:
    return Scratch(make_tables(chain, longest), make_tables(chain, longest), make_workspace(chain, longest))


@everywhere
def edge_rows(chain: Chain, start: int, end: int) -> tuple[int, int]:
    """Return the range of rows of the edge bags that belong to the tokens [start, end)."""
    if chain.per_position:
        return start, end
    return (0, 1) if chain.has_edges else (0, 0)


@inner
def score(problem: Problem, start: int, end: int, weights: Floats, scores: Tables) -> None:
    """Fill `scores` with the node and edge scores of the tokens [start, end)."""
    first, last = edge_rows(problem.chain, start, end)
    edge_weights = tail(weights, problem.node_size)
    gather(problem.nodes, start, end, problem.node_placement, weights, scores.nodes)
    gather(problem.edges, first, last, problem.edge_placement, edge_weights, scores.edges)


@inner
def update(problem: Problem, start: int, end: int, change: Tables, factor: float, weights: Floats) -> None:
    """Add factor * change to the weights of the attributes of the tokens [start, end)."""
    first, last = edge_rows(problem.chain, start, end)
    edge_weights = tail(weights, problem.node_size)
    scatter(problem.nodes, start, end, problem.node_placement, change.nodes, factor, weights)
    scatter(problem.edges, first, last, problem.edge_placement, change.edges, factor, edge_weights)
