"""The shape of a sentence's potentials, which is all that a lattice knows of a model.

Node scores are [T, P]. Edge scores are one matrix of W floats that all positions share, or one for each
position, where matrix t scores the step from t - 1 to t and matrix 0 is unused.

A matrix is [L, P], previous label major. With hundreds of labels most pairs have no weight and score zero,
so a *tiled* matrix lists only the tiles that hold one; a tile is the vector of scores from one previous
label to eight next labels. Its exponential is "ones plus a sparse part" (Lavergne, Cappé and Yvon, 2010).
"""

from typing import NamedTuple

import numpy as np

from crftool.arrays import LANES, Doubles, Flags, Floats, Ids, Offsets, offsets_of, padded, zeros

TILED_BELOW = 0.35  # the share of tiles under which listing them is faster than a full matrix


class Chain(NamedTuple):
    labels: int  # L
    stride: int  # P
    width: int  # W; 0 if there are no edge scores
    step: int  # from one position's matrix to the next: W, or 0 if they share one
    tile_starts: Offsets  # [P / 8 + 1] the tiles of each group of eight next labels; empty unless tiled
    tile_rows: Ids  # [W / 8] each tile's previous label
    cells: Ids  # [L * L] where a matrix holds (previous, next); -1 if nowhere
    live: Floats  # [P] 1 for a label, 0 for padding
    exact: bool  # use the logsumexp lattice for every sentence


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    node_factors: Floats  # [T, P]
    alpha: Floats  # [T, P]
    edge_factors: Floats  # [1 or T, W]
    backgrounds: Floats  # [1 or T] the factor of a tile that is left out
    scales: Floats  # [T]
    row: Floats  # [P]
    turned: Floats  # [L, P] a transposed matrix, or [P, 8] partial sums over tiles
    log_alpha: Doubles  # [T, P]
    log_beta: Doubles  # [T, P]
    terms: Doubles  # [P]


def make_chain(labels: int, pairs: Flags | None, per_position: bool, exact: bool) -> Chain:
    """A chain that can score the label pairs marked in `pairs` [L, L], or no pair if it is None."""
    stride, nothing = padded(labels), np.zeros(0, np.int32)
    live = (np.arange(stride) < labels).astype(np.float32)
    chain = Chain(labels, stride, 0, 0, np.zeros(0, np.int64), nothing, nothing, live, exact)
    if pairs is None:
        return chain
    tiles = np.pad(pairs, ((0, 0), (0, stride - labels))).reshape(labels, -1, LANES).any(axis=2).T
    if 0 < tiles.mean() < TILED_BELOW:
        numbers = np.where(tiles, np.cumsum(tiles).reshape(tiles.shape) - 1, -1)
        tile_of_pair = np.repeat(numbers.T, LANES, axis=1)[:, :labels]
        cells = np.where(tile_of_pair < 0, -1, tile_of_pair * LANES + np.arange(labels) % LANES)
        width = int(tiles.sum()) * LANES
        rows = np.nonzero(tiles)[1].astype(np.int32)
        chain = chain._replace(tile_starts=offsets_of(tiles.sum(axis=1)), tile_rows=rows)
    else:
        width = labels * stride
        cells = np.arange(width).reshape(labels, stride)[:, :labels]
    return chain._replace(width=width, step=width * per_position, cells=cells.astype(np.int32).ravel())


def edge_size(chain: Chain, tokens: int) -> int:
    """The floats in the edge scores of that many tokens."""
    return chain.step * tokens or chain.width


def make_workspace(chain: Chain, longest: int) -> Workspace:
    nodes = longest * chain.stride
    return Workspace(
        node_factors=zeros(nodes),
        alpha=zeros(nodes),
        edge_factors=zeros(edge_size(chain, longest)),
        backgrounds=zeros(longest),
        scales=zeros(longest),
        row=zeros(chain.stride),
        turned=zeros(chain.stride * (LANES if len(chain.tile_rows) or not chain.width else chain.labels)),
        log_alpha=np.empty(nodes),
        log_beta=np.empty(nodes),
        terms=np.empty(chain.stride),
    )
