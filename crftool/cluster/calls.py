"""Calls on a cluster, and their results, which stay there until they are fetched.

Every value travels as part of a task, never by `scatter`, so Dask can make anything again that a worker
takes with it.
"""

import functools
import pickle
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np

from crftool.arrays import Bytes
from crftool.errors import OptionError, OutageError
from crftool.kernels.runtime.jit import Mode, running

Value = TypeVar("Value")


class Remote(Generic[Value]):
    """A value that is on the cluster, or will be, for as long as this object lasts."""

    def __init__(self, future: Any) -> None:
        self.future = future

    def fetch(self) -> Value:
        with _as_outage():
            parcel: _Parcel[Value] = self.future.result()
        return parcel.value


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def workers(self) -> int:
        with _as_outage():
            return len(self._client.nthreads())

    def call(self, function: Callable[..., Value], *arguments: Remote[Any]) -> Remote[Value]:
        """Arguments that are still here go in the function, by `partial`."""
        import dask

        task = functools.partial(_run, _own_version(), _packed(function))
        name = getattr(function, "func", function).__name__.strip("_")
        with _as_outage(), dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
            futures = (argument.future for argument in arguments)
            future = self._client.submit(task, *futures, key=f"{name}-{secrets.token_hex(16)}")
        return Remote(future)

    def send(self, value: Value) -> Remote[Value]:
        """Once, for any number of calls."""
        return self.call(functools.partial(_given, value))


def worker_threads() -> int:
    """Of the worker that runs this call."""
    from distributed import get_worker

    return int(get_worker().state.nthreads)


class _Parcel(Generic[Value]):
    """Dask sees only its size. Its arrays arrive aligned and writable, as kernels were compiled for."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (_packed(self.value),)

    def __sizeof__(self) -> int:
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.value, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def _packed(value: object) -> Bytes:
    """As an array, which Dask passes on without copying it."""
    return np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8)


def _unpack(content: Bytes) -> _Parcel[Any]:
    return _Parcel(pickle.loads(content.data))


def _given(value: Value) -> Value:
    return value


def _run(clients_version: str, function: Bytes, *arguments: _Parcel[Any]) -> _Parcel[Any]:
    if _own_version() != clients_version:  # it joined after the versions were checked
        raise OptionError(f"a worker has crftool {_own_version()}, not {clients_version}; install the same")
    with running(Mode.COMPILED):
        return _Parcel(pickle.loads(function.data)(*(argument.value for argument in arguments)))


@functools.cache
def _own_version() -> str:
    from importlib.metadata import version  # slow to import, and only a cluster needs it

    return version("crftool")


@contextmanager
def _as_outage() -> Iterator[None]:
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
