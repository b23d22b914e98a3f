"""Storage for batches that must be iterated over again, even if they came from a pipe."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from crftool.base.scratch import Spool

Batch = TypeVar("Batch")

BATCHES_IN_MEMORY = 32  # A batch comes from about a megabyte of its file.


class Backlog(Generic[Batch]):
    """A list of batches, of which all but the first few wait in a temporary file."""

    def __init__(self) -> None:
        self._in_memory: list[Batch] = []
        self._on_disk: Spool[Batch] | None = None

    def append(self, batch: Batch) -> None:
        if len(self._in_memory) < BATCHES_IN_MEMORY:
            self._in_memory.append(batch)
            return
        if self._on_disk is None:
            from crftool.base.scratch import Spool  # Few files need it, and it is slow to import.

            self._on_disk = Spool("the records")
        self._on_disk.append(batch)

    def __iter__(self) -> Iterator[Batch]:
        yield from self._in_memory
        if self._on_disk:
            yield from self._on_disk.items()
