"""Attributes that come with a corpus, so that no template has to make them.

A program gives them as in python-crfsuite, with a dict or a list for each token.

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
    """The M attributes of N tokens, in flat arrays."""

    names: Column  # [M]
    values: Floats  # [M]
    starts: Offsets  # [N + 1] the index of each token's first attribute

    @classmethod
    def chain(cls, parts: Sequence["Attributes"]) -> "Attributes":
        return cls(
            Column.chain([part.names for part in parts]),
            np.concatenate([part.values for part in parts]),
            offsets_of(np.concatenate([np.diff(part.starts) for part in parts])),
        )

    def take(self, tokens: Offsets) -> "Attributes":
        """Return the attributes of the given tokens."""
        counts = np.diff(self.starts)[tokens]
        picks = ranges(self.starts[tokens], counts)
        return Attributes(self.names.take(picks), self.values[picks], offsets_of(counts))

    def firsts(self) -> Column:
        """Return each token's first attribute, or an empty string. It is shown in place of the word."""
        names = self.names.values
        codes = np.full(len(self.starts) - 1, len(names))
        has_any = np.diff(self.starts) > 0
        codes[has_any] = self.names.codes[self.starts[:-1][has_any]]
        return Column.of_strings(Strings.chain([names, Strings.of([""])]).take(codes))


Token = Mapping[Any, Any] | Iterable[str]

USUAL_DEPTH = 8  # Dicts that are nested this deep are flattened in Python, not by the kernel.
PADDING = bytes(SLACK)  # Kernels may read a little past the end of their input.


def spell(tokens: list[Token]) -> Spelled:
    """Return the names and values of the tokens' attributes, in flat arrays."""
    spelled = _spell_builtin_types(tokens) or _spell_builtin_types([flat(token) for token in tokens])
    assert spelled
    return spelled


def _spell_builtin_types(tokens: list[Any]) -> Spelled | None:
    """Spell the attributes in a kernel, or return None if the tokens hold types that it cannot read."""
    try:
        source = np.frombuffer(marshal.dumps(tokens, marshalled.VERSION) + PADDING, np.uint8)
    except ValueError:
        return None
    text_size = len(source)
    max_attributes = len(source) // HEAD
    bounds, values = np.empty(max_attributes + 1, np.int64), np.empty(max_attributes, np.float32)
    starts, keys = np.empty(len(tokens) + 1, np.int64), np.empty(USUAL_DEPTH, np.int64)
    while True:  # The kernel returns the size that the text needs, so a second try always has enough.
        text = np.empty(text_size, np.uint8)
        text_size = marshalled.spell_tokens(source, keys, Spelled(text, bounds, values, starts))
        if text_size == UNUSUAL:
            return None
        if text_size <= len(text):
            count = starts.item(-1)
            return Spelled(text, bounds[: count + 1], values[:count], starts)


def flat(token: Token) -> dict[bytes, float]:
    """Return a token's attributes as one dict from names to values.

    As in CRFsuite, a name ends at a NUL, and the values of a repeated name add up.
    """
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
    """Yield the name and value of each attribute in a container, which may be nested."""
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
    """Return the attributes of a list or set: strings are names, and a list of numbers is a vector."""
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
    """Encode a name in the same way as marshal does."""
    return bytes(name) if isinstance(name, bytes) else str(name).encode("utf-8", "surrogatepass")
