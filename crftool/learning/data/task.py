"""A labelled corpus made ready for learning: its labels, attributes and data set."""

import logging
import operator
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar, cast

from crftool.base import limits
from crftool.base.errors import InputError, OptionError, TooLargeError
from crftool.base.machine import format_bytes, memory_within
from crftool.base.parts import OnePart, Parts
from crftool.base.safe_text import quoted
from crftool.base.settings import Settings
from crftool.corpus.guesses.diagnosis import check_labels_are_not_words
from crftool.corpus.guesses.row_shape import shape_of
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import GIVEN_SHAPE, RowShape
from crftool.corpus.text.column import Column
from crftool.corpus.text.spellings import spellings_in, varying
from crftool.corpus.text.strings import StringSet
from crftool.corpus.text.tokeniser import ALWAYS_CUT
from crftool.features.automatic import automatic_template
from crftool.features.clusters import coverage, with_vectors
from crftool.features.dataset import Dataset, Numbered
from crftool.features.feature_map import FeatureMap, Origins
from crftool.features.placing import placed
from crftool.features.template import EDGE, NODE, Template
from crftool.features.vectors.table import WordVectors
from crftool.learning.data.fingerprint import Fingerprint, first_fingerprint
from crftool.learning.data.lists import check_lists
from crftool.learning.data.states import Coded, StateCoding, bans, settle_labels, unknowns
from crftool.model.model import Model
from crftool.model.types.catalogue import TYPES

log = logging.getLogger(__name__)

SUSPICIOUS_LABELS = 1_000
# An attribute's number, the codes that it is built from, and its share of the strings.
BYTES_PER_EXPANSION = 12


Data = TypeVar("Data", bound=Numbered, covariant=True)
Given = TypeVar("Given", bound=Numbered)


@dataclass(frozen=True, eq=False)
class TaskOf(Generic[Data]):
    features: FeatureMap
    labels: LabelSet
    data: Data
    origins: Origins
    shape: RowShape
    fingerprint: int  # of the corpus, by which a later run knows that it has the same one
    notes: tuple[Note, ...] = ()  # what was guessed on the way
    first_fingerprint: int | None = None  # see learning/data/fingerprint.py


Task = TaskOf[Dataset]  # in memory
AnyTask = TaskOf[Numbered]


def prepare(
    corpus: Sentences,
    template: Template | None,
    settings: Settings,
    initial: Model | None = None,
    vectors: WordVectors | None = None,
    whole: Sentences | None = None,
) -> Task:
    """Without a template, the initial model's is used, or else one is built from the corpus's columns.

    If the corpus is only the start of `whole`, word lists are checked against all of that.
    """
    outline = Outline(corpus, template, settings, initial, vectors, OnePart(whole) if whole else None)
    corpus, codes = outline.corpus, outline.column.codes
    _check_size(corpus, outline.features.template, settings)
    coding = outline.coding(OnePart((codes, corpus.offsets)))
    features, data, origins = outline.features.extended(corpus, settings.min_count)
    outline.check_attributes(features)
    data = coding.applied(data, codes)
    fingerprint = Fingerprint().add(corpus).value
    task = outline.task(features, coding, data, origins, fingerprint)
    return replace(task, first_fingerprint=first_fingerprint(corpus) if initial else None)


def task_of_given(attributes: StringSet, labels: LabelSet, data: Dataset) -> Task:
    """From a program's own attributes and labels, about which nothing is guessed."""
    features = FeatureMap.of_given(attributes)
    return TaskOf(features, labels, data, features.given_origins, GIVEN_SHAPE, fingerprint=0)


class Outline:
    """What is settled before any attribute is counted.

    For a corpus that is too large to hold, `corpus` is its digest, and `parts` are all of it.
    """

    def __init__(
        self,
        corpus: Sentences,
        template: Template | None,
        settings: Settings,
        initial: Model | None,
        vectors: WordVectors | None,
        parts: Parts[Sentences] | None = None,
    ) -> None:
        self._settings, self._initial = settings, initial
        self._classify = settings.classify or bool(initial and initial.shape.are_examples)
        self.corpus = corpus.as_examples() if self._classify else corpus
        self._parts = parts or OnePart(self.corpus)
        self.column = known_labels(self.corpus, initial.labels.names if initial else ())
        _check_labels(self.corpus, self.column, settings, initial)
        features = self._inherited(initial, template) if initial else self._new(template, vectors)
        _check_label_count(self.corpus, features.template)
        self._notes = () if initial else check_lists(features.template, self.corpus, self._parts)
        self.features = replace(features, template=_with_spellings(features.template, self._parts))

    def coding(self, coded: Parts[Coded]) -> StateCoding:
        names = self.column.values.as_texts()
        outside = self.corpus.reading.outside
        # CRFsuite has no bans, and a model of its data should be fit to export to it.
        may_ban = not self._classify and (not self.corpus.attributes or self._settings.scheme == "iobes")
        return settle_labels(names, coded, self._settings, self._initial, may_ban, outside)

    def check_attributes(self, features: FeatureMap) -> None:
        if not features.attribute_count:
            raise InputError(
                "no attribute is left to learn from; lower -f, or add U lines", features.template.source
            )

    def task(
        self, features: FeatureMap, coding: StateCoding, data: Given, origins: Origins, fingerprint: int
    ) -> TaskOf[Given]:
        corpus = self.corpus
        initial = self._initial
        labels = coding.labels
        last_read = features.template.columns_needed - 1
        in_features = self._parts.fold(partial(_values_among, set(labels.names), last_read), operator.or_)
        shape = replace(
            initial.shape if initial and initial.shape.inputs else self._shape(features.template),
            are_examples=self._classify,
            label_names=corpus.layout.label_names or (initial.shape.label_names if initial else ()),
            labels_in_features=tuple(name for name in labels.names if name in in_features),
        )
        notes = corpus.notes + self._notes + coverage(features.template, corpus)
        notes += unknowns(data.sizes) + bans(labels)
        if not initial and not corpus.reading.sentences:
            notes += _sentence_rule(shape, features.template)
        return TaskOf(features, labels, data, origins, shape, fingerprint, notes)

    def _shape(self, template: Template) -> RowShape:
        shape = shape_of(self.corpus, self._settings.min_count, self._parts)
        if shape.tokeniser and not template.normalises:
            return replace(shape, tokeniser=replace(shape.tokeniser, normal_form=None))
        return shape

    def _inherited(self, initial: Model, template: Template | None) -> FeatureMap:
        given = template and (placed(template, self.corpus) if template.is_portable else template)
        if given and given.texts != initial.features.template.texts:
            raise OptionError("--init brings its own template, and this one differs; leave out -t")
        return initial.features

    def _new(self, template: Template | None, vectors: WordVectors | None) -> FeatureMap:
        corpus = self.corpus
        kind = self._settings.type
        in_context = not self._classify
        if corpus.attributes:
            if template or vectors or kind not in ("crf", "neural") or self._classify:
                cause = "this lists its attributes, so it takes no template, vectors or --classify"
                raise corpus.error(f"{cause}, and only --type crf or neural; or see --input-format")
            return FeatureMap.of_given(StringSet())
        is_chain = TYPES[kind].has_transitions and in_context
        template = placed(template or automatic_template(corpus, is_chain, in_context), corpus)
        if vectors and kind != "neural":
            vectors = vectors.without_points()
        template = with_vectors(template, vectors, corpus.layout.word, in_context)
        return FeatureMap(template if is_chain else _without_edges(template))


