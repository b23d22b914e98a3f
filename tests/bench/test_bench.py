import json
from pathlib import Path

import pytest

from crftool.bench.comparison import twin
from crftool.features.template_files import load_template, parse_template

from support import SMALL, TEST, TRAIN, write


def test_twins():
    assert twin(load_template("chunking"), "B").texts == load_template("chunking-bigram").texts
    assert twin(load_template("chunking-bigram"), "U").texts == load_template("chunking").texts
    mixed = parse_template(["U0:%x[0,0]", "B0:%x[0,1]", "*1:%x[1,0]"], "template")
    assert twin(mixed, "U").texts == ["U0:%x[0,0]", "UB0:%x[0,1]", "U*1:%x[1,0]", "B"]


def test_the_report_is_consistent_and_can_be_drawn(cli):
    name = write("$\\frac{oops$", SMALL)
    report = json.loads(
        cli.ok("bench", "-t", name, "-c", TRAIN, "--test", TEST, "--json", "--plot", "cost.png").out
    )
    unigram, bigram, labels = report["unigram"], report["bigram"], report["labels"]
    assert unigram["weights"] == (unigram["attributes"] - 1) * labels + labels**2
    assert (
        bigram["weights"]
        == bigram["attributes"] * labels**2
        == sum(line["weights"] for line in bigram["lines"])
    )
    assert unigram["logsumexp"]["logsumexp_terms"] == bigram["logsumexp"]["logsumexp_terms"] > 0
    assert bigram["scaled"]["additions"] == 2 * 4 * (report["tokens"] - report["sentences"]) * labels**2
    timing = bigram["scaled"]
    assert timing["scoring"] + timing["lattice"] + timing["gradient"] == pytest.approx(timing["seconds"])
    assert report["ratios"]["scaled"] == timing["seconds"] / unigram["scaled"]["seconds"]
    assert 0.5 < bigram["test"]["f1"] <= 1
    assert Path("cost.png").read_bytes().startswith(b"\x89PNG")


def test_without_a_corpus_it_runs_on_the_sample(cli):
    text = cli.ok("bench", "--type", "cnf", "--per-template", "--sparse").text
    assert all(part in text for part in ("254 sentences", "first SGD epoch", "gate parameters", "B22:"))
    assert text.splitlines()[-1].startswith("Bigram lines take")
