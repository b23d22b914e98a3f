"""A labelled corpus made ready for learning: its labels, attributes and data set."""

import logging
import zlib
from dataclasses import dataclass, replace

import numpy as np

from crftool import limits
from crftool.arrays import Ids, Offsets
from crftool.corpus import schemes
from crftool.corpus.chunks import Chunking
from crftool.corpus.column import Column
from crftool.corpus.guesses.diagnosis import check_labels_are_not_words
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.notes import Note
from crftool.corpus.schemes import LabelSet, Pair
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.corpus.strings import to_bytes
from crftool.corpus.whole import shape_of
from crftool.errors import InputError, OptionError, TooLargeError
from crftool.features.automatic import automatic_template
from crftool.features.clusters import coverage, with_vectors
from crftool.features.dataset import Dataset
from crftool.features.feature_map import FeatureMap, Origins
from crftool.features.placing import placed
from crftool.features.template import EDGE, NODE, Template
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.machine import format_bytes, free_memory
from crftool.models.model import Model
from crftool.models.types import TYPES
from crftool.safe_text import quoted
from crftool.settings import Settings
from crftool.vectors.table import WordVectors

log = logging.getLogger(__name__)

SUSPICIOUS_LABELS = 1_000
# An attribute's number, the codes that it is built from, and its share of the strings.
BYTES_PER_EXPANSION = 12


@dataclass(frozen=True, eq=False)
class Task:
    features: FeatureMap
    labels: LabelSet
    data: Dataset
    origins: Origins
    rows: RowShape
    fingerprint: int  # of the corpus, by which a later run knows that it has the same one
    notes: tuple[Note, ...] = ()  # what was guessed on the way


def prepare(
    corpus: Sentences,
    template: Template | None,
    settings: Settings,
    initial: Model | None = None,
    vectors: WordVectors | None = None,
) -> Task:
    """Without a template, the initial model's is used, or else one is built from the corpus's columns."""
    classify = settings.classify or bool(initial and initial.rows.are_examples)
    corpus = corpus.as_examples() if classify else corpus
    is_chain = TYPES[settings.type].has_transitions and not classify
    column = known_labels(corpus, initial.labels.names if initial else ())
    _check_labels(corpus, column, settings, initial)
    if initial:
        given = template and (placed(template, corpus) if template.is_portable else template)
        if given and given.texts != initial.features.template.texts:
            raise OptionError("--init brings its own template, and this one differs; leave out -t")
        features = initial.features
    else:
        template = placed(template or automatic_template(corpus, is_chain, in_context=not classify), corpus)
        if vectors and settings.type != "neural":
            vectors = vectors.without_points()
        template = with_vectors(template, vectors, corpus.layout.word, in_context=not classify)
        features = FeatureMap(template if is_chain else _without_edges(template))
    _check_size(corpus, features.template)

    labels, gold = number_labels(
        column, corpus.offsets, settings, initial, not classify, corpus.reading.outside
    )
    features, data, origins = features.extended(corpus, settings.min_count)
    if not len(features.nodes) + len(features.edges):
        raise InputError(
            "no attribute is left to learn from; lower -f, or add U lines", features.template.source
        )
    last_read = set(corpus.columns[features.template.columns_needed - 1].values.as_texts())
    rows = replace(
        initial.rows if initial and initial.rows.inputs else shape_of(corpus),
        are_examples=classify,
        label_names=corpus.layout.label_names or (initial.rows.label_names if initial else ()),
        labels_in_features=tuple(name for name in labels.names if name in last_read),
    )
    notes = corpus.notes + coverage(features.template, corpus) + _unknowns(gold) + _bans(labels)
    return Task(features, labels, _with_gold(data, labels, gold), origins, rows, _fingerprint(corpus), notes)


