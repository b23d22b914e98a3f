"""What every reader must establish before a kernel sees a file's contents."""

from collections.abc import Iterator
from contextlib import contextmanager

from crftool.base import limits
from crftool.base.arrays import Array, Offsets
from crftool.base.errors import ModelError
from crftool.corpus.text.decoding import RAW
from crftool.corpus.text.strings import Strings, StringSet, to_text
from crftool.corpus.text.twins import every_form, twins_of

LARGEST_WEIGHT = 1e30  # Sums of these stay finite in float32.
LARGEST_FACTOR = 1e12  # Sums of the products of two of these stay finite in float32.


class DamageError(Exception):
    """The error for a file that contradicts its own format."""


def require(condition: object, otherwise: str) -> None:
    """Raise a `DamageError` with the message `otherwise`, unless the condition holds."""
    if not condition:
        raise DamageError(otherwise)


@contextmanager
def damage_if(*errors: type[Exception]) -> Iterator[None]:
    """Turn these errors into a `DamageError`.

    Put it around a library's parsing of a file's bytes and no more: a fault of ours must not pass for damage.
    """
    try:
        yield
    except errors as error:
        raise DamageError(str(error)[:120]) from None


def check_weights(weights: Array, largest: float = LARGEST_WEIGHT) -> None:
    in_range = weights.min(initial=0) > -largest and weights.max(initial=0) < largest
    require(in_range, "a weight is not a finite number")


def check_label_count(labels: int, has_edges: bool) -> None:
    require(0 < labels <= (limits.CHAIN_LABELS if has_edges else limits.LABELS), f"it has {labels:,} labels")


def are_offsets(offsets: Offsets, end: int) -> bool:
    """Whether the offsets go from 0 to `end` and never decrease."""
    return (
        len(offsets) > 0
        and offsets[0] == 0
        and offsets[-1] == end
        and bool((offsets[:-1] <= offsets[1:]).all())
    )


def attribute_set(strings: Strings) -> StringSet:
    """Return the strings as a set, or raise a `DamageError` if one is listed twice."""
    attributes = StringSet(strings)
    require(len(attributes) == len(strings), "an attribute is listed twice")
    return attributes


def foreign_text(data: bytes, encoding: str) -> str:
    """Decode text from another tool's model, which does not say what encoding it is in."""
    try:
        return to_text(data) if encoding == RAW else data.decode(encoding)
    except UnicodeError:
        raise ModelError(
            f"its text is not valid {encoding}; name the model's encoding with --encoding"
        ) from None


def attribute_encoding(encoding: str) -> str:
    """Return the encoding in which to look up the attributes of a model that was opened with this one."""
    return "utf-8" if encoding in (RAW, "utf-8-sig") else encoding


def usual_forms(keys: Strings, encoding: str) -> Strings:
    """Return each key in the bytes that our encoder gives its text, unless the model has that key too.

    Some encodings can write one character in several ways.
    """
    if not twins_of(attribute_encoding(encoding)):
        return keys
    taken = set(keys.as_bytes())
    renamed = []
    for key in keys.as_bytes():
        usual = every_form(key, encoding)[0]
        renamed.append(key if usual in taken else usual)
        taken.add(usual)
    return Strings.of_bytes(renamed)
