"""Prepared word vectors, within a model or as a file of their own. See docs/model-format.md."""

import io
import json
from typing import BinaryIO

import numpy as np

from crftool.base.arrays import Array
from crftool.base.errors import CrftoolError, ModelError
from crftool.base.files import PathLike, atomic_write, check_output, head_of, is_gzip_name, is_stream
from crftool.features.vectors.table import CLUSTER_COUNTS, WordVectors
from crftool.model.files import typed_json
from crftool.model.files.archive import (
    Archive,
    first_member_is,
    read_string_set,
    string_set_arrays,
    write_archive,
)
from crftool.model.files.checks import DamageError, require

VERSION = 1
HEADER = "crftool-vectors.json"
FOLDER = "vectors"


def arrays_of(vectors: WordVectors) -> dict[str, Array]:
    """Return the arrays that store the vectors, by their names in an archive."""
    arrays = {"rows": vectors.rows, "clusters": vectors.clusters, "points": vectors.points}
    return string_set_arrays(vectors.words, FOLDER) | {f"{FOLDER}/{name}": x for name, x in arrays.items()}


def vectors_in(archive: Archive) -> WordVectors:
    """Return the vectors that an archive holds, once their arrays are known to agree."""
    words = read_string_set(archive, FOLDER)
    rows = archive.array(f"{FOLDER}/rows", "<i4")
    clusters = archive.array(f"{FOLDER}/clusters", "<u2")
    points = archive.array(f"{FOLDER}/points", "i1")
    count, rest = divmod(len(clusters), len(CLUSTER_COUNTS))
    require(count and not rest and not len(points) % count, "its vectors' sizes disagree")
    require(len(rows) == len(words) > 0 and rows.min() >= 0 and rows.max() < count, "a word has no vector")
    return WordVectors(words, rows, clusters.reshape(count, -1), points.reshape(count, len(points) // count))


def recognise(head: bytes) -> bool:
    """Whether a file that starts with these bytes holds prepared vectors."""
    return first_member_is(head, HEADER)


def read(file: BinaryIO, name: str) -> WordVectors:
    """Read prepared vectors into memory, since their file may be rewritten during a long run."""
    try:
        archive = Archive(io.BytesIO(file.read()))
        header = typed_json.parse(archive.array(HEADER, "u1").tobytes())
        if header != {"version": VERSION}:
            raise ModelError(f"{name}: is from another release of crftool; prepare the vectors again")
        vectors = vectors_in(archive)
        require(vectors.dimensions, "it has no points")
    except DamageError as error:
        raise ModelError(f"{name}: is damaged or cut short ({error}); prepare the vectors again") from None
    return vectors


def check_vectors_output(path: PathLike) -> None:
    """Refuse an output that would replace anything but prepared vectors, such as their source file."""
    check_output(path)
    if is_stream(path) or is_gzip_name(path):
        raise CrftoolError(f"{path}: prepared vectors need a plain file; choose another name")
    if (head := head_of(path)) and not recognise(head):
        raise CrftoolError(f"{path}: exists and holds no prepared vectors; choose another name")


def save(vectors: WordVectors, path: PathLike) -> None:
    check_vectors_output(path)
    with atomic_write(path) as file:
        write(vectors, file)


def write(vectors: WordVectors, file: BinaryIO) -> None:
    header = np.frombuffer(json.dumps({"version": VERSION}).encode(), np.uint8)
    write_archive({HEADER: header} | arrays_of(vectors), file)
