import itertools
from typing import NamedTuple

import numpy as np
import pytest

import crftool
from crftool.base.arrays import zeros
from crftool.base.threads import Workers
from crftool.learning.learners import lbfgs
from crftool.learning.objective.loss import Penalty
from crftool.learning.objective.sweeps import Sweeper

from support import MIXED, SMALL, TRAIN, objective_of, sentences_of, training_of


class Quadratic(NamedTuple):
    """A quadratic loss whose minimum is at `target`."""

    matrix: np.ndarray
    target: np.ndarray
    noise: float = 0.0

    def value(self, x):
        return 0.5 * (x - self.target) @ self.matrix @ (x - self.target)

    def add_gradient(self, x, gradient):
        gradient += self.matrix @ (x - self.target)
        return self.value(x)


def minimise(matrix, target, l1, l2):
    size = len(target)
    steps = lbfgs.minimise(
        Quadratic(matrix, target), Penalty(l1, l2), zeros(size), zeros(size) + 1, Sweeper(size, Workers(1))
    )
    *_, (x, _) = itertools.islice(steps, 200)
    return x


def test_lbfgs_solves_an_ill_conditioned_quadratic():
    random = np.random.default_rng(0)
    basis, target = np.linalg.qr(random.normal(size=(32, 32)))[0], random.normal(size=32)
    matrix = basis * np.logspace(-1, 2, 32) @ basis.T
    expected = np.linalg.solve(matrix + 0.5 * np.eye(32), matrix @ target)
    np.testing.assert_allclose(minimise(matrix, target, 0.0, 0.5), expected, atol=2e-3)


def test_owlqn_gives_the_soft_threshold_with_exact_zeros():
    curvatures, target = np.linspace(1, 9, 16), np.linspace(-1, 1, 16)
    expected = np.sign(target) * np.maximum(abs(target) - 2 / curvatures, 0)
    found = minimise(np.diag(curvatures), target, 2.0, 0.0)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert ((found == 0) == (expected == 0)).all()


@pytest.mark.parametrize("l2", [10, 1, 0.01])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("template", [SMALL, MIXED, "U0:%x[0,0]\nU1:%x[1,1]\n"], ids=["U", "B", "no B"])
def test_every_exact_learner_reaches_one_optimum(template, sparse, l2):
    optimum = objective_of(TRAIN, template, sparse=sparse, l2=l2, learner="lbfgs", tolerance=1e-9)
    assert objective_of(
        TRAIN, template, sparse=sparse, l2=l2, learner="dual", tolerance=1e-9
    ) == pytest.approx(optimum, rel=1e-5)
    assert objective_of(TRAIN, template, sparse=sparse, l2=l2) == pytest.approx(optimum, rel=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"l2": 20}, {"l1": 0.5}, {"l1": 0.3, "l2": 0.5}, {"type": "cnf"}], ids=str
)
def test_sgd_comes_near_the_optimum(options):
    optimum = objective_of(TRAIN, MIXED, learner="lbfgs", **options)
    assert (
        0.999 * optimum < objective_of(TRAIN, MIXED, learner="sgd", iterations=150, **options) < 1.1 * optimum
    )


@pytest.mark.parametrize("learner", ["dual", "lbfgs", "sgd"])
def test_l1_drops_attributes_and_changes_no_label(learner):
    training = training_of(TRAIN, "chunking", l1=1, learner=learner)
    small, whole = training.finish(), training.model(prune=False)
    assert small.nodes.count < whole.nodes.count / 5
    assert small.nodes.weights.all()
    sentences = sentences_of(TRAIN.read_text())
    assert crftool.Tagger(small).tag_batch(sentences) == crftool.Tagger(whole).tag_batch(sentences)


@pytest.mark.parametrize("learner", ["perceptron", "mira", "pa"])
@pytest.mark.parametrize("sparse", [False, True])
def test_mistake_driven_learners_separate_the_training_set(learner, sparse):
    steps = list(training_of(TRAIN, "chunking", learner=learner, sparse=sparse, iterations=100))
    assert steps[0].error > 0
    assert steps[-1].error == 0


def test_mira_takes_the_smallest_step_that_gives_the_margin():
    model = training_of([[("a", "Y"), ("b", "X")]], "U:%x[0,0]\n", learner="mira").finish()
    np.testing.assert_allclose(model.nodes.rows(), [[-0.5, 0.5], [0, 0]])


def test_the_perceptron_is_averaged():
    model = training_of(
        [[("a", "Y"), ("a", "X"), ("a", "Y")]], "U:%x[0,0]\n", learner="perceptron", iterations=2
    ).finish()
    np.testing.assert_allclose(model.nodes.rows(), [[-1.5, 1.5]])  # the mean of (-2, 2) and (-1, 1)


def test_the_seed_decides_the_model():
    first, again, other = (
        training_of(TRAIN, SMALL, learner="sgd", iterations=2, seed=seed).finish() for seed in (1, 1, 2)
    )
    assert first.nodes.weights.tobytes() == again.nodes.weights.tobytes() != other.nodes.weights.tobytes()


def test_without_a_penalty_separable_data_still_comes_to_an_end():
    steps = list(training_of(TRAIN, "chunking", l2=0))
    assert len(steps) < 500
    assert steps[-1].objective == pytest.approx(0, abs=0.01)
