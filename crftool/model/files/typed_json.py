"""Conversion of a model's JSON to dataclasses, checked against their annotations.

`msgspec.convert` does nearly the same, but importing it would slow the start of every process that tags.
"""

import json
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from crftool.model.files.checks import damage_if, require

Value = TypeVar("Value")


def parse(text: bytes) -> Any:
    """Return the value of some JSON, or raise a `DamageError`."""
    with damage_if(ValueError, RecursionError):
        return json.loads(text)


def convert(given: Any, annotation: type[Value]) -> Value:
    """Return parsed JSON as an instance of a dataclass, or raise a `DamageError`."""
    return cast(Value, _convert(given, annotation, "its header"))


def _convert(given: Any, annotation: Any, name: str) -> Any:
    """Return a JSON value as the annotation describes it. `name` is the value's name in errors."""
    if annotation is Any:
        return given
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:  # The only unions are `X | None`.
        (other,) = set(arguments) - {NoneType}
        return None if given is None else _convert(given, other, name)
    wrong_type = f"{name} is of the wrong type"
    if origin is tuple:
        require(isinstance(given, list), wrong_type)
        annotations = [arguments[0]] * len(given) if arguments[-1] is ... else arguments
        require(len(given) == len(annotations), wrong_type)
        return tuple(
            _convert(item, item_annotation, name)
            for item, item_annotation in zip(given, annotations, strict=True)
        )
    if origin is Mapping:
        require(isinstance(given, dict), wrong_type)
        return _convert_mapping(given, arguments[1], name)
    if is_dataclass(annotation):
        require(isinstance(given, dict), wrong_type)
        return _convert_dataclass(given, annotation, name)
    require(type(given) is annotation, wrong_type)
    if annotation is str:
        _check_encodable(given)
    return given


def _convert_mapping(given: dict[str, Any], value_annotation: Any, name: str) -> dict[str, Any]:
    _check_encodable("".join(given))
    if value_annotation is not str:
        return {key: _convert(value, value_annotation, name) for key, value in given.items()}
    # An old model's word table may be large, so its values are checked all at once.
    require(set(map(type, given.values())) <= {str}, f"{name} is of the wrong type")
    _check_encodable("".join(given.values()))
    return given


def _convert_dataclass(given: dict[str, Any], annotation: Any, name: str) -> Any:
    """Return an instance of a dataclass. A field may be left out only if it has a default."""
    allowed = {each.name for each in fields(annotation)}
    required = {
        each.name
        for each in fields(annotation)
        if each.default is MISSING and each.default_factory is MISSING
    }
    require(required <= given.keys() <= allowed, f"{name} has other keys than it should")
    annotations = get_type_hints(annotation)
    return annotation(**{key: _convert(value, annotations[key], key) for key, value in given.items()})


def _check_encodable(text: str) -> None:
    """Refuse any lone surrogate that does not stand for a raw byte."""
    with damage_if(UnicodeError):
        text.encode("utf-8", "surrogateescape")
