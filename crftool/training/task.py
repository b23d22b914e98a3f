"""A labelled corpus made ready for learning: its labels, attributes and data set."""

import logging
import zlib
from dataclasses import dataclass, replace

import numpy as np

from crftool import limits
from crftool.arrays import Ids, Offsets
from crftool.corpus import schemes
from crftool.corpus.schemes import LabelSet
from crftool.corpus.sentences import Column, Sentences
from crftool.corpus.strings import to_bytes
from crftool.errors import InputError, OptionError, TooLargeError
from crftool.features.automatic import automatic_template
from crftool.features.dataset import Dataset
from crftool.features.feature_map import FeatureMap, Origins
from crftool.features.template import EDGE, NODE, Template
from crftool.machine import format_bytes, free_memory
from crftool.models.model import Model, RowShape
from crftool.models.types import TYPES
from crftool.safe_text import quoted
from crftool.settings import Settings
from crftool.tagging.fit import check_features

log = logging.getLogger(__name__)

SUSPICIOUS_LABELS = 1_000
BYTES_PER_EXPANSION = (
    12  # an attribute's number, the codes that it is built from, and its share of the strings
)


@dataclass(frozen=True, eq=False)
class Task:
    features: FeatureMap
    labels: LabelSet
    data: Dataset
    origins: Origins
    rows: RowShape
    fingerprint: int  # of the corpus, by which a later run knows that it has the same one


def rows_are_examples(settings: Settings, initial: Model | None) -> bool:
    return settings.classify or bool(initial and initial.rows.are_examples)


def label_column_of(corpus: Sentences, settings: Settings, initial: Model | None = None) -> int:
    if len(corpus.columns) < 2:
        raise corpus.error(
            "found one column; a row needs a token and its label, separated by spaces or --separator"
        )
    remembered = (initial.rows if initial else RowShape()).label_column_in(corpus)
    column = remembered if settings.label_column is None else settings.label_column
    if column >= len(corpus.columns):
        raise corpus.error(
            f"--label-column {column} does not exist: there are columns 0 to {len(corpus.columns) - 1}"
        )
    return column


def prepare(
    corpus: Sentences, template: Template | None, settings: Settings, initial: Model | None = None
) -> Task:
    """Without a template, the initial model's is used, or else one is built from the corpus's columns."""
    classify = rows_are_examples(settings, initial)
    corpus = corpus.as_examples() if classify else corpus
    column = label_column_of(corpus, settings, initial)
    is_chain = TYPES[settings.type].has_transitions and not classify
    if initial:
        if template and template.texts != initial.features.template.texts:
            raise OptionError("--init brings its own template, and this one differs; leave out -t")
        check_features(initial, corpus)
        features = initial.features
    else:
        template = template or automatic_template(corpus, column, is_chain, in_context=not classify)
        features = FeatureMap(template if is_chain else _without_edges(template))
    features.template.check_columns(len(corpus.columns), column)
    if corpus.is_conllu and {0, 1} <= {view.column for view in features.template.views}:
        cause = "reads columns 0 and 1, which in CoNLL-U are both the word; LEMMA is 2, UPOS 3 and XPOS 4"
        raise InputError(cause, features.template.source)
    _check_labels(corpus, column, settings, bool(features.template.of_kind(EDGE)), initial)
    needed = corpus.tokens * len(features.template.lines) * BYTES_PER_EXPANSION
    if needed > free_memory():
        raise TooLargeError(
            f"expanding the template needs about {format_bytes(needed)},"
            f" and {format_bytes(free_memory())} is free; use fewer template lines or less data"
        )

    labels, gold = number_labels(corpus.columns[column], corpus.offsets, settings, initial, not classify)
    features, data, origins = features.extended(corpus, settings.min_count)
    if not len(features.nodes) + len(features.edges):
        raise InputError(
            "no attribute is left to learn from; lower -f, or add U lines", features.template.source
        )
    last_read = set(corpus.columns[features.template.columns_needed - 1].values.as_texts())
    rows = RowShape(
        columns=len(corpus.columns),
        label_column=column if column < len(corpus.columns) - 1 or corpus.is_conllu else None,
        is_conllu=corpus.is_conllu,
        are_examples=classify,
        labels_in_features=tuple(name for name in labels.names if name in last_read),
    )
    return Task(features, labels, replace(data, gold=gold), origins, rows, _fingerprint(corpus))


def number_labels(
    column: Column, offsets: Offsets, settings: Settings, initial: Model | None, may_ban: bool
) -> tuple[LabelSet, Ids]:
    """The states, sorted by their labels' bytes, and each token's."""
    names, codes = column.values.as_texts(), column.codes
    old = initial.labels if initial else LabelSet.plain([])
    among = [old.scheme] if old.scheme else schemes.SCHEMES
    scheme = schemes.detect_scheme([*names, *old.names], codes, offsets, among) if may_ban else None
    pairs = [(name, name) for name in names]
    if (settings.scheme or old.is_enriched) and scheme != "iobes":
        if scheme is None:
            raise OptionError(
                "--scheme needs chunk labels, such as B-NP and I-NP, that follow IOB or IOE rules"
            )
        pairs, codes = schemes.iobes_states(names, codes, offsets, scheme)
    every = sorted({*pairs, *zip(old.states, old.outputs, strict=True)}, key=lambda x: (to_bytes(x[1]), x[0]))
    numbers = {pair: number for number, pair in enumerate(every)}
    states, outputs = zip(*every, strict=True)
    return LabelSet(states, outputs, scheme), np.array([numbers[pair] for pair in pairs], np.int32)[codes]


def _without_edges(template: Template) -> Template:
    lines = [line for line in template.lines if line.kind == NODE]
    if not lines:
        raise InputError("this model has no transitions, so it needs U lines; add some", template.source)
    if len(lines) < len(template.lines):
        log.warning("%s: B lines are left out, as this model has no transitions", template.source)
    return replace(template, lines=tuple(lines))


def _check_labels(
    corpus: Sentences, column: int, settings: Settings, has_edges: bool, initial: Model | None
) -> None:
    corpus.check_filled(column)
    labels = corpus.columns[column].values
    if len(labels) == 1 and not initial:
        cause = (
            f"every row has the label {quoted(labels[0])}; training needs at least two, in column {column}"
        )
        raise corpus.error(cause)
    others = max(len(each.values) for k, each in enumerate(corpus.columns) if k != column)
    are_words = len(labels) > max(SUSPICIOUS_LABELS, others) and TYPES[settings.type].has_transitions
    if are_words or len(labels) > (limits.CHAIN_LABELS if has_edges else limits.LABELS):
        raise corpus.error(
            f"column {column} has {len(labels):,} different labels, such as {quoted(labels[0])}:"
            " are these words? Name the labels' column with --label-column or, if they are labels,"
            " use --type wsabie"
        )


def _fingerprint(corpus: Sentences) -> int:
    checksum = zlib.crc32(corpus.offsets.data)
    for column in corpus.columns:
        checksum = zlib.crc32(column.codes.data, zlib.crc32(column.values.content.data, checksum))
    return checksum
