"""What the learners that take one sentence at a time have in common."""

from typing import NamedTuple

from crftool.arrays import Floats, Ids, Offsets, zeros
from crftool.kernels.lattices.chain import Chain, Workspace, edge_size, make_workspace
from crftool.kernels.lattices.scoring import Bags, Placement, gather, scatter
from crftool.kernels.runtime.access import tail
from crftool.kernels.runtime.jit import inlined, inner


class Problem(NamedTuple):
    chain: Chain
    offsets: Offsets  # [S + 1]
    gold: Ids  # [N]
    nodes: Bags
    edges: Bags
    node_placement: Placement
    edge_placement: Placement
    node_size: int  # the edge weights follow this many node weights


class Tables(NamedTuple):
    """Something of the shape of one sentence's scores."""

    nodes: Floats  # [T, P]
    edges: Floats  # [1 or T, W]


def make_tables(chain: Chain, tokens: int) -> Tables:
    return Tables(zeros(tokens * chain.stride), zeros(edge_size(chain, tokens)))


def make_scratch(chain: Chain, longest: int) -> tuple[Tables, Tables, Workspace]:
    """For a sentence's scores, its marginals, and the lattice."""
    return make_tables(chain, longest), make_tables(chain, longest), make_workspace(chain, longest)


@inlined
def edge_rows(chain: Chain, start: int, end: int) -> tuple[int, int]:
    """The rows of the edge bags that belong to the tokens [start, end)."""
    return (start, end) if chain.step else (0, min(chain.width, 1))


@inner
def score(problem: Problem, start: int, end: int, weights: Floats, scores: Tables) -> None:
    first, last = edge_rows(problem.chain, start, end)
    gather(problem.nodes, start, end, problem.node_placement, weights, scores.nodes)
    gather(problem.edges, first, last, problem.edge_placement, tail(weights, problem.node_size), scores.edges)


@inner
def update(problem: Problem, start: int, end: int, change: Tables, factor: float, weights: Floats) -> None:
    """Add factor * change to the weights of the attributes of the tokens [start, end)."""
    first, last = edge_rows(problem.chain, start, end)
    edge_weights = tail(weights, problem.node_size)
    scatter(problem.nodes, start, end, problem.node_placement, change.nodes, factor, weights)
    scatter(problem.edges, first, last, problem.edge_placement, change.edges, factor, edge_weights)
