"""A display of how far a wait has come, for library code that cannot know who is watching."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

QUIET_SECONDS = 1  # A shorter wait shows nothing, and lines in a log are at least this far apart.

log = logging.getLogger(__name__)


def _is_terminal(stream: Any) -> bool:
    try:
        return bool(stream.isatty())
    except (AttributeError, ValueError):  # A program may have replaced or closed it.
        return False


@contextmanager
def waiting_for(what: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that shows the share that is done: as a bar on a terminal, or else in the log.

    There is no bar if the logger "crftool" has been set to hide INFO, as -q does.
    """
    if _is_terminal(sys.stderr) and (log.level or logging.getLogger("crftool").level) <= logging.INFO:
        from tqdm import tqdm

        with tqdm(
            desc=what, total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False, delay=QUIET_SECONDS
        ) as bar:
            yield lambda share: bar.update(share - bar.n)
        return

    last_shown = time.monotonic()

    def show(share: float) -> None:
        nonlocal last_shown
        if time.monotonic() - last_shown > QUIET_SECONDS:
            last_shown = time.monotonic()
            log.info("%s: %.0f%%", what, 100 * share)

    yield show
