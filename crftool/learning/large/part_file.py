"""Long arrays in a scratch file, cut into parts that can be read and written in any order.

Each part has a block of every array, and those lie side by side, so a part costs one seek.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from crftool.base.arrays import Array, Offsets, offsets_of, zeros
from crftool.base.scratch import ScratchFile

Arrays = Mapping[str, Array]


class PartFile:
    """Named arrays that are stored part by part in a scratch file, from the byte `start`.

    lengths[p, k] counts part p's items of the k-th array. An item takes four bytes, or a multiple of four.
    """

    def __init__(self, file: ScratchFile, dtypes: Mapping[str, type], lengths: Offsets, start: int) -> None:
        self._file, self._dtypes = file, dtypes
        self._sizes = lengths * [np.dtype(dtype).itemsize for dtype in dtypes.values()]
        self.part_bytes: Offsets = self._sizes.sum(axis=1)
        self._starts = start + offsets_of(self.part_bytes)

    @classmethod
    def blank(cls, file: ScratchFile, dtypes: Mapping[str, type], lengths: Offsets) -> "PartFile":
        """Add arrays of zeros at the file's end."""
        size = lengths.sum(axis=0) @ [np.dtype(dtype).itemsize for dtype in dtypes.values()]
        return cls(file, dtypes, lengths, file.extend(int(size)))

    @classmethod
    def of_batches(
        cls, purpose: str, dtypes: Mapping[str, type], batches: Iterable[tuple[Offsets, Arrays]]
    ) -> "PartFile":
        """Write a new file from batches, each of which is some parts' lengths and their content."""
        file = ScratchFile(purpose)
        all_lengths = []
        for lengths, arrays in batches:
            cls.blank(file, dtypes, lengths).write(np.arange(len(lengths)), arrays)
            all_lengths.append(lengths)
        return cls(file, dtypes, np.concatenate(all_lengths), start=0)

    def read(self, parts: Offsets, names: Sequence[str] | None = None) -> Arrays:
        """Return each array's blocks of those parts, joined. Any names must be adjacent, and in order."""
        sizes = dict(zip(self._dtypes, self._sizes[parts].sum(axis=0).tolist(), strict=True))
        arrays: Arrays = {
            name: zeros(sizes[name] // 4).view(self._dtypes[name]) for name in names or self._dtypes
        }
        self._transfer(self._file.read, parts, arrays)
        return arrays

    def write(self, parts: Offsets, arrays: Arrays) -> None:
        """Write arrays, such as `read` returns, back to those parts."""
        self._transfer(self._file.write, parts, arrays)

    def _transfer(
        self, call: Callable[[int, list[memoryview]], None], parts: Offsets, arrays: Arrays
    ) -> None:
        """Read or write the arrays, with one call for each part."""
        if not arrays:
            return
        first = list(self._dtypes).index(next(iter(arrays)))
        positions = self._starts[parts] + self._sizes[parts, :first].sum(axis=1)
        sizes = self._sizes[parts, first : first + len(arrays)]
        ends = np.cumsum(sizes, axis=0)
        contents = [array.view(np.uint8).data for array in arrays.values()]
        for position, lows, highs in zip(
            positions.tolist(), (ends - sizes).tolist(), ends.tolist(), strict=True
        ):
            call(
                position,
                [content[low:high] for content, low, high in zip(contents, lows, highs, strict=True)],
            )
