r"""CRFsuite's data: for each token a line of its label and then its attributes, with tabs between them.

An attribute may end in :VALUE. In a name or label, \: is a colon and \\ a backslash. The columns of the
sentences are each token's first attribute, and its label.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from crftool.base.arrays import Floats, Offsets, offsets_of
from crftool.base.safe_text import quoted
from crftool.corpus.attributes import Attributes
from crftool.corpus.formats.tables import after_last_blank_line, whole_sentences
from crftool.corpus.layout import ATTRIBUTES_LAYOUT
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import Places
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings, to_bytes, to_text, with_slack
from crftool.kernels.text.marshalled import LARGEST_VALUE

# A field is a name, in which colons are escaped, and then perhaps a colon and a value.
FIELD = re.compile(rb"([^:\\]*(?:\\[:\\]?[^:\\]*)*)(?::(.*))?")
ESCAPE = re.compile(r"\\([:\\])")
WEIGHT = "@weight:"  # A line that has this in place of a label gives the weight of its sequence.
TAB, NEWLINE, SPACE = b"\t\n "


@dataclass(frozen=True, eq=False)
class _Lines(Original):
    """Lines of CRFsuite's data, which are written back with a model's labels in place of their own."""

    text: bytes
    label_starts: Offsets  # [N] the byte at which each token's label starts
    label_ends: Offsets  # [N]

    def write(self, tagging: Tagging) -> bytes:
        labels = tagging.labels.mapped(lambda label: re.sub(r"[:\\]", r"\\\g<0>", label)).texts()
        kept = map(slice, [0, *self.label_ends.tolist()], [*self.label_starts.tolist(), None])
        return b"".join(
            self.text[block] + to_bytes(label) for block, label in zip(kept, [*labels, ""], strict=True)
        )


def read(file: OpenFile) -> Iterator[Sentences]:
    if file.sample.strip() and b"\t" not in file.sample:
        raise file.error("this has no tabs, so it is not CRFsuite's data: a label, and then attributes")
    for first_line, text in whole_sentences(file, after_last_blank_line("\t")):
        yield _parsed(file, first_line, text)


def _parsed(file: OpenFile, first_line: int, text: bytes) -> Sentences:
    """Return the sentences in some whole lines. The fields of all the lines are found at once, in arrays."""
    data = with_slack(text)
    ends = np.flatnonzero((data == TAB) | (data == NEWLINE))  # the tab or newline after each field
    starts = np.append(0, ends + 1)[:-1]
    line_bounds = np.append(0, np.flatnonzero(data[ends] == NEWLINE) + 1)
    heads = line_bounds[:-1]  # each line's first field
    # Every field that has more than spaces and its one ending byte is an attribute, until ruled out below.
    is_attribute = np.add.reduceat(data[: len(text)] != SPACE, starts, dtype=int) > 1
    is_blank = ~np.logical_or.reduceat(is_attribute, heads)
    is_attribute[heads] = False

    first_fields = Column.of_spans(data, starts[heads], ends[heads])
    labels = first_fields.mapped(lambda label: ESCAPE.sub(r"\1", label).strip(" "))
    is_weight = labels.where(lambda label: label.startswith(WEIGHT))
    if file.purpose is Purpose.LEARN and is_weight.any():
        cause = "crftool gives every sequence the same weight; remove this line, and repeat the sequence"
        raise file.error(cause, first_line + int(is_weight.argmax()))
    rows = np.flatnonzero(~is_blank & ~is_weight)
    is_attribute &= np.repeat(~is_weight, np.diff(line_bounds))

    def line_of(attribute: int) -> int:
        return first_line + int(np.searchsorted(heads, np.flatnonzero(is_attribute)[attribute])) - 1

    fields = Column.of_spans(data, starts[is_attribute], ends[is_attribute])
    names, values = _names_and_values(file, fields, line_of)
    attributes = Attributes(names, values, offsets_of(np.add.reduceat(is_attribute, heads, dtype=int)[rows]))
    opens_sentence = np.diff(np.cumsum(is_blank)[rows], prepend=-1) > 0
    return Sentences(
        (attributes.firsts(), Column.of(labels.take(rows).texts())),
        np.append(np.flatnonzero(opens_sentence), len(rows)),
        ATTRIBUTES_LAYOUT,
        Places.in_file(file.name, first_line + rows),
        _Lines(text, starts[heads[rows]], ends[heads[rows]]),
        attributes=attributes,
    )


def _names_and_values(file: OpenFile, fields: Column, line_of: Callable[[int], int]) -> tuple[Column, Floats]:
    """Split each field at its colon, and return the unescaped names and the values, which default to 1.

    `line_of` gives the line of a field by its number, for an error message.
    """
    names = fields.values.as_bytes()
    values = np.ones(len(fields.values), np.float32)
    for k, field in enumerate(names):
        if b":" in field or b"\\" in field:
            match = FIELD.match(field)
            assert match
            value = _number(match[2] or b"1")
            if not abs(value) < LARGEST_VALUE:
                cause = f"{quoted(to_text(field))} has no usable number after its colon"
                line = line_of(int(np.argmax(fields.codes == k)))
                raise file.error(f"{cause}; write a colon that is part of a name as \\:", line)
            names[k] = to_bytes(ESCAPE.sub(r"\1", to_text(match[1])))
            values[k] = value
    return Column.of_strings(Strings.of_bytes(names)).take(fields.codes), values[fields.codes]


def _number(text: bytes) -> float:
    """Return the number that the text spells, or NaN if it spells none."""
    try:
        return float(text)
    except ValueError:
        return float("nan")
