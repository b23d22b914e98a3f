import contextlib
import itertools
import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

import crftool
from crftool.learning import checkpoint
from crftool.learning.learners import dual
from crftool.learning.run import Training

from support import MIXED, SMALL, TEST, TRAIN, sentences_of, write


class Crash(Exception):
    pass


@pytest.fixture(autouse=True)
def always_due(monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "MAX_SAVING_SHARE", float("inf"))


def crash_in_pass(number, path, template=MIXED, corpus=TRAIN, **options):
    real = Training._keep

    def keep(self, step, weights):
        if step.number == number:
            raise Crash
        return real(self, step, weights)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Training, "_keep", keep)
        crftool.train(corpus, template, checkpoint=path, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1": 0.3, "threads": 1},
        {"learner": "sgd", "l1": 0.1},
        {"learner": "sgd", "type": "cnf"},
        {"learner": "mira"},
        {"learner": "arow"},
        {"type": "wsabie"},
        {"dev": TEST, "learner": "perceptron"},
    ],
    ids=str,
)
@pytest.mark.parametrize("where", ["memory", "disk"])
def test_a_run_carries_on_as_if_nothing_had_happened(tmp_path, too_large, caplog, where, options):
    caplog.set_level("INFO", "crftool")
    path, options = tmp_path / "checkpoint", options | {"iterations": 5}
    with too_large() if where == "disk" else contextlib.nullcontext():
        whole = crftool.train(TRAIN, MIXED, **options)
        crash_in_pass(4, path, **options)
        resumed = crftool.train(TRAIN, MIXED, checkpoint=path, **options)
    assert "Carrying on from pass 3" in caplog.text
    assert resumed.training == whole.training
    assert resumed._model.nodes.weights.tobytes() == whole._model.nodes.weights.tobytes()
    assert not path.exists()


def test_it_may_carry_on_with_its_corpus_elsewhere(tmp_path, too_large):
    whole = crftool.train(TRAIN, MIXED).training
    with too_large():
        crash_in_pass(6, tmp_path / "checkpoint")
    resumed = crftool.train(TRAIN, MIXED, checkpoint=tmp_path / "checkpoint").training
    assert resumed["objective"] == pytest.approx(whole["objective"], rel=1e-5)
    assert resumed["passes"] < whole["passes"] + 5


def test_lbfgs_carries_on_after_it_has_taken_over(tmp_path, monkeypatch):
    monkeypatch.setattr(dual.Pace, "is_slow", True)
    crash_in_pass(10, tmp_path / "checkpoint")
    before = crftool.train(TRAIN, MIXED, iterations=9).training["objective"]
    after = crftool.train(TRAIN, MIXED, checkpoint=tmp_path / "checkpoint", iterations=10).training
    assert (after["learner"], after["passes"]) == ("lbfgs", 10)
    assert 0.9 * before < after["objective"] < before


@pytest.mark.parametrize(
    "change",
    [{"l2": 2}, {"corpus": [TRAIN, TEST]}, {"template": SMALL}, {"dev": TEST}, {"sparse": True}],
    ids=str,
)
def test_another_runs_checkpoint_is_neither_used_nor_deleted(tmp_path, monkeypatch, caplog, change):
    path, arguments = tmp_path / "checkpoint", {"corpus": TRAIN, "template": MIXED, "iterations": 4} | change
    crash_in_pass(3, path)
    monkeypatch.setattr(checkpoint, "INTERVAL", 1000)
    assert crftool.train(**arguments, checkpoint=path).training == crftool.train(**arguments).training
    assert "other data or options" in caplog.text
    assert path.exists()


def two_label_columns(path):
    """The columns have the same labels, in the same order of first appearance, on other tokens."""
    sentences = sentences_of(TEST.read_text())
    swapped = {"B-NP": "I-NP", "I-NP": "B-NP"}
    lines = [
        "".join(
            f"{word} {label} {swapped.get(label, label) if k > 30 else label}\n" for word, _, label in rows
        )
        for k, rows in enumerate(sentences)
    ]
    return write(path, "\n".join(lines))


