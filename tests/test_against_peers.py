"""Public corpora, and what the real CRF++, Wapiti and conlleval make of them."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

from support import last_record, scores, write

EXAMPLES = {
    "chunking": ("chunking/template", 1, 4, 153_482, 94.58789),
    "chunking-mixed": ("chunking/template-mixed", 2, 1, 62_496, 345.74121),
    "seg": ("seg/template", 3, 4, 1_386, 136.47369),
    "JapaneseNE": ("JapaneseNE/template", 3, 4, 102_799, 81.79421),
}
PROBABILITY = re.compile(rb"(?m)(?<=[/ ])[01]\.\d{6}(?=\t|$)")


def unpacked(path):
    return gzip.decompress(path.read_bytes())


def weights_by_attribute(_, labels, templates, features, weights):
    """From the blocks of a text model."""
    count, numbers = len(labels.split()), np.array(weights.split(), float)
    entries = (line.split(b" ", 1) for line in features.split(b"\n"))
    return {key: numbers[int(offset) :][: count ** (1 + key.startswith(b"B"))] for offset, key in entries}


def last_column(output):
    return [line.split()[-1] for line in output.splitlines() if line.strip()]


def agreement(ours, theirs):
    pairs = list(zip(last_column(ours), last_column(theirs), strict=True))
    return sum(a == b for a, b in pairs) / len(pairs)


@pytest.mark.parametrize("learner", ["auto", "lbfgs"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_crfpps_optimum(cli, shared, name, learner):
    template, count, cost, weights, optimum = EXAMPLES[name]
    template = shared / "data/crfpp-examples" / template
    options = [
        "-f",
        count,
        "--l2",
        1 / cost,
        "--learner",
        learner,
        "--encoding",
        "euc-jp" if name == "JapaneseNE" else "utf-8",
    ]
    # `learn` would read curly quotes as straight ones, which CRF++ does not. Unused letters take their place.
    encoding = options[-1]
    corpus = template.with_name("train.data").read_text(encoding).translate(str.maketrans("“”‘’", "ЖЗИЙ"))
    cli.ok(
        "learn",
        "-t",
        template,
        "-c",
        write("train.data", corpus.encode(encoding)),
        "--tolerance",
        "1e-8",
        "--log",
        "log",
        *options,
    )
    assert last_record("log")["weights"] == weights
    assert last_record("log")["objective"] == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize("name", EXAMPLES)
def test_crf_learn_makes_crfpps_model(cli, shared, name):
    template, count, cost, _, _ = EXAMPLES[name]
    template, expected = shared / "data/crfpp-examples" / template, shared / "expected" / name
    cli.ok(
        "crf_learn",
        "-t",
        "-f",
        count,
        "-c",
        cost,
        "-e",
        "1e-7",
        template,
        template.with_name("train.data"),
        "model",
    )
    ours, theirs = (
        Path("model.txt").read_bytes().split(b"\n\n"),
        unpacked(expected / "model.txt.gz").split(b"\n\n"),
    )
    assert ours[:3] == theirs[:3]
    # Labels are not compared: in seg some paths tie exactly, and rounding decides between them.
    ours, theirs = weights_by_attribute(*ours), weights_by_attribute(*theirs)
    assert list(ours) == list(theirs)
    np.testing.assert_allclose(
        np.concatenate([*ours.values()]), np.concatenate([*theirs.values()]), atol=3e-3
    )


@pytest.mark.parametrize("model", ["model", "model.txt.gz"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_crf_tests_output(cli, shared, name, model):
    expected, test = (
        shared / "expected" / name,
        (shared / "data/crfpp-examples" / EXAMPLES[name][0]).with_name("test.data"),
    )
    assert cli.ok("crf_test", "-m", expected / model, test).out == unpacked(expected / "test.out.gz")
    for options, file in ((["-v1"], "v1"), (["-v2"], "v2"), (["-n3", "-v1"], "n3-v1")):
        ours = cli.ok("crf_test", "-m", expected / model, *options, expected / "input.data").out
        theirs = (expected / f"input.{file}.out").read_bytes()
        assert PROBABILITY.sub(b"", ours) == PROBABILITY.sub(b"", theirs)
        assert list(map(float, PROBABILITY.findall(ours))) == pytest.approx(
            list(map(float, PROBABILITY.findall(theirs))), abs=2e-6
        )


def test_a_model_from_the_wild_and_one_in_euc_jp(cli, shared):
    for name, test, encoding in (
        ("ingredients", "ingredients", "utf-8"),
        ("JapaneseNE", "crfpp-examples/JapaneseNE", "euc-jp"),
    ):
        model, test = shared / "expected" / name / "model", shared / "data" / test / "test.data"
        expected = unpacked(model.with_name("test.out.gz"))
        assert cli.ok("crf_test", "-m", model, test).out == expected
        assert cli.ok("tag", "-m", model, "--encoding", encoding, test).out == expected


def test_wapitis_labels(cli, shared):
    model, test = shared / "expected/wapiti/model", shared / "data/crfpp-examples/chunking/test.data"
    cli.ok("convert", model, "native")
    for path in (model, "native"):
        assert agreement(cli.ok("tag", "-m", path, test).out, unpacked(model.with_name("test.out.gz"))) == 1
    assert "Wapiti" in cli.refused("convert", model, "exported", "--to", "crfpp")
    assert (
        cli.ok(
            "learn", "-q", "-t", shared / "data/wapiti/chpattern.txt", "-c", test.with_name("train.data")
        ).err
        == ""
    )


def test_crfpps_l1_and_mira(cli, shared):
    folder = shared / "data/crfpp-examples/chunking"
    log = cli.ok("crf_learn", "-a", "CRF-L1", folder / "template", folder / "train.data", "model").text
    assert float(re.findall(r"obj=(\S+)", log)[-1]) == pytest.approx(610.46840, rel=1e-3)
    cli.ok("crf_learn", "-a", "MIRA", folder / "template", folder / "train.data", "model")
    assert scores(cli, "-m", "model", folder / "test.data")["f1"] == pytest.approx(0.8093, abs=0.003)


@pytest.mark.parametrize(
    ("folder", "cost", "reached"),  # where crf_learn 0.59 stops with its default -e
    [
        ("ingredients", 0.1, 28761.02793),
        ("ingredients", 1, 17289.8),
        ("ingredients", 100, 6980.77812),
        ("crfpp-examples/seg", 0.1, 389.00925),
        ("crfpp-examples/seg", 100, 6.60993),
        ("crfpp-examples/chunking", 0.1, 1049.50241),
        ("crfpp-examples/chunking", 100, 7.93007),
    ],
)
def test_the_default_stops_no_further_from_the_optimum_than_crfpp(cli, shared, folder, cost, reached):
    folder = shared / "data" / folder
    cli.ok("learn", "-t", folder / "template", "-c", folder / "train.data", "--l2", 1 / cost, "--log", "log")
    assert last_record("log")["objective"] <= reached


@pytest.fixture
def conll(cli, shared):
    """Trains on CoNLL-2000; gives the log's last record and the scores on the test file."""

    def train(options, template="chunking"):
        cli.ok(
            "learn",
            "-t",
            template,
            "-c",
            shared / "data/conll2000/train.txt",
            "--log",
            "log",
            *options.split(),
        )
        return last_record("log") | scores(cli, shared / "data/conll2000/test.txt")

    return train


