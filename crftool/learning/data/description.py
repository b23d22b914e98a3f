"""Describing a corpus: everything that is settled about it before any attribute is counted.

That is its template, the states that its labels stand for, and the shape of its rows.
"""

import logging
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Ids
from crftool.base.errors import InputError, OptionError
from crftool.base.parts import OnePart, Parts, Result
from crftool.base.safe_text import quoted
from crftool.base.settings import Settings
from crftool.corpus.guesses.diagnosis import check_labels_are_not_words
from crftool.corpus.guesses.row_shape import shape_of
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.labels.retyping import RetypedLabels, Retyping
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.corpus.text.normalisation import normalised, normalised_column
from crftool.corpus.text.numbers import numbers_in
from crftool.corpus.text.spellings import spellings_in, varying
from crftool.corpus.text.strings import StringSet
from crftool.corpus.text.tokeniser import ALWAYS_CUT
from crftool.features.automatic import automatic_template, notes_on_numbers
from crftool.features.clusters import coverage, with_vectors
from crftool.features.dataset import Sizes
from crftool.features.encoder.source import Encoder
from crftool.features.feature_map import FeatureMap
from crftool.features.placing import placed
from crftool.features.quantities import NUMBER_MACROS
from crftool.features.template import EDGE, NODE, Template
from crftool.features.vectors.table import WordVectors
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.learning.data.lists import check_lists
from crftool.learning.data.states import (
    Coded,
    StateCoding,
    notes_on_bans,
    notes_on_unknown_labels,
    settle_labels,
)
from crftool.learning.large.survey import LargeCorpus
from crftool.model.model import Model
from crftool.model.types.catalogue import TYPES

log = logging.getLogger(__name__)

TYPES_WITH_VALUES = ("crf", "neural")  # the types of model whose attributes may have real values


@dataclass(frozen=True, eq=False)
class Description:
    """The template, labels and row shape of a corpus, with notes on what was guessed."""

    digest: Sentences  # the whole corpus if it is in memory, or else its survey's digest
    features: FeatureMap  # the template, with only the initial model's attributes, if any
    label_numbers: dict[str, int]
    coding: StateCoding
    shape: RowShape
    template_notes: tuple[Note, ...]
    shape_notes: tuple[Note, ...]

    def notes(self, sizes: Sizes) -> tuple[Note, ...]:
        """Return what the user should be told of the corpus, given its sizes once it is numbered."""
        label_notes = notes_on_unknown_labels(sizes) + notes_on_bans(self.coding.labels)
        return self.digest.notes + self.template_notes + label_notes + self.shape_notes


def describe(
    corpus: Sentences | LargeCorpus,
    template: Template | None,
    settings: Settings,
    initial: Model | None = None,
    vectors: WordVectors | None = None,
    whole: Sentences | None = None,
    encoder: str | None = None,
) -> Description:
    """Check a corpus, and settle its template, labels and shape.

    Without a template, the initial model's is used, or else one is built from the corpus's columns.
    If the corpus is only the start of `whole`, word lists are checked against all of that.
    With the name of an `encoder`, the corpus must be in memory.
    """
    classify = settings.classify or bool(initial and initial.shape.are_examples)
    digest = corpus if isinstance(corpus, Sentences) else corpus.survey.digest
    if classify:
        digest = digest.as_examples()
    parts: Parts[Sentences] = OnePart(digest) if isinstance(corpus, Sentences) else corpus

    _check_labels(digest, settings, initial)

    if initial:
        _check_types_stay(digest, initial)
        features = _inherited_features(digest, template, initial)
    else:
        features = _new_features(digest, template, settings, vectors, has_encoder=bool(encoder))
    _check_label_count(digest, features.template)
    notes = () if initial else check_lists(features.template, digest, OnePart(whole) if whole else parts)
    _check_numbers(features.template, digest, settings)
    template = _with_spellings(features.template, parts)

    numbers, coding = state_coding(digest, replace(settings, classify=classify), initial, parts)

    if encoder:
        template = _with_encoder(template, encoder, digest)

    last_read = template.columns_needed - 1
    in_features = parts.fold(partial(_values_among, set(coding.labels.names), last_read), operator.or_)
    shape = (
        initial.shape if initial and initial.shape.inputs else _new_shape(digest, parts, template, settings)
    )
    shape = replace(
        shape,
        are_examples=classify,
        types=digest.reading.types,
        rename=digest.reading.rename,
        label_names=digest.layout.label_names or (initial.shape.label_names if initial else ()),
        labels_in_features=tuple(name for name in coding.labels.names if name in in_features),
    )
    return Description(
        digest=digest,
        features=replace(features, template=template),
        label_numbers=numbers,
        coding=coding,
        shape=shape,
        template_notes=notes + notes_on_numbers(template, digest) + coverage(template, digest),
        shape_notes=() if initial or digest.reading.sentences else _sentence_notes(shape, template),
    )


