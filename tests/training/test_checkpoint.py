import contextlib
import itertools
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

import crftool
from crftool.learners import pace
from crftool.training import checkpoint
from crftool.training.run import Training

from support import MIXED, SMALL, TEST, TRAIN, write


class Crash(Exception):
    pass


@pytest.fixture(autouse=True)
def always_due(monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "MOST_OF_THE_TIME", float("inf"))


def crash_in_pass(number, path, template=MIXED, **options):
    real = Training._keep

    def keep(self, step, weights):
        if step.number == number:
            raise Crash
        return real(self, step, weights)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Training, "_keep", keep)
        crftool.train(TRAIN, template, checkpoint=path, **options)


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
    monkeypatch.setattr(pace.Pace, "is_slow", True)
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
from crftool.training import checkpoint
from crftool.preparation import loading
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
