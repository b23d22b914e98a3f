"""Locks that a fork waits for, since a child inherits a held lock without the thread that holds it."""

import logging  # noqa: F401  A fork must take logging's lock after ours, so its handler must come first.
import os
import threading

# Python locks a module while it is imported. So tagging holds this around each import that it puts off.
importing = threading.RLock()

_locks: list["threading.RLock"] = []
_held: list["threading.RLock"] = []  # those that the fork in progress has taken


def fork_lock() -> "threading.RLock":
    """Return a new lock that a fork waits for. Make it at import. Its holder may take only earlier ones."""
    _locks.append(lock := threading.RLock())
    return lock


def _acquire_all() -> None:
    importing.acquire()  # The import that this waits for may add locks.
    _held[:] = reversed(_locks)
    for lock in _held:
        lock.acquire()


def _release_all() -> None:
    for lock in [*_held, importing]:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)
