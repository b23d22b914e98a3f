"""The files that a command which trains is given."""

import functools
from typing import TYPE_CHECKING, Any

from crftool.cli import console, options

if TYPE_CHECKING:
    from crftool.preparation.inputs import Inputs
    from crftool.vectors.table import WordVectors

SINGLE_FILES = ("template", "dev", "init", "vectors")  # options that name one each


def named_files(given: dict[str, Any]) -> list[str]:
    """Which no output may replace."""
    paths = [given.get(name) for name in SINGLE_FILES]
    return [*given["corpora"], *given.get("partial", ()), *filter(None, paths)]


def inputs_of(given: dict[str, Any]) -> "Inputs":
    from crftool.features.template_files import load_template
    from crftool.preparation.inputs import Inputs

    template, dev, init, vectors = (given.get(name) for name in SINGLE_FILES)
    reading = options.reading_of(given)
    return Inputs(
        corpus=given["corpora"],
        reading=reading,
        template=load_template(template, reading.encoding) if template else None,
        held_out=[dev] if dev else None,
        initial=options.open_model(init, reading.encoding) if init else None,
        vectors=functools.partial(open_vectors, vectors, threads=given["threads"]) if vectors else None,
    )


def open_vectors(path: str, **how: Any) -> "WordVectors":
    """With a bar while they are read."""
    from crftool.preparation.vectors import read_vectors

    with console.Progress("word", None) as progress:
        return read_vectors(path, show=progress.reach, **how)
