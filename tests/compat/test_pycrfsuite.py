"""Our python-crfsuite, beside the real one."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crftool
from crftool import pycrfsuite as ours

from support import TEST, TRAIN, features_of, joined, sentences_of

real = pytest.importorskip("pycrfsuite")

LEARNED, UNSEEN = (sentences_of(path.read_text()) for path in (TRAIN, TEST))


def trainer_of(package, *arguments, **options):
    trainer = package.Trainer(*arguments, **{"verbose": False} | options)
    for rows in LEARNED:
        trainer.append(features_of(rows), [row[-1] for row in rows])
    return trainer


def opened(package, path):
    tagger = package.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.fixture(scope="module", params=[real, ours], ids=["written-by-them", "written-by-us"])
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("crfsuite") / "model.crfsuite"
    trainer_of(request.param, params={"c1": 0.01, "c2": 0.01, "max_iterations": 60}).train(str(path))
    return path


def test_a_model_gives_the_same_answers_in_both(model):
    mine, theirs = opened(ours, model), opened(real, model)
    assert mine.labels() == theirs.labels()
    for rows in (*UNSEEN, joined(UNSEEN)):
        labels = mine.tag(features_of(rows))
        assert labels == theirs.tag(features_of(rows)) == mine.tag()
        assert mine.probability(labels) == pytest.approx(theirs.probability(labels), abs=1e-5)
        cells = [(label, t) for label in mine.labels() for t in range(len(rows))]
        assert max(abs(mine.marginal(*cell) - theirs.marginal(*cell)) for cell in cells) < 1e-5


def test_info_and_dump_are_the_same_in_both(model, tmp_path):
    assert vars(opened(ours, model).info()) == vars(opened(real, model).info())
    for package in (ours, real):
        opened(package, model).dump(str(tmp_path / package.__name__))
    assert (tmp_path / ours.__name__).read_bytes() == (tmp_path / real.__name__).read_bytes()


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=40), min_size=1, unique=True))
def test_crfsuite_finds_every_string_that_we_write(tmp_path, names):
    tokens, labels = [[name] for name in names], [f"{name}!" for name in names]
    trainer = ours.Trainer(params={"c2": 0.01}, verbose=False)
    for token, label in zip(tokens, labels, strict=True):
        trainer.append([token], [label])
    trainer.train(tmp_path / "model")
    tagger = opened(real, tmp_path / "model")
    for token, label in zip(tokens, labels, strict=True):
        assert tagger.tag([token]) == [label]
        assert tagger.marginal(label, 0) > 0.5


@pytest.mark.parametrize("algorithm", ["lbfgs", "L2SGD", "averaged-perceptron", "pa", "arow"])
def test_parameters_and_their_defaults_are_the_same(algorithm):
    mine, theirs = ours.Trainer(algorithm), real.Trainer(algorithm)
    for changes in ({}, {"feature.minfreq": "2", "feature.possible_states": 1, "max_iterations": 7.0}):
        for trainer in (mine, theirs):
            trainer.set_params(changes)
        assert repr(mine.get_params()) == repr(theirs.get_params())


MISUSES = [
    lambda package, tagger: package.Tagger().open("missing"),
    lambda package, tagger: package.Tagger().open(__file__),
    lambda package, tagger: package.Tagger().open_inmemory(b"lCRF, and no more"),
    lambda package, tagger: package.Tagger().labels(),
    lambda package, tagger: package.Tagger().info(),
    lambda package, tagger: tagger.marginal("B-NP", 1),
    lambda package, tagger: tagger.marginal("B-NP", -1),
    lambda package, tagger: tagger.marginal("alien", 0),
    lambda package, tagger: tagger.probability(["O", "O"]),
    lambda package, tagger: tagger.probability(["alien"]),
    lambda package, tagger: package.Trainer("newton"),
    lambda package, tagger: package.Trainer("ap").set("c1", 1),
    lambda package, tagger: package.Trainer().help("gamma"),
    lambda package, tagger: package.Trainer().append([["a"]], []),
]


@pytest.mark.parametrize("misuse", MISUSES)
def test_misuse_raises_what_it_does_there(model, misuse):
    def raised(package):
        tagger = opened(package, model)
        tagger.set([["bias"]])
        with pytest.raises((OSError, ValueError, RuntimeError)) as caught:
            misuse(package, tagger)
        return caught.value

    assert isinstance(raised(ours), type(raised(real)))


def test_item_sequences_are_the_same_and_can_be_tagged(model):
    tokens = [*features_of(UNSEEN[0]), ["a", b"b"], {"x": {"y": {"z"}, "w": -0.1}, "nul": "a\0b"}]
    assert ours.ItemSequence(tokens).items() == real.ItemSequence(tokens).items()
    assert opened(ours, model).tag(ours.ItemSequence(tokens)) == opened(real, model).tag(iter(tokens))


def test_a_sequence_may_change_once_it_is_given(model):
    tagger, tokens = opened(ours, model), features_of(UNSEEN[0])
    labels = tagger.tag(tokens)
    tagger.set(tokens)
    tokens[0].clear()
    tokens.pop()
    assert tagger.tag() == labels


def test_a_held_out_group_is_scored_as_there(capsys):
    def last_pass(package):
        trainer = trainer_of(package, params={"delta": 1e-7}, verbose=package is ours)
        for rows in UNSEEN:
            trainer.append(features_of(rows), [row[-1] for row in rows], 3)
        trainer.train("", holdout=3)
        return trainer.logparser.last_iteration

    mine, theirs = last_pass(ours), last_pass(real)
    for name in ("loss", "feature_norm", "active_features", "item_accuracy", "instance_accuracy", "avg_f1"):
        assert mine[name] == pytest.approx(theirs[name], rel=2e-3)
    assert {x: s[:3] for x, s in mine["scores"].items()} == {x: s[:3] for x, s in theirs["scores"].items()}
    log = capsys.readouterr().out
    assert float(re.findall(r"Loss: (\S+)", log)[-1]) == pytest.approx(mine["loss"])
    assert set(re.findall(r"accuracy: \d+ / (\d+)", log)) == {str(len(UNSEEN)), str(len(joined(UNSEEN)))}


def test_a_model_reaches_a_temporary_file_that_is_open():
    with tempfile.NamedTemporaryFile() as file:
        trainer_of(ours, "ap").train(file.name)
        with ours.Tagger().open_inmemory(file.read()) as tagger:
            assert tagger.tag(features_of(LEARNED[0])) == [row[-1] for row in LEARNED[0]]


def test_no_file_is_lost_to_a_slip(cli, model, caplog):
    before = model.read_bytes()
    ours.Trainer().train(model)
    assert "no model was written" in caplog.text
    with pytest.raises(ValueError, match="is a model"):
        opened(ours, model).dump(model)
    assert model.read_bytes() == before
    Path("corpus").write_text("precious")
    with pytest.raises(crftool.CrftoolError, match="not a model"):
        trainer_of(ours).train("corpus")


def test_a_model_with_a_template_is_refused(chunker):
    with pytest.raises(ValueError, match=r"crftool\.load"):
        ours.Tagger().open(chunker)


def test_tagging_needs_neither_scikit_learn_nor_the_learners(model):
    program = f"""
