from dataclasses import replace

import numpy as np
import pytest

import crftool
from crftool.base.settings import PRUNE_BELOW
from crftool.model.pruning import pruned
from crftool.model.table import WeightTable
from crftool.tagging.decoder import Decoder

from support import SMALL, TEST, TRAIN


def page_lines(seed, sentences=150):
    """Lines labelled by their height in pixels, which needs tiny weights; and a word that tells nothing."""
    random = np.random.default_rng(seed)
    return [
        [
            ({"bias": 1, "y": y, "word": str(random.integers(500))}, "head" if y < 3000 else "foot")
            for y in random.integers(0, 7000, 6).tolist()
        ]
        for _ in range(sentences)
    ]


def accuracy(tagger):
    return tagger.evaluate(page_lines(1)).accuracy


def largest_values(tagger):
    model = tagger._model
    return dict(zip(model.features.nodes.strings.as_texts(), model.largest_values.tolist(), strict=True))


@pytest.fixture(scope="module")
def pages():
    return crftool.train(page_lines(0))


def test_a_tiny_weight_of_large_values_stays_and_others_go(pages):
    small = pages.pruned()
    assert accuracy(small) == pytest.approx(accuracy(pages), abs=0.005)
    assert accuracy(small.pruned()) > 0.95
    names = pages._model.features.nodes.strings.as_texts()
    sizes = dict(zip(names, np.abs(pages._model.nodes.rows()).max(axis=1), strict=True))
    large = {name for name, size in sizes.items() if size >= PRUNE_BELOW}
    assert "y" not in large and len(large) < len(names) - 100
    assert largest_values(small).keys() == {"y", *large}


def test_values_count_by_their_size_and_repeats_add_up():
    corpus = [[({"x": -40.0, "tiny": 0.01}, "A"), (["word"] * 30 + ["once"], "B"), ({"x": 3}, "A")]] * 3
    first = crftool.train(corpus)
    assert largest_values(first) == {"x": 40, "tiny": 1, "word": 30, "once": 1}
    continued = crftool.train([[({"x": 2, "once": 5}, "A"), ({"new": 7}, "B")]], init=first)
    assert largest_values(continued) == {"x": 40, "tiny": 1, "word": 30, "once": 5, "new": 7}


def test_a_model_that_records_no_values_is_pruned_only_when_told_them(cli, pages):
    pages.save("theirs.crfsuite")
    assert "give --largest-value" in cli.refused("convert", "theirs.crfsuite", "small.crf", "--prune")
    cli.ok("convert", "theirs.crfsuite", "small.crf", "--prune", "--largest-value", 7000)
    assert accuracy(crftool.load("small.crf")) == accuracy(pages)
    assert accuracy(crftool.load("theirs.crfsuite").pruned(largest_value=7000)) == accuracy(pages)
    assert "add --prune" in cli.refused("convert", "theirs.crfsuite", "other.crf", "--largest-value", 1)
    assert "above 0" in cli.refused(
        "convert", "theirs.crfsuite", "other.crf", "--prune", "--largest-value", 0
    )

    continued = crftool.train([[({"bias": 1}, "head")], [({"bias": 1}, "foot")]], init="theirs.crfsuite")
    with pytest.raises(crftool.CrftoolError, match="does not record"):
        continued.pruned()


def test_a_model_whose_scores_are_all_tiny_keeps_its_labels():
    tagger = crftool.train(TRAIN, "chunking", learner="pa", l2=10_000)
    assert np.abs(tagger._model.nodes.weights).max() < 0.05
    assert tagger.pruned().evaluate(TEST).accuracy > tagger.evaluate(TEST).accuracy - 0.005


@pytest.mark.parametrize(("kind", "layer"), [("wsabie", "labels"), ("neural", "output")])
def test_no_weight_goes_that_its_layers_make_large(kind, layer):
    model = crftool.train(TEST, SMALL, type=kind, iterations=10)._model
    model = replace(
        model, nodes=model.nodes.scaled(0.01), layers={**model.layers, layer: 1000 * model.layers[layer]}
    )
    threshold, small = 0.02, pruned(model, 0.02)
    kept = np.zeros_like(model.nodes.rows())
    kept[model.features.nodes.numbers(small.features.nodes.strings)] = small.nodes.rows()
    dropped = WeightTable.of_rows(model.nodes.rows() - kept).entries()
    assert 0 < len(dropped.weights) < np.count_nonzero(model.nodes.weights)

    alone = np.zeros((len(dropped.weights), kept.shape[1]), np.float32)
    alone[np.arange(len(alone)), dropped.cells] = dropped.weights
    scores = Decoder(model).scores_of_sums
    assert 0.5 * threshold < np.abs(scores(alone) - scores(np.zeros_like(alone))).max() < 1.01 * threshold
