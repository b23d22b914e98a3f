"""Learning from distributions over labels."""

from dataclasses import replace

import numpy as np
import pytest

from crftool.base.errors import OptionError, TooLargeError
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.gold import UNKNOWN, Targets
from crftool.learning.large.stored import StoredDataset
from crftool.learning.signature import signature_of
from crftool.tagging.decoder import Decoder

from support import SMALL, TRAIN, retrained, training_of


def smoothed(training, share):
    """Return the training's data, with that share of each label's probability spread over all labels."""
    data, labels = training.task.data, len(training.task.labels)
    probabilities = (1 - share) * np.eye(labels)[data.targets.codes] + share / labels
    return replace(data, targets=Targets.of_distributions(probabilities))


@pytest.mark.parametrize("options", [{}, {"sparse": True}], ids=str)
def test_certain_distributions_teach_what_labels_do(options):
    whole = training_of(TRAIN, SMALL, **options)
    hard, soft = whole.finish(), retrained(whole, smoothed(whole, 0), **options).finish()
    assert soft.training["weights"] == hard.training["weights"]
    assert soft.training["objective"] == pytest.approx(hard.training["objective"], rel=1e-4)


def test_the_learners_agree_on_the_optimum():
    whole = training_of(TRAIN, SMALL)
    dual, lbfgs, sgd = (
        retrained(whole, smoothed(whole, 0.2), **options).finish().training["objective"]
        for options in ({"learner": "dual"}, {"learner": "lbfgs"}, {"learner": "sgd", "iterations": 50})
    )
    assert dual == pytest.approx(lbfgs, rel=1e-4)
    assert 0.999 * lbfgs < sgd < 1.05 * lbfgs


def test_a_model_with_room_learns_the_distributions_themselves():
    whole = training_of([[("a", "X"), ("b", "Y"), ("c", "Z")]], "U:%x[0,0]\nB\n")
    wanted = np.array([[0.7, 0.2, 0.1], [0.3, 0.3, 0.4], [0.1, 0.8, 0.1]])
    data = replace(whole.task.data, targets=Targets.of_distributions(wanted))
    (sentence,) = Decoder(retrained(whole, data, l2=1e-4, learner="lbfgs").finish()).sentences(data)
    np.testing.assert_allclose(sentence.state_marginals, wanted, atol=5e-3)


def test_sentences_of_every_kind_of_target_can_be_mixed():
    whole = training_of(TRAIN, SMALL)
    data, labels = whole.task.data, len(whole.task.labels)
    rows = np.where(np.arange(data.tokens) % 5, data.targets.codes, UNKNOWN)
    partial = replace(data, targets=Targets.of_sets(rows, np.tri(labels, dtype=bool)))
    parts = [data, smoothed(whole, 0.2), partial]
    mixed = Dataset.chain(parts)
    shuffled = mixed.subset(np.random.default_rng(0).permutation(len(mixed)))
    weights = np.random.default_rng(0).normal(0, 0.3, whole.network.size).astype(np.float32)
    total, *each = (retrained(whole, x).plan.loss.value(weights) for x in (shuffled, *parts))
    assert total == pytest.approx(sum(each), rel=1e-5)


def test_other_probabilities_make_another_run():
    whole = training_of(TRAIN, SMALL)
    runs = [retrained(whole, smoothed(whole, share)) for share in (0.1, 0.1, 0.2)]
    first, same, other = (signature_of(run.task, run.settings, run.plan, None, False) for run in runs)
    assert first == same != other


@pytest.mark.parametrize("options", [{"learner": "mira"}, {"learner": "arow"}, {"type": "wsabie"}], ids=str)
def test_learners_of_single_labels_refuse_them(options):
    whole = training_of(TRAIN, SMALL, **options)
    with pytest.raises(OptionError, match="cannot learn from distributions"):
        retrained(whole, smoothed(whole, 0.2), **options)


def test_they_are_not_stored_on_disk():
    with pytest.raises(TooLargeError, match="distributions over labels"):
        StoredDataset([smoothed(training_of(TRAIN, SMALL), 0.2)])
