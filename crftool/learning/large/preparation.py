"""Preparing a task from a corpus that no one process holds. The result is as `prepare` would have it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from crftool.base.arrays import Ids
from crftool.base.parts import Parts, Result
from crftool.base.settings import Settings
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import Dataset, Numbered
from crftool.features.feature_map import FeatureMap
from crftool.features.template import Template
from crftool.features.vectors.table import WordVectors
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.learning.data.states import Coded, StateCoding
from crftool.learning.data.task import AnyTask, Outline
from crftool.learning.large import tally
from crftool.learning.large.survey import Survey
from crftool.model.model import Model


class LargeCorpus(Parts[Sentences], Protocol):
    survey: Survey

    def frequent(self, blank: FeatureMap, min_count: int) -> list[tally.Tally]:
        """The merged buckets of all parts' tallies."""

    def numbered(self, encode: Callable[[Sentences], Dataset], lines: int) -> Numbered:
        """Every part, encoded by a template of that many lines."""


def prepare_large(
    corpus: LargeCorpus,
    template: Template | None,
    settings: Settings,
    initial: Model | None = None,
    vectors: WordVectors | None = None,
) -> AnyTask:
    outline = Outline(corpus.survey.digest, template, settings, initial, vectors, corpus)
    numbers = {name: k for k, name in enumerate(outline.column.values.as_texts())}
    coding = outline.coding(_CodedParts(corpus, numbers))
    buckets = corpus.frequent(tally.blank_of(outline.features), settings.min_count)
    features, origins = tally.extended(outline.features, buckets)
    del buckets
    outline.check_attributes(features)
    data = corpus.numbered(partial(_encode, features, coding, numbers), len(features.template.lines))
    return outline.task(features, coding, data, origins, corpus.survey.fingerprint)


@dataclass(frozen=True)
class _CodedParts:
    corpus: LargeCorpus
    numbers: dict[str, int]

    def fold(self, function: Callable[[Coded], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return self.corpus.fold(partial(_on_codes, function, self.numbers), merge)


def _codes(numbers: dict[str, int], part: Sentences) -> Ids:
    """The digest has every label, so the only one that lacks a number is the mark of an unknown one."""
    return part.labels.numbered(numbers, UNKNOWN)


def _on_codes(function: Callable[[Coded], Result], numbers: dict[str, int], part: Sentences) -> Result:
    return function((_codes(numbers, part), part.offsets))


def _encode(features: FeatureMap, coding: StateCoding, numbers: dict[str, int], part: Sentences) -> Dataset:
    return coding.applied(features.encode(part), _codes(numbers, part))
