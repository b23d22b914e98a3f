"""The one-sentence methods and the shortcut, against the batch methods."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool import Tagger, pycrfsuite, train
from crftool.base.errors import InputError
from crftool.tagging.shortcut import MOST_PATHS

from support import training_of

CORPUS = [[("a", "B-X"), ("b", "I-X"), ("b", "I-X"), ("c", "O"), ("a", "B-X"), ("a", "B-Y"), ("b", "I-Y")]]
WORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=6)
KINDS = {
    "plain": ("U0:%x[0,0]\nU1:%x[-1,0]\nB\n", None),
    "enriched": ("U0:%x[0,0]\nU1:%x[-1,0]\nB\n", "iobes"),
    "no transitions": ("U0:%x[0,0]\nU1:%x[-1,0]\n", None),
}


@cache
def random_tagger(kind, scale):
    template, scheme = KINDS[kind]
    model = training_of(CORPUS, template, iterations=1, scheme=scheme).finish()
    for table in (model.nodes, model.edges):
        table.weights[:] = np.random.default_rng(0).integers(-3, 4, len(table.weights)) * scale
    tagger = Tagger(model)
    for row in ("a", ("a", "O")):  # The first rows of each width go as a batch.
        tagger.tag([row])
    return tagger


def outcome(method, *arguments, **options):
    try:
        return method(*arguments, **options)
    except InputError as error:
        return str(error)


def assert_like_batch(tagger, name, sentence, *arguments, constrain=None, **options):
    own, batched = ({}, {}) if constrain is None else ({"constrain": constrain}, {"constrain": [constrain]})
    alone = outcome(getattr(tagger, name), sentence, *arguments, **own, **options)
    batch = outcome(getattr(tagger, f"{name}_batch"), [sentence], *arguments, **batched, **options)
    assert alone == (batch if isinstance(batch, str) else batch[0])


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25, deadline=None)
@given(st.sampled_from([0, 0.37, 500]), WORDS, st.booleans(), st.data())
def test_one_sentence_gives_what_a_batch_does(either_way, kind, scale, words, as_rows, data):
    tagger = random_tagger(kind, scale)
    sentence = [(word, "O") for word in words] if as_rows else words
    assert tagger._decoded(sentence, None)
    label = st.sampled_from([None, None, "", *tagger.labels])
    for constrain in (None, [data.draw(label) for _ in words]):
        assert_like_batch(tagger, "tag", sentence, constrain=constrain)
        assert_like_batch(tagger, "tag", sentence, constrain=constrain, posterior=True)
        assert_like_batch(tagger, "marginals", sentence, constrain=constrain)
        assert_like_batch(tagger, "chunks", sentence, constrain=constrain)
        for count in (1, 3, MOST_PATHS, MOST_PATHS + 1):
            assert_like_batch(tagger, "nbest", sentence, count, constrain=constrain)
    for count in (2, 99):
        assert_like_batch(tagger, "top", sentence, count)


@pytest.mark.parametrize("constrain", [["O"], ["O", "alien"], ["O", 1], ["O", []], "OO", ["O", "I-X"]])
def test_bad_constraints_get_the_error_of_a_batch(either_way, constrain):
    tagger = random_tagger("enriched", 0.37)
    with pytest.raises(InputError):
        tagger.tag(["a", "b"], constrain=constrain)
    assert_like_batch(tagger, "tag", ["a", "b"], constrain=constrain)


@pytest.mark.parametrize("scale", [0.37, 40])  # At the larger, only some sentences need logarithms.
@settings(max_examples=15, deadline=None)
@given(st.lists(WORDS, min_size=1, max_size=4))
def test_a_text_of_several_sentences(either_way, scale, sentences):
    tagger = random_tagger("enriched", scale)
    decoder, shortcut = tagger._decoder, tagger._shortcut
    data = tagger._encoder.encode(sentences)
    tokens = data.offsets[-1]
    nodes = decoder.scorer.node_scores(data, 0, tokens, decoder.scorer.sums(data, 0, tokens, data.offsets))
    shortcut.offsets[: len(data.offsets)] = data.offsets
    shortcut.nodes[:] = np.nan  # Neither the padding nor what follows the text may matter.
    own_rows, rows = (table.reshape(-1, decoder.chain.stride) for table in (shortcut.nodes, nodes))
    own_rows[:tokens, : decoder.chain.labels] = rows[:, : decoder.chain.labels]
    shortcut.decode(len(sentences))

    ((_, batch),) = decoder.batches(data)
    assert shortcut.chunks() == list(zip(*batch.chunks(batch.best_path), strict=True))
    assert shortcut.named_marginals() == batch.named_marginals()
    assert shortcut.ranked_paths(4) == tagger.nbest_batch(sentences, 4)
    assert shortcut.states(posterior=True).tolist() == batch.posterior_path().tolist()
    assert shortcut.states().tolist() == batch.best_path.tolist()


@pytest.mark.parametrize("excess", [0, 1])
def test_a_sentence_at_the_capacity_of_the_buffers(excess):
    tagger = random_tagger("enriched", 0.37)
    sentence = list("abcaab" * 1000)[: tagger._shortcut.most_tokens + excess]
    assert bool(tagger._decoded(sentence, None)) == (not excess)
    for name, *arguments in (["tag"], ["marginals"], ["chunks"], ["nbest", MOST_PATHS]):
        assert_like_batch(tagger, name, sentence, *arguments)


def test_each_thread_has_its_own_buffers():
    tagger = random_tagger("plain", 0.37)
    sentences = [list(map(str, np.random.default_rng(k).choice(list("abc"), 1 + k % 50))) for k in range(400)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.chunks, sentences)) == tagger.chunks_batch(sentences)
        assert list(pool.map(tagger.marginals, sentences)) == tagger.marginals_batch(sentences)


def test_a_model_of_dicts(either_way):
    corpus = [[({"word": word}, label) for word, label in CORPUS[0]]]
    model = train(corpus, iterations=3)._model
    tagger, stand_in = Tagger(model), pycrfsuite.Tagger()
    sentence = [token for token, _ in corpus[0]]
    assert tagger._decoded(sentence, None)
    for name, *arguments in (["tag"], ["marginals"], ["chunks"], ["nbest", 3], ["top", 2]):
        assert_like_batch(tagger, name, sentence, *arguments)
    stand_in.use(model)
    assert stand_in.tag(sentence) == tagger.tag(sentence)
    assert stand_in.marginal("O", 3) == tagger.marginals_batch([sentence])[0][3]["O"]


TEXTS = st.lists(st.sampled_from(["a", "b", "c", " ", ". ", "A", "\n", "\u2019", "e\u0301", "\ud83d"])).map(
    "".join
)


@settings(max_examples=60, deadline=None)
@given(TEXTS)
def test_one_text_gives_the_spans_that_a_batch_does(either_way, text):
    tagger = random_tagger("plain", 0.37)
    assert tagger._texts._span_shortcut.spans("a b. A c", None) is not None
    assert_like_batch(tagger, "spans", text)


@cache
def segmenter():
    rows = [[("a", "B"), ("b", "E"), ("c", "S"), ("a", "B"), ("a", "M"), ("b", "E")]]
    return train(rows, "U0:%x[0,0]\nU1:%x[1,0]\nB\n")


@settings(max_examples=60, deadline=None)
@given(TEXTS)
def test_one_text_gives_the_words_that_a_batch_does(either_way, text):
    assert segmenter()._texts._word_shortcut.words("abc") == ["ab", "c"]
    assert_like_batch(segmenter(), "segment", text)
