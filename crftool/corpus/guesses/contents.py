"""Tests of what a column holds, judged by its values."""

from collections.abc import Collection

from crftool.base import limits
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.reading import BLANK
from crftool.corpus.text.column import Column

PLACEHOLDERS = ("", "_", "-", "-X-")
MAJORITY = 0.5  # the share that "most" means in every rule of thumb
CHUNK_LABEL_SHARE = 0.6  # Above this share of chunk labels and placeholders, a column marks chunks.
# A column may hold labels if its values are few, or recur often, or if one value fills much of it.
FEW_VALUES = 50
TOKENS_PER_LABEL = 10  # Values recur often if they average more tokens than this.
TOKENS_PER_COMMONEST = 3  # A value fills much of a column if more than one in so many tokens has it.
VALUES_PER_KNOWN_LABEL = 2  # A column of labels has at most so many for each known one, plus FEW_VALUES.


def chunking_of(column: Column) -> Chunking | None:
    """Return the chunks that a column's values mark, or None unless it is mostly chunk labels.

    Placeholders do not count against it.
    """
    if not _may_be_labels(column):
        return None
    chunking = Chunking([value for value in column.values.as_texts() if value not in PLACEHOLDERS])
    regular = {*chunking.parts, chunking.outside, *PLACEHOLDERS}
    is_chunked = chunking.marks_chunks and column.share(regular.__contains__) > CHUNK_LABEL_SHARE
    return chunking if is_chunked else None


def _may_be_labels(column: Column) -> bool:
    values, tokens = len(column.values), len(column.codes)
    if values > limits.CHAIN_LABELS:
        return False
    values_recur = TOKENS_PER_LABEL * values < tokens
    return values <= FEW_VALUES or values_recur or TOKENS_PER_COMMONEST * column.counts().max() > tokens


def holds_labels(column: Column, known: Collection[str]) -> bool:
    """Whether most of the tokens that are not blank have one of the known labels."""
    if len(column.values) > VALUES_PER_KNOWN_LABEL * len(known) + FEW_VALUES:
        return False
    labelled_share = 1 - column.share(BLANK.__eq__)
    return column.share(known.__contains__) > MAJORITY * labelled_share


def is_blank(column: Column) -> bool:
    """Whether a column holds only placeholders."""
    return len(column.values) <= len(PLACEHOLDERS) and set(column.values.as_texts()) <= set(PLACEHOLDERS)


def is_note(column: Column) -> bool:
    """Whether a column holds remarks that few tokens have, or marks such as + for a following space."""
    return has_only_marks(column) or is_blank(column) or column.share(("", "-").__contains__) >= MAJORITY


def has_only_marks(column: Column) -> bool:
    """Whether a column has only a few values, none with a letter or a digit."""
    is_varied = len(column.values) > len(PLACEHOLDERS)
    return not is_varied and not any(map(str.isalnum, "".join(column.values.as_texts())))


def has_outside_label(column: Column) -> bool:
    """Whether a column has O, OTHER or the like, as a column of labels without roles does."""
    values = column.values.as_texts()
    return len(values) <= limits.CHAIN_LABELS and Chunking(values).outside in values


def label_the_same_types(one: Column, other: Column) -> bool:
    """Whether two columns mark chunks of a common type, as outer and inner entities do.

    It is also enough that one marks chunks, and the other has only its outside label so far.
    """
    first, second = chunking_of(one), chunking_of(other)
    if first and second:
        types = [{parts.type for parts in each.parts.values()} - {""} for each in (first, second)]
        return bool(types[0] & types[1])
    chunking, rest = (first, other) if first else (second, one)
    return chunking is not None and len(rest.values) == 1 and rest.values[0] == chunking.outside
