"""Data that is nested too deeply, or not deeply enough, is refused with the shape that is expected."""

import numpy as np
import pytest

import crftool
from crftool import pycrfsuite
from crftool.sklearn_crfsuite import metrics

X, Y = [[{"w": "ada"}, {"w": "left"}], [{"w": "bo"}]], [["B-PER", "O"], ["B-PER"]]
METHODS = {"tag": (), "marginals": (), "nbest": (2,), "top": (2,), "chunks": (), "explain": ()}
METRICS = [getattr(metrics, name) for name in dir(metrics) if name.endswith(("_score", "_report"))]


@pytest.fixture(scope="module")
def words(recogniser):
    return crftool.load(recogniser)


@pytest.fixture(scope="module")
def crf():
    return crftool.CRF().fit(X, Y)


def refusal(call, *arguments):
    with pytest.raises(crftool.CrftoolError) as caught:
        call(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "batch",
    [
        [["Juan", "vive"], ["Ana", "es"]],
        [("Juan", "vive"), ("Ana", "es", "alta")],
        [["Juan", "vive", "en", "Lima", "."]],
        [["我", "爱"], ["你", "好"]],
    ],
)
def test_sentences_of_words_are_not_taken_for_rows(words, method, batch):
    words.tag([("Juan", "O"), ("vive", "O")])  # Rows of this width now go straight in.
    said = refusal(getattr(words, method), batch, *METHODS[method])
    assert "must be a list of words" in said and "tag_batch" in said
    assert list(map(len, words.tag_batch(batch))) == list(map(len, batch))


@pytest.mark.parametrize(
    "further",
    [["O"], ["_"], ["B-NEW"], ["NNP"], ["7"], ["lemma", "O"], ["lemma", "NNP"], ["a", "b", "c", "O"]],
)
def test_rows_may_have_further_columns(words, further):
    sentence = ["Ferries", "leave", "Oslo"]
    for _ in range(2):
        assert words.tag([[word, *further] for word in sentence]) == words.tag(sentence)


def test_columns_that_training_had_may_hold_words():
    corpus = [[("Ada", "ada", "B-PER"), ("went", "go", "O")]] * 5
    assert crftool.train(corpus, "U0:%x[0,0]\nB\n").tag([("Ada", "ada"), ("went", "go")]) == ["B-PER", "O"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sentence", ["Ada left", None, 3, {"Ada": 1}, {"Ada"}, [[["Ada", "O"]]]], ids=repr)
def test_what_is_no_sentence_is_refused(words, method, sentence):
    assert "a sentence must be a list of tokens" in refusal(
        getattr(words, method), sentence, *METHODS[method]
    )


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"explain"}))
@pytest.mark.parametrize("batch", ["Ada", None, ["Ada", "left"], [1, 2], [{"w": "Ada"}]], ids=repr)
def test_what_is_no_batch_is_refused(words, method, batch):
    assert "a list of sequences" in refusal(getattr(words, f"{method}_batch"), batch, *METHODS[method])


def test_any_ordered_container_will_do(words, crf):
    class Lazy:
        def __getitem__(self, index):
            return iter(X[index])

    sentence = ["Ferries", "leave", "Oslo"]
    assert words.tag(iter(sentence)) == words.tag(np.array(sentence)) == words.tag(sentence)
    assert crf.predict(Lazy()) == crftool.CRF().fit(Lazy(), iter(Y)).predict(X) == crf.predict(X)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.ones((4, 3)), np.array([0, 1, 0, 1])),
        (X[0], Y[0]),
        (X, ["B-PER", "O", "B-PER"]),
        (X, [0, 1]),
        (X, None),
        (None, Y),
    ],
)
def test_the_estimator_names_the_shape(crf, x, y):
    assert "a list of sequences" in refusal(crftool.CRF().fit, x, y)
    assert "must be a" in refusal(crf.score, x, y)


def test_one_sequence_and_a_batch_are_not_confused(crf):
    for call in (crf.predict, crf.predict_marginals):
        assert "a list of sequences" in refusal(call, X[0])
    tagger = crf.tagger_
    for call in (
        crf.predict_single,
        crf.predict_marginals_single,
        tagger.tag,
        tagger.set,
        pycrfsuite.ItemSequence,
    ):
        assert "this is a list of sentences" in refusal(call, X)
        assert "a list of tokens" in refusal(call, X[0][0])
    assert "this is a list of sentences" in refusal(pycrfsuite.Trainer().append, X, Y)
    assert "labels must be a list" in refusal(pycrfsuite.Trainer().append, X[1], 1)


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.__name__)
@pytest.mark.parametrize(
    "pair",
    [
        (np.array([1, 0]), np.array([1, 0])),
        (["B-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"]),
        (Y, Y[:1]),
        (Y, None),
    ],
)
def test_metrics_name_the_shape(metric, pair):
    beta = [1] if metric is metrics.flat_fbeta_score else []
    assert "a list of sequences" in refusal(metric, *pair, *beta)


def test_metrics_do_not_score_labels_against_other_tokens():
    assert "sequence 1 has 2 true and 1 predicted" in refusal(metrics.flat_accuracy_score, Y, Y[::-1])


def test_a_string_still_stands_for_labels_of_one_letter():
    crf = crftool.CRF(c2=0.01).fit(X, ["BE", "S"])
    assert crf.score(X, ["BE", "S"]) == metrics.flat_accuracy_score(["BE", "S"], crf.predict(X)) == 1
