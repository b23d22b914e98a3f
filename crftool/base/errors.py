"""The errors that a user can cause, and that commands report in one line."""


class CrftoolError(Exception):
    """The base of crftool's errors. The message is one line with the place, the cause and the remedy."""


class InputError(CrftoolError):
    """A fault in a corpus, template or word list."""

    def __init__(self, cause: str, source: str | None = None, line: int | None = None) -> None:
        place = ":".join(str(part) for part in (source, line) if part is not None)
        super().__init__(f"{place}: {cause}" if place else cause)


class ModelError(CrftoolError):
    """A model file that cannot be read or written."""


class OptionError(CrftoolError, ValueError):
    """An option that is out of range, or does not go with another."""


class OutageError(CrftoolError):
    """A failure of a disk or a cluster during training. The passes made so far are still good."""


class TooLargeError(CrftoolError):
    """A run that cannot fit in memory."""
