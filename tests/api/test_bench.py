import json
from pathlib import Path

import pytest

from crftool.api.bench.comparison import measure, twin
from crftool.base.settings import Settings
from crftool.corpus.sentences import Sentences
from crftool.features.template_files import load_template, parse_template
from crftool.kernels.lattices import lattice
from crftool.learning.objective import collector, likelihood

from support import SMALL, TEST, TRAIN, sentences_of, write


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
    assert report["ratios"]["scaled"] == timing["seconds"] / unigram["scaled"]["seconds"]
    assert 0.5 < bigram["test"]["f1"] <= 1
    assert Path("cost.png").read_bytes().startswith(b"\x89PNG")


def test_each_part_of_a_pass_is_charged_its_own_time(monkeypatch):
    """On a clock that only the parts' own work advances, once for the one shard and its two kinds of row."""
    clock = [0]

    def taking(nanoseconds, work):
        def timed(*arguments):
            clock[0] += nanoseconds
            return work(*arguments)

        return timed

    monkeypatch.setattr(likelihood, "perf_counter_ns", lambda: clock[0])
    monkeypatch.setattr(likelihood, "gather", taking(5, likelihood.gather))
    monkeypatch.setattr(lattice, "residuals", taking(60, lattice.residuals))
    monkeypatch.setattr(collector, "collect", taking(15, collector.collect))
    corpus = Sentences.of(sentences_of(TRAIN.read_text())[:3])
    timing = measure(corpus, None, parse_template(SMALL.split(), "t"), Settings(threads=1))["scaled"]
    shares = [timing[part] / timing["seconds"] for part in ("scoring", "lattice", "gradient")]
    assert shares == pytest.approx([0.1, 0.6, 0.3])


def test_without_a_corpus_it_runs_on_the_sample(cli):
    text = cli.ok("bench", "--type", "cnf", "--per-template", "--sparse").text
    assert all(part in text for part in ("254 sentences", "first SGD epoch", "gate parameters", "B22:"))
    assert text.splitlines()[-1].startswith("Bigram lines take")
