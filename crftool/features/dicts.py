"""Attributes that a program gives directly, as in python-crfsuite: a dict or a list for each token.

{"word": "the"} is the attribute "word:the"; {"length": 3.0} and {"upper": True} are attributes with values;
a nested dict, list or set has its key put before each of its members; a list of strings names attributes.
Unlike there, {"v": [0.1, 0.2]} or an array is a vector: the attributes "v:0" and "v:1", with values.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from crftool.arrays import Ids, offsets_of
from crftool.corpus.strings import Strings, StringSet, to_text
from crftool.errors import InputError
from crftool.features.dataset import UNIT_VALUES, Dataset, shared_row
from crftool.features.plain_dicts import LARGEST_VALUE, encode_plain_tokens
from crftool.kernels.lattices.scoring import Bags

Token = Mapping[str, Any] | Iterable[str]

FEW_TOKENS = 300  # up to which too few pairs repeat for numbering them to pay
TRANSITIONS = shared_row(np.zeros(1))


def dataset_of(sentences: Sequence[Sequence[Token]], attributes: StringSet, add: bool) -> Dataset:
    """Every position has the one edge attribute. Empty sentences are left out."""
    tokens, nodes = list(itertools.chain.from_iterable(sentences)), None
    if len(tokens) <= FEW_TOKENS and not add:
        nodes = encode_plain_tokens(tokens, attributes)
    if nodes is None:
        nodes = encode_tokens(tokens, attributes, add)
    offsets = np.array([0, *itertools.accumulate(filter(None, map(len, sentences)))], np.int64)
    return Dataset(offsets, nodes, TRANSITIONS, shared_edges=True)


def encode_tokens(tokens: Sequence[Any], attributes: StringSet, add: bool) -> Bags:
    """Unknown attributes are added to the set, or else left out."""
    try:
        pairs, codes = _number_pairs(map(dict.items, tokens))
        is_flat = not any(isinstance(value, tuple | frozenset) for _, value in pairs)
    except TypeError:  # a token is no dict, or a value is a container
        is_flat = False
    if not is_flat:
        tokens = [list(_flattened(token, "")) for token in tokens]
        pairs, codes = _number_pairs(tokens)
    lengths = list(map(len, tokens))
    named = [_attribute(key, value) for key, value in pairs]
    values = np.array([value for _, value in named], np.float64)
    is_usable = np.abs(values) < LARGEST_VALUE
    if not is_usable.all():
        name, _ = named[int(is_usable.argmin())]
        raise InputError(f"the feature {name!r} has no usable value")
    strings = Strings.of(name for name, _ in named)
    numbers = attributes.add(strings) if add else attributes.numbers(strings)
    ids, starts = numbers[codes], offsets_of(lengths)
    if not add:
        known = ids >= 0
        ids, codes, starts = ids[known], codes[known], offsets_of(known)[starts]
    return Bags(starts, ids, UNIT_VALUES if (values == 1).all() else values.astype(np.float32)[codes])


def _number_pairs(tokens: Iterable[Iterable[tuple[Any, Any]]]) -> tuple[list[tuple[Any, Any]], Ids]:
    """The distinct (key, value) pairs, and each pair's number. No Python code runs for any pair."""
    numbers: defaultdict[tuple[Any, Any], int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, itertools.chain.from_iterable(tokens)), np.int32)
    return list(numbers), codes


def _flattened(token: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    if isinstance(token, str | bytes):
        raise InputError("a token must be a dict of features or a list of strings, not one string")
    if not isinstance(token, Mapping):
        yield from _members(token, prefix)
        return
    for key, value in token.items():
        if isinstance(value, Mapping | list | tuple | set | frozenset | np.ndarray):
            yield from _flattened(value, f"{prefix}{_text(key)}:")
        else:
            yield prefix + _text(key), value


def _members(container: Iterable[Any], prefix: str) -> list[tuple[str, Any]]:
    """Strings name attributes, and numbers in order are a vector."""
    is_set, members = isinstance(container, set | frozenset), list(container)
    if all(isinstance(member, str | bytes) for member in members):
        names = [prefix + _text(member) for member in members]
        return [(name, 1.0) for name in (sorted(names) if is_set else names)]
    if not is_set and all(isinstance(member, Real | np.bool_) for member in members):
        return [(f"{prefix}{place}", value) for place, value in enumerate(members)]
    name = f"the feature {prefix[:-1]!r}" if prefix else "a token"
    raise InputError(f"{name} must hold only strings, or be a flat list of numbers")


def _attribute(key: Any, value: Any) -> tuple[str, float]:
    if isinstance(value, str | bytes):
        return f"{_text(key)}:{_text(value)}", 1.0
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"the feature {key!r} is {value!r}; give a string, a boolean or a number")
    return _text(key), float(value)


def _text(name: Any) -> str:
    return to_text(name) if isinstance(name, bytes) else str(name)
