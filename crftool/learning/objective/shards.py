"""Cutting a data set into pieces of work, in the same way for any number of threads."""

from typing import NamedTuple

from crftool.base.arrays import Offsets, cut
from crftool.model.structure import Structure

SHARD_FLOATS = 1 << 16  # a shard's scores stay in one core's cache
SLAB_SHARDS = 64


class Shard(NamedTuple):
    """Consecutive sentences that one thread takes at a time."""

    offsets: Offsets
    start: int  # its first token
    end: int
    rank: int  # among the shards of its slab
    tokens_before: int  # in its slab


class Slab(NamedTuple):
    """Consecutive shards whose residuals are in memory together."""

    shards: list[Shard]
    start: int
    end: int


def floats_per_token(structure: Structure) -> int:
    """A token's scores, plus the lattice's work, so that a call stays short even where scores are few."""
    chain = structure.chain
    scores = max(structure.nodes.placement.width, chain.stride) + chain.step
    if chain.exact and chain.has_edges:
        return scores + chain.labels**2
    return scores + chain.width // 256


def make_slabs(offsets: Offsets, structure: Structure) -> list[Slab]:
    runs = cut(offsets, SHARD_FLOATS // floats_per_token(structure))
    return [_slab(offsets, runs[k : k + SLAB_SHARDS]) for k in range(0, len(runs), SLAB_SHARDS)]


def _slab(offsets: Offsets, runs: list[tuple[int, int]]) -> Slab:
    base = int(offsets[runs[0][0]])
    shards = []
    for rank, (first, last) in enumerate(runs):
        start, end = int(offsets[first]), int(offsets[last])
        shards.append(Shard(offsets[first : last + 1], start, end, rank, start - base))
    return Slab(shards, base, shards[-1].end)
