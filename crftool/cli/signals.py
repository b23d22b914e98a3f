"""Signals that ask the process to end: Ctrl-C, a scheduler's SIGTERM, and a terminal's hang-up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
INSISTENT = 3  # that many in a row end even what must not be interrupted


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


def exit_status(interrupt: KeyboardInterrupt) -> int:
    return 128 + (interrupt.number if isinstance(interrupt, Interrupted) else signal.SIGINT)


def _heeded() -> list[int]:
    """Less those that the parent told us to ignore, as nohup does."""
    return [number for number in ENDING if signal.getsignal(number) is not signal.SIG_IGN]


def treat_all_like_ctrl_c() -> None:
    def interrupt(number: int, _: Any) -> NoReturn:
        raise Interrupted(number)

    for number in _heeded():
        signal.signal(number, interrupt)


@contextmanager
def put_off() -> Iterator[None]:
    """A signal that arrives within takes effect at the end."""
    arrived: list[int] = []

    def note(number: int, _: Any) -> None:
        arrived.append(number)
        if len(arrived) >= INSISTENT:
            raise Interrupted(number)

    numbers = _heeded() if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if arrived:
        raise Interrupted(arrived[0])
