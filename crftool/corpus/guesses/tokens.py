"""Guessing the tokeniser that would cut raw text in the same way as a corpus is cut."""

import math
import operator
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from crftool.base import limits
from crftool.base.parts import OnePart, Parts
from crftool.base.settings import BY_CHARACTERS, BY_SPACES, BY_WORDS
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.characters import UNSPACED_RUN, outline
from crftool.corpus.text.column import Column
from crftool.corpus.text.normalisation import NFC, NFD, normalised_column
from crftool.corpus.text.tokeniser import ALWAYS_CUT, LONG_TEXT, Tokeniser, starts_after_stops

# A guess rests on so many of a corpus's first tokens, so that it is the same in memory and on disk.
SAMPLE_TOKENS = 300_000
SENTENCE_SAMPLE_DIVISOR = 10  # The rule for sentences is guessed from a sample so many times smaller.
SEVERAL_SENTENCES_SHARE = 0.2  # Texts stay whole if this share of the sequences hold several sentences.
SINGLE_CHARACTER_SHARE = 0.9  # A corpus is cut into characters if more than this share of its tokens are.
STRAY_COMMAS = 2  # So many words may end in a comma without showing that the corpus is cut at spaces.
LONE_MARKS_PER_JOINER = 10  # A mark joins words unless it stands alone over so many times as often.
CLITIC_PREFIX = 2  # A clitic such as 's or n't has its apostrophe within so many first characters.
THREE_BYTE_LEAD = 0xE0  # the least byte that starts a UTF-8 character of three bytes or more
UNSPACED_WORD_SHARE = 0.1  # Unspaced scripts come as words if this share of tokens have several characters.
WORD_LENGTH_QUANTILE = 0.99  # This quantile of such words' lengths counts as the longest.
INITIALS = re.compile(r"(?:[^\W\d_]\.)+")
# The next two patterns match a word's outline, in which a is a letter, m a combining mark and 0 a digit.
# This one matches a mark within a word, unless it is the comma, colon or point of a number.
INNER_MARK = re.compile("(?<=[am0])[^am0](?=a)|(?<=[am])[^am0](?=0)|(?<=0)[^am0,:.](?=0)")
# This one matches abbreviations, clitics and doubled marks.
KEPT = re.compile(r"a[a.]{0,5}\.|a?'a{1,2}|a{1,6}'|([^am0])\1")
# These are the accents, Hangul vowels and finals, and kana voicing marks that NFD parts from their letters.
COMBINING = re.compile("[\u0300-\u036f\u1160-\u11ff\u3099\u309a]")

StopCounts = Counter[tuple[str, bool]]  # A key is the word before a stop, and whether the stop is in a chunk.


def holds_characters(words: Column) -> bool:
    """Whether nearly all the tokens are single characters."""
    return _sample_of(words).share(lambda word: len(word) == 1) > SINGLE_CHARACTER_SHARE


def _sample_of(words: Column) -> Column:
    return normalised_column(words.take(slice(SAMPLE_TOKENS)).compacted())


def tokeniser_for(words: Column, unit: str | None = None) -> Tokeniser:
    """Return a tokeniser with the habits that these tokens show. The unit is guessed unless it is given."""
    words = _sample_of(words)
    counts = Counter(dict(zip(words.values.as_texts(), words.counts().tolist(), strict=True)))
    marked = {word: count for word, count in counts.items() if count and not word.isalnum()}
    if unit is None:
        attached_commas = sum(count for word, count in marked.items() if word[1:].endswith(","))
        unit = BY_SPACES if attached_commas > max(counts[","], STRAY_COMMAS) else BY_WORDS
        unit = BY_CHARACTERS if holds_characters(words) else unit
    if unit == BY_CHARACTERS:
        spaces = tuple(sorted(set(marked) & set(" \u00a0\u3000")))
        return Tokeniser(unit, kept=spaces, normal_form=NFD if _are_decomposed(words) else NFC)
    if unit == BY_SPACES:
        return Tokeniser(unit, normal_form=NFC)

    inside, leading, kept = Counter[str](), Counter[str](), Counter[str]()
    for word, count in marked.items():
        shape = outline(word)
        inside.update(dict.fromkeys(INNER_MARK.findall(shape), count))
        if shape.startswith(("@a", "#a")):
            leading[word[0]] += count
        is_usually_a_word = word.endswith(".") and counts[word[:-1]] >= count  # "No" outnumbers "No.".
        if KEPT.fullmatch(shape) and not is_usually_a_word:
            kept[word] += count
    often_inside = (mark for mark, count in inside.items() if LONE_MARKS_PER_JOINER * count >= counts[mark])
    joiners = {mark for mark in often_inside if not mark.isspace()}
    if any("'" in word for word in kept):  # Clitics are cut from a whole word.
        joiners.add("'")
    return Tokeniser(
        unit,
        joiners="".join(sorted({".", *joiners})),
        leaders="".join(sorted(mark for mark, count in leading.items() if count > counts[mark])),
        kept=tuple(sorted(word for word, count in kept.items() if count > 1 or "'" in word[:CLITIC_PREFIX])),
        keeps_initials=any(word.isupper() and INITIALS.fullmatch(word) for word in marked),
        keeps_units=True,
        longest_word=_longest_unspaced_word(words),
        normal_form=NFC,
    )


