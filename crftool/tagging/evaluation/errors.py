"""A page of a model's scores, and of the sentences in which it errs."""

from collections import defaultdict
from itertools import compress

import numpy as np

from crftool.base.arrays import Offsets
from crftool.corpus.excerpts import texts_of
from crftool.corpus.labels.chunks import ListedChunk
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.corpus.spans.document import Span
from crftool.tagging.chunks import joiner_of
from crftool.tagging.evaluation.counting import Evaluation, Outcome
from crftool.tagging.evaluation.scores import Scores
from crftool.tagging.output import page

MOST_SHOWN = 1_000  # A longer page would be slow to open.

Judged = list[tuple[ListedChunk, bool]]  # chunks, each with whether the other side has it too


class Errors:
    """A collector of the sentences that have a missed or a wrong chunk."""

    def __init__(self, shape: RowShape) -> None:
        self._shape = shape
        self._sections: list[str] = []
        self._count = self._tokens = 0

    def add(self, evaluation: Evaluation, batch: Sentences) -> None:
        """Take the errors in the batch that the evaluation has just counted."""
        first, self._tokens = self._tokens, self._tokens + batch.tokens
        texts, tokens = texts_of(batch, joiner_of(self._shape, batch.words))
        for outcome in evaluation.outcomes(first):
            for sentence, sides in sorted(_by_sentence(outcome, first, batch).items()):
                if all(is_right for side in sides.values() for _, is_right in side):
                    continue
                self._count += 1
                if self._count <= MOST_SHOWN:
                    start, end = batch.offsets[sentence : sentence + 2]
                    text = texts[np.searchsorted(tokens.text_offsets, start, side="right") - 1]
                    base = tokens.starts[start]
                    places = tokens.starts - base, tokens.ends - base
                    shown = {x: _marked(text[base : tokens.ends[end - 1]], *places, sides[x]) for x in sides}
                    self._sections.append(page.section(page.versions(shown), str(batch.places[start])))

    def as_page(self, scores: Scores) -> bytes:
        shown = f", of which the first {MOST_SHOWN:,} follow" if self._count > MOST_SHOWN else ""
        summary = f"<p>{self._count:,} of {scores.sentences:,} sentences have an error{shown}.</p>\n"
        return page.whole_page(scores.as_table() + summary + "".join(self._sections))


def _by_sentence(outcome: Outcome, first: int, batch: Sentences) -> dict[int, dict[str, Judged]]:
    """Return each sentence's gold and predicted chunks, with tokens that count from the batch's first."""
    right = {chunk[:3] for chunk in compress(outcome.found.listed(), outcome.is_found_right.tolist())}
    tokens = (outcome.tokens - first).tolist()
    sentence_of = np.repeat(np.arange(len(batch)), np.diff(batch.offsets)).tolist()
    found: dict[int, dict[str, Judged]] = defaultdict(lambda: {"gold": [], "predicted": []})
    for side, chunks in (("gold", outcome.gold), ("predicted", outcome.found)):
        for start, last, name, probability in chunks.listed():
            # A gold span that no tokens make up is shown on the one where it starts.
            chunk = tokens[start], tokens[max(start, last)], name, probability
            found[sentence_of[chunk[0]]][side].append((chunk, (start, last, name) in right))
    return found


def _marked(text: str, starts: Offsets, ends: Offsets, chunks: Judged) -> str:
    spans = {
        Span(starts.item(a), ends.item(b), name, None, p): is_right for (a, b, name, p), is_right in chunks
    }
    return page.marked(text, spans, wrong={span for span, is_right in spans.items() if not is_right})
