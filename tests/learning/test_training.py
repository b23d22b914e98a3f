import json
import re
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftool
from crftool.base.threads import Workers
from crftool.learning import plan, tuning
from crftool.learning.data.held_out import HeldOut
from crftool.learning.learners import dual as pace

from support import (
    MIXED,
    SMALL,
    TEST,
    TRAIN,
    last_record,
    objective_of,
    scores,
    sentences_of,
    training_of,
    write,
)


@pytest.mark.parametrize(
    ("options", "way_out"),
    [
        ("--type wsabie --learner lbfgs", "use warp"),
        ("--type cnf --learner dual", "use lbfgs or sgd"),
        ("--type neural --sparse", "suits crf or cnf"),
        ("--hidden 5", "suits neural"),
        ("--dim 5", "suits wsabie"),
        ("--learner mira --l1 1", "dual, lbfgs or sgd"),
        ("--learner dual --l2 0", "use --learner lbfgs"),
        ("--learner sgd --tolerance 0.1", "dual, lbfgs"),
        ("--type wsabie --l2 1", "no learner"),
        ("--type wsabie --check-gradient", "no gradient"),
        ("--classify --scheme iobes", "chain"),
        ("--patience 3", "--dev"),
        ("--anchor", "--init"),
    ],
)
def test_a_bad_pairing_is_refused_before_any_data_is_read(cli, options, way_out):
    assert way_out in cli.refused("learn", "-t", "nowhere", "-c", "nowhere", *options.split())


@pytest.mark.parametrize(("spare", "learner"), [(60e6, "dual"), (40e6, "lbfgs")])
def test_auto_takes_the_fastest_learner_that_fits(monkeypatch, spare, learner):
    """The dual learner keeps a matrix of 11 by 16 floats for each of 58,410 tokens, which is 41 MB."""
    monkeypatch.setattr(plan, "available_bytes", lambda _: plan.HEADROOM + spare)
    assert (
        training_of(sentences_of(TRAIN.read_text()) * 30, "B1:%x[0,1]\n", threads=2).plan.learner == learner
    )


PYTHON_OBJECTS = 100_000  # bytes, which a plan leaves to its headroom


def used_and_planned(training):
    """The most bytes that the run allocates, and the plan's estimate."""
    tracemalloc.start()
    try:
        training.finish()
        return tracemalloc.get_traced_memory()[1] - PYTHON_OBJECTS, training.plan.peak_bytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"learner": "lbfgs", "l1": 1},
        {"learner": "sgd"},
        {"learner": "mira"},
        {"type": "cnf"},
        {"type": "neural"},
        {"type": "wsabie"},
    ],
    ids=str,
)
@pytest.mark.parametrize("template", ["chunking", MIXED], ids=["many weights", "matrices"])
def test_the_plan_foresees_the_memory_that_is_used(options, template, monkeypatch):
    monkeypatch.setitem(plan.LEARNERS, "dual", replace(plan.LEARNERS["dual"], successor=None))
    corpus = sentences_of(TRAIN.read_text()) * 10
    training_of(TRAIN, template, iterations=2, **options).finish()  # so that no compiling is counted
    used, planned = used_and_planned(training_of(corpus, template, iterations=3, threads=1, **options))
    assert planned / 3 < used <= planned


@pytest.mark.parametrize("threads", [1, 2])
def test_the_dual_learners_memory_is_free_before_lbfgs_takes_its_own(monkeypatch, threads):
    monkeypatch.setattr(pace.Pace, "is_slow", True)
    training_of(TRAIN, MIXED, iterations=3).finish()
    training = training_of(sentences_of(TRAIN.read_text()) * 10, MIXED, iterations=3, threads=threads)
    used, planned = used_and_planned(training)
    assert training.kept.learner == "lbfgs"
    assert used <= planned


@pytest.mark.parametrize("learner", ["dual", "lbfgs", "sgd"])
def test_an_interrupted_run_gives_the_weights_of_the_pass_that_it_names(monkeypatch, learner):
    """It is interrupted at each place in turn where it shares out work, from the end of the second pass."""
    real_map = Workers.map
    for calls_left in range(12):
        training = training_of(TRAIN, SMALL, learner=learner)
        steps = iter(training)
        next(steps), next(steps)
        countdown = iter(range(calls_left))

        def interrupted_map(*arguments, countdown=countdown):
            if next(countdown, None) is None:
                raise KeyboardInterrupt
            return real_map(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Workers, "map", interrupted_map)
            list(steps)
        saved = training.model()
        whole = training_of(TRAIN, SMALL, learner=learner, iterations=saved.training["passes"]).finish()
        assert saved.nodes.weights.tobytes() == whole.nodes.weights.tobytes()


def test_dev_keeps_the_best_pass_and_stops(cli):
    result = cli.ok(
        "learn",
        "-t",
        "chunking",
        "-c",
        TRAIN,
        "--dev",
        TEST,
        "--learner",
        "sgd",
        "--patience",
        "2",
        "--log",
        "log",
    )
    f1s = [json.loads(line)["dev_f1"] for line in Path("log").read_text().splitlines()]
    assert "has not improved for 2 passes" in result.err
    assert scores(cli, TEST)["f1"] == max(f1s)
    assert crftool.load("model.crf").training["passes"] == len(f1s) - 2


