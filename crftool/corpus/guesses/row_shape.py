"""What a model should remember of its corpus, judged from the corpus itself."""

from dataclasses import replace

from crftool.base.parts import Parts
from crftool.base.settings import BY_CHARACTERS
from crftool.corpus.guesses import diagnosis
from crftool.corpus.guesses.prose import is_wordy
from crftool.corpus.guesses.tokens import tokeniser_for, with_sentence_rule
from crftool.corpus.reading import BLANK
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape


def shape_of(corpus: Sentences, min_count: int = 1, parts: Parts[Sentences] | None = None) -> RowShape:
    """All that a model should remember of a corpus, to read other files and raw text in the same way.

    If the corpus is the digest of a larger one, `parts` are all of that.
    """
    if corpus.attributes:
        return RowShape.of(corpus.layout)
    layout, labels = corpus.layout, corpus.labels.values
    tokeniser = layout.tokeniser or tokeniser_for(corpus.words, corpus.reading.tokeniser)
    if tokeniser.unit == BY_CHARACTERS and len(layout.useful_inputs) == 1 and len(labels) <= 5:
        are_bare_roles = set(labels.as_texts()) - {BLANK} in ({"B", "I"}, {*"BMES"}, {*"BIES"}, {*"BES"})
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
    )
