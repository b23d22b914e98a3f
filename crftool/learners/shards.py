"""Cutting a data set into pieces of work, in the same way for any number of threads."""

from typing import NamedTuple

from crftool.arrays import Offsets, cut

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


def make_slabs(offsets: Offsets, floats_per_token: int) -> list[Slab]:
    runs, slabs = cut(offsets, SHARD_FLOATS // floats_per_token), []
    for k in range(0, len(runs), SLAB_SHARDS):
        base, shards = int(offsets[runs[k][0]]), []
        for rank, (first, last) in enumerate(runs[k : k + SLAB_SHARDS]):
            start, end = int(offsets[first]), int(offsets[last])
            shards.append(Shard(offsets[first : last + 1], start, end, rank, start - base))
        slabs.append(Slab(shards, base, shards[-1].end))
    return slabs