def _values_among(wanted: set[str], column: int, part: Sentences) -> set[str]:
    return wanted.intersection(part.columns[column].values.as_texts())


def _with_spellings(template: Template, parts: Parts[Sentences]) -> Template:
    """Record how the corpus writes its characters, which an export to CRF++ needs to know."""
    if not template.normalises:
        return template
    spellings = parts.fold(partial(_spellings_of, template.columns_read), operator.or_)
    return replace(template, spellings=varying(spellings.union(template.spellings)))


def _spellings_of(columns: frozenset[int], part: Sentences) -> set[str]:
    return {spelling for k in columns for spelling in spellings_in(part.columns[k].values)}


def _sentence_rule(shape: RowShape, template: Template) -> tuple[Note, ...]:
    """If the model can tag raw text, and will not simply cut that into sentences."""
    tokeniser = shape.tokeniser
    if not tokeniser or tokeniser.is_segmenter or tokeniser.whole_up_to == ALWAYS_CUT:
        return ()
    if not template.columns_read <= {shape.word}:
        return ()
    rule = f"texts of up to {tokeniser.whole_up_to:,} tokens will stay whole (see --sentences)"
    return (Note(f"Many sequences hold several sentences, so {rule}."),)


def in_memory(task: AnyTask, needer: str) -> Task:
    if not isinstance(task.data, Dataset):
        raise TooLargeError(f"{needer} needs the whole corpus in this machine's memory; use a part of it")
    return cast(Task, task)


def _without_edges(template: Template) -> Template:
    lines = [line for line in template.lines if line.kind == NODE]
    if not lines:
        raise InputError("this model has no transitions, so it needs U lines; add some", template.source)
    if len(lines) < len(template.lines):
        log.warning("%s: B lines are left out, as this model has no transitions", template.source)
    return replace(template, lines=tuple(lines))


def _check_labels(corpus: Sentences, column: Column, settings: Settings, initial: Model | None) -> None:
    corpus.check_filled()
    labels = column.values
    if not len(labels):
        raise corpus.error("every label is unknown; fill some in")
    names = labels.as_texts()
    has_gaps = corpus.layout.tokeniser is not None and len(names) < len(corpus.labels.values)
    if (corpus.reading.partial or has_gaps) and not initial and Chunking(names).outside not in names:
        cause = "no token is known to be outside the spans, so all would be labelled"
        way_out = (
            "mark some spans O" if corpus.reading.partial else "use --unlabelled outside if none is missing"
        )
        raise corpus.error(f"{cause}; add a fully annotated file with -c, or {way_out}")
    if len(labels) == 1 and not initial:
        raise corpus.error(f"every token has the label {quoted(labels[0])}; training needs at least two")
    if TYPES[settings.type].has_transitions and not corpus.attributes:
        check_labels_are_not_words(corpus)


def _check_label_count(corpus: Sentences, template: Template) -> None:
    labels = len(corpus.labels.values)
    most = limits.CHAIN_LABELS if template.of_kind(EDGE) else limits.LABELS
    if labels > most:
        cause = f"there are {labels:,} different labels, and this template allows {most:,}"
        raise corpus.error(f"{cause}; leave out its B lines, or use --type wsabie")


def _check_size(corpus: Sentences, template: Template, settings: Settings) -> None:
    needed = corpus.tokens * len(template.lines) * BYTES_PER_EXPANSION
    free = memory_within(settings.memory)
    if needed > free:
        raise TooLargeError(
            f"expanding the template needs about {format_bytes(needed)},"
            f" and {format_bytes(free)} is free; use fewer template lines or less data"
        )
