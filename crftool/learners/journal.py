"""What a learner needs in order to carry on in another process, besides what its store keeps."""

from collections.abc import Callable

import numpy as np

from crftool.arrays import Array


class Journal:
    def __init__(self, restore: Callable[[str, Array], None] | None = None) -> None:
        """`restore` fills an array with what the learner had under that name when it was stopped."""
        self.arrays: dict[str, Array] = {}
        self._restore = restore

    def keep(self, name: str, array: Array) -> Array:
        """Return the array, which is to be changed in place; in a resumed run, with its old content."""
        if self._restore:
            self._restore(name, array)
        self.arrays[name] = array
        return array

    def number(self, name: str, dtype: type = np.int64) -> Array:
        """Likewise one number, which starts at 0."""
        return self.keep(name, np.zeros((), dtype))