def _are_decomposed(characters: Column) -> bool:
    """Whether accents and jamo are more often tokens of their own than parts of a letter."""
    composed = characters.share(lambda character: not unicodedata.is_normalized("NFD", character))
    return characters.share(COMBINING.fullmatch) > composed


def _longest_unspaced_word(words: Column) -> int | None:
    """Return the length that nearly all words of unspaced scripts keep to, if such scripts come as words."""
    if words.values.content.max(initial=0) < THREE_BYTE_LEAD:  # Unspaced scripts take three bytes or more.
        return None
    of_values = [len(word) - len(UNSPACED_RUN.sub("", word)) for word in words.values.as_texts()]
    lengths = np.array(of_values, np.int64)[words.codes]  # [N] each token's characters of unspaced scripts
    if (lengths > 1).mean() < UNSPACED_WORD_SHARE:
        return None
    return int(np.ceil(np.quantile(lengths[lengths > 0], WORD_LENGTH_QUANTILE)))


def with_sentence_rule(
    tokeniser: Tokeniser, corpus: Sentences, min_count: int, parts: Parts[Sentences] | None = None
) -> Tokeniser:
    """Return the tokeniser with a rule for cutting texts into sentences.

    Every text is cut, unless the user says otherwise or the corpus's sequences often hold several sentences,
    as citations do. If the corpus is the digest of a larger one, `parts` are the parts of the larger one.
    """
    if corpus.reading.sentences:
        tokeniser = tokeniser.with_sentences(corpus.reading.sentences)
    else:
        tokeniser = replace(tokeniser, whole_up_to=_longest_whole_text(corpus))
    return replace(tokeniser, runs_on=_words_that_run_on(corpus, parts or OnePart(corpus), min_count))


def _longest_whole_text(corpus: Sentences) -> int:
    """Return the number of tokens up to which a text stays one sequence, or ALWAYS_CUT."""
    sample = corpus.head(len(corpus), math.ceil(SAMPLE_TOKENS / SENTENCE_SAMPLE_DIVISOR))
    opens = starts_after_stops(_sample_of(sample.words))
    opens[sample.offsets[:-1]] = False
    if np.logical_or.reduceat(opens, sample.offsets[:-1]).mean() < SEVERAL_SENTENCES_SHARE:
        return ALWAYS_CUT
    return max(LONG_TEXT, int(np.diff(corpus.offsets)[: len(sample)].max()))


def _words_that_run_on(corpus: Sentences, parts: Parts[Sentences], min_count: int) -> tuple[str, ...]:
    """Return the words after which a stop is more often within a chunk than not, less the rare ones."""
    labels = corpus.labels.values
    if len(labels) > limits.CHAIN_LABELS:
        return ()
    counts: StopCounts = parts.fold(partial(_count_stops, labels.as_texts()), operator.add)
    within = {word: count for (word, is_within), count in counts.items() if is_within and count >= min_count}
    return tuple(sorted(word for word, count in within.items() if count > counts[word, False]))


def _count_stops(labels: list[str], part: Sentences) -> StopCounts:
    """Count a part's stops by the word before them, and by whether they are within a chunk."""
    words = normalised_column(part.words)
    is_stop = words.where((".", "!").__contains__)
    is_stop[part.offsets[:-1]] = False
    stops = np.flatnonzero(is_stop)
    chunking = Chunking(labels)
    path = part.labels.numbered({label: number for number, label in enumerate(labels)})
    opens, closes = chunking.boundaries(path, part.offsets)
    is_within = (chunking.is_marked[path] & ~opens & ~closes)[stops]
    return Counter(zip(words.take(stops - 1).texts(), is_within.tolist(), strict=True))