@pytest.mark.parametrize(
    "options",
    [{}, {"learner": "lbfgs"}, {"learner": "sgd"}, {"learner": "mira"}, {"sparse": True}],
    ids=str,
)
@pytest.mark.parametrize("scheme", [None, "iobes"])
def test_init_learns_new_labels_and_keeps_what_it_knew(options, scheme):
    old, known = crftool.train(TRAIN, MIXED, scheme=scheme), sentences_of(TEST.read_text())
    news = [[("Wow", "UH", "B-INTJ"), ("!", ".", "O")]] * 20
    new = crftool.train(news, init=old, **options)
    assert new.labels == sorted([*old.labels, "B-INTJ"])
    assert new.tag(news[0]) == ["B-INTJ", "O"]
    assert sum(a == b for a, b in zip(new.tag_batch(known), old.tag_batch(known), strict=True)) >= 0.95 * len(
        known
    )


def test_an_anchored_l1_penalty_changes_few_weights():
    old = crftool.train(TRAIN, "U0:%x[0,1]\nB")
    before, after = (tagger._model.nodes.weights for tagger in (old, crftool.train(TEST, init=old, l1=1)))
    assert 0 < (before != after[: len(before)]).mean() < 0.1


def test_init_on_the_same_corpus_resumes_to_the_same_optimum(cli):
    cli.ok("learn", "-t", write("t", SMALL), "-c", TRAIN, "--iter", "6", "-m", "early", "--log", "log")
    reached = last_record("log")["objective"]
    cli.ok("learn", "--init", "early", "-c", TRAIN, "--log", "log")
    assert json.loads(Path("log").read_text().splitlines()[0])["objective"] < reached
    assert last_record("log")["objective"] == pytest.approx(objective_of(TRAIN, SMALL), rel=1e-4)
    assert "own template" in cli.refused("learn", "--init", "early", "-t", "chunking", "-c", TRAIN)


ROWS = st.tuples(st.sampled_from("abcd"), st.sampled_from("PQ"))
CORPORA = st.lists(st.lists(ROWS, min_size=1, max_size=4), max_size=3).map(
    lambda more: [[("a", "P"), ("b", "Q")], *more]
)
RUNS = st.lists(st.tuples(st.booleans(), st.sampled_from([None, None, True, False])), min_size=1, max_size=4)


@settings(max_examples=60)
@given(st.tuples(CORPORA, CORPORA), RUNS)
def test_init_pulls_towards_zero_only_a_model_that_owes_everything_to_this_corpus(corpora, runs):
    """Each run takes one of two corpora, perhaps with the option given."""
    tagger, teachers = crftool.train(corpora[0], "U:%x[0,0]\nB"), [corpora[0]]
    for which, option in runs:
        corpus = corpora[which]
        expected = teachers != [corpus] if option is None else option
        tagger = crftool.train(corpus, init=tagger, anchor=option)
        assert tagger.training["anchor"] == expected
        teachers = [*teachers, corpus] if expected else [corpus]


@pytest.mark.parametrize("is_recorded", [True, False])
def test_resuming_a_fine_tuned_model_keeps_what_it_knew(is_recorded):
    old, known = crftool.train(TRAIN, "chunking"), sentences_of(TEST.read_text())
    news = [[("Wow", "UH", "B-INTJ"), ("!", ".", "O")]] * 20
    tuned = crftool.train(news, init=old, iterations=1)
    if not is_recorded:
        record = {key: value for key, value in tuned.training.items() if key != "anchor"}
        tuned = crftool.Tagger(replace(tuned._model, training=record))
    resumed = crftool.train(news, init=tuned)
    assert (
        np.mean([a == b for a, b in zip(resumed.tag_batch(known), old.tag_batch(known), strict=True)]) >= 0.95
    )


@pytest.mark.parametrize("options", [{"iterations": 2}, {"learner": "sgd"}, {"learner": "mira"}, {}], ids=str)
def test_a_trial_owes_nothing_to_those_before_it(options):
    training = training_of(TRAIN, SMALL, **options)
    split = next(tuning.cross_validation(training.task, 3, seed=0))
    candidates = tuning.grid(training.settings, [], [30, 10, 3])
    alone = [trial for each in candidates for trial in tuning.try_all(*split, [each], folds=3)]
    assert list(tuning.try_all(*split, candidates, folds=3)) == alone


def test_folds_hold_out_every_sentence_once():
    task = training_of(TRAIN, SMALL).task
    folds = list(tuning.cross_validation(task, 4, seed=0))
    assert all(
        isinstance(held, HeldOut) and part.data.tokens + held.data.tokens == task.data.tokens
        for part, held in folds
    )
    assert sorted(label for _, held in folds for label in held.data.targets.codes) == sorted(
        task.data.targets.codes
    )


@pytest.mark.parametrize("judge", [["--folds", "3"], ["--dev", TEST]], ids=["folds", "dev"])
def test_tune_saves_the_model_that_learn_would(cli, judge):
    report = json.loads(
        cli.ok("tune", "-t", write("t", SMALL), "-c", TRAIN, "--l2", "300,0.5", "--json", *judge).out
    )
    assert [trial["l2"] for trial in report["trials"]] == [300, 0.5]
    assert report["best"]["l2"] == 0.5
    cli.ok("learn", "-t", "t", "-c", TRAIN, "--l2", "0.5", "-m", "direct")
    assert Path("direct").read_bytes() == Path("model.crf").read_bytes()


def test_tune_tries_every_pair_of_penalties(cli):
    table = cli.ok(
        "tune", "-t", write("t", SMALL), "-c", TRAIN, "--l1", "0,1", "--l2", "1,2", "--dev", TEST
    ).text
    assert re.findall(r"(?m)^ *(\d) +(\d) ", table) == [("1", "2"), ("1", "1"), ("0", "2"), ("0", "1")]
    assert table.count("best") == 1
