import itertools

import numpy as np
import pytest

import crftool
from crftool.base.settings import Settings
from crftool.base.threads import Workers
from crftool.corpus.sentences import Sentences
from crftool.features.windows import windows_of
from crftool.learning.checkpoint import Checkpoint
from crftool.learning.data.loading import prepare
from crftool.learning.learners import adam
from crftool.learning.learners.adam import Trainer, TrainingData
from crftool.learning.learners.interface import DenseJob
from crftool.learning.run import Training

from lexicon import KIND_OF, SEEN, UNSEEN, as_text
from support import write


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return crftool.load_vectors(write(tmp_path_factory.mktemp("vectors") / "words.vec", as_text()))


def test_a_window_ends_with_its_sentence():
    assert windows_of(np.array([7, -1, 8, 9], np.int32), np.array([0, 3, 4])).tolist() == [
        [-1, -1, 7, -1, 8],
        [-1, 7, -1, 8, -1],
        [7, -1, 8, -1, -1],
        [-1, -1, 9, -1, -1],
    ]


def test_the_gradients_are_the_losss_derivatives(vectors):
    partly_known = [[*rows[:-1], (rows[-1][0], "_")] for rows in SEEN[:3]]
    task = prepare(Sentences.of(partly_known), None, Settings(type="neural"), None, vectors._table)
    random, labels = np.random.default_rng(0), len(task.labels)
    transitions = random.normal(0, 1, labels**2).astype(np.float32)
    job = DenseJob(
        task.data,
        labels,
        np.ones(len(task.features.nodes), bool),
        transitions,
        1,
        8,
        0.4,
        Settings(),
        Workers(1),
    )
    trainer = Trainer(TrainingData.of(job), 8, random)
    network, batch = trainer.network, next(trainer.batches())
    _, gradients = trainer.gradients(batch)
    by_rows = np.zeros_like(network.attributes.rows())
    tokens = np.repeat(np.arange(len(batch.tokens)), np.diff(batch.bags.starts))
    np.add.at(by_rows, batch.bags.ids, gradients.sums[tokens] * batch.bags.values[:, None])

    pairs = [(network.attributes.rows(), by_rows), (network.input, gradients.input)]
    for weights, gradient in [*pairs, (network.bias, gradients.bias), (network.output, gradients.output)]:
        direction, middle, losses = gradient / np.linalg.norm(gradient), weights.copy(), []
        for step in (1e-3, -1e-3):
            weights[:] = middle + step * direction
            losses.append(trainer.gradients(batch)[0])
        weights[:] = middle
        assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.02)


def test_it_learns_how_two_words_combine_where_a_linear_model_cannot(vectors):
    def pairs(sentences):
        words = [word for rows in sentences for word, _ in rows if KIND_OF[word] != "O"]
        return [
            [(first, "first"), (second, "same" if KIND_OF[first] == KIND_OF[second] else "other")]
            for first, second in itertools.pairwise(words)
        ]

    def accuracy(model_type):
        tagger = crftool.train(
            pairs(SEEN), "U0:%cluster[0,0,256]\nU1:%cluster[-1,0,256]\n", vectors=vectors, type=model_type
        )
        return tagger.evaluate(pairs(UNSEEN)).accuracy

    assert accuracy("crf") < 0.85 < 0.98 < accuracy("neural")


@pytest.mark.parametrize("template", ["U0:%x[0,0]\nB\n", "U0:%x[0,0]\nB1:%shape[0,0]\n"])
def test_one_long_sequence_is_learned_with_few_rows_and_any_transitions(vectors, template, monkeypatch):
    monkeypatch.setattr(adam, "FREQUENT_ATTRIBUTES", 50)
    document = [[row for rows in SEEN for row in rows]]
    assert len(document[0]) > adam.BATCH_TOKENS
    tagger = crftool.train(document, template, vectors=vectors, type="neural", hidden=20)
    assert 0 < tagger._model.dense_network.attributes.count <= 50
    assert tagger.evaluate(UNSEEN).accuracy > 0.95


def test_the_layers_learn_again_after_a_checkpoint(vectors, tmp_path, monkeypatch):
    monkeypatch.setattr(Checkpoint, "is_due", True)
    settings = Settings(type="neural", iterations=2)
    task = prepare(Sentences.of(SEEN), None, settings, None, vectors._table)

    def steps():
        training = Training(task, settings)
        training.use_checkpoint(Checkpoint(tmp_path / "checkpoint"))
        return list(training)

    whole, resumed = steps(), steps()
    saved = len(whole) - 2
    assert [step.number for step in resumed] == list(range(saved + 1, saved + 1 + len(resumed)))
    assert [step.learner for step in resumed[-2:]] == ["adam", "adam"]
    assert resumed[-1].objective == pytest.approx(whole[-1].objective, rel=1e-3)
