"""Lines of words with spaces between them, from which a model learns where to put spaces in raw lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Flags, Offsets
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
from crftool.corpus.text.normalisation import NFC
from crftool.corpus.text.strings import to_bytes, to_text
from crftool.corpus.text.tokeniser import Tokeniser, Tokens
from crftool.corpus.text.words import spaced_lines, word_lists

LEAST_SPACED_SHARE = 0.1  # Even raw text may have spaces in this share of its lines.
BMES = LabelSet.plain("BEMS")  # a character begins a word, ends it, is in its middle, or is a single one
SEGMENTER = Tokeniser(BY_CHARACTERS, whole_up_to=limits.SENTENCE_ROWS, is_segmenter=True)


def segmenter_for(recorded: Tokeniser | None) -> Tokeniser:
    """Return the tokeniser of lines to segment, in the normal form of a model's own tokeniser."""
    return replace(SEGMENTER, normal_form=recorded.normal_form if recorded else None)


def words_of(texts: Sequence[str], tokens: Tokens, tagging: Tagging) -> list[list[str]]:
    """Return each text's words, cutting where the labels start one. A token in no chunk is a word too."""
    return word_lists(texts, tokens, tagging.labels.codes, _joins(tagging))


def _joins(tagging: Tagging) -> Flags:
    return Chunking(tagging.labels.values.as_texts()).joins


@dataclass(frozen=True, eq=False)
class _Lines(Original):
    """Raw lines, which are written back with spaces between the words that a model finds."""

    lines: Sequence[str]
    tokens: Tokens

    def write(self, tagging: Tagging) -> bytes:
        return to_bytes(spaced_lines(self.lines, self.tokens, tagging.labels.codes, _joins(tagging)))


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
    tokeniser = segmenter_for(recorded)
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
