"""JSON from a file, checked against the annotations of the dataclasses that it stands for."""

import dataclasses
import json
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from crftool.model.files.checks import damage_if, require

Value = TypeVar("Value")


def parse(text: bytes) -> Any:
    with damage_if(ValueError, RecursionError):
        return json.loads(text)


def typed(given: Any, kind: type[Value]) -> Value:
    """Fields may be left out if they have a default."""
    return cast(Value, _typed(given, kind, "its header"))


def _typed(given: Any, kind: Any, name: str) -> Any:
    container = get_origin(kind)
    members = get_args(kind)
    misfit = f"{name} is of the wrong type"
    if kind is Any:
        return given
    if container is UnionType:
        (other,) = set(members) - {NoneType}
        return None if given is None else _typed(given, other, name)
    if container is tuple:
        require(isinstance(given, list), misfit)
        members = members[:1] * len(given) if members[-1] is ... else members
        require(len(given) == len(members), misfit)
        return tuple(_typed(item, member, name) for item, member in zip(given, members, strict=True))
    if container is Mapping:
        require(isinstance(given, dict), misfit)
        return _typed_mapping(given, members[1], name)
    if dataclasses.is_dataclass(kind):
        require(isinstance(given, dict), misfit)
        return _typed_fields(given, kind, name)
    require(type(given) is kind, misfit)
    if kind is str:
        _check_text(given)
    return given


def _typed_mapping(given: dict[str, Any], kind: Any, name: str) -> dict[str, Any]:
    _check_text("".join(given))
    if kind is str and set(map(type, given.values())) <= {
        str
    }:  # an old model's word table, which may be large
        _check_text("".join(given.values()))
        return given
    return {key: _typed(value, kind, name) for key, value in given.items()}


def _typed_fields(given: dict[str, Any], kind: Any, name: str) -> Any:
    hints = get_type_hints(kind)
    fields = dataclasses.fields(kind)
    needed = {each.name for each in fields if each.default is each.default_factory is dataclasses.MISSING}
    require(needed <= given.keys() <= {each.name for each in fields}, f"{name} has other keys than it should")
    return kind(**{key: _typed(value, hints[key], key) for key, value in given.items()})


def _check_text(text: str) -> None:
    with damage_if(UnicodeError):
        text.encode("utf-8", "surrogateescape")
