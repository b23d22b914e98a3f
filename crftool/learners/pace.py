"""Watching the dual learner, whose steps rest on estimates."""

import numpy as np

FIRST_DAMPING = 0.55  # the factor of the penalty's curvature; under 1, as the entropy's is taken low
MORE_DAMPING = 1.2  # after each pass that raised the objective
HEAVY_DAMPING, MAX_DAMPING = 3.0, 5.0
MAX_IDLE = 8  # passes without progress; L-BFGS halves its error in about as many


class Pace:
    """Damps the steps when they overshoot, and says when L-BFGS would do better."""

    def __init__(self, noise: float) -> None:
        self.damping = FIRST_DAMPING
        self._noise = noise
        self._objectives: list[float] = []
        self._gaps: list[float] = []

    def record(self, objective: float, gap: float) -> None:
        if self._objectives and objective > self._objectives[-1] + self._noise:
            self.damping = min(self.damping * MORE_DAMPING, MAX_DAMPING)
        self._objectives.append(objective)
        self._gaps.append(gap)

    @property
    def idle_passes(self) -> int:
        """Since the lowest objective."""
        return len(self._objectives) - 1 - int(np.argmin(self._objectives))

    @property
    def is_cramped(self) -> bool:
        """Whether its steps are so short that an objective at rest says little of the optimum."""
        return self.damping > HEAVY_DAMPING

    @property
    def is_slow(self) -> bool:
        """Whether it is idle, or the later half of the run has failed to halve the gap."""
        gaps = self._gaps
        window = max(MAX_IDLE, len(gaps) // 2)
        return self.idle_passes >= MAX_IDLE or (len(gaps) > window and gaps[-1] > gaps[-1 - window] / 2)
