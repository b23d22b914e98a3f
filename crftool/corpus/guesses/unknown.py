"""Guessing which values of the label column, such as _, stand where nobody gave a label."""

from collections.abc import Collection
from itertools import compress

import numpy as np

from crftool.base.errors import InputError
from crftool.base.settings import CONLLU
from crftool.corpus.labels.chunks import OUTSIDE, Chunking
from crftool.corpus.labels.joining import split_label, values_by_column
from crftool.corpus.layout import Layout
from crftool.corpus.reading import BLANK, LITERAL
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.kernels.lattices.gold import UNKNOWN

IGNORED = frozenset({"-100", "-1"})  # Hugging Face's numbers for a token without a label
DASH = "-"  # spaCy's mark for a token without a label
ALWAYS_FILLED = ("UPOS", "XPOS", "DEPREL")  # CoNLL-U's columns in which every token has a value


def known_labels(sentences: Sentences, models_labels: Collection[str] = ()) -> Column:
    """Return the labels, with the code UNKNOWN for each token that has none."""
    labels = sentences.labels
    markers = unknown_markers(sentences, models_labels)
    names = labels.values.as_texts()
    if markers.isdisjoint(names):
        return labels
    kept = [name for name in names if name not in markers]
    return Column.of_numbers(kept, labels.numbered({name: k for k, name in enumerate(kept)}, UNKNOWN))


def unknown_markers(sentences: Sentences, models_labels: Collection[str]) -> frozenset[str]:
    """Return the values that mean that a token's label is unknown."""
    reading, layout = sentences.reading, sentences.layout
    if layout.joined:
        return _unknown_joined_labels(sentences, models_labels)
    if reading.unknown is not None:
        return frozenset({reading.blank})
    if layout.label_names:
        return IGNORED
    if layout.format == LITERAL:
        return frozenset()
    tests = {BLANK: _blank_is_unknown, DASH: _dash_is_unknown}
    candidates = tests.keys() & set(sentences.labels.values.as_texts()) - {reading.outside, *models_labels}
    return frozenset(mark for mark in sorted(candidates) if tests[mark](sentences, models_labels))


def _dash_is_unknown(sentences: Sentences, models_labels: Collection[str]) -> bool:
    """Whether - means that the label is unknown. The user is asked if that is in doubt.

    Among chunk labels it means that, or else it is their outside label. Among tags, it is the tag of a dash.
    """
    others = [
        name for name in (*sentences.labels.values.as_texts(), *models_labels) if name not in (DASH, BLANK)
    ]
    chunking = Chunking(others, sentences.reading.outside)
    if not chunking.marks_chunks or sentences.layout.tokeniser or sentences.attributes:
        return False
    if chunking.outside in others or models_labels:
        return True
    cause = f"{DASH} may be the label of tokens in no chunk, or may mean that the label is unknown"
    first = int(sentences.labels.where(DASH.__eq__).argmax())
    raise sentences.error(f"{cause}; use --outside {DASH} or --unknown {DASH}", first)


def _blank_is_unknown(sentences: Sentences, models_labels: Collection[str]) -> bool:
    """Whether _ means that the label is unknown. The user is asked if that is in doubt."""
    layout = sentences.layout
    labels = sentences.labels
    others = [name for name in labels.values.as_texts() if name != BLANK]
    name = layout.name_of(layout.label or 0)
    chunking = Chunking(others, sentences.reading.outside)
    has_outside = chunking.outside in others
    is_always_filled = layout.format == CONLLU and name in ALWAYS_FILLED
    if models_labels or has_outside or layout.tokeniser or is_always_filled:
        return True
    is_blank = labels.where(BLANK.__eq__)
    if layout.format == CONLLU or np.array_equal(is_blank, sentences.words.where(BLANK.__eq__)):
        return False
    is_segmentation = chunking.marks_chunks and not any(parts.type for parts in chunking.parts.values())
    if is_segmentation:
        return True
    raise _blank_in_doubt(sentences, BLANK)


def _unknown_joined_labels(sentences: Sentences, models_labels: Collection[str]) -> frozenset[str]:
    """Return the joined labels that count as unknown, as a label does if any of its cells is unknown.

    A _ is a value, as in FEATS, unless its column cannot have one or all the label's cells are _.
    """
    reading, layout = sentences.reading, sentences.layout
    names = sentences.labels.values.as_texts()
    cells_of = {name: split_label(name) for name in set(names).difference(models_labels)}
    if reading.blank != BLANK:
        return frozenset(name for name, cells in cells_of.items() if reading.blank in cells)
    with_blanks = {name: cells for name, cells in cells_of.items() if BLANK in cells}
    if not with_blanks:
        return frozenset()
    never_blank = _never_blank(layout, names, models_labels)
    unknown = {name for name, cells in with_blanks.items() if BLANK in compress(cells, never_blank)}
    all_blank = {name for name, cells in with_blanks.items() if set(cells) == {BLANK}} - unknown
    if reading.unknown or models_labels:
        return frozenset(unknown | all_blank)
    if all_blank and layout.format != CONLLU:
        raise _blank_in_doubt(sentences, min(all_blank))
    return frozenset(unknown)


def _never_blank(layout: Layout, labels: Collection[str], models_labels: Collection[str]) -> list[bool]:
    """Return whether each joined column is one in which _ cannot be a value."""
    if models_labels:
        return [BLANK not in values for values in values_by_column(models_labels)]
    return [
        (layout.format == CONLLU and name in ALWAYS_FILLED) or OUTSIDE in values
        for name, values in zip(layout.joined_names, values_by_column(labels), strict=False)
    ]


def _blank_in_doubt(sentences: Sentences, label: str) -> InputError:
    cause = f"{label} may be a label, or may mean that the label is unknown"
    first = int(sentences.labels.where(label.__eq__).argmax())
    return sentences.error(f"{cause}; use --unknown none or --unknown {BLANK}", first)