def state_coding(
    digest: Sentences, settings: Settings, initial: Model | None, parts: Parts[Sentences] | None = None
) -> tuple[dict[str, int], StateCoding]:
    """Return the number of each of a corpus's labels, and their states. The digest may be all of it."""
    names = known_labels(digest, initial.labels.names if initial else ()).values.as_texts()
    numbers = {name: number for number, name in enumerate(names)}
    # CRFsuite has no bans, and a model of its data should be fit to export to it.
    may_ban = not (settings.classify or digest.layout.joined) and (
        not digest.attributes or settings.scheme == "iobes"
    )
    coded = _CodedParts(parts or OnePart(digest), numbers)
    return numbers, settle_labels(names, coded, settings, initial, may_ban, digest.reading.outside)


def label_codes(numbers: dict[str, int], part: Sentences) -> Ids:
    """Return each token's label as a number. Only the mark of an unknown label is not among the numbers."""
    return part.labels.numbered(numbers, UNKNOWN)


@dataclass(frozen=True)
class _CodedParts:
    """The parts of a corpus, each reduced to its labels' numbers and its sentences' offsets."""

    parts: Parts[Sentences]
    numbers: dict[str, int]

    def fold(self, function: Callable[[Coded], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return self.parts.fold(partial(_on_codes, function, self.numbers), merge)


def _on_codes(function: Callable[[Coded], Result], numbers: dict[str, int], part: Sentences) -> Result:
    return function((label_codes(numbers, part), part.offsets))


def _check_labels(corpus: Sentences, settings: Settings, initial: Model | None) -> None:
    labels = known_labels(corpus, initial.labels.names if initial else ()).values
    corpus.check_filled()
    if not len(labels):
        raise corpus.error("every label is unknown; fill some in")
    names = labels.as_texts()
    has_gaps = corpus.layout.tokeniser is not None and len(names) < len(corpus.labels.values)
    if (corpus.reading.partial or has_gaps) and not initial and Chunking(names).outside not in names:
        cause = "no token is known to be outside the spans, so all would be labelled"
        advice = (
            "mark some spans O" if corpus.reading.partial else "use --unlabelled outside if none is missing"
        )
        raise corpus.error(f"{cause}; add a fully annotated file with -c, or {advice}")
    if len(labels) == 1 and not initial and corpus.reading.types:
        raise corpus.error(f"has no type {' or '.join(corpus.reading.types)}; check --types")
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


def _check_numbers(template: Template, corpus: Sentences, settings: Settings) -> None:
    if template.number_lines and settings.type not in TYPES_WITH_VALUES:
        raise OptionError(f"%number needs --type {' or '.join(TYPES_WITH_VALUES)}; or use %magnitude")
    for column in {view.column for view in template.views if view.name in NUMBER_MACROS}:
        if np.isnan(numbers_in(corpus.columns[column])).all():
            cause = f"column {column} has no numbers, but cells like {quoted(corpus.columns[column][0])}"
            raise InputError(f"{cause}; write them like 1234.5, or read another column", template.source)


def _inherited_features(corpus: Sentences, template: Template | None, initial: Model) -> FeatureMap:
    given = template and (placed(template, corpus) if template.is_portable else template)
    own = initial.features.template
    if given and given.texts != own.texts:
        raise OptionError("--init brings its own template, and this one differs; leave out -t")
    if given and _listed(given) != _listed(own):
        cause = "--init brings its own word lists, and this template's differ"
        raise OptionError(f"{cause}; leave out -t, or leave out --init to learn with the new ones")
    return initial.features


def _listed(template: Template) -> set[tuple[str, ...]]:
    """Return the entries of all a template's lists, in normal form, which an older model's may not be in."""
    return {
        (name, normalised(key), normalised(value))
        for name, table in template.tables.items()
        for index in table.values()
        for key, value in index.entries()
    }


def _check_types_stay(corpus: Sentences, initial: Model) -> None:
    """Refuse --types or --rename if it would change the initial model's labels, which all stay."""
    retyping = Retyping(corpus.reading.types, corpus.reading.rename)
    if retyping == Retyping(initial.shape.types, initial.shape.rename):
        return
    if any(RetypedLabels.of(head.labels, retyping).outputs != head.labels.outputs for head in initial.heads):
        cause = "--types and --rename cannot change the types of the --init model"
        raise OptionError(f"{cause}; give them to tag instead, or train from the start")


def _new_features(
    corpus: Sentences,
    template: Template | None,
    settings: Settings,
    vectors: WordVectors | None,
    has_encoder: bool,
) -> FeatureMap:
    if has_encoder and (corpus.attributes or settings.classify):
        raise OptionError("--encoder reads sentences of words, so it suits neither --classify nor attributes")
    if corpus.attributes:
        if template or vectors or settings.type not in TYPES_WITH_VALUES or settings.classify:
            cause = "this lists its attributes, so it takes no template, vectors or --classify"
            raise corpus.error(f"{cause}, and only --type crf or neural; or see --input-format")
        return FeatureMap.of_given(StringSet())
    in_context = not settings.classify
    is_chain = TYPES[settings.type].has_transitions and in_context
    template = placed(template or automatic_template(corpus, is_chain, in_context), corpus)
    if vectors and (settings.type != "neural" or has_encoder):
        vectors = vectors.without_points()
    template = with_vectors(template, vectors, corpus.layout.word, in_context)
    return FeatureMap(template if is_chain else _without_edges(template))


def _with_encoder(template: Template, name: str, corpus: Sentences) -> Template:
    """Return the template with an encoder that reads the corpus's words, and is fitted to them."""
    words = normalised_column(corpus.words) if template.normalises else corpus.words
    return replace(template, encoder=Encoder.fit(name, corpus.layout.word, words.texts(), corpus.offsets))


def _without_edges(template: Template) -> Template:
    lines = [line for line in template.lines if line.kind == NODE]
    if not lines:
        raise InputError("this model has no transitions, so it needs U lines; add some", template.source)
    if len(lines) < len(template.lines):
        log.warning("%s: B lines are left out, as this model has no transitions", template.source)
    return replace(template, lines=tuple(lines))


def _with_spellings(template: Template, parts: Parts[Sentences]) -> Template:
    """Record how the corpus writes its characters, which an export to CRF++ needs to know."""
    if not template.normalises:
        return template
    spellings = parts.fold(partial(_spellings_of, template.columns_read), operator.or_)
    return replace(template, spellings=varying(spellings.union(template.spellings)))


def _spellings_of(columns: frozenset[int], part: Sentences) -> set[str]:
    return {spelling for k in columns for spelling in spellings_in(part.columns[k].values)}


def _new_shape(
    digest: Sentences, parts: Parts[Sentences], template: Template, settings: Settings
) -> RowShape:
    shape = shape_of(digest, settings.min_count, parts)
    if shape.tokeniser and not template.normalises:
        return replace(shape, tokeniser=replace(shape.tokeniser, normal_form=None))
    return shape


def _values_among(wanted: set[str], column: int, part: Sentences) -> set[str]:
    return wanted.intersection(part.columns[column].values.as_texts())


def _sentence_notes(shape: RowShape, template: Template) -> tuple[Note, ...]:
    """Return a note if the model can tag raw text, but will not always cut that into sentences."""
    tokeniser = shape.tokeniser
    if not tokeniser or tokeniser.is_segmenter or tokeniser.whole_up_to == ALWAYS_CUT:
        return ()
    if not template.columns_read <= {shape.word}:
        return ()
    rule = f"texts of up to {tokeniser.whole_up_to:,} tokens will stay whole (see --sentences)"
    return (Note(f"Many sequences hold several sentences, so {rule}."),)
