import json

import numpy as np
import pytest

import crftool

from support import CASES, TEST, TRAIN, scores, sentences_of, write


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    path = tmp_path_factory.mktemp("weak") / "weak.crf"
    crftool.train(sentences_of(TRAIN.read_text())[:10], "U0:%x[0,0]\nB\n").save(path)
    return path


def memoriser(**labels):
    return crftool.train([[row] for row in labels.items()], "U0:%x[0,0]\n", l2=0.01)


@pytest.mark.parametrize("by", ["chunk", "token"])
def test_the_scores_are_those_that_each_model_gets_alone(cli, weak, chunker, by):
    write("test", TEST.read_text().replace(" IN B-PP", " IN _"))
    report = scores(cli, "-m", weak, "-m", chunker, "test", "--by", by)
    first, second = (scores(cli, "-m", model, "test", "--by", by) for model in (weak, chunker))
    assert first["unknown"] and report["sentences"] == first["sentences"]
    for name in ("precision", "recall", "f1", "accuracy"):
        assert [each[name]["value"] for each in report["scores"]] == pytest.approx(
            [first[name], second[name]]
        )
        difference = report["differences"][0][name]
        assert 0 < difference["low"] < difference["value"] < difference["high"]
        assert difference["value"] == pytest.approx(second[name] - first[name])


def test_intervals_are_the_binomials_and_the_difference_is_paired():
    """Both are wrong on the same 300 of 1,000 sentences, and the first on 20 more."""
    test = [[("a", "X")]] * 680 + [[("b", "X")]] * 300 + [[("c", "X")]] * 20
    comparison = crftool.compare([memoriser(a="X", b="Y", c="Y"), memoriser(a="X", b="Y", c="X")], test)
    for estimate, share in [(comparison.scores[0], 0.68), (comparison.differences[0], 0.02)]:
        margin = 1.96 * np.sqrt(share * (1 - share) / 1000)
        assert list(estimate) == ["accuracy"]
        assert estimate["accuracy"] == pytest.approx((share, share - margin, share + margin), abs=margin / 6)
    assert comparison.differing == 20


def test_sentences_are_resampled_whole():
    test = [[("a", "X")] * 50] * 20 + [[("b", "X")] * 50] * 20
    _, low, high = crftool.compare([memoriser(a="X", b="Y")] * 2, test).scores[0]["accuracy"]
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.25 / 40), rel=0.15)


def test_the_starkest_disagreements_are_shown_without_what_all_agree_on(cli):
    memoriser(Ann="B-PER", Oslo="B-PER", Rome="B-PER", to="O").save("old")
    memoriser(Ann="B-PER", Oslo="B-LOC", Rome="B-LOC", to="O").save("new")
    write("test", "Ann B-PER\n\nto O\nRome B-LOC\n\nAnn B-PER\nOslo B-LOC\nto O\nRome B-LOC\n")
    report = scores(cli, "-m", "old", "-m", "new", "test", "--disagreements", 1)
    gold, wrong = ([{"text": text, "label": label} for text in ("Oslo", "Rome")] for label in ("LOC", "PER"))
    place = {"file": "test", "line": 6, "record": None, "text": "Ann Oslo to Rome"}
    assert report["disagreements"] == [{**place, "gold": gold, "predicted": [wrong, gold], "errors": [4, 0]}]
    result = cli.ok("eval", "-m", "old", "-m", "new", "test")
    assert "test:3: to Rome\n    gold  [Rome]LOC\n    old   [Rome]PER\n" in result.text
    assert "differ on 2 of 3 sentences" in result.text and "only 3 sentences" in result.err


def test_the_verdict_follows_the_interval(cli, weak, chunker):
    assert " is better than " in cli.ok("eval", "-m", weak, "-m", chunker, TEST).text
    *_, worse, level = cli.ok("eval", "-m", chunker, "-m", weak, "-m", chunker, TEST).text.splitlines()
    assert " is worse than " in worse and "cannot tell" in level


def test_models_that_cut_the_text_differently_are_paired(cli):
    file = CASES / "same/doccano.jsonl"
    models = [crftool.train(file, tokeniser=unit, iterations=2) for unit in ("words", "characters")]
    comparison = crftool.compare(models, file)
    assert comparison.sentences == 14
    assert [each["f1"].value for each in comparison.scores] == pytest.approx(
        [x.evaluate(file).f1 for x in models]
    )


def test_what_cannot_be_compared_is_refused(cli, weak, chunker):
    both = "eval", "-m", weak, "-m", chunker
    assert "in a file" in cli.refused(*both, stdin=TEST.read_bytes())
    assert "--top" in cli.refused(*both, TEST, "--top", 2)
    assert "many sentences" in cli.refused(*both, write("one", TEST.read_text().replace("\n\n", "\n")))
    records = [{"tokens": ["a", "b"], "x_tags": ["P", "Q"], "y_tags": ["Q", "P"]}] * 3
    write("two.jsonl", "\n".join(map(json.dumps, records)))
    with pytest.raises(crftool.CrftoolError, match="different columns"):
        crftool.compare(
            [crftool.train("two.jsonl", label_column=x) for x in ("x_tags", "y_tags")], "two.jsonl"
        )
