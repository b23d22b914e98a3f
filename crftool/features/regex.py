"""Regular expressions in Python's syntax, searched in time linear in both the pattern and the text.

`re` backtracks, so a pattern such as (a+)+b can take years on a long word. Here a pattern becomes a graph of
steps, which is searched in the same order, but no step is tried twice at one position (Davis, Servant and
Lee, IEEE S&P 2021). `re` itself parses the pattern and matches the steps that offer no choice. It also does
the whole search where the text is too short for backtracking to matter.
"""

import itertools
import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from crftool.base import limits

if sys.version_info >= (3, 11):
    from re import _compiler as sre_compile  # type: ignore[attr-defined]
    from re import _parser as sre_parse  # type: ignore[attr-defined]
else:
    import sre_compile
    import sre_parse

Items = Sequence[tuple[Any, Any]]  # a parsed pattern: operators, each with its argument

FAILED = -1
MOST_PATHS = 2_000  # `re` may search a text in which a match from one position has at most so many ways.
WITHOUT_CHOICE = ("LITERAL", "NOT_LITERAL", "ANY", "IN", "AT", "FAILURE")
REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
TOO_LARGE = (
    f"regular expressions may have {limits.REGEX_SIZE:,} characters in all, with counts such as {{9}}"
    " written out; use * or + for a large count, and %in for a list of words"
)


class Finish:
    """The step at which a pattern, or a part that is matched by itself, has matched."""


@dataclass(eq=False)
class Run:
    """A step that matches some characters or anchors, in the only way that it can."""

    pattern: re.Pattern[str]
    then: "Step"


@dataclass(eq=False)
class Choice:
    """A step that tries others in turn."""

    options: list["Step"]


@dataclass(eq=False)
class Look:
    """A step that goes on in place, if a part does or does not match from `behind` characters back."""

    part: "Step"
    behind: int
    must_match: bool
    then: "Step"


@dataclass(eq=False)
class Atomic:
    """A step that goes on after a part's first match, and tries no other."""

    part: "Step"
    then: "Step"


Step = Finish | Run | Choice | Look | Atomic
State = tuple[Step, int]  # a step, and a position in the text


class Regex:
    """A compiled regular expression. One that is malformed or could not be searched so raises ValueError."""

    def __init__(self, source: str) -> None:
        if len(source) > limits.REGEX_SIZE:
            raise ValueError(TOO_LARGE)
        try:
            self._compiled = re.compile(source)
            items = sre_parse.parse(source)
            builder = _Builder()
            self._first = builder.steps(items, self._compiled.flags, Finish())
            lengths = (2**power for power in range(limits.REGEX_TEXT.bit_length()))
            self._longest_for_re = max((n for n in lengths if _paths(items, n) <= MOST_PATHS), default=-1)
        except (re.error, OverflowError) as error:
            raise ValueError(f"malformed regular expression: {error}") from None
        except RecursionError:
            raise ValueError("the regular expression is nested too deeply") from None
        self.size = max(len(source), builder.size)

    def search(self, text: str) -> str | None:
        """Return the text of the first match within the first REGEX_TEXT characters, or None."""
        if len(text) <= self._longest_for_re:
            match = self._compiled.search(text)
            return match[0] if match else None
        search = _Search(text[: limits.REGEX_TEXT])
        for start in range(len(search.text) + 1):
            if (end := search.end_from((self._first, start))) != FAILED:
                return text[start:end]
        return None