def test_conll2000(cli, shared, conll):
    result = conll("")
    assert (result["attributes"], result["weights"]) == (338_552, 7_448_606)
    assert 7705 < result["objective"] <= 7714
    assert result["f1"] == pytest.approx(0.9379, abs=0.0005)
    assert (
        agreement(
            cli.ok("tag", shared / "data/conll2000/test.txt").out,
            unpacked(shared / "expected/conll2000/test.labels.gz"),
        )
        >= 0.998
    )


def test_conll2000_with_a_cut_off_sparse_or_gated(conll):
    result = conll("-f 3 --iter 1")
    assert (result["attributes"], result["weights"]) == (76_329, 1_679_700)
    result = conll("--sparse")
    assert (result["weights"], result["objective"]) == (456_468, pytest.approx(8930.4, rel=1e-3))
    result = conll("-f 3 --type cnf --learner sgd --iter 1")
    assert result["weights"] == 1_679_731
    assert result["error"] <= 0.0573


@pytest.mark.parametrize(
    ("options", "f1"),
    [("--learner sgd --iter 10", 0.936), ("--learner mira", 0.932), ("--learner perceptron", 0.932)],
)
def test_conll2000_with_online_learners(conll, options, f1):
    assert conll(options)["f1"] >= f1


def test_conllevals_report(cli, shared):
    lines = (shared / "data/conll2000/test.txt").read_bytes().splitlines()
    labels = iter(unpacked(shared / "expected/conll2000/test.labels.gz").split())
    report = scores(
        cli, "--tagged", write("tagged", b"\n".join(line and line + b" " + next(labels) for line in lines))
    )

    def shares(tally):
        return [round(100 * tally[key], 2) for key in ("precision", "recall", "f1")]

    ours = [report[key] for key in ("tokens", "gold", "found", "correct")] + [
        round(100 * report["accuracy"], 2)
    ]
    ours += shares(report) + [
        x for tally in report["types"].values() for x in (*shares(tally), tally["found"])
    ]
    theirs = re.findall(r"(?<!FB)\b[\d.]*\d", (shared / "expected/conll2000/conlleval.txt").read_text())
    assert ours == list(map(float, theirs))


def test_universal_dependencies(cli, shared):
    folder = shared / "data/ud-english-ewt"
    cli.ok("learn", "-c", folder / "dev.conllu")
    report = scores(cli, folder / "test.conllu")
    assert report["accuracy"] > 0.9
    before, after = (
        (folder / "test.conllu").read_bytes().split(b"\n"),
        cli.ok("tag", folder / "test.conllu").out.split(b"\n"),
    )
    changed = [(a.split(b"\t"), b.split(b"\t")) for a, b in zip(before, after, strict=True) if a != b]
    assert all(a[:3] + a[4:] == b[:3] + b[4:] for a, b in changed)
    assert len(changed) == report["tokens"] - report["correct"]
