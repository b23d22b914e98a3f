"""What the values of a column look like."""

from collections.abc import Collection

from crftool.base import limits
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.reading import BLANK
from crftool.corpus.text.column import Column

PLACEHOLDERS = ("", "_", "-", "-X-")
FEW_VALUES = 50


def chunking_of(column: Column) -> Chunking | None:
    """If most of the column is chunk labels, placeholders aside."""
    if not _may_be_labels(column):
        return None
    chunking = Chunking([value for value in column.values.as_texts() if value not in PLACEHOLDERS])
    regular = {*chunking.parts, chunking.outside, *PLACEHOLDERS}
    return chunking if chunking.marks_chunks and column.share(regular.__contains__) > 0.6 else None


def _may_be_labels(column: Column) -> bool:
    values, tokens = len(column.values), len(column.codes)
    if values > limits.CHAIN_LABELS:
        return False
    return values <= FEW_VALUES or 10 * values < tokens or 3 * column.counts().max() > tokens


def holds_labels(column: Column, known: Collection[str]) -> bool:
    """Whether most of its values, less the unknown ones, are among these labels."""
    if len(column.values) > 2 * len(known) + FEW_VALUES:
        return False
    return column.share(known.__contains__) > (1 - column.share(BLANK.__eq__)) / 2


def is_blank(column: Column) -> bool:
    return len(column.values) <= len(PLACEHOLDERS) and set(column.values.as_texts()) <= set(PLACEHOLDERS)


def is_note(column: Column) -> bool:
    """Whether it is a remark that few tokens have, or a mark such as + for a space after the token."""
    return has_only_marks(column) or is_blank(column) or column.share(("", "-").__contains__) >= 0.5


def has_only_marks(column: Column) -> bool:
    is_varied = len(column.values) > len(PLACEHOLDERS)
    return not is_varied and not any(map(str.isalnum, "".join(column.values.as_texts())))


def has_outside_label(column: Column) -> bool:
    """Whether it has O, OTHER or the like, as a column of labels without roles does."""
    values = column.values.as_texts()
    return len(values) <= limits.CHAIN_LABELS and Chunking(values).outside in values


def label_the_same_types(one: Column, other: Column) -> bool:
    """As outer and inner entities do. One of the two may have no chunk so far."""
    first, second = chunking_of(one), chunking_of(other)
    if first and second:
        kinds = [{parts.kind for parts in each.parts.values()} - {""} for each in (first, second)]
        return bool(kinds[0] & kinds[1])
    chunking, rest = (first, other) if first else (second, one)
    return chunking is not None and len(rest.values) == 1 and rest.values[0] == chunking.outside
