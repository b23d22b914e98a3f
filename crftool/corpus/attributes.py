"""Attributes that come with a corpus, so that no template has to make them.

Attributes that a program gives directly, as in python-crfsuite: a dict or a list for each token.

{"word": "the"} is the attribute "word:the"; {"length": 3.0} and {"upper": True} are attributes with values;
a nested dict, list or set has its key put before each of its members; a list of strings names attributes.
Unlike there, {"v": [0.1, 0.2]} or an array is a vector: the attributes "v:0" and "v:1", with values.
"""

import marshal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crftool.base.arrays import Floats, Offsets, offsets_of, ranges
from crftool.base.errors import InputError
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings, to_text
from crftool.kernels.text import marshalled
from crftool.kernels.text.marshalled import HEAD, LARGEST_VALUE, UNUSUAL, Spelled
from crftool.kernels.text.strings import SLACK


@dataclass(frozen=True, eq=False)
class Attributes:
    """The M attributes of N tokens, one after another."""

    names: Column  # [M]
    values: Floats  # [M]
    starts: Offsets  # [N + 1] each token's first

    @classmethod
    def chain(cls, parts: Sequence["Attributes"]) -> "Attributes":
        return cls(
            Column.chain([part.names for part in parts]),
            np.concatenate([part.values for part in parts]),
            offsets_of(np.concatenate([np.diff(part.starts) for part in parts])),
        )

    def take(self, tokens: Offsets) -> "Attributes":
        counts = np.diff(self.starts)[tokens]
        picks = ranges(self.starts[tokens], counts)
        return Attributes(self.names.take(picks), self.values[picks], offsets_of(counts))

    def firsts(self) -> Column:
        """Each token's first attribute, or nothing. It stands for the word wherever one is shown."""
        names = self.names.values
        codes = np.full(len(self.starts) - 1, len(names))
        has_any = np.diff(self.starts) > 0
        codes[has_any] = self.names.codes[self.starts[:-1][has_any]]
        return Column.of_strings(Strings.chain([names, Strings.of([""])]).take(codes))


Token = Mapping[Any, Any] | Iterable[str]

USUAL_DEPTH = 8
PADDING = bytes(SLACK)


def spell(tokens: list[Token]) -> Spelled:
    spelled = _spell_usual(tokens) or _spell_usual([flat(token) for token in tokens])
    assert spelled
    return spelled


def _spell_usual(tokens: list[Any]) -> Spelled | None:
    """None unless they are made of Python's plainest types."""
    try:
        source = np.frombuffer(marshal.dumps(tokens, marshalled.VERSION) + PADDING, np.uint8)
    except ValueError:
        return None
    room = len(source)
    most = len(source) // HEAD
    bounds, values = np.empty(most + 1, np.int64), np.empty(most, np.float32)
    starts, keys = np.empty(len(tokens) + 1, np.int64), np.empty(USUAL_DEPTH, np.int64)
    while room != UNUSUAL:
        text = np.empty(room, np.uint8)
        room = marshalled.spell_tokens(source, keys, Spelled(text, bounds, values, starts))
        if UNUSUAL != room <= len(text):
            count = starts.item(-1)
            return Spelled(text, bounds[: count + 1], values[:count], starts)
    return None


def flat(token: Token) -> dict[bytes, float]:
    """Each attribute's value. As in CRFsuite, a name ends at a NUL, and a repeated one's values add up."""
    if isinstance(token, str | bytes) or not isinstance(token, Iterable):
        raise InputError("a token must be a dict of features or a list of strings, not one string or number")
    values: dict[bytes, float] = {}
    for whole_name, value in _attributes(token, b""):
        name = whole_name.partition(b"\0")[0]
        values[name] = values.get(name, 0.0) + value
        if not abs(values[name]) < LARGEST_VALUE:
            raise InputError(f"the feature {to_text(name)!r} has no usable value")
    return values


def _attributes(container: Iterable[Any], prefix: bytes) -> Iterator[tuple[bytes, float]]:
    if not isinstance(container, Mapping):
        yield from _members(container, prefix)
        return
    for key, value in container.items():
        name = prefix + _bytes(key)
        if isinstance(value, str | bytes):
            yield name + b":" + _bytes(value), 1.0
        elif _is_number(value):
            yield name, float(value)
        elif isinstance(value, Mapping | list | tuple | set | frozenset | np.ndarray):
            yield from _attributes(value, name + b":")
        else:
            raise InputError(f"the feature {key!r} is {value!r}; give a string, a boolean or a number")


def _members(container: Iterable[Any], prefix: bytes) -> list[tuple[bytes, float]]:
    """Strings name attributes, and numbers in order are a vector."""
    is_set = isinstance(container, set | frozenset)
    members = list(container)
    if all(isinstance(member, str | bytes) for member in members):
        names = [prefix + _bytes(member) for member in members]
        return [(name, 1.0) for name in (sorted(names) if is_set else names)]
    if not is_set and all(map(_is_number, members)):
        return [(b"%s%d" % (prefix, place), float(value)) for place, value in enumerate(members)]
    name = f"the feature {to_text(prefix[:-1])!r}" if prefix else "a token"
    raise InputError(f"{name} must hold only strings, or be a flat list of numbers")


def _is_number(value: Any) -> bool:
    return (
        hasattr(value, "__float__") and not isinstance(value, str | bytes) and not getattr(value, "ndim", 0)
    )


def _bytes(name: Any) -> bytes:
    """As marshal encodes text."""
    return bytes(name) if isinstance(name, bytes) else str(name).encode("utf-8", "surrogatepass")
