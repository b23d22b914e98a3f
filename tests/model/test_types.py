import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

import crftool
from crftool.kernels import layers
from crftool.learning.learners import warp
from crftool.learning.objective import collector
from crftool.model.types import gated, hidden

from support import MIXED, SMALL, TEST, TRAIN, scores, sentences_of, training_of, write


def accuracy(tagger, corpus):
    pairs = zip(corpus, tagger.tag_batch(corpus), strict=True)
    return np.mean(
        [row[-1] == label for rows, labels in pairs for row, label in zip(rows, labels, strict=True)]
    )


@pytest.mark.parametrize("transitions", ["", "B"])
@pytest.mark.parametrize("seed", range(3))
def test_a_hidden_layer_learns_xor_and_the_crf_cannot(transitions, seed):
    bits = np.random.default_rng(seed).integers(0, 2, (200, 5, 2)).tolist()
    corpus = [[(str(a), str(b), "yes" if a ^ b else "no") for a, b in rows] for rows in bits]
    template = f"U0:%x[0,0]\nU1:%x[0,1]\n{transitions}"
    assert accuracy(crftool.train(corpus[:150], template, type="neural", seed=seed), corpus[150:]) >= 0.99
    assert accuracy(crftool.train(corpus[:150], template), corpus[150:]) < 0.85


def test_a_network_stays_finite_with_huge_weights():
    model = training_of(TRAIN, "U0:%x[0,1]\n", type="neural", hidden=5, iterations=5).finish()
    for weights in (model.nodes.weights, *model.layers.values()):
        weights[:] = np.sign(weights) * 1000
    for token in crftool.Tagger(model).marginals(sentences_of(TEST.read_text())[0]):
        assert sum(token.values()) == pytest.approx(1)


@pytest.mark.parametrize("labels", [2, 12])
def test_maximum_entropy_is_logistic_regression(labels):
    random = np.random.default_rng(0)
    columns = random.integers(0, 6, (600, 3))
    answers = np.char.mod(
        "c%02d",
        (columns[:, 0] * 2 + columns[:, 1] + random.integers(0, 2, 600) * (random.random(600) < 0.3))
        % labels,
    )
    rows = [(*map(str, row), str(answer)) for row, answer in zip(columns, answers, strict=True)]
    tagger = crftool.train([rows], "U0:%x[0,0]\nU1:%x[0,1]\nU2:%x[0,2]", classify=True, l2=0.5)
    # For two labels scikit-learn keeps only the difference of the two rows, which halves the penalty.
    matrix = OneHotEncoder().fit_transform(columns)
    peer = LogisticRegression(C=4 if labels == 2 else 2, fit_intercept=False, tol=1e-10, max_iter=5000).fit(
        matrix, answers
    )
    ours = [list(token.values()) for token in tagger.marginals(rows)]
    np.testing.assert_allclose(ours, peer.predict_proba(matrix), atol=1e-3)


def test_a_classifier_remembers_that_rows_stand_alone(cli):
    write("rows", "red apple\nyellow banana\nred apple\nyellow banana\n")
    assert (
        "B lines are left out"
        in cli.ok("learn", "--classify", "-t", write("t", "U0:%x[0,0]\nU1:%x[-1,0]\nB\n"), "-c", "rows").err
    )
    assert cli.ok("tag", stdin=b"red\nred\nyellow\n").text == "red\tapple\nred\tapple\nyellow\tbanana\n"
    assert cli.ok("tag", "-v1", stdin=b"red\nred\n").text == 2 * cli.ok("tag", "-v1", stdin=b"red\n").text


def test_gates_start_at_the_third_argument_and_scale_their_lines():
    training = training_of(TRAIN, "U0:%x[0,0,1]/%x[0,1,0.5]\nU1:%x[0,1]\nB\n", type="cnf")
    weights = training.network.initial_weights(None)
    weights[: training.network.structure.size] = 1
    nodes, edges, extra = training.network.export(weights)
    assert extra["theta"].tolist() == [1, 0.5, 0]
    np.testing.assert_allclose(np.unique(nodes.weights), [0.5, 1 / (1 + np.exp(-1.5))], rtol=1e-6)
    assert (edges.weights == 1).all()


@pytest.mark.parametrize("learner", ["lbfgs", "sgd"])
def test_learned_gates_tell_which_line_matters(cli, learner):
    write("t", "Unoise:%x[6,1]\nUtag:%x[0,1]\nB\n")
    table = cli.ok("learn", "--type", "cnf", "--learner", learner, "-t", "t", "-c", TRAIN).text
    noise, tag, transitions = (float(line.split()[0]) for line in table.splitlines()[1:])
    assert noise < tag < transitions == 1
    assert json.loads(cli.ok("inspect", "--json").out)["gates"][1]["gate"] == pytest.approx(tag, abs=1e-4)


def test_wsabie_ranks_labels_with_bounded_embeddings(cli):
    cli.ok("learn", "--type", "wsabie", "--dim", "12", "-t", "chunking", "-c", TRAIN)
    first, third = (scores(cli, "--top", k, TEST)["top"] for k in (1, 3))
    assert 0.85 < first["recall"] < third["recall"] == pytest.approx(3 * third["precision"])
    row = cli.ok("tag", "--top", "3", TEST).text.splitlines()[0].split("\t")
    assert len(set(row[3:])) == len(row) - 3 == 3
    assert "no probabilities" in cli.refused("tag", "-v1", TEST)
    model = crftool.load("model.crf")._model
    for points in (model.nodes.rows(), model.layers["labels"]):
        assert points.shape[1] == 12
        assert np.linalg.norm(points, axis=1).max() < 1.001 * warp.RADIUS


@pytest.mark.parametrize("template", [SMALL, MIXED], ids=["U", "B"])
@pytest.mark.parametrize(
    ("options", "group"),
    [
        ("--type crf", "edge weights"),
        ("--sparse --lattice logsumexp", "node weights"),
        ("--type cnf", "gates"),
        ("--type cnf --sparse", "gates"),
        ("--type neural --hidden 5", "layer output"),
    ],
)
def test_the_gradient_check_passes(cli, template, options, group):
    result = cli.ok("learn", "--check-gradient", "-t", write("t", template), "-c", TRAIN, *options.split())
    assert group in result.text
    assert list(map(str, cli.files())) == ["t"]


@pytest.mark.parametrize(
    ("kind", "module", "name", "planted", "group"),
    [
        (
            "crf",
            collector,
            "collect",
            lambda real: lambda *a: real(*a[:4], a[4] * np.float32(1.05), a[5]),
            "node weights",
        ),
        ("cnf", gated, "through_gate", lambda real: lambda *a: 1.05 * layers.through_gate(*a), "gates"),
        ("neural", hidden, "_column_sums", lambda real: lambda *a: 1.05 * real(*a), "layer unit_bias"),
    ],
)
def test_the_gradient_check_catches_a_planted_error(cli, monkeypatch, kind, module, name, planted, group):
    monkeypatch.setattr(module, name, planted(getattr(module, name)))
    result = cli("learn", "--check-gradient", "--type", kind, "-t", write("t", MIXED), "-c", TRAIN)
    assert result.status == 1
    assert any(line.startswith(group) and "MISMATCH" in line for line in result.text.splitlines())
