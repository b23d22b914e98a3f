"""The fuzzer and the benchmarks are run by hand, so nothing else would show that they no longer start."""

import subprocess
import sys

import pytest

from support import ROOT


def python(*arguments, folder):
    finished = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.mark.parametrize("kind", ["models", "inputs"])
def test_the_fuzzer_runs(tmp_path, kind):
    outcomes = python(ROOT / "tests/fuzz.py", kind, "50", folder=tmp_path)
    assert "'refused'" in outcomes and "'used'" in outcomes


def test_every_benchmark_can_be_imported():
    pytest.importorskip("sklearn_crfsuite")
    names = sorted(path.stem for path in (ROOT / "benchmarks").glob("*.py"))
    assert python("-c", f"import {', '.join(names)}; print('all')", folder=ROOT / "benchmarks") == "all\n"
