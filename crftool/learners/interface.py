"""What a learner is given, and what it gives back. It knows nothing else of a run.

A learner is a generator that takes a `Job` and, if it steps one sentence at a time, a `Store`.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from crftool.arrays import Floats
from crftool.learners.journal import Journal
from crftool.models.linear import Linear
from crftool.objective.loss import Loss
from crftool.objective.penalty import Penalty
from crftool.objective.sweeps import Sweeper
from crftool.settings import Settings
from crftool.system.threads import Workers


@dataclass(frozen=True, eq=False)
class Job:
    """Minimise loss + penalty."""

    loss: Loss
    penalty: Penalty
    network: Linear  # whose weights they are
    weights: Floats  # to start from; the learner may overwrite them
    magnitudes: Floats | None  # for each weight, its attribute's; see Dataset.magnitudes
    tolerance: float  # see progress.Convergence
    settings: Settings  # for the seed, and the options that only one learner takes
    workers: Workers
    random: np.random.Generator
    journal: Journal
    has_successor: bool  # another learner can take over, if this one is slow

    @property
    def sweep(self) -> Sweeper:
        return Sweeper(len(self.weights), self.workers)

    def objective(self, weights: Floats) -> float:
        return self.loss.value(weights) + self.penalty.value(weights, self.sweep)


@dataclass(frozen=True, eq=False)
class Pass:
    weights: Floats  # intact until the next pass is yielded, for an interrupted run saves them
    objective: float
    error: float | None = None  # the share of tokens that were wrong as the pass met them
    pause: Callable[[], None] = lambda: None  # returns once the journal and the store are at rest


@dataclass(frozen=True)
class Stop:
    reason: str
    hands_over: bool = False  # the successor is to carry on from the last pass


Passes = Generator[Pass, None, Stop]
