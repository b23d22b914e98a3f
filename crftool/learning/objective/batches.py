"""Cutting a data set into batches for threads, in the same way for any number of threads."""

from typing import NamedTuple

from crftool.base.arrays import Offsets, cut
from crftool.model.structure import Structure

BATCH_FLOATS = 1 << 16  # A batch's scores then stay in one core's cache.
GROUP_BATCHES = 64
TRANSITIONS_PER_FLOAT = 256  # So many transitions in the lattice are counted as the cost of one score.


class ThreadBatch(NamedTuple):
    """Consecutive sentences that one thread takes at a time."""

    offsets: Offsets
    start: int  # its first token
    end: int
    rank: int  # its number among the batches of its group
    tokens_before: int  # the tokens in its group's earlier batches


class BatchGroup(NamedTuple):
    """Consecutive batches whose residuals are in memory together."""

    batches: list[ThreadBatch]
    start: int
    end: int


def floats_per_token(structure: Structure) -> int:
    """Return a token's cost, in floats: its scores plus the lattice's work.

    Counting the work keeps a kernel call short even where the scores are few.
    """
    chain = structure.chain
    scores = max(structure.nodes.placement.width, chain.stride) + chain.step
    if structure.pruning:
        return scores
    if chain.exact and chain.has_edges:
        return scores + chain.labels**2
    return scores + chain.width // TRANSITIONS_PER_FLOAT


def make_groups(offsets: Offsets, structure: Structure) -> list[BatchGroup]:
    bounds = cut(offsets, BATCH_FLOATS // floats_per_token(structure))
    return [_group(offsets, bounds[k : k + GROUP_BATCHES]) for k in range(0, len(bounds), GROUP_BATCHES)]


def _group(offsets: Offsets, bounds: list[tuple[int, int]]) -> BatchGroup:
    base = int(offsets[bounds[0][0]])
    batches = []
    for rank, (first, last) in enumerate(bounds):
        start, end = int(offsets[first]), int(offsets[last])
        batches.append(ThreadBatch(offsets[first : last + 1], start, end, rank, start - base))
    return BatchGroup(batches, base, batches[-1].end)
