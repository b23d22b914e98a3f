"""Something too large to hold at once, which is worked on a part at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")


class Parts(Protocol[Part]):
    def fold(self, function: Callable[[Part], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """The merged results of all parts, in an order that is the same each time. Both must pickle."""


@dataclass(frozen=True)
class OnePart(Generic[Part]):
    part: Part

    def fold(self, function: Callable[[Part], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return function(self.part)


def in_a_tree(items: Iterable[Result], merge: Callable[[Result, Result], Result]) -> Result:
    """Merge neighbours, then neighbouring pairs, and so on, as the items arrive. There must be one."""
    subtrees: list[Result] = []  # one for each binary digit 1 of the count so far
    for count, item in enumerate(items, 1):
        subtrees.append(item)
        while count % 2 == 0:
            subtrees[-2:] = [merge(*subtrees[-2:])]
            count //= 2
    while len(subtrees) > 1:
        subtrees[-2:] = [merge(*subtrees[-2:])]
    return subtrees[0]