def number_labels(
    column: Column,
    offsets: Offsets,
    settings: Settings,
    initial: Model | None,
    may_ban: bool,
    outside: str | None = None,
) -> tuple[LabelSet, Ids]:
    """The states, sorted by their labels' bytes, and each token's."""
    old = initial.labels if initial else LabelSet.plain([])
    names = list(dict.fromkeys([*column.values.as_texts(), *old.names]))
    codes, outside = column.codes, outside or old.outside
    if outside is not None and outside not in names:
        raise OptionError(f"--outside names {quoted(outside)}, which is not a label of the corpus")
    scheme, allowed = None, set[Pair]()
    if may_ban and (settings.scheme != "none" or old.is_enriched):
        among = [old.scheme] if old.scheme else schemes.SCHEMES
        scheme, allowed = schemes.detect_scheme(names, codes, offsets, outside, among)
    pairs = [(name, name) for name in column.values.as_texts()]
    if (settings.scheme == "iobes" or old.is_enriched) and scheme != "iobes":
        if scheme is None:
            raise OptionError(
                "--scheme needs chunk labels, such as B-NP and I-NP, that follow IOB or IOE rules"
            )
        pairs, codes = schemes.iobes_states(names, codes, offsets, scheme, outside)
    every = sorted({*pairs, *zip(old.states, old.outputs, strict=True)}, key=lambda x: (to_bytes(x[1]), x[0]))
    numbers = {pair: number for number, pair in enumerate(every)}
    states, outputs = zip(*every, strict=True)
    exceptions = tuple(sorted({*allowed, *old.allowed}, key=str)) if scheme else ()
    state_of_code = np.array([numbers[pair] for pair in pairs], np.int32)
    gold = np.where(codes == UNKNOWN, UNKNOWN, state_of_code[codes]).astype(np.int32)
    return LabelSet(states, outputs, scheme, exceptions, outside), gold


def _with_gold(data: Dataset, labels: LabelSet, gold: Ids) -> Dataset:
    """Next to an unknown label, a token's place in its chunk is open: any state of its label will do."""
    is_unknown = gold == UNKNOWN
    if not (labels.is_enriched and is_unknown.any()):
        return replace(data, gold=gold)
    is_open = (np.roll(is_unknown, 1) | np.roll(is_unknown, -1)) & ~is_unknown
    states_of_label = np.arange(len(labels.names))[:, None] == labels.name_of_state
    allowed = np.vstack([np.eye(len(labels), dtype=bool), states_of_label])
    return data.labelled(np.where(is_open, len(labels) + labels.name_of_state[gold], gold), allowed)


def _unknowns(gold: Ids) -> tuple[Note, ...]:
    count = int(np.sum(gold == UNKNOWN))
    text = f"{count:,} of {len(gold):,} labels are unknown, and will be summed over (see --unknown)."
    return (Note(text),) if count else ()


def _bans(labels: LabelSet) -> tuple[Note, ...]:
    if labels.banned is None or labels.scheme is None:
        return ()

    def shown(before: str | None, after: str | None) -> str:
        return f"{after or 'the end'} after {before or 'the start'}"

    outputs = [*labels.outputs, None]
    before, after = np.argwhere(labels.banned)[-1]
    text = f"The labels follow {labels.scheme.upper()}, so tagging will ban what that forbids"
    text += f", such as {shown(outputs[before], outputs[after])}"
    if labels.allowed:
        text += f", except {len(labels.allowed):,} pairs that the corpus allows, such as"
        text += f" {shown(*labels.allowed[0])}"
    return (Note(f"{text}; --scheme none bans nothing."),)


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
    if (
        corpus.reading.partial
        and not initial
        and Chunking(labels.as_texts()).outside not in labels.as_texts()
    ):
        cause = "no token is known to be outside the spans, so all would be labelled"
        raise corpus.error(f"{cause}; add a fully annotated file with -c, or mark some spans O")
    if len(labels) == 1 and not initial:
        raise corpus.error(f"every token has the label {quoted(labels[0])}; training needs at least two")
    if TYPES[settings.type].has_transitions:
        check_labels_are_not_words(corpus)


def _check_size(corpus: Sentences, template: Template) -> None:
    labels, most = len(corpus.labels.values), limits.CHAIN_LABELS if template.of_kind(EDGE) else limits.LABELS
    if labels > most:
        cause = f"there are {labels:,} different labels, and this template allows {most:,}"
        raise corpus.error(f"{cause}; leave out its B lines, or use --type wsabie")
    needed = corpus.tokens * len(template.lines) * BYTES_PER_EXPANSION
    if needed > free_memory():
        raise TooLargeError(
            f"expanding the template needs about {format_bytes(needed)},"
            f" and {format_bytes(free_memory())} is free; use fewer template lines or less data"
        )


def _fingerprint(corpus: Sentences) -> int:
    checksum = zlib.crc32(corpus.offsets.data)
    for column in corpus.columns:
        checksum = zlib.crc32(column.codes.data, zlib.crc32(column.values.content.data, checksum))
    return checksum
