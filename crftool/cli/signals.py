"""The handling of signals that end a process: each acts like Ctrl-C, and can be deferred."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
INSISTENT = 3  # This many signals take effect at once, even while signals are deferred.


class Interrupted(KeyboardInterrupt):
    """A `KeyboardInterrupt` that records the number of the signal that caused it."""

    def __init__(self, number: int) -> None:
        self.number = number


def exit_status(interrupt: KeyboardInterrupt) -> int:
    """Return the status that a shell reports for a process that the signal ended."""
    return 128 + (interrupt.number if isinstance(interrupt, Interrupted) else signal.SIGINT)


def _handled_signals() -> list[int]:
    """Return the ending signals, except any that the parent set to be ignored, as nohup does."""
    return [number for number in ENDING_SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]


def treat_all_like_ctrl_c() -> None:
    def interrupt(number: int, _: Any) -> NoReturn:
        raise Interrupted(number)

    for number in _handled_signals():
        signal.signal(number, interrupt)


@contextmanager
def deferred() -> Iterator[None]:
    """Defer a signal that arrives within the block until the block ends."""
    arrived: list[int] = []

    def note(number: int, _: Any) -> None:
        arrived.append(number)
        if len(arrived) >= INSISTENT:
            raise Interrupted(number)

    numbers = _handled_signals() if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if arrived:
        raise Interrupted(arrived[0])