class _Search:
    """A depth-first search in one text. No repeated part can match nothing, so no state leads to itself."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._ends: dict[State, int] = {}  # where the first match from each visited state ends, or FAILED

    def end_from(self, first: State) -> int:
        """Return where the first match from a state ends, or FAILED."""
        path: list[State] = []
        untried = [iter([first])]  # the states to try at each depth
        while untried:
            state = next(untried[-1], None)
            if state is None:
                del untried[-1], path[-1:]
                continue
            step, at = state
            end = at if isinstance(step, Finish) else self._ends.get(state)
            if end is None:
                self._ends[state] = FAILED
                path.append(state)
                untried.append(self._moves(step, at))
            elif end != FAILED:
                self._ends.update(dict.fromkeys(path, end))
                return end
        return FAILED

    def _moves(self, step: Step, at: int) -> Iterator[State]:
        match step:
            case Run(pattern, then) if found := pattern.match(self.text, at):
                yield then, found.end()
            case Choice(options):
                yield from zip(options, itertools.repeat(at))
            case Look(part, behind, must_match, then):
                if must_match == (behind <= at and self.end_from((part, at - behind)) != FAILED):
                    yield then, at
            case Atomic(part, then) if (end := self.end_from((part, at))) != FAILED:
                yield then, end


class _Builder:
    """A builder of steps. Each method returns the first of those that match something and then go on."""

    def __init__(self) -> None:
        self.size = 0  # the items so far, with counted repeats written out

    def steps(self, items: Items, flags: int, then: Step) -> Step:
        self.size += max(len(items), 1)
        if self.size > limits.REGEX_SIZE:
            raise ValueError(TOO_LARGE)
        runs = itertools.groupby(items, lambda item: item[0].name in WITHOUT_CHOICE)
        for is_run, own in reversed([(is_run, list(own)) for is_run, own in runs]):
            if is_run:
                then = Run(sre_compile.compile(sre_parse.SubPattern(sre_parse.State(), own), flags), then)
            else:
                for operator, argument in reversed(own):
                    then = self._compound(operator.name, argument, flags, then)
        return then

    def _compound(self, operator: str, argument: Any, flags: int, then: Step) -> Step:
        if operator == "SUBPATTERN":
            _, added, removed, items = argument
            return self.steps(items, sre_compile._combine_flags(flags, added, removed), then)
        if operator == "BRANCH":
            return Choice([self.steps(items, flags, then) for items in argument[1]])
        if operator in ("ASSERT", "ASSERT_NOT"):
            direction, items = argument
            behind = items.getwidth()[0] if direction < 0 else 0
            return Look(self.steps(items, flags, Finish()), behind, operator == "ASSERT", then)
        if operator == "ATOMIC_GROUP":
            return Atomic(self.steps(argument, flags, Finish()), then)
        if operator == "POSSESSIVE_REPEAT":
            least, most, items = argument
            each = sre_parse.SubPattern(items.state, [(sre_parse.ATOMIC_GROUP, items)])
            return Atomic(self._repeat((least, most, each), True, flags, Finish()), then)
        if operator in REPEATS:
            return self._repeat(argument, operator == "MAX_REPEAT", flags, then)
        raise ValueError("a reference to a group, such as \\1, could take too long to match; write it out")

    def _repeat(self, argument: Any, is_greedy: bool, flags: int, then: Step) -> Step:
        least, most, items = argument
        if most > 1 and items.getwidth()[0] == 0:
            raise ValueError("a repeated part can match nothing; write (a+)* for (a*)*, and a* for (a?)+")

        def once_more(before: Step) -> list[Step]:
            options = [self.steps(items, flags, before), then]
            return options if is_greedy else options[::-1]

        first = then
        if most == sre_parse.MAXREPEAT:
            first = loop = Choice([])
            loop.options = once_more(loop)
        else:
            for _ in range(most - least):
                first = Choice(once_more(first))
        for _ in range(least):
            first = self.steps(items, flags, first)
        return first


def _paths(items: Items, length: int) -> float:
    """Return a bound on the ways that `re` can try from one position in a text of that length."""
    paths = 1.0
    for operator, argument in items:
        if operator.name == "BRANCH":
            paths *= sum(_paths(each, length) for each in argument[1])
        elif operator.name in REPEATS:
            least, most, body = argument
            most, each = min(most, length + 1), _paths(body, length)
            is_many = most * math.log(each) > math.log(MOST_PATHS)
            paths *= math.inf if is_many else (max(most - least, 0) + 1) * each**most
        elif operator.name not in WITHOUT_CHOICE:
            paths *= _paths(argument if operator.name == "ATOMIC_GROUP" else argument[-1], length)
    return paths
