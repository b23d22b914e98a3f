"""N-best, marginals, constraints and chunk probabilities, against the enumeration of all paths."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.corpus.sentences import Sentences
from crftool.kernels.lattices import logsumexp
from crftool.tagging.labeller import Labeller

import reference
from support import training_of

CORPUS = [[("a", "B-X"), ("b", "I-X"), ("b", "I-X"), ("c", "O"), ("a", "B-X"), ("a", "B-Y"), ("b", "I-Y")]]
WORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=4)


def random_labeller(seed, scale, template="U:%x[0,0]\nB1:%x[0,0]\nB\n", corpus=CORPUS, **options):
    model = training_of(corpus, template, iterations=1, **options).finish()
    for table in (model.nodes, model.edges):
        table.weights[:] = np.random.default_rng(seed).integers(-3, 4, len(table.weights)) * scale
    return Labeller(model)


def allowed_paths(sentence):
    scores = reference.all_paths(sentence.nodes, sentence.edges)
    return {
        path: p for path, p in reference.probabilities(scores)[1].items() if np.isfinite(scores[path])
    }, scores


@pytest.mark.parametrize("template", ["U:%x[0,0]\nB1:%x[0,0]\nB\n", "U:%x[0,0]\nB\n"])
@settings(max_examples=60)
@given(
    st.integers(0, 999),
    st.sampled_from([0, 0.37, 500]),
    WORDS,
    st.sampled_from([None, "iobes"]),
    st.sampled_from([1, 3, 2000]),
)
def test_everything_follows_from_the_paths(either_way, template, seed, scale, words, scheme, count):
    labeller = random_labeller(seed, scale, template, scheme=scheme)
    (sentence,) = labeller.scored(Sentences.of([words]))
    shares, scores = allowed_paths(sentence)
    named = {tuple(sentence.named(np.array(path))): share for path, share in shares.items()}
    assert len(named) == len(shares)
    for labels in named:
        assert all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(("O", *labels)))

    paths = [tuple(path) for path in sentence.best_paths(count)]
    assert len(set(paths)) == len(paths) == min(count, len(shares))
    np.testing.assert_allclose(
        [scores[path] for path in paths], sorted(scores.values(), reverse=True)[: len(paths)], atol=1e-9
    )
    assert sentence.probability(sentence.best_path) == pytest.approx(max(shares.values()))

    marginals = sentence.named_marginals()
    for t, token in enumerate(marginals):
        for label, share in token.items():
            assert share == pytest.approx(
                sum(p for labels, p in named.items() if labels[t] == label), abs=1e-9
            )
    expected_right = {
        labels: sum(token[label] for token, label in zip(marginals, labels, strict=True)) for labels in named
    }
    assert expected_right[tuple(sentence.named(sentence.posterior_path()))] == pytest.approx(
        max(expected_right.values()), abs=1e-6
    )

    chunks = labeller.tagging(Sentences.of([words]), with_chunks=True).chunks
    spans = list(zip(chunks.firsts, chunks.lasts, chunks.types, strict=True))
    assert spans == reference.chunks(sentence.named(sentence.best_path))
    for span, probability in zip(spans, chunks.probabilities, strict=True):
        assert probability == pytest.approx(
            sum(p for labels, p in named.items() if span in reference.chunks(labels))
        )


@given(st.integers(0, 999), st.sampled_from([None, "iobes"]))
@settings(max_examples=20)
def test_a_constraint_conditions_the_distribution(seed, scheme):
    labeller, rows = (
        random_labeller(seed, 0.4, scheme=scheme),
        Sentences.of([[("a", "_"), ("c", "I-X"), ("b", "_")]]),
    )
    (free,), (bound,) = labeller.scored(rows), labeller.scored(rows, constrain=True)
    kept = {path: p for path, p in allowed_paths(free)[0].items() if free.named(np.array(path))[1] == "I-X"}
    found = {tuple(path): bound.probability(path) for path in bound.best_paths(1000)}
    assert found == pytest.approx({path: p / sum(kept.values()) for path, p in kept.items()})
    assert bound.named_marginals()[1]["I-X"] == pytest.approx(1)


@pytest.mark.parametrize("node_scale", [1, 100])  # the larger makes most products underflow
def test_the_shortcut_for_a_shared_matrix_is_exact(monkeypatch, either_way, node_scale):
    corpus, rows = [[("abc"[k % 3], f"L{k}") for k in range(70)] * 2], Sentences.of([list("abcab")])
    labeller = random_labeller(0, 3, "U:%x[0,0]\nB\n", corpus)
    labeller.model.nodes.weights[:] *= node_scale
    labeller.model.edges.weights[labeller.model.edges.weights < 8] = -1e4
    quick = next(labeller.scored(rows)).tables
    monkeypatch.setattr(logsumexp, "SAFE_SCORE", -np.inf)
    for ours, plain in zip(quick, next(labeller.scored(rows)).tables, strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-9)
