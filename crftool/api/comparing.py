"""`eval` with several models, from Python."""

import os
from collections.abc import Sequence
from typing import Any

from crftool.api.sources import Corpus, sources_of
from crftool.api.tagger import Tagger, load
from crftool.corpus.reading import Reading
from crftool.errors import OptionError
from crftool.evaluation import comparison
from crftool.evaluation.scores import CHUNK, TOKEN
from crftool.files import PathLike
from crftool.settings import DISAGREEMENTS, whole_number


def compare(
    models: Sequence[Tagger | PathLike],
    corpus: Corpus,
    *,
    by: str | None = None,
    disagreements: int = DISAGREEMENTS,
    **options: Any,
) -> comparison.Comparison:
    """Score the models on a labelled corpus, and each later one against the first. Options are `eval`'s."""
    reading = Reading.take(options)
    if options or by not in (None, CHUNK, TOKEN):
        raise OptionError(f"compare takes by={CHUNK!r} or {TOKEN!r}, and the options for reading files")
    if isinstance(models, str | os.PathLike | Tagger) or len(models) < 2:
        raise OptionError("compare takes a list of two models or more")
    shown = whole_number("disagreements", disagreements, least=0)
    taggers = [model if isinstance(model, Tagger) else load(model, reading.encoding) for model in models]
    return comparison.compare([each._labeller for each in taggers], sources_of(corpus), reading, by, shown)
