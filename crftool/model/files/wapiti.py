"""Wapiti's model files, which are text: patterns, labels, attributes, then the weights that are not zero."""

import re
from typing import BinaryIO

import numpy as np

from crftool.base.arrays import Flags, offsets_of
from crftool.base.errors import ModelError
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.shape import RowShape
from crftool.corpus.text.strings import Strings, StringSet
from crftool.features.feature_map import FeatureMap
from crftool.features.template import WAPITI, Template
from crftool.model.files import checks
from crftool.model.files.checks import require
from crftool.model.model import Model
from crftool.model.table import Entries, WeightTable

MEMM = b"1"  # Wapiti's number for that type of model
MODEL = re.compile(rb"#mdl#(?:(\d)#)?(\d{1,15})\r?\n")
READER = re.compile(rb"#rdr#(\d{1,9})/\d+(?:/(\d))?\r?\n")
TABLE = re.compile(rb"#qrk#(\d{1,12})\r?\n")
LENGTH = re.compile(rb"(\d{1,9}):")
CLOSE = re.compile(rb",\r?\n")


def recognise(head: bytes) -> bool:
    return head.startswith(b"#mdl#")


class _Cursor:
    """A position in a model's bytes, which moves on as they are read."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.at = 0

    def expect(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        """Read what the pattern matches here, or raise a `DamageError`."""
        match = pattern.match(self.text, self.at)
        if not match:
            raise checks.DamageError(f"byte {self.at:,} is not what Wapiti writes there")
        self.at = match.end()
        return match

    def strings(self, heading: re.Pattern[bytes]) -> list[bytes]:
        """Read a heading that gives a count, and then that many strings, each written as `length:text,`."""
        strings = []
        for _ in range(int(self.expect(heading)[1])):
            length = int(self.expect(LENGTH)[1])
            strings.append(self.text[self.at : self.at + length])
            self.at += length
            self.expect(CLOSE)
        return strings


def read(file: BinaryIO, encoding: str) -> Model:
    cursor = _Cursor(file.read())
    model_type, count = cursor.expect(MODEL).groups()
    if model_type == MEMM:
        raise ModelError("is a Wapiti MEMM, which crftool cannot apply; retrain it as a CRF")
    # Trained with --me, Wapiti takes each row by itself, and puts u before every attribute.
    heading = READER.match(cursor.text, cursor.at)
    is_row_by_row = heading is not None and heading[2] == b"1"
    patterns, names = cursor.strings(READER), cursor.strings(TABLE)
    keys = checks.usual_forms(Strings.of_bytes(cursor.strings(TABLE)), encoding)
    if is_row_by_row:
        patterns = [b"u" + pattern for pattern in patterns if not pattern.startswith(b"b")]
    if not patterns:
        raise ModelError(
            "is a Wapiti model without patterns, which crftool cannot apply; retrain it with some"
        )
    texts = [checks.foreign_text(pattern, encoding) for pattern in patterns]
    template = Template.of(list(enumerate(texts, 1)), "the model's template", WAPITI)
    require(all(view.name in ("x", "t", "m") for view in template.views), "a pattern has an unknown command")

    lines = cursor.text[cursor.at :].split()
    require(
        len(lines) == int(count) and cursor.text.endswith(b"\n"),
        "it has another number of weights than it says",
    )
    with checks.damage_if(ValueError, OverflowError):
        pairs = [line.decode("ascii").partition("=") for line in lines]
        places = np.array([int(place) for place, _, _ in pairs], np.int64)
        weights = np.array(
            [float.fromhex(weight) if "x" in weight.lower() else float(weight) for _, _, weight in pairs]
        )
    checks.check_weights(weights)

    # Each attribute has L weights if it starts with u, L * L if with b, and both if with *.
    require(keys.lengths.all(), "an attribute is empty")
    initials = keys.data[keys.bounds[:-1]]
    labels = len(names)
    is_node, is_edge = np.isin(initials, list(b"u*")), np.isin(initials, list(b"b*"))
    checks.check_label_count(labels, bool(is_edge.any()))
    starts = offsets_of(is_node * labels + is_edge * labels**2)
    require((np.diff(places, prepend=-1, append=starts[-1]) > 0).all(), "a weight belongs to no attribute")
    owners = np.searchsorted(starts, places, side="right") - 1
    cells = places - starts[owners] - is_node[owners] * labels  # A node weight's is negative.

    def table_of(chosen: Flags, width: int, shift: int) -> tuple[StringSet, WeightTable]:
        """Return the attributes and the table of the chosen weights, with `shift` added to their cells."""
        used, attributes = np.unique(owners[chosen], return_inverse=True)
        entries = Entries(attributes, cells[chosen] + shift, weights[chosen].astype(np.float32))
        return checks.attribute_set(keys.take(used)), WeightTable.of_entries(len(used), width, entries)

    node_attributes, nodes = table_of(cells < 0, width=labels, shift=labels)
    edge_attributes, edges = table_of(cells >= 0, width=labels**2, shift=0)
    features = FeatureMap(template, node_attributes, edge_attributes, checks.attribute_encoding(encoding))
    label_set = LabelSet.plain([checks.foreign_text(name, encoding) for name in names])
    shape = RowShape(are_examples=is_row_by_row)
    return Model("crf", features, label_set, nodes, edges, shape=shape, training={"imported from": "Wapiti"})
