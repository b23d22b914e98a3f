"""Whether _ in the label column is a label, or stands where nobody gave one."""

from collections.abc import Collection

import numpy as np

from crftool.corpus.reading import BLANK, LITERAL, NONE
from crftool.corpus.sentences import Sentences
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.labels.chunks import Chunking
from crftool.settings import CONLLU
from crftool.text.column import Column

IGNORED = "-100"  # Hugging Face's number for a token without a label
ALWAYS_FILLED = ("UPOS", "XPOS", "DEPREL")  # CoNLL-U's columns in which every token has a value


def known_labels(sentences: Sentences, models_labels: Collection[str] = ()) -> Column:
    """The labels, with the code UNKNOWN where there is none."""
    labels = sentences.labels
    marker = _marker(sentences, models_labels)
    names = labels.values.as_texts()
    if marker not in names:
        return labels
    kept = [name for name in names if name != marker]
    return Column.of_numbers(kept, labels.numbered({name: k for k, name in enumerate(kept)}, UNKNOWN))


def _marker(sentences: Sentences, models_labels: Collection[str]) -> str | None:
    given = sentences.reading.unknown
    layout = sentences.layout
    labels = sentences.labels
    if given is not None:
        return None if given == NONE else given
    if layout.label_names:
        return IGNORED
    if sentences.reading.outside == BLANK:
        return None
    others = [name for name in labels.values.as_texts() if name != BLANK]
    if len(others) == len(labels.values) or layout.format == LITERAL or BLANK in models_labels:
        return None
    name = layout.name_of(layout.label or 0)
    chunking = Chunking(others, sentences.reading.outside)
    has_outside = chunking.outside in others
    is_always_filled = layout.format == CONLLU and name in ALWAYS_FILLED
    if models_labels or has_outside or layout.tokeniser or is_always_filled:
        return BLANK
    is_blank = labels.where(BLANK.__eq__)
    if layout.format == CONLLU or np.array_equal(is_blank, sentences.words.where(BLANK.__eq__)):
        return None
    if chunking.marks_chunks and not any(parts.kind for parts in chunking.parts.values()):  # segmentation
        return BLANK
    cause = f"{BLANK} may be a label, or may mean that the label is unknown"
    raise sentences.error(f"{cause}; use --unknown none or --unknown {BLANK}", int(is_blank.argmax()))
