"""The shape of a sentence's scores, which is all that a lattice knows of a model.

Node scores are [T, P]. Edge scores are one matrix of W floats that all positions share, or one for each
position, where matrix t scores the step from t - 1 to t and matrix 0 is unused.

A matrix is [L, P], previous label major. With hundreds of labels most pairs have no weight and score zero,
so a *tiled* matrix lists only the tiles that hold one; a tile is the vector of scores from one previous
label to eight next labels. Its exponential is "ones plus a sparse part" (Lavergne, Cappé and Yvon, 2010).
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Doubles, Flags, Floats, Ids, Offsets, offsets_of, padded, zeros
from crftool.kernels.runtime.access import item, tail
from crftool.kernels.runtime.jit import everywhere, inlined

TILED_BELOW = 0.35  # the share of tiles under which listing them is faster than a full matrix
NOWHERE = -1  # the cell of a pair that a matrix does not hold


class Chain(NamedTuple):
    """The sizes and layout of a linear chain's node and edge scores."""

    labels: int  # L, the number of labels
    stride: int  # P, which is L padded to whole vectors
    live: Floats  # [P] 1 for a label, 0 for padding
    exact: bool  # whether every sentence takes the logsumexp lattice
    has_edges: bool = False
    per_position: bool = False  # whether each position has a matrix of its own
    width: int = 0  # W, the floats in one matrix
    step: int = 0  # floats from one position's matrix to the next one's: W, or 0 if they share it
    cells: Ids = np.zeros(0, np.int32)  # [L * L] where a matrix holds (previous, next)
    is_tiled: bool = False
    tile_starts: Offsets = np.zeros(0, np.int64)  # [P / 8 + 1] the tiles of each group of eight next labels
    tile_rows: Ids = np.zeros(0, np.int32)  # [W / 8] each tile's previous label


class Tables(NamedTuple):
    """A sentence's scores, or anything of their shape: marginals, residuals or a change in them."""

    nodes: Floats  # [T, P] a value for each token and label
    edges: Floats  # [1 or T, W] a matrix that all positions share, or one for each


class Workspace(NamedTuple):
    """One thread's scratch arrays for the lattices."""

    node_factors: Floats  # [T, P] the exponentials of the node scores, and then `ahead`; see scaled.py
    alpha: Floats  # [T, P] the forward probabilities, with each row summing to 1
    edge_factors: Floats  # [1 or T, W] the exponentials of the edge scores, less the background
    backgrounds: Floats  # [1 or T] the factor of a tile that is left out
    scales: Floats  # [T] the factor that normalised each row of alpha
    row: Floats  # [P] the current position's forward sums, or its beta
    transposed: Floats  # [L, P] a transposed matrix, or [P, 8] partial sums over tiles
    log_alpha: Doubles  # [T, P] the forward table of the logsumexp lattice
    log_beta: Doubles  # [T, P] the backward table of the logsumexp lattice
    terms: Doubles  # [2, P] the terms of one logsumexp, and one row of node scores plus log beta
    gold_marginals: Tables  # the marginals over the paths that partial labels allow


def make_chain(labels: int, pairs: Flags | None, per_position: bool, exact: bool) -> Chain:
    """Return a chain that can score the label pairs marked in `pairs` [L, L], or no pair if it is None."""
    stride = padded(labels)
    chain = Chain(labels, stride, (np.arange(stride) < labels).astype(np.float32), exact)
    if pairs is None:
        return chain
    padded_pairs = np.pad(pairs, ((0, 0), (0, stride - labels)))
    tiles = np.transpose(padded_pairs.reshape(labels, -1, LANES).any(axis=2))  # [P / 8, L]
    if 0 < tiles.mean() < TILED_BELOW:
        return _tiled(chain, tiles, per_position)
    cells = np.arange(labels * stride).reshape(labels, stride)[:, :labels]
    return _with_edges(chain, labels * stride, cells, per_position)


def saved_chain(labels: int, has_edges: bool, per_position: bool) -> Chain:
    """Return the chain of a trained model, whose matrices are [L, L]. The scaled lattice cannot read it."""
    chain = make_chain(labels, None, per_position=False, exact=True)
    if not has_edges:
        return chain
    return _with_edges(chain, padded(labels * labels), np.arange(labels * labels), per_position)


def _with_edges(chain: Chain, width: int, cells: Offsets, per_position: bool) -> Chain:
    return chain._replace(
        has_edges=True,
        per_position=per_position,
        width=width,
        step=width if per_position else 0,
        cells=cells.astype(np.int32).ravel(),
    )


def _tiled(chain: Chain, tiles: Flags, per_position: bool) -> Chain:
    """Return the chain with matrices that hold only the tiles marked in `tiles` [P / 8, L]."""
    group, lane = np.divmod(np.arange(chain.labels), LANES)  # These locate each next label.
    numbers = np.cumsum(tiles).reshape(tiles.shape) - 1
    cells = np.where(tiles[group].T, numbers[group].T * LANES + lane, NOWHERE)
    return _with_edges(chain, int(tiles.sum()) * LANES, cells, per_position)._replace(
        is_tiled=True,
        tile_starts=offsets_of(tiles.sum(axis=1)),
        tile_rows=np.nonzero(tiles)[1].astype(np.int32),
    )


@everywhere
def edge_size(chain: Chain, tokens: int) -> int:
    """Return the number of floats in the edge scores of that many tokens."""
    return chain.width * tokens if chain.per_position else chain.width


@inlined
def matrix_number(chain: Chain, t: int) -> int:
    """Return the number of the matrix that scores the step into token t."""
    return t if chain.per_position else 0


@inlined
def cell_of(chain: Chain, previous: int, label: int) -> int:
    """Return where a matrix holds the pair of labels, or NOWHERE if it does not."""
    return item(chain.cells, previous * chain.labels + label) if chain.has_edges else NOWHERE


@inlined
def from_token(chain: Chain, tables: Tables, t: int) -> Tables:
    """Return the tables of the tokens from t on."""
    return Tables(tail(tables.nodes, t * chain.stride), tail(tables.edges, t * chain.step))


def make_tables(chain: Chain, tokens: int) -> Tables:
    return Tables(zeros(tokens * chain.stride), zeros(edge_size(chain, tokens)))


def make_workspace(chain: Chain, longest: int) -> Workspace:
    nodes = longest * chain.stride
    is_full = chain.has_edges and not chain.is_tiled
    return Workspace(
        node_factors=zeros(nodes),
        alpha=zeros(nodes),
        edge_factors=zeros(edge_size(chain, longest)),
        backgrounds=zeros(longest),
        scales=zeros(longest),
        row=zeros(chain.stride),
        transposed=zeros(chain.stride * (chain.labels if is_full else LANES)),
        log_alpha=np.empty(nodes),
        log_beta=np.empty(nodes),
        terms=np.empty(2 * chain.stride),
        gold_marginals=make_tables(chain, longest),
    )
