import unicodedata
from itertools import pairwise

import plain_tokeniser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.corpus.text.normalisation import NFC, NFD, NormalText, is_normal, normalised
from crftool.corpus.text.tokeniser import Tokeniser

# Letters that compose, decompose, reorder or are replaced in NFC; and quotes, invisible marks and joiners.
TEXTS = st.text(
    "aeZ9 .\n中。\"'\u2019\u201cé\u0301\u0323한\u1112\u1161\u11abが\u3099\u0958\u212b\ufa19ก\u0e48"
    "\u200e\u00ad\ufeff\u200d🙂",
    max_size=14,
)
TOKENISERS = [
    Tokeniser(normal_form=NFC, whole_up_to=0),
    Tokeniser("spaces", normal_form=NFC),
    Tokeniser("characters", normal_form=NFC, is_segmenter=True),
    Tokeniser("characters", normal_form=NFD),
    Tokeniser("words", "'.", kept=("'a", "é."), normal_form=NFC),
]


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("didn\u2019t \u201eso\u201c", 'didn\'t "so"'),
        ("\u200eMa\u00addrid\ufeff\u2069", "Madrid"),
        ("e\u200e\u0301", "é"),
        ("\u1112\u1161\u11abか\u3099", "한が"),
        ("می\u200cروم 👩\u200d💻 «ﬁ»", "می\u200cروم 👩\u200d💻 «ﬁ»"),
    ],
)
def test_the_normal_form(text, normal):
    assert normalised(text) == normal


@settings(max_examples=1000)
@given(TEXTS)
def test_each_normal_character_lies_within_its_range_of_the_original(text):
    normal = NormalText.of(text)
    assert normal.text == normalised(text) and is_normal(normal.text)
    assert is_normal(text) == (text == normal.text)
    for character, start, end in zip(*normal, strict=True):
        assert character in normalised(text[start:end])


@settings(max_examples=1500)
@given(st.lists(TEXTS, max_size=3), st.sampled_from(TOKENISERS))
def test_every_spelling_is_cut_alike_with_offsets_of_its_own(texts, tokeniser):
    def facts(texts):
        tokens = tokeniser.split(texts)
        pieces = []
        for text, first, end in zip(texts, tokens.text_offsets, tokens.text_offsets[1:], strict=False):
            cuts = sorted(
                set(plain_tokeniser.Tokens(*tokens).past_marks(list(range(first, end + 1))).tolist())
            )
            ranges = [(tokens.starts[a], tokens.ends[b - 1]) for a, b in pairwise(cuts)]
            pieces.append([normalised(text[start:stop]) for start, stop in ranges])
        return list(map(normalised, tokens.words.texts())), tokens.opens_sentence.tolist(), pieces

    expected = facts(list(map(normalised, texts)))
    assert facts(texts) == facts([unicodedata.normalize("NFD", text) for text in texts]) == expected


def test_tokens_keep_their_spelling_and_leave_out_the_marks_around_them():
    text = "\u200eJose\u0301\u200f didn\u2019t Ma\u00addrid"
    tokens = Tokeniser(joiners="'", kept=("n't",), normal_form=NFC).split(["x", text])
    assert tokens.words.texts()[1:] == ["Jose\u0301", "did", "n\u2019t", "Ma\u00addrid"]
    assert list(zip(tokens.starts, tokens.ends, strict=True))[1:] == [(1, 6), (8, 11), (11, 14), (15, 22)]


@pytest.mark.parametrize("text", ["好。\u201c走。\u201d他说。", '好。"走。"他说。'])
def test_an_opening_quote_starts_its_sentence_without_spaces_too(text):
    assert TOKENISERS[0].split(['"', text]).sentence_offsets.tolist() == [0, 1, 3, 7, 10]
