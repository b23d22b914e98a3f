"""The declaration of an option, from which both its check and its entry in --help are made.

An option is a field of `Settings` or `Reading`, annotated as `Annotated[type, Option(...)]`.
"""

import math
from collections.abc import Callable
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, NamedTuple

from crftool.base.errors import OptionError

# These are the headings of --help, in order.
MAIN = "Options"  # a command's own options, and those that most runs need
MODEL = "What is learned"
LEARNING = "How it is learned"
PA_AND_AROW = "For --learner pa and arow"
READING = "Reading files (all but the encoding is guessed unless given)"
RUNNING = "Running"
SECTIONS = (MAIN, MODEL, LEARNING, PA_AND_AROW, READING, RUNNING)


class Range(NamedTuple):
    """The numbers from `least` to `most`, inclusive."""

    kind: type[int] | type[float]
    least: float
    most: float = math.inf

    def checked(self, flag: str, value: object) -> float:
        """Return the value as a built-in number, since one of numpy's could not be saved in a model."""
        if self.kind is int:
            if isinstance(value, Integral) and self.least <= int(value) <= self.most:
                return int(value)
            is_open = self.most == math.inf
            bounds = f"of at least {self.least}" if is_open else f"from {self.least} to {self.most:,}"
            raise OptionError(f"{flag} must be a whole number {bounds}, not {value!r}")
        if isinstance(value, Real) and self.least <= float(value) <= self.most:
            return float(value)
        raise OptionError(f"{flag} must be from {self.least:g} to {self.most:g}, not {value!r}")


class Option(NamedTuple):
    """The values that an option takes, and how --help shows it."""

    section: str = MAIN
    help: str | None = None
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    range: Range | None = None
    parse: Callable[[Any], Any] | None = None  # turns what the user gave into the field's value
    short_flag: str | None = None
    show_default: bool = False

    def checked(self, flag: str, given: Any) -> Any:
        """Return the field's value for what the user gave, or raise an error that names the flag."""
        value = self.parse(given) if self.parse else given
        if self.choices and value not in self.choices:
            raise OptionError(f"{flag} must be one of {', '.join(self.choices)}")
        return self.range.checked(flag, value) if self.range else value


def options_of(group: Any) -> dict[str, Option]:
    """Return the declaration of each field of a dataclass, by the field's name."""
    annotations: dict[str, Any] = {field.name: field.type for field in fields(group)}
    return {name: annotation.__metadata__[0] for name, annotation in annotations.items()}
