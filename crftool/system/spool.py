"""Lists of Python objects in a scratch file."""

import pickle
from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

from crftool.system.scratch import ScratchFile

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """Items on numbered shelves. Unpickling is safe, for nobody else can reach the file."""

    def __init__(self, purpose: str) -> None:
        self._file = ScratchFile(purpose)
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))  # position, size, ...

    def append(self, item: Item, shelf: int = 0) -> None:
        content = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        position = self._file.extend(len(content))
        self._file.write(position, [memoryview(content)])
        self._places[shelf].extend((position, len(content)))

    def items(self, shelf: int = 0) -> Iterator[Item]:
        places = self._places[shelf]
        for position, size in zip(places[::2], places[1::2], strict=True):
            content = bytearray(size)
            self._file.read(position, [memoryview(content)])
            yield pickle.loads(content)
