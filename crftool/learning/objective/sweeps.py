"""Arithmetic on whole vectors of weights, in blocks that are the same for any number of threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from crftool.base.threads import Workers

BLOCK_FLOATS = 1 << 18

Result = TypeVar("Result")


@dataclass(frozen=True)
class Sweeper:
    """A caller of kernels on vectors of `size` floats, whose blocks it shares out among threads."""

    size: int
    workers: Workers

    def __call__(self, kernel: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call the kernel on each block. Every array among the arguments is cut to that block."""

        def on_block(begin: int, end: int) -> Result:
            return kernel(*(x[begin:end] if isinstance(x, np.ndarray) else x for x in arguments))

        return self.by_bounds(on_block)

    def by_bounds(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call function(begin, end, *arguments) for each block."""
        return self.workers.map(
            lambda begin: function(begin, min(begin + BLOCK_FLOATS, self.size), *arguments),
            range(0, self.size, BLOCK_FLOATS),
        )
