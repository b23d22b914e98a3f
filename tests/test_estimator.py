import pickle

import numpy as np
import pytest
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import crftool

from support import TRAIN, sentences_of

SENTENCES = sentences_of(TRAIN.read_text())[:120]
X = [
    [
        {"bias": 1.0, "word": word, "tag": tag, "title": word.istitle(), "length": len(word) / 5 - 0.7}
        for word, tag, _ in rows
    ]
    for rows in SENTENCES
]
Y = [[row[-1] for row in rows] for rows in SENTENCES]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"c2": 0.1, "all_possible_transitions": True},
        {"all_possible_states": True},
        {"min_freq": 2, "all_possible_states": True},
        {"c1": 0.2, "c2": 0.1},
    ],
    ids=str,
)
def test_parameters_mean_what_they_do_in_sklearn_crfsuite(options):
    ours, peer = (
        crftool.CRF(**options).fit(X, Y),
        sklearn_crfsuite.CRF(epsilon=1e-8, delta=1e-9, **options).fit(X, Y),
    )
    assert ours.objective_ == pytest.approx(peer.training_log_.last_iteration["loss"], rel=1e-4)
    assert ours.classes_ == peer.classes_
    for name in ("state_features_", "transition_features_"):
        mine, theirs = getattr(ours, name), getattr(peer, name)
        assert max(abs(mine.get(key, 0) - theirs.get(key, 0)) for key in {*mine, *theirs}) < 0.03
    for token, peers in zip(ours.predict_marginals(X)[0], peer.predict_marginals(X)[0], strict=True):
        assert token == pytest.approx(peers, abs=2e-3)
    assert ours.score(X, Y) == pytest.approx(peer.score(X, Y), abs=2e-3)


@pytest.mark.parametrize("c", [None, 0.01, 0.1])
def test_c_bounds_each_step_of_pa_as_there(c):
    """One sentence leaves no order to choose. The peer's mean also counts the zeros that it starts from."""
    x, y, passes = [[*X[0], *X[1], *X[2]]], [[*Y[0], *Y[1], *Y[2]]], 6
    x = [[{key: value for key, value in token.items() if key != "length"} for token in x[0]]]
    ours, peer = (
        kind("pa", c=c, max_iterations=passes).fit(x, y) for kind in (crftool.CRF, sklearn_crfsuite.CRF)
    )
    expected = {key: weight * (passes + 1) / passes for key, weight in peer.state_features_.items()}
    assert ours.state_features_ == pytest.approx(expected, abs=1e-5)


def with_feature(value_of):
    return [[{**token, "length": value_of(token["word"])} for token in tokens] for tokens in X]


@pytest.mark.parametrize("options", [{}, {"c1": 0.1, "c2": 0.1}, {"algorithm": "l2sgd"}], ids=str)
def test_the_optimum_is_reached_at_any_scale_of_values(options):
    """From a scale of 10 on, the feature's weights cost next to nothing, so the optimum stays put."""
    peer = sklearn_crfsuite.CRF(
        **options | {"algorithm": "lbfgs"}, epsilon=1e-9, delta=1e-10, max_iterations=5000
    )
    optimum = peer.fit(with_feature(lambda word: 10 * len(word)), Y).training_log_.last_iteration["loss"]
    for scale in (1e2, 1e6, 1e12):
        ours = crftool.CRF(**options).fit(with_feature(lambda word, scale=scale: scale * len(word)), Y)
        assert ours.objective_ == pytest.approx(optimum, rel=0.1 if "algorithm" in options else 1e-3)


def test_years_do_not_slow_it():
    years = with_feature(lambda word: 1990 + 3 * len(word))
    ours, thorough = (crftool.CRF(delta=delta).fit(years, Y) for delta in (None, 1e-9))
    assert ours.n_iter_ < 60
    assert ours.objective_ == pytest.approx(thorough.objective_, rel=1e-3)


@pytest.mark.parametrize("container", [list, tuple, np.array])
def test_a_list_of_numbers_is_a_vector(container):
    vectors = with_feature(lambda word: container([len(word) / 5, -0.5, word.count("e")]))
    spelled = with_feature(lambda word: {"0": len(word) / 5, "1": -0.5, "2": word.count("e")})
    ours, expected = (crftool.CRF().fit(x, Y) for x in (vectors, spelled))
    assert ours.state_features_ == expected.state_features_
    assert "length:2" in ours.attributes_


def test_lists_and_nested_dicts_name_attributes_as_there():
    tokens = [{"a": {"b": "c", "d": 2.0}, "e": ["f", "g"], "h": {"i"}}, ["j", "k"]]
    expected = sklearn_crfsuite.CRF().fit([tokens], [["X", "Y"]]).attributes_
    assert sorted(crftool.CRF().fit([tokens], [["X", "Y"]]).attributes_) == sorted(expected)


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa"])
def test_each_algorithm_fits_and_survives_pickling(algorithm):
    fitted = pickle.loads(pickle.dumps(clone(crftool.CRF(algorithm)).fit(X, Y)))
    assert fitted.score(X, Y) > 0.93
    assert [len(labels) for labels in fitted.predict([[], [{"unseen": "x"}, {}]])] == [0, 2]


def test_grid_search_in_parallel():
    search = GridSearchCV(crftool.CRF(), {"c2": [0.1, 1000]}, cv=2, n_jobs=2, error_score="raise").fit(X, Y)
    assert search.best_params_ == {"c2": 0.1}


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        crftool.CRF().predict(X)
    for tokens, cause in (
        ([{"x": np.nan}], "usable"),
        ([{"x": None}], "give a string"),
        ([{"x": ["a", 0.5]}], "flat list of numbers"),
        ([{"x": {0.5}}], "flat list of numbers"),
        ([{"x": np.ones((2, 2))}], "flat list of numbers"),
        (["word"], "one string"),
        ([], "same"),
    ):
        with pytest.raises(crftool.CrftoolError, match=cause):
            crftool.CRF().fit([tokens], [["A"]])


def test_labels_and_cut_offs_that_cannot_work_are_named():
    with pytest.raises(crftool.CrftoolError, match="strings"):
        crftool.CRF().fit([[{"x": 1}]], [[0]])
    with pytest.raises(crftool.CrftoolError, match="min_freq"):
        crftool.CRF(min_freq=1e6).fit(X, Y)