import sys
from crftool import pycrfsuite
with pycrfsuite.Tagger().open({str(model)!r}) as tagger:
    assert len(tagger.tag([["bias"]])) == 1
assert not {{"sklearn", "numba", "crftool.learners"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("algorithm", ["ap", "pa", "arow", "l2sgd"])
@pytest.mark.parametrize("package", [ours, real])
def test_no_iterations_give_an_untrained_model(cli, algorithm, package):
    trainer, tagger = package.Trainer(algorithm, {"max_iterations": 0}, verbose=False), package.Tagger()
    trainer.append([["a"], ["b"]], ["X", "Y"])
    trainer.train("model")
    tagger.open("model")
    assert (trainer.logparser.iterations, tagger.info().state_features) == ([], {})
    assert (tagger.labels(), tagger.tag([["a"], ["b"]])) == (["X", "Y"], ["X", "X"])


def test_progress_and_a_failure_to_start_reach_their_methods(cli):
    events = []

    class Listener(ours.Trainer):
        def on_featgen_progress(self, log, percent):
            super().on_featgen_progress(log, percent)
            events.append(percent)

        def on_prepare_error(self, log):
            super().on_prepare_error(log)
            events.append("error")

    trainer = Listener()
    trainer.train("model")
    trainer.append([["a"], ["b"]], ["X", "Y"])
    trainer.train("model")
    assert events == ["error", 0, 100]
