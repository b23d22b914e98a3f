import math
import random

import numpy as np
import pytest

import crftool
from crftool.base.errors import CrftoolError
from crftool.corpus.guesses.quantities import quantity_columns
from crftool.corpus.reading import Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.numbers import number_in
from crftool.corpus.whole import read_corpus
from crftool.features.feature_map import FeatureMap
from crftool.features.quantities import changes, magnitude
from crftool.features.template_files import parse_template

from support import write

NUMBERS = "Ub\nUw:%x[0,0]\nUn:%number[0,1]\nUp:%number[-1,1]\nB\n"


def readings(count, seed=0):
    """Sentences in which a token is HIGH if its number is over 300."""
    draw = random.Random(seed)
    numbers = [[draw.randint(-1000, 1000) for _ in range(8)] for _ in range(count)]
    return [[(draw.choice("abc"), str(x), "HIGH" if x > 300 else "LOW") for x in own] for own in numbers]


def as_file(name, sentences):
    return write(name, "".join("".join("\t".join(row) + "\n" for row in rows) + "\n" for rows in sentences))


@pytest.mark.parametrize(
    ("cell", "number"),
    [("12", 12), ("-.5", -0.5), ("+1e3", 1000), ("−3", -3), (" 7\u200e", 7), ("１２", 12)]
    + [(cell, None) for cell in ("", "nan", "inf", "1_0", "1,5", "0x1", "1e99", "1e999", "12mg")],
)
def test_what_counts_as_a_number(cell, number):
    assert math.isnan(number_in(cell)) if number is None else number_in(cell) == number


def test_magnitudes_and_changes_are_powers_of_two():
    assert [magnitude(x) for x in (300, 256, -5, 0.3, 0, math.nan)] == [
        "256",
        "256",
        "-4",
        "0.25",
        "0",
        "_none",
    ]
    column = Column.of(["10", "310", "305", "305", "x", "1", "9", "10"])
    expected = ["_none", "256", "-4", "0", "_none", "_none", "_none", "1"]
    assert changes(column, np.array([0, 6, 8])).texts() == expected


def test_a_number_is_its_attributes_value():
    template = parse_template(["Ua:%number[0,0]", "Ub:%number[1,0]"], "template")
    features, data, _ = FeatureMap(template).extended(Sentences.of([["-2.5", "?"], ["4"]]), 1)
    found = [(features.nodes.strings[a], x) for a, x in zip(data.nodes.ids, data.nodes.values, strict=True)]
    assert found == [
        ("Ua:", -2.5),
        ("Ub:_none", 1),
        ("Ua:_none", 1),
        ("Ub:_B+1", 1),
        ("Ua:", 4),
        ("Ub:_B+1", 1),
    ]


@pytest.mark.parametrize(
    "options", [{}, {"sparse": True}, {"learner": "lbfgs"}, {"learner": "sgd"}, {"l1": 0.1}], ids=str
)
def test_a_model_learns_a_bound_on_numbers_that_it_never_saw(options):
    tagger = crftool.train(readings(200), NUMBERS, **options)
    assert tagger.tag([("a", "100.5"), ("b", "500.5"), ("c", "-5000"), ("a", "5e3")]) == ["LOW", "HIGH"] * 2


@pytest.mark.parametrize("model_type", ["crf", "neural"])
def test_every_route_weighs_numbers_alike(tmp_path, model_type):
    template = NUMBERS + "Uc:%change[0,1]/%magnitude[1,1]\n"
    tagger = crftool.train(readings(60), template, type=model_type)
    tagger.save(tmp_path / "model")
    sentences = [[row[:2] for row in rows] for rows in readings(5, seed=1)] + [[("a", "?"), ("b", "290")]]
    # A model that has just been opened expands its first tokens, and does not sum them through the caches.
    expanded = crftool.load(tmp_path / "model").marginals_batch(sentences)
    for found in (tagger.marginals_batch(sentences), list(map(tagger.marginals, sentences))):
        for ours, theirs in zip(found, expanded, strict=True):
            assert [x["HIGH"] for x in ours] == pytest.approx([x["HIGH"] for x in theirs], abs=1e-4)


def test_pruning_and_explaining_count_the_size_of_a_number():
    tagger = crftool.train(readings(200), NUMBERS)
    assert tagger.pruned(0.5).tag([("a", "900"), ("a", "-900")]) == ["HIGH", "LOW"]
    small, large = (tagger.explain([("a", x)], 1)[0].attributes[0] for x in ("1000", "2000"))
    assert large.attribute == "Un:" and large.effect == pytest.approx(2 * small.effect, rel=1e-3)


@pytest.mark.parametrize(
    ("template", "options", "cause"),
    [
        ("U:%number[0,1]/%x[0,0]\n", {}, "only macro of a U line"),
        ("B:%number[0,1]\n", {}, "only macro of a U line"),
        ("U:%number[0,0]\n", {}, "column 0 has no numbers"),
        (NUMBERS, {"type": "cnf"}, "needs --type crf or neural"),
        (NUMBERS, {"lattice": "pruned"}, "does not suit %number"),
    ],
)
def test_numbers_are_refused_where_they_would_be_ignored(template, options, cause):
    with pytest.raises(CrftoolError, match=cause):
        crftool.train(readings(5), template, **options)


def test_the_automatic_template_tells_quantities_from_numbered_tags(cli):
    draw = random.Random(0)
    words = [draw.randrange(40) for _ in range(600)]
    rows = [
        (
            f"w{k}",
            str(k + (draw.random() < 0.1)),
            str(draw.randrange(900)),
            f"{k}.5",
            draw.choice("12"),
            "AB"[k % 2],
        )
        for k in words
    ]
    rows[5] = (*rows[5][:2], "NaN", *rows[5][3:])
    as_file("train", [rows[k : k + 10] for k in range(0, 600, 10)])
    assert quantity_columns(read_corpus(["train"], Reading())) == [2, 3]
    assert "takes columns 2 and 3 for quantities" in cli.ok("learn", "-c", "train").err
    template = cli.ok("template", "-c", "train").text
    assert "%change[0,2]" in template and "%x[0,2]" not in template and "%x[0,1]" in template
