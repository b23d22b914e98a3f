"""The test of whether a learner that seeks the optimum is near enough to stop."""

import math

from crftool.base.settings import PRUNED, Settings
from crftool.features.dataset import Numbered
from crftool.learning.learners.interface import Stop

LOOSEST, FULL_SIZE = 5e-4, 125_000  # The default tolerance is LOOSEST from FULL_SIZE tokens on.
TIGHTEST_WITH_EDGES, TIGHTEST_WITHOUT_EDGES = 2e-7, 1e-9
WITH_PRUNING = 0.02  # A pruned objective is rough, and held-out accuracy had stopped rising by here.


class Convergence:
    """A test that the last sixth of a run has gained less than the tolerance, relative to the objective.

    That gain is a little more than what remains to be gained, whether a run converges fast or slowly.
    """

    def __init__(self, tolerance: float, shortest_window: int) -> None:
        self.tolerance, self.shortest_window = tolerance, shortest_window
        self.values: list[float] = []

    def reached(self, value: float, left: float = math.inf, least_window: int = 1) -> bool:
        """Record a pass's objective, and return whether the run has converged.

        If the learner can tell how much is `left` to gain, and that is little, one pass confirms it.
        """
        self.values.append(value)
        allowed = self.tolerance * max(value, 1.0)
        window = 1 if left <= allowed else max(self.shortest_window, least_window, len(self.values) // 6)
        recent = self.values[-window - 1 :]
        return len(recent) > window and max(recent) - min(recent) <= allowed

    @property
    def stop(self) -> Stop:
        return Stop(f"the objective settled to within {self.tolerance:.1g}")


def default_tolerance(data: Numbered, settings: Settings) -> float:
    """Return the tolerance to use if the user gives none.

    As in CRF++, a smaller corpus or a stronger penalty makes training stop nearer the optimum. Without
    transitions, passes are cheap and probabilities are often the product, so small runs go further.
    """
    if settings.lattice == PRUNED:
        return WITH_PRUNING
    size = min(data.sizes.tokens / FULL_SIZE / max(*settings.penalties, 1.0), 1.0)
    if data.sizes.has_edges:
        return max(LOOSEST * size, TIGHTEST_WITH_EDGES)
    return max(LOOSEST * size**3, TIGHTEST_WITHOUT_EDGES)
