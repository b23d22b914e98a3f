"""Reaching a cluster, and making sure that it can run this same code."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from crftool.cluster.calls import Cluster
from crftool.errors import OptionError, OutageError

LOCAL = "local"
LOOPBACK = "127.0.0.1"
PROBE = "crftool-probe"  # The name of the process that tries importing the user's script.
UNGUARDED = 78  # Its exit status if the script then asks for a local cluster again.
# How many leading numbers of each version must agree. The scheduler too unpacks the tasks.
AGREEING = {"crftool": None, "distributed": None, "numpy": 1, "python": 2}


@contextmanager
def connected(where: Any, local_workers: int) -> Iterator[Cluster | None]:
    """To a scheduler's address, to new workers on this machine, or through a Client, which stays open."""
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
                Client(stack.enter_context(_local(local_workers)), set_as_default=False)
            )
            client.run(_leave_ctrl_c_to_the_client)
        elif isinstance(where, str):
            client = stack.enter_context(_remote(where))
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


def _local(workers: int) -> Any:
    """Workers run whatever they are sent, so even on loopback they take it only with a certificate."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=LOOPBACK,
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},  # of its health checks, and no dashboard
        silence_logs=logging.CRITICAL,
    )


def _leave_ctrl_c_to_the_client() -> None:
    """A terminal sends it to the workers too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _remote(address: str) -> Any:
    from distributed import Client
    from distributed.versions import VersionMismatchWarning

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", VersionMismatchWarning)  # those that matter are refused later
            return Client(address, set_as_default=False)
    except OSError as error:
        raise OutageError(f"{address}: no Dask scheduler answers ({error}); is one running there?") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise OptionError(f"{address}: Dask cannot use this address ({error})") from None


def _check_workers(client: Any) -> None:
    import asyncio

    import dask
    from dask.utils import parse_timedelta

    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    try:
        client.wait_for_workers(1, timeout=patience)
    except asyncio.TimeoutError:  # in Python 3.10, not the built-in one
        raise OutageError(
            f"{client.scheduler.address}: has no workers; start some with dask worker"
        ) from None

    versions = client.get_versions(packages=["crftool"])
    ours = versions["client"]["packages"]
    others = {"the scheduler": versions["scheduler"]}
    others |= {f"the worker {address}": each for address, each in versions["workers"].items()}
    for place, theirs in others.items():
        for package, numbers in AGREEING.items():
            version = theirs["packages"].get(package)
            if str(version).split(".")[:numbers] != str(ours[package]).split(".")[:numbers]:
                has = f"{package} {version}" if version else f"no {package}"
                raise OptionError(f"{place} has {has}, and this machine {ours[package]}; install the same")
