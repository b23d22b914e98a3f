"""CRFsuite's tables of strings, in which offsets count from the table's start.

After HEADER come the offset and size of each hash table; the records, each a number, a length and a string
with its NUL; the hash tables, of (hash, record); and the list of the records by number. The hash is of the
string with its NUL. Its low byte picks the table, and the rest picks the first bucket to try.
"""

import struct

import numpy as np

from crftool.base.arrays import Array, Bytes, Offsets, offsets_of, ranges
from crftool.corpus.text.strings import Strings, with_slack
from crftool.model.files.checks import require

HEADER = struct.Struct("<4sIIIII")  # name, size, flags, BYTE_ORDER, strings, offset of the list of records
NAME, BYTE_ORDER = b"CQDB", 0x62445371
HASH_TABLES = 256
FIRST_RECORD = HEADER.size + 8 * HASH_TABLES
RECORD_HEAD = 8  # bytes for a record's number, and for the length of its string with the NUL

# Jenkins's lookup3 hash, which is in the public domain, rotates by these amounts.
MIXING = (4, 6, 8, 16, 19, 4)
FINISHING = (14, 11, 25, 16, 4, 14, 24)
HASH_BLOCK = 12  # bytes that the hash takes at a time


def read(data: Bytes, count: int) -> Strings:
    """Return the `count` strings of the table that `data` starts with, in the order of their numbers."""
    require(len(data) >= FIRST_RECORD, "it ends too soon")
    name, size, _, byte_order, listed, list_offset = HEADER.unpack_from(data.data)
    require((name, byte_order) == (NAME, BYTE_ORDER), "a table of strings is not where it should be")
    require(listed == count and list_offset + 4 * count <= size <= len(data), "a table has the wrong size")
    records = np.frombuffer(data.data, "<u4", count, list_offset).astype(np.int64)
    require((records + RECORD_HEAD <= size).all(), "a string lies outside its table")
    numbers, lengths = data[records[:, None] + np.arange(RECORD_HEAD)].view("<u4").T.astype(np.int64)
    starts = records + RECORD_HEAD
    fits = (lengths > 0).all() and (starts + lengths <= size).all() and lengths.sum() <= size
    require(fits and (numbers == np.arange(count)).all(), "a string lies outside its table")
    text = data[ranges(starts, lengths - 1)]
    require(text.all() and not data[starts + lengths - 1].any(), "a string has the wrong length")
    return Strings(with_slack(text.tobytes()), offsets_of(lengths - 1))


def write(strings: Strings) -> bytes:
    """Return the bytes of a table of these strings, which must be distinct and hold no NUL."""
    count = len(strings)
    lengths = strings.lengths + 1
    places = offsets_of(RECORD_HEAD + lengths)
    records = np.zeros(places[-1], np.uint8)
    heads = np.stack([np.arange(count), lengths], axis=1).astype("<u4")
    records[places[:-1, None] + np.arange(RECORD_HEAD)] = heads.view(np.uint8)
    records[ranges(places[:-1] + RECORD_HEAD, lengths - 1)] = strings.content
    offsets = FIRST_RECORD + places[:-1]

    hashes = _hashes(strings)
    sizes = 2 * np.bincount(hashes % HASH_TABLES, minlength=HASH_TABLES)
    buckets = np.zeros((2 * count, 2), "<u4")
    buckets[_buckets_of(hashes, sizes)] = np.stack([hashes, offsets], axis=1)
    table_offsets = FIRST_RECORD + len(records) + 8 * offsets_of(sizes)
    tables = np.stack([np.where(sizes, table_offsets[:-1], 0), sizes], axis=1).astype("<u4")

    list_offset = int(table_offsets[-1])
    header = HEADER.pack(NAME, list_offset + 4 * count, 0, BYTE_ORDER, count, list_offset if count else 0)
    return b"".join([header, *(x.tobytes() for x in (tables, records, buckets, offsets.astype("<u4")))])


def _buckets_of(hashes: Offsets, sizes: Offsets) -> Offsets:
    """Return each string's bucket, by linear probing in the hash tables laid end to end.

    In each round, every string that is still waiting tries its next bucket.
    """
    table = hashes % HASH_TABLES
    first = offsets_of(sizes)[table]
    size = sizes[table]
    tried = hashes >> 8
    buckets = np.full(len(hashes), -1)
    is_taken = np.zeros(sizes.sum(), bool)
    while len(waiting := np.flatnonzero(buckets < 0)):
        wanted, askers = np.unique(first[waiting] + tried[waiting] % size[waiting], return_index=True)
        is_free = ~is_taken[wanted]
        buckets[waiting[askers[is_free]]] = wanted[is_free]
        is_taken[wanted] = True
        tried[waiting] += 1
    return buckets


def _hashes(strings: Strings) -> Offsets:
    """Return the lookup3 hash of each string with its NUL.

    Blocks of 12 bytes are added to three words, which are mixed between blocks.
    """
    blocks = strings.lengths // HASH_BLOCK + 1
    firsts = offsets_of(blocks)
    padded = np.zeros(HASH_BLOCK * firsts[-1], np.uint8)
    padded[ranges(HASH_BLOCK * firsts[:-1], strings.lengths)] = strings.content
    words = padded.view("<u4").reshape(-1, 3).T
    state = (0xDEADBEEF + strings.lengths + 1).astype(np.uint32) + words[:, firsts[:-1]]
    longer = np.arange(len(strings))
    for block in range(1, blocks.max(initial=0)):
        longer = longer[blocks[longer] > block]
        state[:, longer] = _mixed(*state[:, longer]) + words[:, firsts[longer] + block]

    a, b, c = state
    for bits in FINISHING:
        a, b, c = b, (c ^ b) - _rotated(b, bits), a
    hashes: Offsets = b.astype(np.int64)  # the word that changed last
    return hashes


def _mixed(a: Array, b: Array, c: Array) -> Array:
    for bits in MIXING:
        a, b, c = b, c + b, (a - c) ^ _rotated(c, bits)
    return np.stack([a, b, c])


def _rotated(words: Array, bits: int) -> Array:
    return words << np.uint32(bits) | words >> np.uint32(32 - bits)
