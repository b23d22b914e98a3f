"""A corpus as a program gives it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, cast

from crftool.base.errors import InputError, OptionError
from crftool.base.files import PathLike
from crftool.corpus.reading import Reading, Source

Sentence = Sequence[Any]  # of rows, or of dicts of features
Corpus = PathLike | Sequence[PathLike] | Sequence[Sentence] | Sequence[Mapping[str, Any]]


def sources_of(corpus: Corpus) -> list[Source]:
    items = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        paths = [os.fspath(cast(PathLike, item)) for item in items]
        if len(paths) > 1 and any(" " in path for path in paths) and not any(map(os.path.exists, paths)):
            way_out = 'give each text as {"text": ...}, or as a list of its words'
            raise InputError(f"a list of strings names files, and none of these exists; {way_out}")
        return list(paths)
    return [items]


def only_reading(function: str, options: dict[str, Any]) -> Reading:
    """For a function that has no other options."""
    reading = Reading.take(options)
    if options:
        raise OptionError(f"{function} takes the options for reading files, and not {', '.join(options)}")
    return reading
