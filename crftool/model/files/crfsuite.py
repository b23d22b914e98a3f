"""CRFsuite's model files. docs/model-format.md describes them."""

import struct
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array, Ids, offsets_of, ranges
from crftool.base.errors import ModelError
from crftool.corpus.text.strings import Strings
from crftool.model.files import cqdb
from crftool.model.files.checks import check_weights, require

MAGIC, TYPE, VERSION = b"lCRF", b"FOMC", 100
HEADER = struct.Struct("<4sI4s9I")
CHUNK = struct.Struct("<4sII")  # name, size, entries
STATE, TRANSITION = 0, 1
FEATURE = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
LARGEST_FILE = (1 << 31) - 1


class Header(NamedTuple):
    """With the names that CRFsuite's dump gives."""

    magic: bytes
    size: int
    type: bytes
    version: int
    num_features: int  # always 0
    num_labels: int
    num_attrs: int
    off_features: int
    off_labels: int
    off_attrs: int
    off_labelrefs: int
    off_attrrefs: int


@dataclass(frozen=True, eq=False)
class Contents:
    labels: Strings
    attributes: Strings
    features: Array  # of FEATURE; the source is an attribute for a STATE, and the label before otherwise

    def of_kind(self, kind: int) -> Array:
        """In order of source, and then of label."""
        features: Array = self.features[self.features["kind"] == kind]
        keys = features["source"].astype(np.int64) * len(self.labels) + features["label"]
        order = np.argsort(keys, kind="stable")
        require(np.diff(keys[order]).all(), "a weight is listed twice")
        return features[order]


def recognise(head: bytes) -> bool:
    return head.startswith(MAGIC)


def header_of(data: bytes) -> Header:
    require(len(data) > HEADER.size, "it ends too soon")
    return Header._make(HEADER.unpack_from(data))


def read(data: bytes) -> Contents:
    header = header_of(data)
    view = np.frombuffer(data, np.uint8)
    require((header.magic, header.type, header.version) == (MAGIC, TYPE, VERSION), "its version is unknown")
    require(header.size == len(data), f"it has {len(data):,} bytes, and should have {header.size:,}")
    require(header.off_features + CHUNK.size <= len(data), "its weights lie outside it")
    name, size, count = CHUNK.unpack_from(data, header.off_features)
    fits = size == CHUNK.size + count * FEATURE.itemsize and header.off_features + size <= len(data)
    require(name == b"FEAT" and fits, "its list of weights has the wrong size")
    features = np.frombuffer(data, FEATURE, count, header.off_features + CHUNK.size)

    sources = np.where(features["kind"] == STATE, header.num_attrs, header.num_labels)
    belongs = (features["kind"] <= TRANSITION) & (features["source"] < sources)
    require((belongs & (features["label"] < header.num_labels)).all(), "a weight belongs to nothing")
    check_weights(features["weight"])
    labels = cqdb.read(view[header.off_labels :], header.num_labels)
    return Contents(labels, cqdb.read(view[header.off_attrs :], header.num_attrs), features)


def write(contents: Contents) -> bytes:
    """The features are in order of kind, and then of source."""
    labels = len(contents.labels)
    attributes = len(contents.attributes)
    features = contents.features
    if 24 * len(features) + 36 * attributes + len(contents.attributes.content) > 0.99 * LARGEST_FILE:
        raise ModelError("a CRFsuite model holds at most 2 GiB; prune it, or use crftool's own format")
    data = bytearray(HEADER.size)

    def add(*parts: bytes) -> int:
        start = len(data)
        for part in (*parts, bytes(-sum(map(len, parts)) % 4)):
            data.extend(part)
        return start

    states = int(np.count_nonzero(features["kind"] == STATE))
    offsets = (
        add(CHUNK.pack(b"FEAT", CHUNK.size + features.nbytes, len(features)), features.tobytes()),
        add(cqdb.write(contents.labels)),
        add(cqdb.write(contents.attributes)),
        # Like CRFsuite's, it has lists for two more labels, which have no weights.
        add(_references(b"LFRF", len(data), features["source"][states:], states, labels + 2)),
        add(_references(b"AFRF", len(data), features["source"][:states], 0, attributes)),
    )
    HEADER.pack_into(data, 0, MAGIC, len(data), TYPE, VERSION, 0, labels, attributes, *offsets)
    return bytes(data)


def _references(name: bytes, start: int, sources: Ids, first_feature: int, owners: int) -> bytes:
    """Where in the file each owner's list is; then the lists, each its length and its features' numbers."""
    lengths = np.bincount(sources.astype(np.int64), minlength=owners)
    lists = offsets_of(1 + lengths)
    words = np.empty(owners + lists[-1], "<u4")
    words[:owners] = start + CHUNK.size + 4 * (owners + lists[:-1])
    words[owners + lists[:-1]] = lengths
    words[ranges(owners + lists[:-1] + 1, lengths)] = first_feature + np.arange(len(sources))
    return CHUNK.pack(name, CHUNK.size + words.nbytes, owners) + words.tobytes()
