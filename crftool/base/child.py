"""A child process that calls functions for its parent, so that heavy work and its imports stay out of that.

Unlike multiprocessing, it neither forks nor runs the user's main script again.
"""

import os
import pickle
import pkgutil
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

IDLE_SECONDS = 10  # A process that has had no call for this long is ended.
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from crftool.base.child import serve; serve()"
PROGRESS, RESULT, FAILURE = range(3)  # the kinds of message that a child sends


class ChildError(Exception):
    """The failure of a function in a child process. Its text is the traceback, if there is one."""


class Child:
    """A Python process that is started on demand, and takes one call at a time."""

    def __init__(self, environment: Callable[[], Mapping[str, str]] = os.environ.copy) -> None:
        self._environment = environment
        self._forget()
        if hasattr(os, "register_at_fork"):  # A forked copy of the parent needs a child of its own.
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self.lock = threading.RLock()  # It is held during a call.
        self._process: subprocess.Popen[bytes] | None = None
        self._idle_timer = threading.Timer(IDLE_SECONDS, self.stop)

    def call(self, name: str, *arguments: Any, on_progress: Callable[[Any], None] | None = None) -> Any:
        """Return the result of the function named "module:function", which may `report` its progress."""
        with self.lock:
            self._idle_timer.cancel()
            if not self._process or self._process.poll() is not None:
                self._end()
                self._process = self._start()
            process = self._process
            assert process.stdin and process.stdout
            try:
                _send(process.stdin, (name, arguments))
                while (message := pickle.load(process.stdout))[0] == PROGRESS:
                    if on_progress:
                        on_progress(message[1])
            except EOFError:
                raise ChildError(f"a child process ended with the status {process.wait()}") from None
            except BaseException:
                process.kill()
                self._end()
                raise
            if message[0] == FAILURE:
                self.stop()
                raise ChildError(message[1])
            self._idle_timer = threading.Timer(IDLE_SECONDS, self.stop)
            self._idle_timer.daemon = True
            self._idle_timer.start()
            return message[1]

    def stop(self) -> None:
        """End the process, if there is one. The next call starts another."""
        with self.lock:
            if self._process and self._process.poll() is None:
                _send(self._process.stdin, None)  # A forked copy of this process may keep the pipe open.
            self._end()

    def _end(self) -> None:
        """Close the pipes, and wait for a process that is ending."""
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process = None

    def _start(self) -> "subprocess.Popen[bytes]":
        # In a frozen program or an application server, sys.executable is that program.
        if not Path(sys.executable or "").name.lower().startswith("python"):
            raise ChildError(f"{sys.executable!r} is not Python")
        environment = dict(self._environment())
        environment.pop("PYTHONUNBUFFERED", None)  # An unbuffered write may send only part of a message.
        return subprocess.Popen(
            [
                sys.executable,
                "-c",
                PROGRAM,
                *(
                    str(Path(each).absolute())
                    for each in sys.path
                    if Path(each).is_absolute() or Path(each, "crftool").is_dir()
                ),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=Path(__file__).parent,  # No file in the user's folder is then taken for a setting.
            env=environment,
            start_new_session=True,  # What Ctrl-C does is for the parent to decide.
        )


def serve() -> None:
    """Answer calls from standard input, until the parent says to stop or has gone."""
    sys.stdout = sys.stderr  # A stray print must not get among the messages.
    while request := pickle.load(sys.stdin.buffer):
        name, arguments = request
        try:
            message = RESULT, pkgutil.resolve_name(name)(*arguments)
        except Exception:
            message = FAILURE, traceback.format_exc()
        _answer(message)


def report(progress: Any) -> None:
    """Send a value from a function in the child to the caller's `on_progress`."""
    _answer((PROGRESS, progress))


def _answer(message: tuple[int, Any]) -> None:
    assert sys.__stdout__
    _send(sys.__stdout__.buffer, message)


def _send(pipe: Any, message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
