from dataclasses import replace

import numpy as np
import pytest

import crftool
from crftool.corpus.sentences import Sentences
from crftool.kernels.lattices.gold import UNKNOWN, Targets
from crftool.learning import tuning
from crftool.learning.data.held_out import HeldOut

from support import MIXED, SMALL, TEST, TRAIN, joined, retrained, sentences_of, training_of


def hidden(data, share, first=0):
    """The data, with that share of the labels from token `first` on unknown."""
    is_hidden = np.random.default_rng(0).random(data.tokens) < share
    is_hidden[:first] = False
    return replace(data, targets=Targets(np.where(is_hidden, np.int32(UNKNOWN), data.targets.codes)))


def accuracy(model, corpus):
    guesses = crftool.Tagger(model).tag_batch([[row[:-1] for row in rows] for rows in corpus])
    return np.mean(np.concatenate(guesses) == [row[-1] for rows in corpus for row in rows])


@pytest.mark.parametrize("template", [SMALL, MIXED], ids=["U", "B"])
@pytest.mark.parametrize("options", [{}, {"sparse": True}, {"l1": 0.2, "l2": 0.5}], ids=str)
def test_the_learners_agree_on_the_optimum(template, options):
    whole = training_of(TRAIN, template)
    data = hidden(whole.task.data, 0.3)
    auto, lbfgs, sgd = (
        retrained(whole, data, **options, **own).finish().training
        for own in ({}, {"learner": "lbfgs"}, {"learner": "sgd", "iterations": 100})
    )
    assert auto["learner"] == "dual"
    assert auto["objective"] == pytest.approx(lbfgs["objective"], rel=1e-4)
    assert 0.999 * lbfgs["objective"] < sgd["objective"] < 1.1 * lbfgs["objective"]


@pytest.mark.parametrize("kind", ["crf", "cnf", "neural", "wsabie"])
def test_every_type_learns_from_half_the_labels(kind):
    whole = training_of(TRAIN, "chunking", type=kind)
    model = retrained(whole, hidden(whole.task.data, 0.5), type=kind).finish()
    assert accuracy(model, sentences_of(TEST.read_text())) > 0.8


def test_without_transitions_an_unknown_token_might_as_well_be_absent():
    rows, template = joined(sentences_of(TRAIN.read_text())), "U0:%x[0,0]\nU1:%x[0,1]\n"
    whole = training_of([[row] for row in rows], template)
    data = hidden(whole.task.data, 0.5)
    summed, dropped = (
        retrained(whole, each, tolerance=1e-8).finish()
        for each in (data, data.subset(np.flatnonzero(data.targets.is_single)))
    )
    np.testing.assert_allclose(summed.nodes.weights, dropped.nodes.weights, atol=2e-3)


def test_sparse_weights_are_for_what_the_known_labels_allow():
    whole = training_of([list(zip("abcde", "XYZXY", strict=True))], "U:%x[0,0]\nB\n")
    allowed = np.array([[1, 0, 0], [0, 1, 1], [0, 1, 0]], bool)
    data = replace(whole.task.data, targets=Targets.of_sets(np.array([0, 1, UNKNOWN, 2, 2]), allowed))
    model = retrained(whole, data, sparse=True).finish()
    letters = model.features.nodes.strings.as_texts()
    rows = dict(zip(letters, (model.nodes.rows() != 0).tolist(), strict=True))
    assert [rows[f"U:{letter}"] for letter in "abcde"] == [
        [1, 0, 0],
        [0, 1, 1],
        [0, 0, 0],
        [0, 1, 0],
        [0, 1, 0],
    ]
    assert (model.edges.rows().reshape(3, 3) != 0).tolist() == [[0, 1, 1], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize("learner", ["mira", "pa", "perceptron"])
def test_learners_that_need_one_gold_path_refuse(learner):
    whole = training_of(TRAIN, SMALL)
    with pytest.raises(crftool.CrftoolError, match="some are unknown; use dual, lbfgs or sgd"):
        retrained(whole, hidden(whole.task.data, 0.1), learner=learner)


def test_a_corpus_without_any_label_is_refused():
    whole = training_of(TRAIN, SMALL)
    with pytest.raises(crftool.CrftoolError, match="no token has a known label"):
        retrained(whole, hidden(whole.task.data, 1))


def test_held_out_scores_leave_unknown_tokens_out():
    labels = ["B-X", "I-X", "I-X", "O", "B-Y"]
    training = training_of([list(zip("abcde", labels, strict=True))] * 20, "U:%x[0,0]\nB\n")
    model, task = training.finish(), training.task
    _, held = next(tuning.cross_validation(task, 20, seed=0))
    codes = held.gold.codes.copy()
    codes[[1, 4]] = UNKNOWN, codes[0]
    scores = HeldOut(held.data, replace(held.gold, codes=codes)).evaluate(model)
    assert scores.accuracy == 3 / 4
    assert scores.f1 == 2 / 3  # of the two known parts of X, and the last token


def test_a_fold_knows_a_label_whose_states_are_in_doubt():
    whole = training_of(TRAIN, SMALL, scheme="iobes")
    labels, data = whole.task.labels, whole.task.data
    names = hidden(
        replace(data, targets=Targets(labels.name_of_state[data.targets.codes])), 0.3
    ).targets.codes
    allowed = np.arange(len(labels.names))[:, None] == labels.name_of_state
    data = replace(data, targets=Targets.of_sets(names, allowed))
    folds = tuning.cross_validation(replace(whole.task, data=data), 3, seed=0)
    assert sorted(np.concatenate([held.gold.codes for _, held in folds])) == sorted(names)


def test_half_labelled_spanish_closes_most_of_the_gap(shared):
    train, test = (
        sentences_of((shared / "data/conll2002" / name).read_text("utf-8"))
        for name in ("esp.train", "esp.testa")
    )
    few, whole = training_of(train[:300], "ner"), training_of(train[:2300], "ner")
    partial = retrained(whole, hidden(whole.task.data, 0.5, first=few.task.data.tokens))
    low, reached, high = (
        HeldOut.of(Sentences.of(test), each.task).evaluate(each.finish()).f1 for each in (few, partial, whole)
    )
    assert reached - low >= 0.65 * (high - low) > 0.05


def test_an_unknown_label_leaves_its_neighbours_place_open_only_within_the_sentence():
    corpus = [
        [("a", "O"), ("b", "B-X")],
        [("c", "_"), ("d", "B-X"), ("e", "I-X"), ("f", "_")],
        [("g", "B-X")],
    ]
    gold = training_of(corpus, "U:%x[0,0]\nB\n", scheme="iobes").task.data.targets.codes
    assert (gold < UNKNOWN).tolist() == [False, False, False, True, True, False, False]
