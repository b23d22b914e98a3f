"""The kernels that cut text, and that make spans and words of it, against the plain tokeniser."""

import sys
import unicodedata
from dataclasses import asdict

import numpy as np
import plain_tokeniser as plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.base import limits
from crftool.base.safe_text import json_lines
from crftool.corpus.formats import raw_text, segmented
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.original import Tagging
from crftool.corpus.spans.document import spans_of
from crftool.corpus.spans.maker import SpanMaker
from crftool.corpus.text.characters import COMMON_HAN, table_entry
from crftool.corpus.text.column import Column
from crftool.corpus.text.cutter import Cutter
from crftool.corpus.text.normalisation import NFC, NFD, is_stable
from crftool.corpus.text.strings import to_bytes
from crftool.corpus.text.style import TextStyle
from crftool.corpus.text.tokeniser import LongSentenceError, Tokeniser, starts_after_stops
from crftool.corpus.text.words import WordMaker

pytestmark = pytest.mark.usefixtures("either_way")

WORDS = [
    "Mr",
    "USA",
    "US",
    "J",
    "U.S",
    "Yahoo",
    "do",
    "n't",
    "n\u2019t",
    "'s",
    "l'",
    "l\u2019a",
    "10",
    "kg",
    "Ab",
]
STABLE = [
    *WORDS,
    *"aZ9²Ⅷǅé中文ก🙂@#&/:,;-_=*~.!…。！)」\"'\\\u2018\u2019\u201c\u201d\t\r\n\0\x1c\x7f\x85\xa0\u2028\u2029\u200b\u200d",
    *["://", "...", "--", "===", "1,2", "3.4", "\n\n", "\n \n", '。"', "\U0001f3fd"],
    *[" ", ". ", ".", ". A"] * 5,
]
UNSTABLE = [*"\u0301\u0323\u0e48\u3099\u0958\u212b\u0f73\u200e\u00ad\ufeff\ud83d\udc80한が", "\u1112\u1161"]
TEXTS = st.one_of(
    st.lists(st.sampled_from(pieces), max_size=20).map("".join)
    for pieces in (STABLE, STABLE, STABLE + UNSTABLE)
)
BATCHES = st.lists(TEXTS, max_size=3)
KEPT = ["Mr.", "n't", "'s", "l'", "''", "a.", "U.S.", "é.", " ", "\xa0"]
TOKENISERS = st.builds(
    Tokeniser,
    unit=st.sampled_from(["words", "words", "words", "spaces", "characters"]),
    joiners=st.sampled_from([".", "'.", "&-./", "'-./:_…", '"', ""]),
    leaders=st.sampled_from(["", "@", "#@"]),
    kept=st.one_of(st.just(tuple(KEPT)), st.lists(st.sampled_from(KEPT)).map(tuple)),
    keeps_initials=st.booleans(),
    keeps_units=st.booleans(),
    longest_word=st.sampled_from([None, None, 1, 2]),
    whole_up_to=st.sampled_from([0, 0, 0, 3, 6, 200, 10**30]),
    runs_on=st.sampled_from([(), ("Yahoo", "l'a", "10")]),
    is_segmenter=st.booleans(),
    normal_form=st.sampled_from([None, NFC, NFC, NFD]),
)
LABELS = ["B-x", "I-x", "E-x", "S-x", 'B-"é"', 'I-"é"', "O"]
SEEDS = st.integers(0, 1 << 30)


def plain_split(tokeniser, texts):
    return plain.Tokeniser(**asdict(tokeniser)).split(texts)


def facts(tokens):
    words, *arrays = tokens
    return words.texts(), sorted(words.values.as_texts()), [array.tolist() for array in arrays]


def random_tagging(tokens, seed):
    random = np.random.default_rng(seed)
    path = random.integers(len(LABELS), size=len(tokens.starts)).astype(np.int32)
    chunks = Chunking(LABELS).chunks(path, tokens.sentence_offsets)
    probabilities = random.random(len(chunks.types)) ** random.choice([0, 1, 40]) if seed % 4 else None
    return Tagging(Column.of_numbers(LABELS, path), chunks._replace(probabilities=probabilities))


@settings(max_examples=2000)
@given(BATCHES, TOKENISERS)
def test_texts_are_cut_as_the_plain_tokeniser_cuts_them(texts, tokeniser):
    tokens = tokeniser.split(texts)
    assert facts(tokens) == facts(plain_split(tokeniser, texts))
    assert tokeniser.lacks_spaces(tokens.words) == plain.Tokeniser(**asdict(tokeniser)).lacks_spaces(
        tokens.words
    )


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*STABLE, "", '")', ".!"]), max_size=12))
def test_stops_among_a_corpus_s_words_are_found_alike(words):
    column = Column.of(words)
    expected = plain.starts_after_stops(column, np.ones(len(words), bool))
    assert starts_after_stops(column).tolist() == expected.tolist()


