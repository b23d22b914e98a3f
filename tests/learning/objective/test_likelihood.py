import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.base.arrays import zeros
from crftool.features.template import EDGE, NODE
from crftool.kernels.lattices.gold import UNKNOWN, Targets
from crftool.learning.objective import batches, sweeps
from crftool.model.model import Model

import reference
from support import MIXED, SMALL, TRAIN, retrained, training_of

ROWS = st.tuples(st.sampled_from("abc"), st.sampled_from("xy"), st.sampled_from("PQR"))
CORPORA = st.lists(st.lists(ROWS, min_size=1, max_size=4), max_size=3).map(
    lambda more: [[("a", "x", "P"), ("b", "x", "Q")], *more]
)
TEMPLATES = st.sampled_from([SMALL, MIXED, "U0:%x[0,0]\nU0:%x[1,0]\n", "B0:%x[0,0]\nB\nB\n"])


def loss_by_enumeration(model, corpus, allowed):
    """`allowed` [N, L] marks the labels that gold paths may give each token."""
    labels, total, tokens = model.labels.numbers, 0.0, iter(allowed)
    rows_of = {
        kind: dict(
            zip(model.features.attributes(kind).strings.as_texts(), model.table(kind).rows(), strict=True)
        )
        for kind in (NODE, EDGE)
    }
    for rows in corpus:
        tables = {NODE: np.zeros((len(rows), len(labels))), EDGE: np.zeros((len(rows), len(labels) ** 2))}
        for line in model.features.template.lines:
            for t in range(line.kind == EDGE, len(rows)):
                tables[line.kind][t] += rows_of[line.kind][reference.expand(line, rows, t)]
        scores = reference.all_paths(tables[NODE], tables[EDGE].reshape(len(rows), len(labels), -1))
        gold_paths = itertools.product(*(np.flatnonzero(next(tokens)) for _ in rows))
        gold_scores = {path: scores[path] for path in gold_paths}
        total += reference.probabilities(scores)[0] - reference.probabilities(gold_scores)[0]
    return total


@pytest.mark.parametrize("lattice", ["scaled", "logsumexp"])
@pytest.mark.parametrize("doubt", [0, 0.3], ids=["whole labels", "partial labels"])
@settings(max_examples=25)
@given(CORPORA, TEMPLATES, st.booleans(), st.sampled_from([0.5, 100]), st.integers(0, 999))
def test_the_gradient_is_the_finite_difference_of_the_enumerated_loss(
    lattice, doubt, corpus, template, sparse, scale, seed
):
    random, whole = np.random.default_rng(seed), training_of(corpus, template)
    data = whole.task.data
    allowed = np.eye(len(whole.task.labels), dtype=bool)[data.targets.codes]
    allowed[2:] |= random.random(allowed[2:].shape) < doubt
    is_unknown = (random.random(data.tokens) < doubt) & (np.arange(data.tokens) >= 2)
    allowed[is_unknown] = True
    data = replace(
        data, targets=Targets.of_sets(np.where(is_unknown, UNKNOWN, np.arange(data.tokens)), allowed)
    )
    training = retrained(whole, data, lattice=lattice, sparse=sparse)
    loss, task, structure = training.plan.loss, training.task, training.network.structure
    places = np.concatenate([structure.nodes.in_use(), structure.nodes.size + structure.edges.in_use()])
    weights, gradient = zeros(structure.size), zeros(structure.size)
    weights[places] = np.round(random.normal(0, scale, len(places)) * 64) / 64

    def enumerated(place=0, step=0.0):
        moved = weights.copy()
        moved[place] += step
        return loss_by_enumeration(
            Model("crf", task.features, task.labels, *training.network.export(moved)), corpus, allowed
        )

    assert loss.add_gradient(weights, gradient) == pytest.approx(enumerated(), rel=1e-5, abs=1e-4)
    assert not np.delete(gradient, places).any()
    for place in random.choice(places, 6):
        numeric = (enumerated(place, 2**-9) - enumerated(place, -(2**-9))) / 2**-8
        assert gradient[place] == pytest.approx(numeric, abs=5e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"learner": "lbfgs"},
        {"learner": "sgd"},
        {"l1": 1},
        {"l1": 1, "learner": "lbfgs"},
        {"type": "cnf", "sparse": True},
        {"type": "neural"},
    ],
    ids=str,
)
@pytest.mark.parametrize("template", [SMALL, MIXED], ids=["shared", "per position"])
def test_no_bit_depends_on_the_number_of_threads(options, template, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_FLOATS", 2000)
    monkeypatch.setattr(batches, "GROUP_BATCHES", 5)
    monkeypatch.setattr(sweeps, "BLOCK_FLOATS", 1024)
    models = [
        training_of(TRAIN, template, threads=threads, iterations=4, **options).finish()
        for threads in (1, 2, 7)
    ]
    assert (
        len({(m.nodes.weights.tobytes(), m.edges.weights.tobytes(), m.training["objective"]) for m in models})
        == 1
    )


@pytest.mark.parametrize("learner", ["dual", "lbfgs", "sgd"])
def test_rounding_never_takes_the_objective_below_the_penalty(learner):
    training = training_of(TRAIN, "chunking", l2=1e-8, learner=learner)
    for step in training:
        model = training.model()
        squares = sum(np.square(table.weights, dtype=float).sum() for table in (model.nodes, model.edges))
        assert step.objective >= 0.999 * 1e-8 * squares / 2 > 0


def test_a_loss_of_nearly_nothing_is_not_negative():
    training = training_of(TRAIN, "chunking", learner="perceptron", iterations=100)
    model = training.finish()
    weights = training.network.place(model.nodes.entries(), model.edges.entries())
    losses = [training.plan.loss.value(weights * np.float32(scale)) for scale in np.geomspace(3, 300, 30)]
    assert 0 <= min(losses) < 1e-4
