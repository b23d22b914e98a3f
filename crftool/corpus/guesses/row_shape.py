"""Working out a model's `RowShape` from its training corpus."""

from dataclasses import replace

from crftool.base.parts import Parts
from crftool.base.settings import BY_CHARACTERS
from crftool.corpus.guesses import diagnosis
from crftool.corpus.guesses.prose import is_wordy
from crftool.corpus.guesses.tokens import tokeniser_for, with_sentence_rule
from crftool.corpus.reading import BLANK
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape

SEGMENTER_LABELS = ({*"BI"}, {*"BMES"}, {*"BIES"}, {*"BES"})  # the usual labels of word segmentation
MOST_SEGMENTER_LABELS = 5  # the four roles and the blank


def shape_of(corpus: Sentences, min_count: int = 1, parts: Parts[Sentences] | None = None) -> RowShape:
    """Return what a model must remember of a corpus to read other files and raw text in the same way.

    If the corpus is the digest of a larger one, `parts` are the parts of the larger one.
    """
    if corpus.attributes:
        return replace(RowShape.of(corpus.layout), types=corpus.reading.types, rename=corpus.reading.rename)
    layout, labels = corpus.layout, corpus.labels.values
    tokeniser = layout.tokeniser or tokeniser_for(corpus.words, corpus.reading.tokeniser)
    has_only_characters = tokeniser.unit == BY_CHARACTERS and len(layout.useful_inputs) == 1
    if has_only_characters and len(labels) <= MOST_SEGMENTER_LABELS:
        are_bare_roles = set(labels.as_texts()) - {BLANK} in SEGMENTER_LABELS
        tokeniser = replace(tokeniser, is_segmenter=tokeniser.is_segmenter or are_bare_roles)
    if not tokeniser.is_segmenter:
        tokeniser = with_sentence_rule(tokeniser, corpus, min_count, parts)
    first_rows = range(min(corpus.tokens, diagnosis.ROWS_JUDGED))
    rows = [[corpus.columns[k][row] for k in layout.inputs] for row in first_rows]
    resembles_prose = len(layout.inputs) > 1 and any(
        is_wordy([cell or BLANK for cell in row]) for row in rows
    )
    return replace(
        RowShape.of(layout),
        tokeniser=tokeniser,
        resembles_prose=resembles_prose,
        comments=corpus.reading.comments,
        overlaps=corpus.reading.overlaps,
        unknown=corpus.reading.unknown,
        types=corpus.reading.types,
        rename=corpus.reading.rename,
    )
