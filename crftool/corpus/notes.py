"""Things to tell the user, held back until nothing more can be refused, so that a refusal stays one line."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

log = logging.getLogger(__name__)


class Note(NamedTuple):
    text: str
    is_warning: bool = False


def announce(notes: Iterable[Note]) -> None:
    for note in notes:
        log.log(logging.WARNING if note.is_warning else logging.INFO, "%s", note.text)
