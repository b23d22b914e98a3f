"""The command `eval` with several models, as a Python function."""

import os
from collections.abc import Sequence
from typing import Any

from crftool.api.sources import Corpus, only_reading, sources_of
from crftool.api.tagger import Tagger, labeller_of
from crftool.base.errors import OptionError
from crftool.base.files import PathLike
from crftool.base.settings import DISAGREEMENTS, Settings, whole_number
from crftool.tagging.evaluation import comparison
from crftool.tagging.evaluation.files import LabelledCorpus


def compare(
    models: Sequence[Tagger | PathLike],
    corpus: Corpus,
    *,
    by: str | None = None,
    disagreements: int = DISAGREEMENTS,
    threads: int | None = None,
    **options: Any,
) -> comparison.Comparison:
    """Score the models on a labelled corpus, and each later one against the first. Options are `eval`'s."""
    reading = only_reading("compare", options)
    if isinstance(models, str | os.PathLike | Tagger) or len(models) < 2:
        raise OptionError("compare takes a list of two models or more")
    shown = whole_number("disagreements", disagreements, least=0)
    threads = Settings(threads=threads).thread_count
    labellers = [labeller_of(model, reading.encoding) for model in models]
    return comparison.compare(labellers, LabelledCorpus(sources_of(corpus), reading, by), shown, threads)
