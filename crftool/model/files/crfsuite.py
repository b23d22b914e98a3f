"""CRFsuite's model files.

Numbers are little-endian u32. The `Header` gives the offsets of five chunks, each of which starts with its
name and size. FEAT holds the weights, as FEATURE records. Two CQDB chunks hold the strings of the labels and
the attributes; see cqdb.py. LFRF and AFRF list the weights of each label and attribute, and are only written.
"""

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
FEATURE_BYTES = 24  # for a feature's record and the reference to it
ATTRIBUTE_BYTES = 36  # about what an attribute takes in the file, besides its text


class Header(NamedTuple):
    """The file's header, with the field names that CRFsuite's dump uses."""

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
    """The contents of a CRFsuite model, which calls each weight a *feature*."""

    labels: Strings
    attributes: Strings
    features: Array  # FEATURE records, whose source is a STATE's attribute or a TRANSITION's previous label

    def of_kind(self, kind: int) -> Array:
        """Return the STATE or the TRANSITION features, in order of source and then of label."""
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
    """Return the bytes of a model file. The features must be in order of kind, and then of source."""
    labels = len(contents.labels)
    attributes = len(contents.attributes)
    features = contents.features
    size = FEATURE_BYTES * len(features) + ATTRIBUTE_BYTES * attributes + len(contents.attributes.content)
    if size > 0.99 * LARGEST_FILE:  # The rest is left for the labels and the headers.
        raise ModelError("a CRFsuite model holds at most 2 GiB; prune it, or use crftool's own format")
    data = bytearray(HEADER.size)

    def add(*blocks: bytes) -> int:
        """Append the blocks, pad them to a multiple of four bytes, and return where they start."""
        start = len(data)
        padding = bytes(-sum(map(len, blocks)) % 4)
        for block in (*blocks, padding):
            data.extend(block)
        return start

    states = int(np.count_nonzero(features["kind"] == STATE))
    offsets = (
        add(CHUNK.pack(b"FEAT", CHUNK.size + features.nbytes, len(features)), features.tobytes()),
        add(cqdb.write(contents.labels)),
        add(cqdb.write(contents.attributes)),
        # Like CRFsuite's own files, this has lists for two more labels, which have no weights.
        add(_references(b"LFRF", len(data), features["source"][states:], states, labels + 2)),
        add(_references(b"AFRF", len(data), features["source"][:states], 0, attributes)),
    )
    HEADER.pack_into(data, 0, MAGIC, len(data), TYPE, VERSION, 0, labels, attributes, *offsets)
    return bytes(data)


def _references(name: bytes, start: int, sources: Ids, first_feature: int, owners: int) -> bytes:
    """Return the file chunk that lists the features of each owner, which is a label or an attribute.

    It will lie at `start` in the file. It holds the offset in the file of each owner's list, and then the
    lists, each of which is a length and the numbers of the features.
    """
    lengths = np.bincount(sources.astype(np.int64), minlength=owners)
    lists = offsets_of(1 + lengths)
    words = np.empty(owners + lists[-1], "<u4")
    words[:owners] = start + CHUNK.size + 4 * (owners + lists[:-1])
    words[owners + lists[:-1]] = lengths
    words[ranges(owners + lists[:-1] + 1, lengths)] = first_feature + np.arange(len(sources))
    return CHUNK.pack(name, CHUNK.size + words.nbytes, owners) + words.tobytes()
