"""Map and reduce over data that is too large to hold at once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")


class Parts(Protocol[Part]):
    """Data that is processed one part at a time."""

    def fold(self, function: Callable[[Part], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Apply the function to each part, and merge the results in an order that is always the same.

        Both functions must be picklable, since they may run on a cluster.
        """


@dataclass(frozen=True)
class OnePart(Generic[Part]):
    """Data that is all in memory, as a single part."""

    part: Part

    def fold(self, function: Callable[[Part], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return function(self.part)


def tree_reduce(items: Iterable[Result], merge: Callable[[Result, Result], Result]) -> Result:
    """Reduce the items pairwise as they arrive: neighbours, then neighbouring pairs, and so on.

    There must be at least one item.
    """
    subtrees: list[Result] = []  # one for each binary digit 1 of the count so far
    for count, item in enumerate(items, 1):
        subtrees.append(item)
        while count % 2 == 0:
            subtrees[-2:] = [merge(*subtrees[-2:])]
            count //= 2
    while len(subtrees) > 1:
        subtrees[-2:] = [merge(*subtrees[-2:])]
    return subtrees[0]
