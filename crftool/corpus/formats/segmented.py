"""Lines of words with spaces between them, from which a model learns where to put spaces in raw lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Offsets
from crftool.base.settings import BY_CHARACTERS, SEGMENTED
from crftool.corpus.formats import conllu
from crftool.corpus.guesses.file_format import is_conllu
from crftool.corpus.guesses.prose import LONGEST_WORD
from crftool.corpus.labels.chunks import Chunking, Chunks
from crftool.corpus.labels.label_set import LabelSet, labels_of_chunks
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import Places
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import to_bytes, to_text
from crftool.corpus.text.tokeniser import NFC, Tokeniser, Tokens

LEAST_SPACED_SHARE = 0.1  # Even raw text may have spaces in this share of its lines.
BMES = LabelSet.plain("BEMS")  # a character begins a word, ends it, is in its middle, or is a single one
SEGMENTER = Tokeniser(BY_CHARACTERS, whole_up_to=limits.SENTENCE_ROWS, is_segmenter=True)


def words_of(texts: Sequence[str], tokens: Tokens, tagging: Tagging) -> list[list[str]]:
    """Return each text's words, cutting where the labels start one. A token in no chunk is a word too."""
    chunking = Chunking(tagging.labels.values.as_texts())
    path = tagging.labels.codes
    opens, _ = chunking.boundaries(path, tokens.sentence_offsets)
    cuts = tokens.past_marks(np.flatnonzero(opens | ~chunking.inside[path]))
    firsts = np.unique(cuts[cuts < len(path)])
    starts = tokens.starts[firsts].tolist()
    bounds = np.searchsorted(firsts, tokens.text_offsets).tolist()
    words = []
    for text, (first, end) in zip(texts, pairwise(bounds), strict=True):
        edges = [0, *starts[first + 1 : end], len(text)]
        words.append([word for start, stop in pairwise(edges) if (word := text[start:stop].strip())])
    return words


@dataclass(frozen=True, eq=False)
class _Lines(Original):
    """Raw lines, which are written back with spaces between the words that a model finds."""

    lines: Sequence[str]
    tokens: Tokens

    def write(self, tagging: Tagging) -> bytes:
        return to_bytes(
            "".join(" ".join(words) + "\n" for words in words_of(self.lines, self.tokens, tagging))
        )


def read(file: OpenFile) -> Iterator[Sentences]:
    """Yield a file's lines in batches, as sentences of characters. The file may also be CoNLL-U."""
    if is_conllu(file):
        yield from _of_treebank(file)
        return
    for first_line, block in file.text.blocks(limits.RECORD_BYTES):
        text = to_text(block).replace(file.reading.separator or " ", " ")
        lines = text.split("\n")[:-1]
        if first_line == 1 and not file.purpose.writes_back:
            _check_is_segmented(file, lines)
        yield of_lines(file, lines, first_line + np.arange(len(lines)))


def _check_is_segmented(file: OpenFile, lines: Sequence[str]) -> None:
    """Refuse lines that are not cut into words: those with no spaces, or with some only between phrases."""
    sentences = list(filter(None, map(str.split, lines)))
    lengths = [len(word) for words in sentences for word in words]
    in_phrases = sum(length for length in lengths if length > LONGEST_WORD)
    with_spaces = sum(len(words) > 1 for words in sentences)
    if with_spaces < LEAST_SPACED_SHARE * len(sentences) or 2 * in_phrases > sum(lengths):
        raise file.error("these lines are not cut into words; put spaces between the right ones")


def _of_treebank(file: OpenFile) -> Iterator[Sentences]:
    """Read CoNLL-U for its words as the text has them. Its other columns are left aside."""
    if file.purpose.writes_back:
        raise file.error("a segmenter cuts raw lines, and CoNLL-U is in words already; give it the text")
    for numbers, sentences in conllu.surface_words(file):
        yield of_lines(file, list(map(" ".join, sentences)), numbers)


def of_raw_lines(
    lines: Sequence[str], name: str, numbers: Offsets, recorded: Tokeniser | None
) -> tuple[Sentences, Tokens]:
    """Return lines to segment as unlabelled sentences of characters, and their tokens.

    A space that is there already ends a sentence, so it stays. `numbers` has each line's number in the file
    `name`, and `recorded` is the model's tokeniser, whose normal form is used.
    """
    tokeniser = replace(SEGMENTER, normal_form=recorded.normal_form if recorded else None)
    tokens = tokeniser.split(lines)
    layout = Layout(SEGMENTED, tokeniser=tokeniser)
    places = Places.in_file(name, np.repeat(numbers, np.diff(tokens.text_offsets)))
    sentences = Sentences((tokens.words,), tokens.sentence_offsets, layout, places, _Lines(lines, tokens))
    return sentences, tokens


def of_lines(file: OpenFile, lines: Sequence[str], numbers: Offsets) -> Sentences:
    """Return lines as sentences of characters.

    In lines to learn from or to score, the spaces become labels.
    """
    is_for_new_model = file.purpose is Purpose.LEARN and not file.expected.labels
    recorded = Tokeniser(normal_form=NFC) if is_for_new_model else file.expected.shape.tokeniser
    sentences, tokens = of_raw_lines(lines, file.name, numbers, recorded)
    if file.purpose.writes_back:
        return sentences
    bounds = tokens.sentence_offsets  # Each space has ended a sentence, so these are the words' bounds.
    words = Chunks(bounds[:-1], bounds[1:] - 1, [""] * (len(bounds) - 1))
    return replace(
        sentences,
        columns=(
            tokens.words,
            labels_of_chunks(words, [""] * sentences.tokens, file.expected.labels or BMES),
        ),
        offsets=np.unique(tokens.text_offsets),
        layout=replace(sentences.layout, width=2, label=1),
    )
