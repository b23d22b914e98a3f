"""Word vectors for programs, as the command `vectors` prepares them."""

import io
from collections.abc import Callable
from typing import Any

from crftool.base.files import PathLike
from crftool.base.pickles import public
from crftool.base.settings import Settings, whole_number
from crftool.corpus.text.decoding import canonical_encoding
from crftool.features.vectors.table import WordVectors
from crftool.kernels.text.strings import ABSENT
from crftool.learning.data.vectors import read_vectors
from crftool.model.files.vectors import read, save, write

VectorsLoader = Callable[[], WordVectors]


@public("crftool")
class Vectors:
    """Word vectors that are ready for any number of runs. `len` counts the words, and `in` finds one."""

    def __init__(self, table: WordVectors | bytes) -> None:
        """Wrap a table, or open the content of a file that `save` wrote."""
        self._table = read(io.BytesIO(table), "<bytes>") if isinstance(table, bytes) else table

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        """Pickle the vectors as their file, which every later release opens."""
        file = io.BytesIO()
        write(self._table, file)
        return Vectors, (file.getvalue(),)

    def __len__(self) -> int:
        return len(self._table.words)

    def __contains__(self, word: str) -> bool:
        return self._table.row_of(word) != ABSENT

    def save(self, path: PathLike) -> None:
        save(self._table, path)


def load_vectors(
    path: PathLike,
    *,
    words: int | None = None,
    encoding: str = "utf-8",
    binary: bool | None = None,
    threads: int | None = None,
) -> Vectors:
    """Open a file from word2vec, fastText, GloVe or `Vectors.save`. Options are as in `crftool vectors`."""
    words = None if words is None else whole_number("words", words, least=1)
    encoding = canonical_encoding(encoding)
    threads = Settings(threads=threads).threads
    return Vectors(read_vectors(path, most_words=words, encoding=encoding, is_binary=binary, threads=threads))


def vectors_loader(vectors: Vectors | PathLike | None, threads: int | None) -> VectorsLoader | None:
    """Return a function that gives a `vectors` argument's table, and reads a file only when called."""
    if vectors is None:
        return None
    if isinstance(vectors, Vectors):
        return lambda: vectors._table
    return lambda: read_vectors(vectors, threads=threads)
