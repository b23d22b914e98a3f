"""CRF++'s model files, binary and text.

A binary file is little-endian. After HEADER come the labels, as a u32 length and strings that each end in
NUL; the templates likewise, padded so that the two make a multiple of 4 bytes; the trie, which
kernels/text/trie.py describes; and the f32 weights.

A text file starts with TEXT_HEADER. Then come four sections with blank lines between them: the labels, the
templates, `OFFSET STRING` for each attribute in byte order, and a weight on each line. Like crf_test, we
ignore the stored cost factor.
"""

import io
import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets
from crftool.corpus.text.strings import Strings
from crftool.kernels.text import trie
from crftool.model.files.checks import damage_if, require
from crftool.model.files.trie_set import Trie

VERSION = 100
HEADER = struct.Struct("<IidIII")  # version, type, cost factor, weights, columns, bytes of the trie
LENGTH = struct.Struct("<I")
TEXT_HEADER = re.compile(rb"version: *100\ncost-factor: *\S+\nmaxid: *(\d{1,10})\nxsize: *(\d{1,10})\n\n")
BLOCK_WEIGHTS = 1 << 16  # This many weights are formatted as text at a time.
LARGEST_FLOAT = 3e38  # a little under the largest float32


@dataclass(frozen=True, eq=False)
class Contents:
    """The contents of a CRF++ model, in either format.

    A *key* is an attribute's string. Its weights start at its offset: L for a U key, and L * L for a B key.
    """

    labels: list[bytes]
    templates: list[bytes]
    columns: int
    stored_keys: Strings | Trie  # For writing, these must be strings in byte order.
    offsets: Offsets
    weights: Floats

    @property
    def keys(self) -> Strings:
        stored = self.stored_keys
        return stored.keys(np.arange(len(self.offsets))) if isinstance(stored, Trie) else stored


def is_binary(head: bytes) -> bool:
    return head.startswith(struct.pack("<Ii", VERSION, 0))


def is_text(head: bytes) -> bool:
    return bool(re.match(rb"version: *\d+\r?\ncost-factor:", head))


def read_binary(file: BinaryIO) -> Contents:
    # It is read and not mapped, since a map would fault if the file were overwritten meanwhile.
    whole = file.getbuffer() if isinstance(file, io.BytesIO) else np.fromfile(file, np.uint8).data
    used = 0

    def take(count: int, dtype: str = "u1") -> Array:
        nonlocal used
        start = used
        used = used + count * np.dtype(dtype).itemsize
        require(used <= len(whole), "it ends too soon")
        return np.require(np.frombuffer(whole, dtype, count, start), requirements="A")

    def take_strings() -> list[bytes]:
        (length,) = LENGTH.unpack(take(LENGTH.size).data)
        return [text for text in take(length).tobytes().split(b"\0") if text]

    _, _, _, count, columns, trie_bytes = HEADER.unpack(take(HEADER.size).data)
    labels, templates = take_strings(), take_strings()
    require(trie_bytes and trie_bytes % 8 == 0, "its trie has no whole number of cells")
    cells, weights = take(trie_bytes // 4, "<i4"), take(count, "<f4")
    require(used == len(whole), "it goes on after its weights")
    keys = Trie(cells.copy())  # A view would keep the whole file in memory.
    return Contents(labels, templates, columns, keys, keys.values, weights)


def write_binary(contents: Contents, file: BinaryIO) -> None:
    labels, templates = (
        b"".join(text + b"\0" for text in texts) for texts in (contents.labels, contents.templates)
    )
    templates += bytes(-(len(labels) + len(templates)) % 4)
    cells = _trie_of(contents.keys, contents.offsets)
    file.write(HEADER.pack(VERSION, 0, 1.0, len(contents.weights), contents.columns, cells.nbytes))
    for block in (labels, templates):
        file.write(LENGTH.pack(len(block)) + block)
    file.write(cells.data)
    file.write(contents.weights.data)


def _trie_of(keys: Strings, values: Offsets) -> Ids:
    """Return the cells of a double-array trie that maps the sorted keys to their values."""
    capacity = len(keys.content) // 2 + 4 * len(keys) + 4 * trie.ALPHABET
    pending = np.empty(4 * len(keys) + 4, np.int64)
    children = np.empty(2 * trie.ALPHABET + 2, np.int64)
    while True:
        cells = np.zeros(2 * capacity, np.int32)
        is_taken = np.zeros(capacity, bool)
        needed = trie.build(keys.data, keys.bounds, values, cells, is_taken, pending, children)
        if needed != trie.NO_ROOM:
            return cells[: 2 * needed]
        capacity *= 2


def read_text(file: BinaryIO) -> Contents:
    text = file.read()
    if text.partition(b"\n")[0].endswith(b"\r"):  # Otherwise a CR is data, kept from CRF++'s input.
        text = text.replace(b"\r\n", b"\n")
    header = TEXT_HEADER.match(text)
    require(header, "its four header lines are not those of version 100")
    assert header
    count, columns = int(header[1]), int(header[2])
    stream = io.BytesIO(text)
    stream.seek(header.end())

    def read_section() -> list[bytes]:
        """Return the lines up to the next empty one, or to the end of the file."""
        return [line[:-1] for line in iter(lambda: stream.readline() or b"\n", b"\n")]

    labels, templates, features = read_section(), read_section(), read_section()
    require(text.endswith(b"\n") and text.count(b"\n", stream.tell()) >= count, "it ends too soon")
    pairs = [line.partition(b" ") for line in features]
    with damage_if(ValueError, OverflowError):
        weights = np.loadtxt(stream, np.float64, comments=None, ndmin=1) if count else np.zeros(0)
        offsets = np.array([int(offset) for offset, _, _ in pairs], np.int64)
    require(weights.shape == (count,), "it has another number of weights than its header says")
    keys = Strings.of_bytes([key for _, _, key in pairs])
    clipped = weights.clip(-LARGEST_FLOAT, LARGEST_FLOAT).astype(np.float32)
    return Contents(labels, templates, columns, keys, offsets, clipped)


def write_text(contents: Contents, file: BinaryIO) -> None:
    header = f"version: {VERSION}\ncost-factor: 1\nmaxid: {len(contents.weights)}\nxsize: {contents.columns}"
    features = [
        b"%d %s" % pair for pair in zip(contents.offsets.tolist(), contents.keys.as_bytes(), strict=True)
    ]
    for section in ([header.encode()], contents.labels, contents.templates, features):
        file.write(b"".join(line + b"\n" for line in section) + b"\n")
    for start in range(0, len(contents.weights), BLOCK_WEIGHTS):
        block = contents.weights[start : start + BLOCK_WEIGHTS].tolist()
        file.write(b"%.16f\n" * len(block) % tuple(block))
