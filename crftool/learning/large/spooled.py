"""A large corpus on this machine. Its text is read once, and its parts then wait on disk."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

from crftool.base.errors import TooLargeError
from crftool.base.machine import format_bytes, memory_within
from crftool.base.parts import Result, tree_reduce
from crftool.base.scratch import Spool, check_space
from crftool.base.settings import Settings
from crftool.base.threads import Workers
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import Dataset
from crftool.features.feature_map import FeatureMap
from crftool.learning.large import stored, survey, tally
from crftool.learning.large.stored import StoredDataset
from crftool.learning.large.survey import Surveyor

# These two are bytes for each token and template line. They allow for a vocabulary far richer than
# any language's.
EXPANDING_BYTES = 40  # while a part is expanded
MERGING_BYTES = 25  # if all the tallies were merged at once
TABLE_COPIES = 4  # The frequent attributes' tallies are held so many times while they are put in order.

Item = TypeVar("Item")


class SpooledCorpus:
    """A `LargeCorpus` whose parts are in a temporary file."""

    def __init__(self, batches: Iterable[Sentences], settings: Settings) -> None:
        self._settings = settings
        self._parts = Spool[Sentences]("the corpus")
        surveyor = Surveyor(batches, survey.PART_TOKENS)
        for part in surveyor.parts():
            self._parts.append(part)
        self.survey = surveyor.survey()

    def fold(
        self, function: Callable[[Sentences], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return tree_reduce(map(function, self._parts.items()), merge)

    def frequent(self, blank: FeatureMap, min_count: int) -> list[tally.Tally]:
        lines = len(blank.template.lines)
        free = self._available_bytes(lines)
        check_space(stored.most_bytes(self.survey.tokens, lines), stored.PURPOSE)  # Fail before counting.
        buckets = math.ceil(self.survey.tokens * lines * MERGING_BYTES / (free / 2))
        spool = Spool[tally.Tally]("counting the attributes")
        for tallies in self._mapped(
            partial(tally.count, blank, buckets), enumerate(self._parts.items()), lines
        ):
            for bucket, each in enumerate(tallies):
                if len(each.counts):
                    spool.append(each, bucket)

        merged: list[tally.Tally] = []
        for bucket in range(len(tally.KINDS) * buckets):
            merged.append(tally.merged(spool.items(bucket), min_count))
            if TABLE_COPIES * sum(each.bytes for each in merged) > free:
                found = sum(len(each.counts) for each in merged)
                raise TooLargeError(
                    f"there are over {found:,} attributes, too many for the {format_bytes(free)} that is"
                    f" free; try -f {min_count + 2} or fewer template lines"
                )
        return merged

    def numbered(self, encode: Callable[[Sentences], Dataset], lines: int) -> StoredDataset:
        return StoredDataset(self._mapped(encode, self._parts.items(), lines))

    def _available_bytes(self, lines: int) -> int:
        """Return the free bytes, or raise an error if they are too few to expand the largest part."""
        free = memory_within(self._settings.memory)
        needed = self._part_bytes(lines)
        if free < needed:
            raise TooLargeError(
                f"expanding the template needs about {format_bytes(needed)}, and {format_bytes(free)} is"
                " free; use fewer template lines, shorter sentences or more --memory"
            )
        return free

    def _part_bytes(self, lines: int) -> int:
        return self.survey.largest_part * lines * EXPANDING_BYTES

    def _mapped(
        self, function: Callable[[Item], Result], items: Iterator[Item], lines: int
    ) -> Iterator[Result]:
        """Yield the function's result for each item, using as many threads as fit in half the memory."""
        fitting = max(self._available_bytes(lines) // (2 * self._part_bytes(lines)), 1)
        workers = Workers(min(self._settings.thread_count, fitting))
        while some := list(islice(items, workers.count)):
            yield from workers.map(function, some)
