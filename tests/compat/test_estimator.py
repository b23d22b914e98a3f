import gc
import inspect
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

import crftool
from crftool import pycrfsuite
from crftool.sklearn_crfsuite import metrics, scorers

from support import ROOT, TRAIN, sentences_of

sklearn_crfsuite = pytest.importorskip("sklearn_crfsuite")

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


ONLINE = [
    {"algorithm": "ap"},
    {"algorithm": "ap", "epsilon": 0.5},
    *({"algorithm": "pa", "pa_type": kind, "c": c} for kind in (0, 1, 2) for c in (None, 0.01)),
    {"algorithm": "pa", "error_sensitive": False},
    {"algorithm": "pa", "averaging": False},
    {"algorithm": "arow"},
    {"algorithm": "arow", "variance": 0.1, "gamma": 5},
    {"algorithm": "arow", "all_possible_states": True, "all_possible_transitions": True},
]


@pytest.mark.parametrize("options", ONLINE, ids=str)
def test_online_learners_take_the_steps_that_crfsuites_do(options):
    """One sentence leaves no order to choose, and odd values leave no paths tied but at the start."""
    random, y = np.random.default_rng(0), [[*Y[0], *Y[1], *Y[2]]]
    x = [[{**token, "length": random.random()} for token in (*X[0], *X[1], *X[2])]]
    ours, peer = (kind(max_iterations=6, **options).fit(x, y) for kind in (crftool.CRF, sklearn_crfsuite.CRF))
    losses = [[each["loss"] for each in crf.training_log_.iterations] for crf in (ours, peer)]
    assert losses[0] == pytest.approx(losses[1][: len(losses[0])], rel=1e-3)
    passes, is_averaged = len(losses[1]), options["algorithm"] != "arow" and "averaging" not in options
    assert ours.n_iter_ == passes or not any(losses[1][ours.n_iter_ :])
    scale = (passes + 1) / passes if is_averaged else 1  # the peer's mean also counts the zeros at the start
    mine, theirs = ours.state_features_, peer.state_features_
    assert max(abs(mine.get(key, 0) - scale * theirs.get(key, 0)) for key in {*mine, *theirs}) < 1e-4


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


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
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


@pytest.fixture(scope="module")
def fitted():
    return crftool.CRF(c1=np.float64(0.1), all_possible_transitions=True).fit(X, Y, X[:20], Y[:20])


def test_it_has_the_peers_parameters_in_their_order_and_its_attributes(fitted):
    ours, theirs = (list(inspect.signature(kind).parameters) for kind in (crftool.CRF, sklearn_crfsuite.CRF))
    assert ours[: len(theirs)] == theirs
    for name in (name for name in dir(sklearn_crfsuite.CRF()) if name[0] != "_" and name[-1] == "_"):
        assert getattr(crftool.CRF(), name) is None
        assert getattr(fitted, name)
    assert fitted.state_features_ is fitted.state_features_


def test_held_out_data_is_scored_and_teaches_nothing(fitted):
    assert fitted.state_features_ == clone(fitted).fit(X, Y).state_features_
    last, guesses = fitted.training_log_.last_iteration, fitted.predict(X[:20])
    assert last["item_accuracy_float"] == pytest.approx(metrics.flat_accuracy_score(Y[:20], guesses))
    assert last["instance_accuracy_float"] == metrics.sequence_accuracy_score(Y[:20], guesses)
    f1 = metrics.flat_f1_score(Y[:20], guesses, labels=["B-NP"], average="macro")
    assert last["scores"]["B-NP"].f1 == pytest.approx(f1)
    with pytest.raises(ValueError, match="both"):
        crftool.CRF().fit(X, Y, X)


def test_it_is_saved_without_pickle(fitted, tmp_path):
    fitted.save(tmp_path / "ours")
    loaded = crftool.CRF.load(tmp_path / "ours")
    assert (loaded.get_params(), loaded.objective_) == (fitted.get_params(), fitted.objective_)
    assert loaded.predict_marginals(X) == fitted.predict_marginals(X)

    fitted.save(tmp_path / "theirs", "crfsuite")
    assert (tmp_path / "theirs").stat().st_size == fitted.size_
    for kind in (crftool.CRF, sklearn_crfsuite.CRF):
        other = kind(model_filename=str(tmp_path / "theirs"))
        assert list(map(list, other.predict(X))) == fitted.predict(X)
        assert (other.state_features_, other.attributes_) == (fitted.state_features_, fitted.attributes_)


