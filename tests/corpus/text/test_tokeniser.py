import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftool.corpus.guesses.tokens import tokeniser_for, with_sentence_rule
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.tokeniser import Tokeniser


def learned(*sentences):
    corpus = Sentences.of([[(word, "O") for word in sentence.split(" ")] for sentence in sentences])
    return with_sentence_rule(tokeniser_for(corpus.words), corpus, min_count=1)


def cut(tokeniser, text):
    tokens = tokeniser.split([text])
    marks = ["| " * bool(opens and k) for k, opens in enumerate(tokens.opens_sentence)]
    return " ".join(mark + word for mark, word in zip(marks, tokens.words.texts(), strict=True))


@given(
    st.lists(st.text("aZ9 .,-'’!\n\t\0中。ก่é\u0301🙂\u200d\ud83d@/", max_size=25), max_size=4),
    st.sampled_from(
        [
            Tokeniser(),
            Tokeniser("spaces"),
            Tokeniser("characters"),
            Tokeniser("words", "'-./", "@", ("'a", "a'", "a.", "Z'a"), True, True, whole_up_to=0),
        ]
    ),
)
def test_tokens_are_the_text_in_order_less_its_blanks(texts, tokeniser):
    tokens = tokeniser.split(texts)
    words = tokens.words.texts()
    for k, text in enumerate(texts):
        own = range(tokens.text_offsets[k], tokens.text_offsets[k + 1])
        whole = text.replace("\ud83d", "\ufffd")
        assert [whole[tokens.starts[t] : tokens.ends[t]] for t in own] == [words[t] for t in own]
        assert "".join(words[t] for t in own) == "".join(whole.replace("\0", " ").split())
        assert all(words[t] for t in own)
        assert not own or tokens.opens_sentence[own[0]]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("A Paris-based firm's 1,250.5kg (net)...", "A Paris - based firm ' s 1,250.5 kg ( net ) ..."),
        ("在iPhone上，好", "在 iPhone 上 ， 好"),
        ("नमस्ते, दुनिया", "नमस्ते , दुनिया"),
        ("cafe\u0301 👍🏽!", "cafe\u0301 👍🏽 !"),
    ],
)
def test_the_default_cuts_finely_and_keeps_marks_with_their_letters(text, tokens):
    assert cut(Tokeniser(), text) == tokens


@pytest.mark.parametrize(
    "sentence",
    [
        "Mr. J. Smith does n't like John 's so-called U.S. plan , Mr. Li said .",
        "l' eau et l' air , d' abord .",
        "@anna likes #tea at 6:30 , 10km/h .",
        "12 Main St., Salem, Ohio, USA",
    ],
)
def test_text_is_cut_as_the_corpus_was(sentence):
    typed = sentence
    for spaced in (" n't", " 's", " ,", " .", "l' ", "d' "):
        typed = typed.replace(spaced, spaced.strip())
    assert cut(learned(sentence, sentence), typed) == sentence


def test_a_corpus_that_cuts_at_hyphens_is_followed_too():
    assert cut(learned("a so - called plan"), "well-known") == "well - known"


def test_sentences_end_at_stops_but_not_at_abbreviations():
    text = 'He met St. John. "Who?" she asked. "Go." Then, e.g. Li left\n\nThe end。好！'
    assert cut(learned("one sentence ."), text) == (
        'He met St . John . | " Who ? " she asked . | " Go . " Then , e.g . Li left | The end 。 | 好 ！'
    )


def test_sequences_stay_whole_if_the_corpus_has_stops_within_them():
    citation = "Smith , Anna . Tides and Currents . Oslo , 1999 ."
    tokeniser = learned(citation)
    assert "|" not in cut(tokeniser, citation)
    assert "|" in cut(tokeniser, f"{citation} " * 30)


def test_a_corpus_may_have_empty_tokens():
    assert cut(learned("a .  . b", " . "), "One. Two") == "One . Two"


def test_a_long_text_is_cut_between_its_lines_first():
    text = "One here. Two here.\nThree is long. Four is long too.\nFive."
    assert Tokeniser(whole_up_to=6).split([text]).sentence_offsets.tolist() == [0, 6, 10, 15, 17]
    assert Tokeniser(whole_up_to=17).split([text]).sentence_offsets.tolist() == [0, 17]
