"""Passing a text's windows through a transformer: each distinct one once, in batches of similar length."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING

from crftool.base.arrays import Floats
from crftool.features.encoder.alignment import SubWords, Window

if TYPE_CHECKING:
    from crftool.features.encoder.transformer import Transformer

log = logging.getLogger(__name__)

WindowIds = tuple[int, ...]  # the numbers of a window's sub-words

BATCH_SUB_WORDS = 1_024  # The transformer reads about this many at once, counting padding.
SECONDS_BETWEEN_REPORTS = 10


def windows_by_ids(sub_words: SubWords, capacity: int) -> dict[WindowIds, list[Window]]:
    """Group the windows by what they hold, so that a repeated sentence is encoded once."""
    windows = defaultdict(list)
    for window in sub_words.windows(capacity):
        windows[tuple(sub_words.ids[window.read].tolist())].append(window)
    return windows


def outputs_of(transformer: "Transformer", windows: list[WindowIds]) -> Iterator[tuple[WindowIds, Floats]]:
    """Yield each window with the transformer's output for it. Report the time left, if this takes long."""
    total, done = sum(map(len, windows)), 0
    began = reported = time.monotonic()
    for batch in _batches(windows):
        yield from zip(batch, transformer.states(batch), strict=True)
        done += sum(map(len, batch))
        now = time.monotonic()
        seconds_left = round((now - began) * (total - done) / done)
        if min(now - reported, seconds_left) >= SECONDS_BETWEEN_REPORTS:
            share, left = f"{done / total:.0%}", timedelta(seconds=seconds_left)
            log.info("Encoded %s of a batch of %s sub-words; %s left for it.", share, f"{total:,}", left)
            reported = now


def _batches(windows: list[WindowIds]) -> Iterator[list[WindowIds]]:
    """Yield batches of windows of similar length, which need little padding."""
    longest_first = sorted(windows, key=len, reverse=True)
    start = 0
    while start < len(longest_first):
        end = start + max(BATCH_SUB_WORDS // len(longest_first[start]), 1)
        yield longest_first[start:end]
        start = end