def test_the_model_of_the_first_releases_estimator_opens():
    crf = crftool.CRF.load(ROOT / "tests/model/files/saved_models/estimator-v1.crf")
    assert crf.predict([[{"word": "to"}, {"word": "Oslo", "size": 2}]]) == [["O", "LOC"]]
    assert crf.state_features_["word:Oslo", "LOC"] > 0


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_temporary_model_file_is_made_on_demand(tmp_path, monkeypatch, is_kept):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    crf = crftool.CRF(keep_tempfiles=is_kept).fit(X[:5], Y[:5])
    assert not list(tmp_path.iterdir())
    path = Path(crf.modelfile.name)
    assert path.read_bytes().startswith(b"lCRF")
    del crf
    gc.collect()
    assert path.exists() == is_kept


def test_cross_validation_predicts_and_scores():
    guesses = cross_val_predict(crftool.CRF(), X, Y, cv=2)
    assert list(guesses[:60]) == crftool.CRF().fit(X[60:], Y[60:]).predict(X[:60])
    first, _ = cross_val_score(crftool.CRF(), X, Y, cv=2, scoring=scorers.sequence_accuracy)
    assert first == metrics.sequence_accuracy_score(Y[:60], guesses[:60]) > 0


def test_a_trainer_of_ones_own_hears_of_each_pass():
    heard = []

    class Listener(pycrfsuite.Trainer):
        def on_iteration(self, log, info):
            heard.append(info["num"])

    crftool.CRF("ap", max_iterations=3, trainer_cls=Listener, verbose=True).fit(X, Y)
    assert heard == [1, 2, 3]


def test_a_penalty_that_does_not_apply_is_refused_and_another_parameter_is_named(caplog):
    with pytest.raises(ValueError, match="do not apply"):
        crftool.CRF("ap", c2=1).fit(X, Y)
    crftool.CRF(gamma=2, num_memories=3).fit(X[:5], Y[:5])
    assert "gamma does not apply" in caplog.text and "num_memories" not in caplog.text


@pytest.mark.parametrize("hiding", ["", "sys.meta_path.insert(0, Hider())"])
def test_eli5_shows_its_weights_with_or_without_the_peer(hiding):
    program = f"""
import sys
class Hider:
    def find_spec(self, name, *_):
        if name == "sklearn_crfsuite":
            raise ModuleNotFoundError(name)
{hiding}
from crftool import sklearn_crfsuite
import eli5
crf = sklearn_crfsuite.CRF().fit([[{{"word": "to"}}, {{"word": "Oslo"}}]], [["O", "LOC"]])
print(eli5.format_as_text(eli5.explain_weights(crf)))
"""
    table = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "word:Oslo" in table and "Transition features" in table


@pytest.mark.parametrize(
    "options", [{"random_state": None}, {"random_state": np.random.RandomState(1)}, {"c2": Decimal("0.5")}]
)
def test_any_usual_value_of_a_parameter_fits_and_pickles(options):
    assert pickle.loads(pickle.dumps(crftool.CRF(**options).fit(X[:9], Y[:9]))).score(X[:9], Y[:9]) > 0.7


@pytest.mark.parametrize("options", [{"c2": -1}, {"c": 0}, {"pa_type": 5}, {"max_iterations": -1}], ids=str)
def test_a_value_out_of_range_is_refused_in_the_users_words(options):
    [(name, value)] = options.items()
    with pytest.raises(ValueError, match=f"parameter {name.removeprefix('pa_')} .* not {value}"):
        crftool.CRF("lbfgs" if name == "c2" else "pa", **options).fit(X, Y)


def test_the_model_in_use_is_the_one_that_modelfile_names(tmp_path):
    for name in "ab":
        crftool.CRF(model_filename=tmp_path / name).fit([[["x"]]], [[name]])
    crf = crftool.CRF(model_filename=tmp_path / "a")
    assert crf.classes_ == ["a"] and crf.set_params(model_filename=tmp_path / "b").classes_ == ["b"]
    crf = crftool.CRF().fit([[["x"]]], [["c"]]).set_params(model_filename=tmp_path / "a")
    assert crf.classes_ == crftool.CRF.load(crf.modelfile.name).classes_ == ["c"]
