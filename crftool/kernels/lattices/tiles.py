"""The scaled lattice's steps over a tiled matrix, whose factors are a background plus the listed tiles."""

from crftool.arrays import LANES, Floats
from crftool.kernels.lattices.chain import Chain, Workspace
from crftool.kernels.runtime.access import item
from crftool.kernels.runtime.jit import inner
from crftool.kernels.runtime.simd import lane_sum, load, splat, store


@inner
def forward_over_tiles(chain: Chain, alpha: Floats, tiles: Floats, background: float, out: Floats) -> None:
    """out[j] = sum_i alpha[i] * edge[i, j], where alpha sums to 1."""
    rows = chain.tile_rows
    for group in range(chain.stride // LANES):
        even, odd = splat(background), splat(0)  # two sums, so that an addition need not wait for the last
        first, last = item(chain.tile_starts, group), item(chain.tile_starts, group + 1)
        for k in range(first, last - 1, 2):
            even += load(tiles, k * LANES) * item(alpha, item(rows, k))
            odd += load(tiles, (k + 1) * LANES) * item(alpha, item(rows, k + 1))
        if (last - first) & 1:
            even += load(tiles, (last - 1) * LANES) * item(alpha, item(rows, last - 1))
        store(out, group * LANES, even + odd)


@inner
def backward_over_tiles(
    chain: Chain,
    alpha: Floats,
    ahead: Floats,
    tiles: Floats,
    background: float,
    pairs: Floats,
    work: Workspace,
) -> float:
    """Set work.row to beta[t - 1], add alpha[t - 1] * ahead[t] to `pairs`; return the background's part."""
    partial = work.turned
    total = splat(0)
    for group in range(chain.stride // LANES):
        next_labels = load(ahead, group * LANES)
        total += next_labels
        for k in range(item(chain.tile_starts, group), item(chain.tile_starts, group + 1)):
            i = item(chain.tile_rows, k)
            tile = k * LANES
            store(partial, i * LANES, load(partial, i * LANES) + load(tiles, tile) * next_labels)
            store(pairs, tile, load(pairs, tile) + next_labels * item(alpha, i))
    unlisted = background * lane_sum(total)
    for i in range(chain.labels):
        work.row[i] = unlisted + lane_sum(load(partial, i * LANES))
        store(partial, i * LANES, splat(0))
    return unlisted