@pytest.mark.parametrize("where", ["memory", "disk"])
def test_a_checkpoint_of_other_gold_labels_is_not_used(tmp_path, too_large, caplog, where):
    path, corpus = tmp_path / "checkpoint", two_label_columns(tmp_path / "corpus")
    options = {"template": "U0:%x[0,0]\nB\n", "iterations": 4, "scheme": "none"}
    with too_large() if where == "disk" else contextlib.nullcontext():
        crash_in_pass(3, path, corpus=corpus, label_column=1, **options)
        resumed = crftool.train(corpus, label_column=2, checkpoint=path, **options)
        assert resumed.training == crftool.train(corpus, label_column=2, **options).training
    assert "other data or options" in caplog.text


FIRST = [[({"x": 1.0}, "A"), ({"y": 2.0}, "B")], [({"y": 1.0}, "B")]]


@pytest.mark.parametrize(
    "dev",
    [
        [[({"x": 1.0}, "A"), ({"y": 3.0}, "B")], [({"y": 1.0}, "B")]],
        [[({"x": 1.0}, "A")], [({"y": 2.0}, "B"), ({"y": 1.0}, "B")]],
        [[({"x": 1.0}, "B"), ({"y": 2.0}, "A")], [({"y": 1.0}, "A")]],
    ],
    ids=["values", "sentences", "labels"],
)
def test_a_checkpoint_of_other_held_out_data_is_not_used(tmp_path, caplog, dev):
    path, options = tmp_path / "checkpoint", {"corpus": FIRST * 9, "learner": "sgd", "iterations": 4}
    crash_in_pass(3, path, None, dev=FIRST, **options)
    crftool.train(dev=dev, checkpoint=path, **options)
    assert "other data or options" in caplog.text


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_the_files_beside_a_model_have_its_mode_from_the_start(cli, chunker, monkeypatch, mode):
    Path(write("model.crf", chunker.read_bytes())).chmod(mode)
    Path(write("model.crf.interrupted", chunker.read_bytes())).chmod(0o644)
    modes, real = {}, Training._keep

    def note_modes(_):
        modes.update({path.suffix: path.stat().st_mode & 0o777 for path in Path().iterdir()})

    def keep(self, step, weights):
        if step.number == 3:
            raise KeyboardInterrupt
        return real(self, step, weights)

    monkeypatch.setattr(os, "fsync", note_modes)
    monkeypatch.setattr(Training, "_keep", keep)
    cli("learn", "-t", "chunking", "-c", TEST)
    note_modes(None)
    assert modes == dict.fromkeys([".crf", ".unfinished", ".checkpoint", ".tmp", ".interrupted"], mode)


def test_damage_and_strangers_are_refused(cli):
    path, arguments = Path("model.crf.checkpoint"), ["learn", "-q", "-t", write("t", MIXED), "-c", TRAIN]
    crash_in_pass(3, path)
    whole = path.read_bytes()
    for place in (100, 5000, len(whole) // 8, len(whole) // 2):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert "damaged; delete it" in cli.refused(*arguments)
    path.write_bytes(whole[:-100])
    assert "damaged; delete it" in cli.refused(*arguments)
    path.write_text("my notes")
    assert "not a checkpoint" in cli.refused(*arguments)


def test_a_full_disk_costs_only_the_checkpoint(cli, monkeypatch):
    monkeypatch.setattr(checkpoint.shutil, "disk_usage", lambda _: namedtuple("usage", "free")(1000))
    assert "no checkpoint was saved" in cli.ok("learn", "-c", TRAIN, "--iter", 2).err
    assert [path.name for path in Path().iterdir()] == ["model.crf"]


HASTY = """
from crftool.cli.main import main
from crftool.learning import checkpoint
from crftool.learning.data import loading
checkpoint.INTERVAL, loading.TEXT_BYTES = 0, 10**15
main()
"""


def test_after_a_kill_the_same_command_carries_on_and_nothing_is_left(cli, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    arguments = ["learn", "-t", "chunking", "-c", str(TRAIN), "--learner", "sgd", "--iter"]
    with subprocess.Popen(
        [sys.executable, "-c", HASTY, *arguments, "10000"], stderr=subprocess.PIPE
    ) as process:
        lines = list(itertools.takewhile(lambda line: not line.startswith(b"pass 3"), process.stderr))
        process.kill()
    assert any(str(scratch).encode() in line for line in lines)
    assert not list(scratch.iterdir())
    resumed = cli.ok(*arguments, 30).err
    assert "Carrying on from pass" in resumed
    assert "pass 1:" not in resumed
    assert sorted(path.name for path in Path().iterdir()) == ["model.crf", "scratch"]
