"""A corpus and the options for reading it, as a program gives them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, cast

from crftool.base.errors import InputError, OptionError
from crftool.base.files import PathLike
from crftool.corpus.frame import frame_of
from crftool.corpus.reading import Reading, Source


class Table(Protocol):
    """A pandas DataFrame, a Hugging Face dataset or an Arrow table."""

    @property
    def shape(self) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...


Sentence = Sequence[Any]  # a sequence of rows, or of dicts of features
Corpus = PathLike | Sequence[PathLike] | Sequence[Sentence] | Sequence[Mapping[str, Any]] | Table


def sources_of(corpus: Corpus) -> list[Source]:
    """Return a `corpus` argument's sources: its paths or tables, or one list of sentences or records."""
    if frame := frame_of(corpus):
        return [frame]
    if not isinstance(corpus, Iterable | os.PathLike):
        found = type(corpus).__name__
        raise InputError(
            f"a corpus must be a path, a list or a table, not a {found}; save it and give its path"
        )
    items = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
    if items and frame_of(items[0]):
        return [source for item in items for source in sources_of(cast(Corpus, item))]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        paths = [os.fspath(cast(PathLike, item)) for item in items]
        look_like_texts = len(paths) > 1 and any(" " in path for path in paths)
        if look_like_texts and not any(map(os.path.exists, paths)):
            advice = 'give each text as {"text": ...}, or as a list of its words'
            raise InputError(f"a list of strings names files, and none of these exists; {advice}")
        return list(paths)
    return [items]


def only_reading(function: str, options: dict[str, Any]) -> Reading:
    """Return the options for reading files, and refuse any other in the name of `function`."""
    reading = Reading.pop_from(options)
    if options:
        raise OptionError(f"{function} takes the options for reading files, and not {', '.join(options)}")
    return reading
