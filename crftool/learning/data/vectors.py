"""Reading a file of word vectors for training."""

import os
from pathlib import Path

from crftool.base.errors import OptionError
from crftool.base.files import HEAD_BYTES, PathLike
from crftool.base.machine import thread_count
from crftool.features.vectors.preparation import ShowProgress, prepare_vectors
from crftool.features.vectors.source import VectorFile
from crftool.features.vectors.table import WordVectors
from crftool.model.files import vectors as prepared


def read_vectors(
    path: PathLike,
    *,
    most_words: int | None = None,
    encoding: str = "utf-8",
    is_binary: bool | None = None,
    threads: int | None = None,
    show: ShowProgress = lambda read, expected: None,
) -> WordVectors:
    """Read a file that crftool has prepared, or read a published file and prepare it."""
    name = os.fspath(path)
    with Path(path).open("rb") as file:
        if not prepared.recognise(file.peek(HEAD_BYTES)):
            source = VectorFile(file, name, encoding, is_binary)
            return prepare_vectors(source, most_words, thread_count(threads), show)
        if most_words is not None:
            raise OptionError(f"{name}: is prepared already; --words needs the file that it came from")
        return prepared.read(file, name)
