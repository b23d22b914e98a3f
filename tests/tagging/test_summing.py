"""Sums from the caches, held equal to those of numbering every attribute."""

import threading
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftool
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.sentences import Sentences
from crftool.features.feature_map import FeatureMap
from crftool.features.template import OWN, WAPITI, Template
from crftool.model.model import Model
from crftool.model.table import WeightTable
from crftool.tagging import summing
from crftool.tagging.scorer import Rows, Scorer, rows_of

from support import MIXED, TEST, TRAIN, sentences_of, write

CELLS = st.sampled_from(["a", "A", "b", "a/b", "/", "_B-1", "_x-1", "\u3000", "long" * 25, "", "0", "a\0b"])
CORPORA = st.lists(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), min_size=1, max_size=6)
MACROS = st.builds(
    lambda name, at, row, column: f"%{name}[{at}{row},{column}{',1' if name == 'suffix' else ''}]",
    st.sampled_from(["x", "x", "lower", "suffix"]),
    st.sampled_from(["", "", "", "@"]),
    st.integers(-2, 2) | st.integers(-10, 10),
    st.integers(0, 1),
)
LINES = st.builds(
    lambda name, macros, glue: name + glue.join(macros),
    st.sampled_from(["U", "U0", "U0:", "B", "B0:"]),
    st.lists(MACROS, max_size=4),
    st.sampled_from(["/", ""]),
)


def model_of(template, corpus):
    """A model with whole numbers for weights, whose sums are exact in any order."""
    features, _, _ = FeatureMap(template).extended(Sentences.of(corpus), 1)
    random = np.random.default_rng(0)
    nodes, edges = (
        WeightTable.of_rows(random.integers(-99, 99, (len(attributes), width)))
        for attributes, width in ((features.nodes, 3), (features.edges, 9))
    )
    return Model("crf", features, LabelSet.plain("XYZ"), nodes, edges)


def sums_of(scorer, data):
    """The node sums, and those of each step within a sentence."""
    tokens = data.offsets[-1]
    sums = scorer.sums(data, 0, tokens, data.offsets)
    edges = sums.edges[:-8].reshape(tokens, -1)[:, :9]
    return sums.nodes.reshape(tokens, -1)[:, :3].tolist(), np.delete(edges, data.offsets[:-1], 0).tolist()


@pytest.fixture(params=[64, 0], ids=["sums", "numbers"])
def either_entry(request, monkeypatch):
    monkeypatch.setattr(summing, "WIDEST_SUMMED", request.param)


@settings(max_examples=100)
@given(st.lists(LINES, min_size=1, max_size=6), st.sampled_from([OWN, WAPITI]), CORPORA, CORPORA)
def test_sums_equal_those_of_every_attribute(either_way, either_entry, lines, dialect, corpus, other):
    model = model_of(Template.of(list(enumerate(lines, 1)), "template", dialect), corpus)
    scorer = Scorer(model)
    for each in (other, corpus, other):
        sentences = Sentences.of(each)
        expected = sums_of(scorer, model.features.encode(sentences))
        texts = {k: column.texts() for k, column in enumerate(sentences.columns)}
        with mock.patch.object(FeatureMap, "expand", side_effect=AssertionError("it passed the caches by")):
            assert sums_of(scorer, rows_of(model, sentences)) == expected
            assert sums_of(scorer, Rows(texts, sentences.offsets)) == expected


@pytest.mark.parametrize(
    "limits",
    [
        {"FEWEST_CELLS": 8, "MOST_CELLS": 100},
        {"FEWEST_FLOATS": 16, "MOST_FLOATS": 3000},
        {"SPELLING_BYTES": 24},
        {"MOST_TERMS": 100},
    ],
)
def test_full_caches_and_large_inputs_change_nothing(monkeypatch, either_entry, limits):
    for name, value in limits.items():
        monkeypatch.setattr(summing, name, value)
    template = Template.of(list(enumerate((MIXED + "U3:%lower[-1,0]/%x[0,0]").split("\n"), 1)), "template")
    model = model_of(template, sentences_of(TRAIN.read_text()))
    scorer = Scorer(model)
    for rows in [*sentences_of(TEST.read_text()), [["x" * 50_000, "NN"]], [["a", "DT"]] * 3]:
        sentences = Sentences.of([rows])
        assert sums_of(scorer, rows_of(model, sentences)) == sums_of(scorer, model.features.encode(sentences))


def test_phrases_and_a_network_are_summed_too(cli):
    write("phrases", "in the\tPP\nof the\tPP\n")
    words = sorted({row[0] for rows in sentences_of(TRAIN.read_text()) for row in rows})
    write("vectors", "".join(f"{word} {len(word)} {ord(word[0]) % 7} 1\n" for word in words))
    template = 'U0:%Phrase[-1,0,"phrases"]/%x[0,1]\nU1:%cluster[0,0,64]\nU2:%x[1,1]\nB\n'
    model = crftool.train(TRAIN, template, vectors="vectors", type="neural", iterations=1)._model
    scorer, sentences = Scorer(model), Sentences.of(sentences_of(TEST.read_text()))
    extent = 0, sentences.tokens
    cached, numbered = (
        scorer.node_scores(data, *extent, scorer.sums(data, *extent, data.offsets)).reshape(extent[1], -1)
        for data in (rows_of(model, sentences), model.features.encode(sentences))
    )
    labels = len(model.labels)
    assert cached[:, :labels] == pytest.approx(numbered[:, :labels], abs=1e-4)


def test_threads_that_share_a_tagger_get_the_same_labels(chunker):
    sentences = sentences_of(TEST.read_text())
    expected, tagger, results = crftool.load(chunker).tag_batch(sentences), crftool.load(chunker), []

    def tag_all():
        results.append(list(map(tagger.tag, sentences * 20)))

    threads = [threading.Thread(target=tag_all) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [expected * 20] * 6