@settings(max_examples=600)
@given(BATCHES, TOKENISERS, SEEDS)
def test_spans_and_their_json_are_the_plain_ones(texts, tokeniser, seed):
    tokens = tokeniser.split(texts)
    tagging = random_tagging(tokens, seed)
    expected = plain.spans_of(tagging.chunks, plain_split(tokeniser, texts), texts)
    assert spans_of(tagging.chunks, tokens, texts) == expected
    if not plain.HALF_CHARACTER.search("".join(texts)):  # A file cannot hold one.
        records = [
            {"text": text, "spans": [span._asdict() for span in spans]}
            for text, spans in zip(texts, expected, strict=True)
        ]
        assert raw_text._Lines(texts, tokens, TextStyle()).write(tagging) == json_lines(records)


def test_a_text_is_cut_alike_whatever_is_in_its_batch():
    tokeniser = Tokeniser(whole_up_to=0, normal_form="NFC")
    texts = ['好。"是"。', "It was Dr", ". Then it ended. So."]
    alone = [opens for text in texts for opens in tokeniser.split([text]).opens_sentence]
    assert tokeniser.split(texts).opens_sentence.tolist() == alone


def test_offsets_of_every_length_are_written():
    texts = ["é " * 6000]
    tokens = Tokeniser().split(texts)
    tagging = random_tagging(tokens, 1)
    spans = [span._asdict() for span in spans_of(tagging.chunks, tokens, texts)[0]]
    assert raw_text._Lines(texts, tokens, TextStyle()).write(tagging) == json_lines(
        [{"text": texts[0], "spans": spans}]
    )


@settings(max_examples=600)
@given(BATCHES, st.sampled_from([None, NFC, NFD]), SEEDS)
def test_words_and_their_lines_are_the_plain_ones(texts, normal_form, seed):
    tokeniser = segmented.segmenter_for(Tokeniser(normal_form=normal_form))
    tokens = tokeniser.split(texts)
    tagging = random_tagging(tokens, seed)
    expected = plain.words_of(texts, plain_split(tokeniser, texts), tagging)
    assert segmented.words_of(texts, tokens, tagging) == expected
    if "\ud83d" not in "".join(texts):
        lines = "".join(" ".join(words) + "\n" for words in expected)
        assert segmented._Lines(texts, tokens).write(tagging) == to_bytes(lines)


@settings(max_examples=500)
@given(BATCHES, TOKENISERS, SEEDS)
def test_one_text_at_a_time_gives_the_same_or_is_declined_for_a_reason(texts, tokeniser, seed):
    room = 40
    cutter = Cutter(tokeniser, room)
    firsts, lasts = np.empty((2, room), np.int64)
    path, types = np.empty((2, room), np.int32)
    probabilities = np.empty(room) if seed % 4 else None
    chunking = Chunking(LABELS)
    span_maker = SpanMaker(cutter, firsts, lasts, types, probabilities, chunking.types)
    word_maker = WordMaker(cutter, path, chunking.joins)
    for text in texts:
        tokens = plain_split(tokeniser, [text])
        lacks_spaces = tokeniser.lacks_spaces(tokens.words)
        if (sentences := cutter.cut(text)) < 0:
            decomposes = tokeniser.normal_form == NFD and "é" in text
            assert len(text) > room or lacks_spaces or decomposes or set(text) & set("".join(UNSTABLE))
            continue
        assert not lacks_spaces
        assert cutter.offsets[: sentences + 1].tolist() == tokens.sentence_offsets.tolist()
        count = len(tokens.starts)
        words = Column.of_spans(cutter.data, cutter.starts[:count], cutter.ends[:count])
        assert words.texts() == tokens.words.texts()

        tagging = labels, chunks = random_tagging(tokens, seed)
        found = len(chunks.types)
        path[:count], firsts[:found], lasts[:found] = labels.codes, chunks.firsts, chunks.lasts
        types[:found] = labels.codes[chunks.firsts]
        if probabilities is not None:
            probabilities[:found] = chunks.probabilities
        assert span_maker.spans(text, found) == plain.spans_of(chunks, tokens, [text])[0]
        assert word_maker.words() == plain.words_of([text], tokens, tagging)[0]


@pytest.mark.parametrize("text", ["\u201cIt\u2019s so.\u201d", "नमस्ते दुनिया", "café 한글"])
def test_curly_quotes_and_marks_in_normal_form_are_not_declined(text):
    assert Cutter(Tokeniser(normal_form=NFC)).cut(text) == 1


def test_a_sentence_over_the_limit_is_refused_with_its_text(monkeypatch):
    monkeypatch.setattr(limits, "SENTENCE_ROWS", 3)
    assert Cutter(Tokeniser()).cut("a b c d") < 0
    with pytest.raises(LongSentenceError, match="'a b c d' has more than 3") as caught:
        Tokeniser().split(["x y", " a b c d"])
    assert caught.value.text_number == 1


def test_the_common_han_characters_share_their_traits():
    codes = range(COMMON_HAN.start, COMMON_HAN.stop)
    assert len({table_entry(chr(code), NFD) for code in codes}) == 1


def test_no_stable_character_joins_the_one_before_it():
    for code in range(sys.maxunicode + 1):
        parts = unicodedata.normalize("NFD", chr(code))
        if len(parts) > 1 and unicodedata.normalize("NFC", parts) == chr(code):
            assert not any(is_stable(part, NFC) for part in parts[1:])
