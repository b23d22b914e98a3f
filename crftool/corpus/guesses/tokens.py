"""The tokeniser that would cut raw text as a corpus is cut."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from crftool import limits
from crftool.corpus.sentences import Sentences
from crftool.labels.chunks import Chunking
from crftool.settings import BY_CHARACTERS, BY_SPACES, BY_WORDS
from crftool.text.column import Column
from crftool.text.tokeniser import (
    ALWAYS_CUT,
    INITIALS,
    LONG_TEXT,
    Tokeniser,
    outline,
    starts_after_stops,
    straightened,
    unspaced_lengths,
)

SAMPLE_TOKENS = 300_000
OFTEN_SEVERAL = 0.2  # the share of sequences with more than one sentence, from which texts stay whole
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


def with_sentence_rule(tokeniser: Tokeniser, corpus: Sentences, min_count: int) -> Tokeniser:
    """Cut every text into sentences, unless the corpus's sequences often hold several, as citations do."""
    if corpus.reading.sentences:
        tokeniser = tokeniser.with_sentences(corpus.reading.sentences)
    else:
        tokeniser = replace(tokeniser, whole_up_to=_longest_whole_text(corpus))
    return replace(tokeniser, runs_on=_words_that_run_on(corpus, min_count))


def _longest_whole_text(corpus: Sentences) -> int:
    sample = corpus.head(len(corpus), SAMPLE_TOKENS // 10)
    opens = starts_after_stops(sample.words, np.ones(sample.tokens, bool))
    opens[sample.offsets[:-1]] = False
    if np.logical_or.reduceat(opens, sample.offsets[:-1]).mean() < OFTEN_SEVERAL:
        return ALWAYS_CUT
    return max(LONG_TEXT, int(np.diff(corpus.offsets)[: len(sample)].max()))


def _words_that_run_on(corpus: Sentences, min_count: int) -> tuple[str, ...]:
    """Those after which a stop is more often within a chunk than not. Like attributes, rare ones may go."""
    words, labels = corpus.words, corpus.labels
    stops = 1 + np.flatnonzero(words.where((".", "!").__contains__)[1:-1])
    if not len(stops) or len(labels.values) > limits.CHAIN_LABELS:
        return ()
    chunking = Chunking(labels.values.as_texts())
    opens, closes = chunking.boundaries(labels.codes, corpus.offsets)
    is_within = (chunking.is_marked[labels.codes] & ~opens & ~closes)[stops]
    within, elsewhere = (
        np.bincount(words.codes[stops[chosen] - 1], minlength=len(words.values))
        for chosen in (is_within, ~is_within)
    )
    running_on = np.flatnonzero((within > elsewhere) & (within >= min_count))
    return tuple(sorted(words.values.take(running_on).as_texts()))
