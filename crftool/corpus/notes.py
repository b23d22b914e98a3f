"""Messages for the user. They are held back until the input is accepted, so that an error stays one line."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

log = logging.getLogger(__name__)

MOST_ALIKE = 3


class Note(NamedTuple):
    """A message that has yet to be logged."""

    text: str
    is_warning: bool = False
    gist: str = ""  # what it says, apart from the file that it is about


def announce(notes: Iterable[Note]) -> None:
    """Log the notes. Of those that say the same of many files, as of a folder's, most are only counted."""
    counts = Counter[str]()
    for note in notes:
        counts[note.gist] += 1
        if not note.gist or counts[note.gist] <= MOST_ALIKE:
            log.log(logging.WARNING if note.is_warning else logging.INFO, "%s", note.text)
    if unsaid := sum(max(count - MOST_ALIKE, 0) for gist, count in counts.items() if gist):
        log.info("Read %s more of the files in the same way.", f"{unsaid:,}")
