import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from crftool.kernels.learning.layers import logistic
from crftool.kernels.runtime import jit

TINY = """
import logging, numpy
logging.basicConfig(level=logging.INFO)
from crftool.kernels.text.expansion import count
counts = numpy.zeros(2, "i8")
count(numpy.ones(3, "i4"), counts)
print(counts[1])
"""


def launch(**variables):
    environment = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", TINY], env=environment | variables, **pipes)


def compiles(process):
    out, err = process.communicate()
    assert out == "3\n", err
    return "Compiling" in err


def test_two_first_runs_at_once_then_none_compiles_until_the_cache_is_damaged(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert any(list(map(compiles, [launch(**cache), launch(**cache)])))
    assert not compiles(launch(**cache))
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(b"")
    assert compiles(launch(**cache))
    assert not compiles(launch(**cache))


def test_works_without_a_home_folder():
    assert compiles(launch(HOME=os.devnull))


def test_a_folder_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert jit.cache_folder.__wrapped__().is_relative_to(tmp_path)
    (tmp_path / "crftool").chmod(0o777)
    assert jit.cache_folder.__wrapped__() is None


def test_bounds_checking_has_its_own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    usual = jit.cache_folder.__wrapped__()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert jit.cache_folder.__wrapped__() != usual


def test_vector_access_is_checked_exactly_when_asked():
    room, bias = np.zeros(16, np.float32), np.zeros(8, np.float32)
    if numba.config.BOUNDSCHECK:
        with pytest.raises(IndexError):
            logistic(room[:12], 2, bias)
    else:
        logistic(room[:12], 2, bias)
        assert room[15] == 0.5
