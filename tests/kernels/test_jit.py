import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from crftool.kernels.layers import logistic
from crftool.kernels.runtime import access, cache, simd
from crftool.kernels.runtime.compiler import access as llvm_access
from crftool.kernels.runtime.compiler import simd as llvm_simd

COUNTING = """
import logging, os, sys, threading, numpy
logging.basicConfig(level=logging.INFO, format="%(threadName)s: %(message)s")
from crftool.kernels.runtime import jit
from crftool.kernels.text import expansion

def count(size):
    counts = numpy.zeros(2, "i8")
    expansion.count(numpy.ones(size, "i4"), counts)
    assert counts[1] == size

def count_until_compiling():
    while threading.active_count() == 1:
        count(1000)
"""


def launch(program="count(10**7)", **variables):
    environment = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    environment |= {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", COUNTING + program]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def messages(process):
    _, err = process.communicate(timeout=60)
    assert process.returncode == 0 and "Traceback" not in err, err
    return err


def compiles(process):
    return "Compiling" in messages(process)


def test_small_calls_are_interpreted_until_another_thread_has_compiled_them(tmp_path):
    program = """
count(1000)
assert "numba" not in sys.modules
count_until_compiling()
while threading.active_count() > 1:
    count(1000)
expansion.count.function = None  # so that only machine code can answer
count(1000)
"""
    said = messages(launch(program, NUMBA_CACHE_DIR=tmp_path))
    assert "Compiling" in said and "MainThread" not in said


def test_a_thread_waits_for_one_that_is_linking_and_does_not_interpret(tmp_path):
    program = """
jit.LINKING_SECONDS = 30
jit.stop_interpreting()
expansion.count.function, expansion.count._cost_of = None, lambda _: 1  # so that only machine code can answer
is_held = threading.Event()
def hold():
    with jit._process.llvm:
        is_held.set()
        threading.Event().wait(0.2)
threading.Thread(target=hold).start()
is_held.wait()
count(1000)
"""
    assert compiles(launch(NUMBA_CACHE_DIR=tmp_path))
    assert not compiles(launch(program, NUMBA_CACHE_DIR=tmp_path))


def test_a_process_can_fork_and_exit_while_it_compiles(tmp_path):
    program = """
count_until_compiling()
if os.fork():
    assert os.wait()[1] == 0
else:
    count(10**7)
    os._exit(0)
expansion.compact(numpy.zeros(1, "i4"), 1, numpy.zeros(2, "i8"))
"""
    assert compiles(launch(program, NUMBA_CACHE_DIR=tmp_path))
    messages(launch("count_until_compiling()", HOME=os.devnull))


def test_two_first_runs_at_once_then_none_compiles_until_the_cache_is_damaged(tmp_path):
    assert any(list(map(compiles, [launch(NUMBA_CACHE_DIR=tmp_path), launch(NUMBA_CACHE_DIR=tmp_path)])))
    assert not compiles(launch(NUMBA_CACHE_DIR=tmp_path))
    (file,) = tmp_path.rglob("*.code")
    file.write_bytes(file.read_bytes()[:-100])
    assert compiles(launch(NUMBA_CACHE_DIR=tmp_path))
    assert not compiles(launch(NUMBA_CACHE_DIR=tmp_path))


def test_a_filled_cache_needs_no_numba_but_can_be_added_to(tmp_path):
    assert compiles(launch(NUMBA_CACHE_DIR=tmp_path))
    program = """
for _ in range(1000):
    count(1000)
assert "llvmlite" in sys.modules and "numba" not in sys.modules and threading.active_count() == 1
counts = numpy.zeros(2, "i4")  # for which that code is not fit
expansion.count(numpy.ones(10**7, "i8"), counts)
assert counts.tolist() == [0, 10**7]
"""
    assert compiles(launch(program, NUMBA_CACHE_DIR=tmp_path))


def test_machines_with_different_cpus_share_no_file(tmp_path):
    machines = [{"NUMBA_CACHE_DIR": tmp_path}, {"NUMBA_CACHE_DIR": tmp_path, "NUMBA_CPU_NAME": "generic"}]
    assert all(list(map(compiles, [launch(**machine) for machine in machines])))
    assert not any(list(map(compiles, [launch(**machine) for machine in machines])))
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == len(machines)


def test_a_read_only_cache_is_used_but_no_file_that_others_can_write(tmp_path):
    assert compiles(launch(NUMBA_CACHE_DIR=tmp_path))
    (file,) = tmp_path.rglob("*.code")
    file.parent.chmod(0o555)
    assert not compiles(launch("os.access = lambda *_: False; count(10**7)", NUMBA_CACHE_DIR=tmp_path))
    file.parent.chmod(0o755)
    file.chmod(0o666)
    assert compiles(launch(NUMBA_CACHE_DIR=tmp_path))


def test_works_without_a_home_folder():
    assert compiles(launch(HOME=os.devnull))


def test_a_folder_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert cache.folder.__wrapped__().is_relative_to(tmp_path)
    (tmp_path / "crftool").chmod(0o777)
    assert cache.folder.__wrapped__() is None


@pytest.mark.parametrize(("owner", "is_trusted"), [(0, True), (1001, True), (1002, False)])
def test_only_the_user_and_root_are_trusted(monkeypatch, owner, is_trusted):
    monkeypatch.setattr(os, "geteuid", lambda: 1001)
    assert cache._is_trusted(os.stat_result((0o40555, 0, 0, 1, owner, 0, 0, 0, 0, 0))) == is_trusted


def test_bounds_checking_has_its_own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    usual = cache.folder.__wrapped__()
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "0" if numba.config.BOUNDSCHECK else "1")
    assert cache.folder.__wrapped__() != usual


@pytest.mark.parametrize(("plain", "compiled"), [(access, llvm_access), (simd, llvm_simd)])
def test_every_primitive_has_a_plain_and_a_compiled_form(plain, compiled):
    def public_functions(module):
        own = {name for name, x in vars(module).items() if getattr(x, "__module__", "") == module.__name__}
        return {name for name in own if name[0].islower()}

    assert public_functions(plain) == public_functions(compiled) - {"call_llvm", "pointer_to", "floats"}


def test_vector_access_is_checked_exactly_when_asked():
    buffer, bias = np.zeros(16, np.float32), np.zeros(8, np.float32)
    if numba.config.BOUNDSCHECK:
        with pytest.raises(IndexError):
            logistic(buffer[:12], 2, bias)
    else:
        logistic(buffer[:12], 2, bias)
        assert buffer[15] == 0.5
