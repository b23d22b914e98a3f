"""Hashing a corpus to a number, by which a later run knows that it has the same one."""

import zlib

import numpy as np

from crftool.base.arrays import offsets_of
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import StringSet

BASE, MIXER = 0x9E3779B97F4A7C15, 0x2545F4914F6CDD1D
MODULUS = 1 << 64


class Fingerprint:
    """A polynomial hash of a corpus, which does not depend on how the rows are divided as they arrive.

    It is the sum of each row's hash times BASE ** the row's number, counting from 1.
    """

    def __init__(self) -> None:
        self._sum, self._power = 0, 1

    def add(self, sentences: Sentences) -> "Fingerprint":
        rows = np.zeros(sentences.tokens, np.uint64)
        rows[sentences.offsets[:-1]] = 1
        for column in sentences.columns:
            rows *= np.uint64(MIXER)
            rows += StringSet(column.values).hashes().view(np.uint64)[column.codes]
        if given := sentences.attributes:
            hashes = StringSet(given.names.values).hashes()[given.names.codes] + given.values.view(np.int32)
            rows += np.diff(offsets_of(hashes)[given.starts]).view(np.uint64)
        powers = np.cumprod(np.full(len(rows), BASE, np.uint64))
        self._sum = (self._sum + self._power * int(rows @ powers)) % MODULUS
        self._power = self._power * int(powers[-1]) % MODULUS
        return self

    @property
    def value(self) -> int:
        return self._sum >> 11  # Any reader of JSON can hold the 53 bits that remain.


def first_fingerprint(corpus: Sentences) -> int:
    """Return the older fingerprint that the first models recorded. It needs the whole corpus at once."""
    checksum = zlib.crc32(corpus.offsets.data)
    for column in corpus.columns:
        checksum = zlib.crc32(column.codes.data, zlib.crc32(column.values.content.data, checksum))
    return checksum
