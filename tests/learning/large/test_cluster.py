"""Against a real scheduler and real worker processes, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import dask
import psutil
import pytest
from distributed import Client, LocalCluster

import crftool
from crftool.corpus import whole
from crftool.learning.large import cluster as connection
from crftool.learning.large import survey
from crftool.learning.large.cluster_corpus import ClusterLikelihood

from support import MIXED, SMALL, TEST, TRAIN, last_record, write


@contextmanager
def client_of(workers):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": "CRITICAL"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with client_of(3) as running:
        yield running


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(survey, "PART_TOKENS", 400)
    monkeypatch.setattr("crftool.corpus.guesses.tokens.SAMPLE_TOKENS", 3 * 400)


def before_gradient(monkeypatch, number, action):
    real, calls = ClusterLikelihood.add_gradient, []

    def add_gradient(*arguments):
        calls.append(None)
        if len(calls) == number:
            action()
        return real(*arguments)

    monkeypatch.setattr(ClusterLikelihood, "add_gradient", add_gradient)
    return calls


def kill_a_worker(client):
    holders = [address for address, keys in client.has_what().items() if any("PartLoss" in k for k in keys)]
    assert len(holders) > 1
    psutil.Process(client.run(os.getpid)[holders[0]]).kill()


def assert_same_attributes(first, second):
    for kind in "UB":
        ours, theirs = (each._model.features.attributes(kind).strings.as_texts() for each in (first, second))
        assert ours == theirs


@pytest.mark.parametrize(
    "options",
    [
        {"min_count": 2},
        {"sparse": True, "scheme": "iobes", "iterations": 5},
        {"type": "cnf", "iterations": 5},
    ],
    ids=str,
)
def test_it_reaches_the_optimum_of_one_machine_and_never_reads_the_corpus(client, monkeypatch, options):
    alone = crftool.train([TRAIN, TEST], MIXED, learner="lbfgs", **options)
    monkeypatch.setattr(whole, "Reader", None)
    shared = crftool.train([TRAIN, TEST], MIXED, cluster=client, **options)
    assert shared.training["objective"] == pytest.approx(alone.training["objective"], rel=1e-4)
    assert_same_attributes(shared, alone)
    for name in ("weights", "tokens", "corpus"):
        assert shared.training[name] == alone.training[name]


def test_a_killed_worker_changes_no_bit(client, monkeypatch):
    calm = crftool.train(TRAIN, SMALL, cluster=client, iterations=6)
    before = set(client.nthreads())
    before_gradient(monkeypatch, 4, lambda: kill_a_worker(client))
    troubled = crftool.train(TRAIN, SMALL, cluster=client, iterations=6)
    assert before - set(client.nthreads())
    assert troubled._model.nodes.weights.tobytes() == calm._model.nodes.weights.tobytes()
    client.wait_for_workers(3, timeout=60)


def test_a_part_that_is_read_again_must_be_as_it_was(client, cli, monkeypatch):
    def change_and_kill():
        write("corpus", TRAIN.read_text().replace("dog", "cat") + "x NN O\n")
        client.restart_workers(list(client.nthreads()))

    before_gradient(monkeypatch, 4, change_and_kill)
    result = cli("learn", "-c", write("corpus", TRAIN.read_text()), "--cluster", client.scheduler.address)
    assert "has changed since it was read" in result.err
    assert not Path("model.crf").exists()
    client.wait_for_workers(3, timeout=60)


def test_a_workers_complaint_is_the_usual_line(client, cli):
    arguments = "learn", "-q", "--cluster", client.scheduler.address, "-c"
    assert "ragged:3: expected 2 columns" in cli.refused(
        *arguments, write("ragged", "a X\nb Y\nc d Z\ne X\n")
    )
    assert "missing: No such file" in cli.refused(*arguments, "missing")
    assert "read the corpus themselves" in cli.refused(*arguments, "-")
    assert "does not suit --learner sgd" in cli.refused(*arguments, TRAIN, "--learner", "sgd")
    assert "does not suit --type wsabie" in cli.refused(*arguments, TRAIN, "--type", "wsabie")


def test_tune_finds_what_it_finds_alone(client):
    alone, shared = (crftool.tune(TRAIN, SMALL, l2=[10, 1], folds=2, cluster=x) for x in (None, client))
    assert shared.trials == alone.trials


def test_a_scheduler_that_is_not_there(cli):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "no Dask scheduler answers" in cli.refused("learn", "-c", TRAIN, "--cluster", address)
    assert "cannot use this address" in cli.refused("learn", "-c", TRAIN, "--cluster", "nonsense://")


def test_no_workers_and_then_one_of_another_version(cli, tmp_path):
    (tmp_path / "other/crftool-0.0.1.dist-info").mkdir(parents=True)
    write("other/crftool-0.0.1.dist-info/METADATA", "Metadata-Version: 2.1\nName: crftool\nVersion: 0.0.1\n")
    with client_of(0) as client:
        arguments = "learn", "-c", TRAIN, "--cluster", client.scheduler.address
        with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
            assert "has no workers" in cli.refused(*arguments)
        command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address]
        command += [
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "other"), *sys.path])}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as worker:
            try:
                client.wait_for_workers(1, timeout=60)
                assert "has crftool 0.0.1, and this machine" in cli(*arguments).err
                with pytest.raises(crftool.CrftoolError, match=r"a worker has crftool 0\.0\.1"):
                    connection.Cluster(client).send(None).fetch()  # as if it had joined after that check
            finally:
                worker.kill()


def test_a_lost_scheduler_leaves_the_last_pass(cli, monkeypatch):
    with client_of(1) as client, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        before_gradient(monkeypatch, 6, client.cluster.close)
        result = cli("learn", "-t", write("t", SMALL), "-c", TRAIN, "--cluster", client.scheduler.address)
    assert "scheduler was lost" in result.err
    assert crftool.load("model.crf.interrupted").training["passes"] >= 2


def test_local_workers_listen_on_loopback_only_and_end_with_the_run(cli, monkeypatch):
    def family():
        return {psutil.Process(), *psutil.Process().children(recursive=True)}

    def listening():
        return {c.laddr for each in family() for c in each.net_connections() if c.status == "LISTEN"}

    before, during = listening(), set()
    before_gradient(monkeypatch, 2, lambda: during.update(listening()))
    cli.ok("learn", "-c", TRAIN, "--cluster", "local", "--threads", 2, "--iter", 2, "--log", "log")
    assert {address.ip for address in during - before} == {"127.0.0.1"}
    assert listening() <= before
    assert last_record("log")["learner"] == "lbfgs"


def test_without_dask_the_extra_is_named(cli, monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda _: None)
    assert "dask extra" in cli.refused("learn", "-c", TRAIN, "--cluster", "local")


def test_a_script_without_a_main_guard_is_told_so_and_runs_with_one(cli):
    call = f"print(crftool.train({str(TRAIN)!r}, {SMALL!r}, cluster='local', threads=1, iterations=1).labels)"
    write("bare.py", f"import crftool\ntry: {call}\nexcept crftool.CrftoolError as error: print(error)\n")
    bare = subprocess.run([sys.executable, "bare.py"], capture_output=True, text=True)
    assert (bare.stdout.count("\n"), bare.stderr) == (1, "")
    guard = bare.stdout.partition(" under ")[2]
    write("guarded.py", f"import crftool\n{guard}    {call}\n")
    assert "B-NP" in subprocess.check_output([sys.executable, "guarded.py"], text=True)
