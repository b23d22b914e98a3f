import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import crftool
from crftool.base.settings import Settings
from crftool.kernels.layers import logistic
from crftool.kernels.runtime import cache, loader, machine_code
from crftool.kernels.runtime.jit import Mode, _types_of, running
from crftool.kernels.runtime.machine_code import LEVELS, Processor
from crftool.kernels.text import expansion
from crftool.learning.data.loading import Inputs, load_task

from support import TRAIN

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


def launch(program="count(10**7)", folder=None, **variables):
    environment = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    environment |= {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", COUNTING + program]
    return subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def messages(process):
    _, err = process.communicate(timeout=180)
    assert process.returncode == 0 and "Traceback" not in err, err
    return err


def compiles(process):
    said = messages(process)
    assert "anew" not in said
    return "Compiling" in said


def test_small_calls_are_interpreted_until_another_thread_has_compiled_them(tmp_path):
    program = """
count(1000)
assert "llvmlite" not in sys.modules
count_until_compiling()
while not all(expansion.count.linked.values()):
    count(1000)
assert "numba" not in sys.modules
expansion.count.function = None  # so that only machine code can answer
count(1000)
"""
    said = messages(launch(program, NUMBA_CACHE_DIR=tmp_path))
    assert "Compiling" in said and "MainThread" not in said


def test_one_threads_training_makes_no_other_wait_for_the_compiler(tmp_path):
    program = """
from crftool.kernels.runtime import loader
is_training, is_done = threading.Event(), threading.Event()
def train():
    training, background = loader._compilers["training"], loader._compilers["background"]
    with jit.running(jit.Mode.COMPILED), training.lock, background.lock:
        is_training.set()
        is_done.wait()
threading.Thread(target=train).start()
is_training.wait()
count(1000)
was_interpreted = not expansion.count.linked
count(10**7)
is_done.set()
assert was_interpreted
"""
    assert compiles(launch(program, NUMBA_CACHE_DIR=tmp_path))


def test_a_process_can_fork_and_exit_while_it_compiles(tmp_path):
    program = """
count_until_compiling()
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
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
while not expansion.count.linked:
    count(1000)
assert all(expansion.count.linked.values()) and threading.active_count() == 1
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


def test_bounds_checking_has_its_own_code(monkeypatch):
    usual = cache._file_name("a:b", (), Processor("generic"))
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "0" if cache.checks_bounds() else "1")
    assert cache._file_name("a:b", (), Processor("generic")) != usual


@pytest.mark.parametrize(
    "switch", ["NUMBA_DISABLE_JIT=1", "NUMBA_OPT=0", "NUMBA_DEBUGINFO=1", "NUMBA_DUMP_IR=1"]
)
def test_numbas_other_switches_are_ignored(tmp_path, switch):
    name, value = switch.split("=")
    assert compiles(launch(NUMBA_CACHE_DIR=tmp_path, **{name: value}))
    assert not compiles(launch(NUMBA_CACHE_DIR=tmp_path))


@pytest.mark.parametrize(
    ("fault", "switches"),
    [
        ("sys.executable = '/usr/bin/uwsgi'", {}),
        ("loader.FRONT_END = 'numba.core.gone:translate'", {}),
        ("loader.FRONT_END = 'os:abort'", {}),
        ("loader.link = None", {}),
        ("loader.link = None", {"NUMBA_DISABLE_JIT": 1}),
    ],
)
def test_numbas_public_interface_takes_over_from_a_compiler_that_fails(tmp_path, fault, switches):
    program = f"""
from crftool.kernels.runtime import loader
from crftool.kernels.lattices.scoring import Bags, Placement, gather
{fault}
none, weights, sums = numpy.zeros(0, "i4"), numpy.arange(24, dtype="f4"), numpy.zeros(8, "f4")
bags = Bags(numpy.array([0, 2]), numpy.array([0, 1], "i4"), none.view("f4"))
with jit.running(jit.Mode.COMPILED):
    for _ in range(2):
        gather(bags, 0, 1, Placement(8, none.astype("i8"), none), weights, sums)
assert sums.tolist() == list(range(8, 24, 2))
"""
    assert messages(launch(program, NUMBA_CACHE_DIR=tmp_path, **switches)).count("compile anew") == 1


def test_reading_a_corpus_to_train_on_waits_for_trainings_compiler(monkeypatch):
    purposes = set()
    monkeypatch.setattr(expansion.compact, "linked", {})
    monkeypatch.setattr(expansion.compact, "_cost", lambda **_: 1e9)
    monkeypatch.setattr(loader, "load_or_compile", lambda *request: purposes.add(request[-1]))
    with running(Mode.AUTO):
        load_task(Inputs([str(TRAIN)]), Settings())
    assert purposes == {"training"}


@pytest.mark.parametrize("first", ["", "from crftool.kernels.runtime import cache; cache.version()"])
def test_source_that_changes_under_a_process_is_neither_run_nor_cached(tmp_path, first):
    package = shutil.copytree(Path(crftool.__file__).parent, tmp_path / "crftool")
    program = f"""
{first}
with open({str(package / "kernels/text/expansion.py")!r}, "a") as file:
    file.write("count = compact\\n")
count(10**7)
"""
    said = messages(launch(program, folder=tmp_path, PYTHONPATH=tmp_path, NUMBA_CACHE_DIR=tmp_path / "cache"))
    assert "files have changed" in said and not list(tmp_path.rglob("*.code"))


def test_a_replaced_standard_error_does_not_stop_the_compiler(tmp_path):
    program = "sys.stderr = type('Stream', (), {'write': len, 'flush': int})(); count(10**7)"
    assert compiles(launch(program, NUMBA_CACHE_DIR=tmp_path))


def test_a_wait_shows_how_far_it_has_come(tmp_path):
    program = "from crftool.base import progress; progress.QUIET_SECONDS = -1; count(10**7)"
    assert "Compiling text.expansion.count: 100%" in messages(launch(program, NUMBA_CACHE_DIR=tmp_path))


@pytest.mark.parametrize(
    ("lacking", "expected"),
    [(None, "x86-64-v4"), ("avx512vl", "x86-64-v3"), ("fma", "x86-64-v2"), ("popcnt", "its own")],
)
def test_a_cpu_gets_the_highest_level_of_which_it_has_every_feature(monkeypatch, lacking, expected):
    features = machine_code.llvm.FeatureMap({x: x != lacking for x in " ".join(LEVELS.values()).split()})
    monkeypatch.delenv("NUMBA_CPU_NAME", raising=False)
    monkeypatch.setattr(machine_code.llvm, "get_host_cpu_features", lambda: features)
    monkeypatch.setattr(machine_code.llvm, "get_host_cpu_name", lambda: "its own")
    assert machine_code.own_processor.__wrapped__().name == expected


def test_a_wheels_code_is_run_only_on_its_own_cpu_and_source(tmp_path):
    package = shutil.copytree(Path(crftool.__file__).parent, tmp_path / "crftool")
    prebuilt = package / "kernels/runtime/prebuilt"
    prebuilt.mkdir()
    request = expansion.count.name, _types_of((np.ones(1, "i4"), np.ones(1, "i8"))), Processor("generic")
    cache.save(*request, loader.translate(*request), prebuilt)
    installed = {"HOME": os.devnull, "PYTHONPATH": tmp_path, "folder": tmp_path}
    assert not compiles(launch(NUMBA_CPU_NAME="generic", **installed))
    assert compiles(launch(**installed))
    with (package / "kernels/layers.py").open("a") as file:
        file.write("# a later version\n")
    assert compiles(launch(NUMBA_CPU_NAME="generic", **installed))


def test_the_warm_up_reaches_every_kernel_and_all_that_the_main_jobs_need(tmp_path):
    program = f"""
import crftool
from crftool.api.warm_up import all_kernels, warm_up
from crftool.cli import main, process
logging.disable(logging.INFO)
warm_up(every_learner=True)
known = {{kernel.name: set(kernel.linked) for kernel in all_kernels()}}
assert all(known.values()), sorted(name for name in known if not known[name])
entities = crftool.__path__[0] + "/sample/entities.jsonl"
with jit.running(jit.Mode.COMPILED):
    for job in ["learn -c {TRAIN}", "tag {TRAIN}", "eval {TRAIN}", "learn -c " + entities, "tag " + entities]:
        assert process.run(main.crftool, job.split()) == 0
assert not [kernel.name for kernel in all_kernels() if set(kernel.linked) != known[kernel.name]]
"""
    shared = {name: os.environ[name] for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME") if name in os.environ}
    messages(launch(program, folder=tmp_path, **shared))


def test_vector_access_is_checked_exactly_when_asked():
    buffer, bias = np.zeros(16, np.float32), np.zeros(8, np.float32)
    if cache.checks_bounds():
        with pytest.raises(IndexError):
            logistic(buffer[:12], 2, bias)
    else:
        logistic(buffer[:12], 2, bias)
        assert buffer[15] == 0.5


@pytest.mark.parametrize("before", ["", "import numba; numba.njit(lambda: 1)()"])
def test_a_kernels_error_is_raised_with_or_without_numba_in_the_process(tmp_path, before):
    program = f"""
{before}
with jit.running(jit.Mode.COMPILED):
    try:
        expansion.count(numpy.full(1, 2, "i4"), numpy.zeros(2, "i8"))
    except IndexError as error:
        logging.error(error)
"""
    assert "out of bounds" in messages(launch(program, NUMBA_BOUNDSCHECK=1, NUMBA_CACHE_DIR=tmp_path))
