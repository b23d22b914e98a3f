"""All that a learner may ask of a loss, wherever its corpus is."""

from typing import Protocol

from crftool.arrays import Floats

NOISE_PER_TOKEN = 1e-7  # float32's


class Loss(Protocol):
    """A smooth function of the weights that is never negative."""

    noise: float  # changes of its value that are smaller than this are lost in rounding

    def value(self, weights: Floats) -> float: ...

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        """Add the gradient at `weights` to `gradient`, and return the value there."""
