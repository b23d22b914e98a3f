"""Connecting to a Dask cluster and making calls on it, whose results stay there until they are fetched.

Every value travels as part of a task, never by `scatter`, so Dask can recompute anything that is lost
with a worker.
"""

import functools
import logging
import os
import pickle
import secrets
import signal
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, Generic, TypeVar

import numpy as np

from crftool.base.arrays import Bytes
from crftool.base.errors import OptionError, OutageError
from crftool.kernels.runtime.jit import Mode, running

LOCAL = "local"
LOOPBACK = "127.0.0.1"
PROBE = "crftool-probe"  # the name of the process that tries importing the user's script
UNGUARDED = 78  # the probe's exit status if the script then asks for a local cluster again
# So many leading numbers of each version must agree (None means all). The scheduler is checked as well as
# the workers, since it too unpacks the tasks.
VERSION_NUMBERS_COMPARED = {"crftool": None, "distributed": None, "numpy": 1, "python": 2}

Value = TypeVar("Value")


class Remote(Generic[Value]):
    """A value that is on the cluster, or will be, for as long as this object lasts."""

    def __init__(self, future: Any) -> None:
        self.future = future

    def fetch(self) -> Value:
        with _as_outage():
            payload: _Payload[Value] = self.future.result()
        return payload.value


class Cluster:
    """A connection to Dask, through which functions are called on its workers."""

    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def workers(self) -> int:
        with _as_outage():
            return len(self._client.nthreads())

    def call(self, function: Callable[..., Value], *arguments: Remote[Any]) -> Remote[Value]:
        """Call a function on remote values. Bind any local arguments to the function with `partial`."""
        import dask

        task = functools.partial(_run, _own_version(), _packed(function))
        name = getattr(function, "func", function).__name__.strip("_")
        with _as_outage(), dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
            futures = (argument.future for argument in arguments)
            future = self._client.submit(task, *futures, key=f"{name}-{secrets.token_hex(16)}")
        return Remote(future)

    def send(self, value: Value) -> Remote[Value]:
        """Send a value to the cluster once, for use in any number of calls."""
        return self.call(functools.partial(_identity, value))


def worker_threads() -> int:
    """Return the number of threads of the worker that runs this call."""
    from distributed import get_worker

    return int(get_worker().state.nthreads)


class _Payload(Generic[Value]):
    """A wrapper that hides a value from Dask, which sees only its size.

    The value's arrays arrive aligned and writable, as the kernels were compiled to expect.
    """

    def __init__(self, value: Value) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (_packed(self.value),)

    def __sizeof__(self) -> int:
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.value, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def _packed(value: object) -> Bytes:
    """Pickle a value into an array, which Dask passes on without copying it."""
    return np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8)


def _unpack(content: Bytes) -> _Payload[Any]:
    return _Payload(pickle.loads(content.data))


def _identity(value: Value) -> Value:
    return value


def _run(clients_version: str, function: Bytes, *arguments: _Payload[Any]) -> _Payload[Any]:
    """Unpickle a function on a worker, and call it."""
    if _own_version() != clients_version:  # The worker joined after the versions were checked.
        raise OptionError(f"a worker has crftool {_own_version()}, not {clients_version}; install the same")
    with running(Mode.COMPILED):
        return _Payload(pickle.loads(function.data)(*(argument.value for argument in arguments)))


@functools.cache
def _own_version() -> str:
    from importlib.metadata import version  # It is slow to import, and only a cluster needs it.

    return version("crftool")


@contextmanager
def _as_outage() -> Iterator[None]:
    """Turn Dask's errors for a lost worker or connection into an OutageError."""
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker:
        raise OutageError(
            "one worker after another died at the same task; do they have enough memory?"
        ) from None
    except (CancelledError, ClosedClientError, CommClosedError):
        raise OutageError("the connection to the cluster's scheduler was lost") from None


@contextmanager
def connected(where: Any, local_workers: int) -> Iterator[Cluster | None]:
    """Yield a connection to a cluster, or None if `where` is None.

    `where` is a scheduler's address, "local" for new workers on this machine, or a Client, which stays open.
    """
    if where is None:
        yield None
        return
    if not find_spec("distributed") or (where == LOCAL and not find_spec("cryptography")):
        raise OptionError("a cluster needs Dask; install crftool's dask extra")
    from distributed import Client

    with ExitStack() as stack:
        if isinstance(where, Client):
            client = where
        elif where == LOCAL:
            _check_main_guard()
            client = stack.enter_context(
                Client(stack.enter_context(_local_cluster(local_workers)), set_as_default=False)
            )
            client.run(_leave_ctrl_c_to_the_client)
        elif isinstance(where, str):
            client = stack.enter_context(_client_at(where))
        else:
            raise OptionError(f"a cluster is an address, {LOCAL!r} or a distributed.Client, not {where!r}")
        _check_workers(client)
        yield Cluster(client)


def _check_main_guard() -> None:
    """Refuse a script that would start a cluster again in every worker, each of which imports it."""
    import multiprocessing

    import dask

    if multiprocessing.current_process().name == PROBE:
        os._exit(UNGUARDED)  # The script must not catch this, and go on.
    context: Any = multiprocessing.get_context(dask.config.get("distributed.worker.multiprocessing-method"))
    probe = context.Process(name=PROBE)
    probe.start()
    probe.join()
    if probe.exitcode == UNGUARDED:
        cause = f"each worker of cluster={LOCAL!r} imports this script, and would train again"
        raise OptionError(f'{cause}; put the script\'s work under if __name__ == "__main__":')


def _local_cluster(workers: int) -> Any:
    """Start workers on this machine.

    Workers run whatever they are sent, so even on loopback they accept it only with a certificate.
    """
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=LOOPBACK,
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},  # This serves only its health checks.
        silence_logs=logging.CRITICAL,
    )


def _leave_ctrl_c_to_the_client() -> None:
    """Ignore Ctrl-C in a worker, to which a terminal sends it too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _client_at(address: str) -> Any:
    from distributed import Client
    from distributed.versions import VersionMismatchWarning

    try:
        with warnings.catch_warnings():
            # The mismatches that matter are refused later.
            warnings.simplefilter("ignore", VersionMismatchWarning)
            return Client(address, set_as_default=False)
    except OSError as error:
        raise OutageError(f"{address}: no Dask scheduler answers ({error}); is one running there?") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise OptionError(f"{address}: Dask cannot use this address ({error})") from None


def _check_workers(client: Any) -> None:
    """Wait for a worker, and refuse a cluster whose packages differ in version from this machine's."""
    import asyncio

    import dask
    from dask.utils import parse_timedelta

    timeout = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    try:
        client.wait_for_workers(1, timeout=timeout)
    except asyncio.TimeoutError:  # In Python 3.10, this is not the built-in TimeoutError.
        raise OutageError(
            f"{client.scheduler.address}: has no workers; start some with dask worker"
        ) from None

    versions = client.get_versions(packages=["crftool"])
    ours = versions["client"]["packages"]
    others = {"the scheduler": versions["scheduler"]}
    others |= {f"the worker {address}": each for address, each in versions["workers"].items()}
    for place, theirs in others.items():
        for package, numbers in VERSION_NUMBERS_COMPARED.items():
            version = theirs["packages"].get(package)
            if str(version).split(".")[:numbers] != str(ours[package]).split(".")[:numbers]:
                has = f"{package} {version}" if version else f"no {package}"
                raise OptionError(f"{place} has {has}, and this machine {ours[package]}; install the same")
