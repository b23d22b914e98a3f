"""The interface of a loss, wherever its corpus is, and the penalty that is added to it."""

from dataclasses import dataclass
from typing import Protocol

from crftool.base.arrays import Floats
from crftool.kernels.learning import penalties
from crftool.learning.objective.sweeps import Sweeper

NOISE_PER_TOKEN = 1e-7  # about the precision of float32


class Loss(Protocol):
    """A smooth function of the weights that is never negative."""

    noise: float  # Smaller changes of the value than this are lost in rounding.

    def value(self, weights: Floats) -> float: ...

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        """Add the gradient at `weights` to `gradient`, and return the value there."""


@dataclass(frozen=True, eq=False)
class Penalty:
    """The elastic-net penalty, l1 * |w - anchor| + l2 * |w - anchor|^2 / 2."""

    l1: float
    l2: float
    anchor: Floats | None = None  # None for zero

    def value(self, weights: Floats, sweep: Sweeper) -> float:
        return sum(sweep(penalties.measure, weights, self.anchor, self.l1, self.l2))

    def offset_of(self, weights: Floats) -> Floats:
        """Return the weights minus the anchor."""
        return weights if self.anchor is None else weights - self.anchor

    def weights_at(self, offset: Floats) -> Floats:
        return offset if self.anchor is None else offset + self.anchor
