"""The tokeniser that would cut raw text as a corpus is cut."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from crftool.arrays import Flags
from crftool.corpus.sentences import Sentences
from crftool.labels.chunks import Chunking
from crftool.settings import BY_CHARACTERS, BY_SPACES, BY_WORDS
from crftool.text.column import Column
from crftool.text.tokeniser import (
    INITIALS,
    LONG_TEXT,
    Tokeniser,
    outline,
    starts_after_stops,
    straightened,
    unspaced_lengths,
)

SAMPLE_TOKENS = 300_000
INNER_MARK = re.compile("(?<=[am0])[^am0](?=a)|(?<=[am])[^am0](?=0)|(?<=0)[^am0,:.](?=0)")
# Outlines of abbreviations, clitics and doubled marks.
KEPT = re.compile(r"a[a.]{0,5}\.|a?'a{1,2}|a{1,6}'|([^am0])\1")


def holds_characters(words: Column) -> bool:
    return words.share(lambda word: len(word) == 1) > 0.9


def tokeniser_for(words: Column, unit: str | None = None) -> Tokeniser:
    words = words.take(slice(SAMPLE_TOKENS))
    counts = Counter(dict(zip(words.values.as_texts(), words.counts().tolist(), strict=True)))
    marked = {word: count for word, count in counts.items() if count and not word.isalnum()}
    if unit is None:
        attached_commas = sum(count for word, count in marked.items() if word[1:].endswith(","))
        unit = BY_SPACES if attached_commas > max(counts[","], 2) else BY_WORDS
        unit = BY_CHARACTERS if holds_characters(words) else unit
    if unit == BY_CHARACTERS:
        return Tokeniser(unit, kept=tuple(sorted(set(marked) & set(" \u00a0\u3000"))))
    if unit == BY_SPACES:
        return Tokeniser(unit)

    inside, leading, kept = Counter[str](), Counter[str](), Counter[str]()
    for word, count in marked.items():
        shape = outline(word)
        inside.update(dict.fromkeys(INNER_MARK.findall(shape), count))
        if shape.startswith(("@a", "#a")):
            leading[word[0]] += count
        is_usually_a_word = word.endswith(".") and counts[word[:-1]] >= count  # as No is, beside No.
        if KEPT.fullmatch(shape) and not is_usually_a_word:
            kept[straightened(word)] += count
    joiners = {mark for mark, count in inside.items() if 10 * count >= counts[mark] and not mark.isspace()}
    if any("'" in word for word in kept):  # clitics are cut from a whole word
        joiners.add("'")
    return Tokeniser(
        unit,
        joiners="".join(sorted({".", *joiners})),
        leaders="".join(sorted(mark for mark, count in leading.items() if count > counts[mark])),
        kept=tuple(sorted(word for word, count in kept.items() if count > 1 or "'" in word[:2])),
        keeps_initials=any(word.isupper() and INITIALS.fullmatch(word) for word in marked),
        keeps_units=True,
        longest_word=_longest_unspaced_word(words),
    )


def _longest_unspaced_word(words: Column) -> int | None:
    """If unspaced scripts come as words, the length that all but one in a hundred keep to."""
    if words.values.content.max(initial=0) < 0xE0:  # such characters take three bytes or more
        return None
    lengths = unspaced_lengths(words)
    if (lengths > 1).mean() < 0.1:
        return None
    return int(np.ceil(np.quantile(lengths[lengths > 0], 0.99)))


def with_sentence_rule(tokeniser: Tokeniser, corpus: Sentences) -> Tokeniser:
    """Cut every text into sentences, unless the corpus shows that a stop need not end a sequence.

    Its sequences may often hold several, as citations do. Or it came as texts, whose spans regularly run on
    past a stop; then a text of their usual length stays whole, as they did.
    """
    lengths = np.diff(corpus.offsets)
    sample = corpus.head(len(corpus), SAMPLE_TOKENS // 10)
    opens = starts_after_stops(sample.words, np.ones(sample.tokens, bool))
    opens[sample.offsets[:-1]] = False
    if np.logical_or.reduceat(opens, sample.offsets[:-1]).mean() >= 0.2:
        return replace(tokeniser, whole_up_to=max(LONG_TEXT, int(lengths[: len(sample)].max())))
    if corpus.layout.tokeniser and _continue_chunks(sample, opens) >= max(2, len(sample) / 200):
        return replace(tokeniser, whole_up_to=int(np.quantile(lengths, 0.9, method="higher")))
    return replace(tokeniser, whole_up_to=0)


def _continue_chunks(sentences: Sentences, tokens: Flags) -> int:
    """How many of the marked tokens do."""
    chunking = Chunking(sentences.labels.values.as_texts())
    codes = sentences.labels.codes
    are_firsts, _ = chunking.boundaries(codes, sentences.offsets)
    return int(np.sum(tokens & chunking.is_marked[codes] & ~are_firsts))
