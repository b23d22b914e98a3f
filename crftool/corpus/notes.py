"""Messages for the user. They are held back until the input is accepted, so that an error stays one line."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

log = logging.getLogger(__name__)


class Note(NamedTuple):
    """A message that has yet to be logged."""

    text: str
    is_warning: bool = False


def announce(notes: Iterable[Note]) -> None:
    for note in notes:
        log.log(logging.WARNING if note.is_warning else logging.INFO, "%s", note.text)
