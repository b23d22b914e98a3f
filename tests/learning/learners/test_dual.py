from dataclasses import replace

import numpy as np
import pytest

import crftool
from crftool.base.arrays import zeros
from crftool.kernels.lattices.gold import Targets
from crftool.learning.learners import dual
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.objective.loss import Penalty

from support import MIXED, SMALL, TEST, TRAIN, joined, objective_of, retrained, sentences_of, training_of

TEMPLATES = pytest.mark.parametrize(
    "template", [SMALL, MIXED, "U0:%x[0,0]\nU1:%x[1,1]\n"], ids=["U", "B", "no B"]
)


def optimum_of(corpus, template, **options):
    return objective_of(corpus, template, learner="lbfgs", tolerance=1e-9, **options)


@TEMPLATES
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("penalty", [{"l1": 0.25, "l2": 0.25}, {"l1": 0.5}], ids=str)
def test_it_reaches_the_optimum_under_l1(template, sparse, penalty, monkeypatch):
    monkeypatch.setattr(dual.Pace, "is_slow", False)
    steps = list(training_of(TRAIN, template, sparse=sparse, **penalty))
    assert {step.learner for step in steps} == {"dual"}
    assert steps[-1].objective == pytest.approx(
        optimum_of(TRAIN, template, sparse=sparse, **penalty), rel=1e-4
    )


@pytest.mark.parametrize("penalty", [{}, {"l1": 0.2, "l2": 0.2}, {"l1": 0.3}], ids=str)
def test_it_reaches_the_optimum_around_an_anchor(penalty, monkeypatch):
    monkeypatch.setattr(dual.Pace, "is_slow", False)
    old = crftool.train(TRAIN, MIXED)
    ours, optimum = (
        crftool.train(TEST, init=old, learner=name, **penalty).training for name in ("dual", "lbfgs")
    )
    assert ours["learner"] == "dual"
    assert ours["objective"] == pytest.approx(optimum["objective"], rel=1e-4)


@TEMPLATES
@pytest.mark.parametrize("size", [25, 1000])
def test_documents_take_about_the_passes_of_sentences(template, size):
    sentences = sentences_of(TRAIN.read_text())
    documents = [joined(sentences[k : k + size]) for k in range(0, len(sentences), size)]
    short, long = (list(training_of(corpus, template, tolerance=1e-5)) for corpus in (sentences, documents))
    assert long[-1].learner == "dual"
    assert len(long) <= 2 * len(short)
    assert long[-1].objective == pytest.approx(optimum_of(documents, template), rel=3e-5)


# Only the first token of each long run tells its label, so marginals depend on what lies pieces away.
FIELDS = [
    joined([(label, label), *[("?", label)] * n] for label, n in zip("ABAB", (90, 70, 110, 130), strict=True))
] * 5


def test_at_rest_the_pieces_have_the_residuals_of_the_whole_sentence():
    """Under a penalty so stiff that the weights stay at the anchor, the kept residuals give the gradient."""
    training = training_of(FIELDS, "U:%x[0,0]\nB\n", learner="lbfgs", iterations=5)
    model = training.finish()
    anchor, gradient = (
        training.network.place(model.nodes.entries(), model.edges.entries()),
        zeros(training.network.size),
    )
    training.plan.loss.add_gradient(anchor, gradient)
    job = replace(training._job(anchor.copy()), penalty=Penalty(0, 1e10, anchor))
    ascent = dual._WholeAscent(job, training.plan.backend.store(LEARNERS["dual"]))
    for _ in range(200):
        list(ascent.one_pass(1.0))
    assert abs(gradient).max() > 1
    np.testing.assert_allclose(-1e10 * job.state.arrays["sums"], gradient, atol=0.01)


def test_labels_that_hang_on_distant_tokens_cost_auto_little():
    auto, lbfgs = (list(training_of(FIELDS, "U:%x[0,0]\nB\n", learner=name)) for name in ("auto", "lbfgs"))
    assert len(auto) <= 1.3 * len(lbfgs)
    assert auto[-1].objective == pytest.approx(lbfgs[-1].objective, rel=1e-4)


def test_slow_progress_is_handed_over_though_the_objective_never_rises(monkeypatch):
    monkeypatch.setattr(dual, "FIRST_DAMPING", 3000.0)
    training = training_of(TRAIN, SMALL)
    steps = list(training)
    own = [step.objective for step in steps if step.learner == "dual"]
    assert own == sorted(own, reverse=True)
    assert len(own) < 30
    assert training.model().training["learner"] == steps[-1].learner == "lbfgs"
    assert steps[-1].objective == pytest.approx(optimum_of(TRAIN, SMALL), rel=1e-4)


def test_steps_that_overshoot_are_handed_over(monkeypatch):
    monkeypatch.setattr(dual, "FIRST_DAMPING", 0.0)
    steps = list(training_of(TRAIN, SMALL))
    assert [steps[0].learner, steps[-1].learner] == ["dual", "lbfgs"]
    assert steps[-1].objective == pytest.approx(optimum_of(TRAIN, SMALL), rel=1e-4)


def test_joints_fall_on_known_labels():
    whole = training_of([joined(sentences_of(TRAIN.read_text()))], MIXED)
    data = whole.task.data
    is_hidden = np.random.default_rng(0).random(data.tokens) < 0.3
    is_hidden[100:300] = is_hidden[-50:] = True
    data = replace(data, targets=Targets(np.where(is_hidden, np.int32(-1), data.targets.codes)))
    ours, optimum = (retrained(whole, data, learner=name).finish().training for name in ("dual", "lbfgs"))
    assert ours["learner"] == "dual"
    assert ours["objective"] == pytest.approx(optimum["objective"], rel=1e-4)


def test_auto_needs_fewer_passes_than_lbfgs_to_segment_paragraphs(shared):
    """Here many tokens stay in doubt, and the transitions can do the work of the commonest attributes."""
    sentences = sentences_of((shared / "data/conll2000/test.txt").read_text())
    letters = [
        [(x, "I" if k else "B") for word, *_ in rows for k, x in enumerate(word)] for rows in sentences
    ]
    paragraphs = [joined(letters[k : k + 8]) for k in range(0, len(letters), 8)]
    auto, lbfgs = (list(training_of(paragraphs, "segmentation", learner=name)) for name in ("auto", "lbfgs"))
    assert auto[-1].objective <= 1.001 * lbfgs[-1].objective
    assert len(auto) < len(lbfgs)
