"""A second source of dense inputs works throughout, with no other change."""

import numpy as np
import pytest

import crftool
from crftool.features import feature_map
from crftool.features.dense import DenseInputs

WORDS = [first + second for first in "bcdfghjklm" for second in "aeiou"]
TEMPLATE = "U0:%x[0,0]\n"


def corpus(seed, count):
    """Return sentences whose tokens are all labelled by which half of WORDS the last word is in."""
    sentences = np.random.default_rng(seed).choice(WORDS, (count, 6)).tolist()
    return [[(word, "early" if words[-1] < "h" else "late") for word in words] for words in sentences]


class LastWord:
    """Gives every token a float vector of its own, which tells the last word of its sentence."""

    column, width = 0, len(WORDS)

    def __init__(self):
        self.tokens_seen = 0

    def inputs(self, words, offsets):
        numbers = np.array([WORDS.index(word) for word in words])
        self.tokens_seen += len(numbers)
        lasts = np.repeat(numbers[offsets[1:] - 1], np.diff(offsets))
        rows = np.arange(len(numbers), dtype=np.int32).reshape(-1, 1)
        return DenseInputs(np.eye(self.width, dtype=np.float32)[lasts], rows, scale=5)


@pytest.fixture
def source(monkeypatch):
    source = LastWord()
    monkeypatch.setattr(feature_map, "DENSE_SOURCES", [lambda template: source])
    return source


def test_it_is_learned_saved_and_tagged_with(source, tmp_path, monkeypatch):
    train, test = corpus(0, 400), corpus(1, 200)
    crftool.train(train, TEMPLATE, type="neural", hidden=32).save(tmp_path / "model")
    monkeypatch.setattr(feature_map, "MANY_TOKENS", 100)
    assert crftool.load(tmp_path / "model").evaluate(test).accuracy > 0.95
    assert crftool.train(train, TEMPLATE).evaluate(test).accuracy < 0.7


def test_each_token_is_encoded_once_in_a_cross_validation(source):
    crftool.tune(corpus(0, 60), TEMPLATE, type="neural", hidden=8, iterations=2, l2=[1, 2], folds=3)
    assert source.tokens_seen == 60 * 6
