"""What learners are given, what they yield, and when they stop."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crftool.arrays import Floats, Offsets, cut, offsets_of
from crftool.features.dataset import Dataset
from crftool.kernels.learning import vectors
from crftool.learners.objective import Objective
from crftool.settings import Settings

NO_ANCHOR = np.zeros(0, np.float32)
LOOSEST, FULL_SIZE = 5e-4, 125_000  # the default tolerance, from this many tokens on
SLICE_FLOATS = 1 << 21  # the work of one call to a kernel, which Ctrl-C must wait for


@dataclass(frozen=True)
class Start:
    weights: Floats  # the learner may overwrite them
    anchor: Floats = field(default_factory=lambda: NO_ANCHOR)  # where the penalty pulls, if not to zero
    is_warm: bool = False  # the weights are neither the anchor nor the type's initial ones
    memory: Any = None  # of the pass that gave the weights
    may_hand_over: bool = True  # L-BFGS would fit in memory


@dataclass(frozen=True)
class Pass:
    learner: str
    weights: Floats  # intact until the next pass is yielded
    objective: float
    error: float | None = None  # the share of tokens that were wrong as the pass met them
    memory: Any = None  # what the learner needs, besides the weights, to carry on under another penalty


# A learner yields each finished pass, and returns why it stopped.
Passes = Generator[Pass, None, str]


class Convergence:
    """Says when the last sixth of a run has gained less than the tolerance, relative to the objective.

    That gain is a little more than what remains to be gained, whether a run converges fast or slowly.
    """

    def __init__(self, objective: Objective, settings: Settings, shortest_window: int) -> None:
        self.shortest_window = shortest_window
        self.tolerance = (
            default_tolerance(objective.data, settings) if settings.tolerance is None else settings.tolerance
        )
        self.values: list[float] = []

    def reached(self, value: float) -> bool:
        self.values.append(value)
        window = max(self.shortest_window, len(self.values) // 6)
        recent = self.values[-window - 1 :]
        return len(recent) > window and max(recent) - min(recent) <= self.tolerance * max(value, 1.0)

    @property
    def reason(self) -> str:
        return f"the objective settled to within {self.tolerance:.1g}"


def default_tolerance(data: Dataset, settings: Settings) -> float:
    """CRF++ stops the nearer the optimum the smaller the corpus and the stronger the penalty. So do we.

    Without transitions, passes are cheap and probabilities are often the product, so small runs go further.
    """
    size = min(data.tokens / FULL_SIZE / max(*settings.penalties, 1.0), 1.0)
    return max(LOOSEST * size, 2e-7) if len(data.edges.ids) else max(LOOSEST * size**3, 1e-9)


def slices(objective: Objective, order: Offsets) -> Iterator[Offsets]:
    """Cut an order of sentences into short calls."""
    lengths = np.diff(objective.data.offsets)[order]
    for first, last in cut(offsets_of(lengths), SLICE_FLOATS // objective.floats_per_token):
        yield order[first:last]


def copy_and_penalise(
    objective: Objective, settings: Settings, weights: Floats, anchor: Floats, copy: Floats
) -> float:
    """Copy the weights, and return their penalty."""
    squares, absolutes = np.sum(objective.sweep(vectors.copy_and_measure, weights, anchor, copy), axis=0)
    l1, l2 = settings.penalties
    return float(l1 * absolutes + 0.5 * l2 * squares)
