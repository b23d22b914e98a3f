"""What the learners that take one sentence at a time have in common."""

from typing import NamedTuple

import numpy as np

from crftool.arrays import Floats, Ids, Offsets, zeros
from crftool.kernels.access import tail
from crftool.kernels.chain import Chain, edge_size
from crftool.kernels.jit import inlined, inner
from crftool.kernels.scoring import ANY_ATTRIBUTE, Features, Layout, gather, scatter


class Problem(NamedTuple):
    chain: Chain
    offsets: Offsets  # [S + 1]
    gold: Ids  # [N]
    nodes: Features
    edges: Features
    node_layout: Layout
    edge_layout: Layout
    node_size: int  # the edge weights follow this many node weights


class Tables(NamedTuple):
    """Something of the shape of one sentence's scores."""

    nodes: Floats  # [T, P]
    edges: Floats  # [1 or T, W]


def make_tables(chain: Chain, tokens: int) -> Tables:
    return Tables(zeros(tokens * chain.stride), zeros(edge_size(chain, tokens)))


@inlined
def edge_rows(chain: Chain, start: int, end: int) -> tuple[int, int]:
    """The rows of the edge features that belong to the tokens [start, end)."""
    return (start, end) if chain.step else (0, min(chain.width, 1))


@inner
def score(problem: Problem, start: int, end: int, weights: Floats, scores: Tables) -> None:
    first, last = edge_rows(problem.chain, start, end)
    gather(problem.nodes, start, end, problem.node_layout, weights, scores.nodes)
    gather(problem.edges, first, last, problem.edge_layout, tail(weights, problem.node_size), scores.edges)


@inner
def update(problem: Problem, start: int, end: int, change: Tables, factor: float, weights: Floats) -> None:
    """Add factor * change to the weights of the attributes of the tokens [start, end)."""
    first, last = edge_rows(problem.chain, start, end)
    lowest, highest, edge_weights = np.int64(0), np.int64(ANY_ATTRIBUTE), tail(weights, problem.node_size)
    scatter(problem.nodes, start, end, problem.node_layout, change.nodes, factor, weights, lowest, highest)
    scatter(
        problem.edges, first, last, problem.edge_layout, change.edges, factor, edge_weights, lowest, highest
    )
