"""The types that a learner is given and gives back, which are all that it knows of a training run.

A learner is a generator that takes a `Job` and, if it steps one sentence at a time, a `Store`.
A learner of the dense network takes a `DenseJob` instead.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np

from crftool.base.arrays import Array, Flags, Floats
from crftool.base.settings import Settings
from crftool.base.threads import Workers
from crftool.features.dataset import Dataset
from crftool.learning.objective.loss import Loss, Penalty
from crftool.learning.objective.sweeps import Sweeper
from crftool.model.dense_network import DenseNetwork
from crftool.model.types.linear import Linear


class LearnerState:
    """The named arrays that a learner needs in order to resume from a checkpoint."""

    def __init__(self, restore: Callable[[str, Array], None] | None = None) -> None:
        """Start empty. In a resumed run, `restore` fills an array with what was saved under a name."""
        self.arrays: dict[str, Array] = {}
        self._restore = restore

    def keep(self, name: str, array: Array) -> Array:
        """Register an array that will be changed in place, and return it. A resumed run refills it first."""
        if self._restore:
            self._restore(name, array)
        self.arrays[name] = array
        return array

    def number(self, name: str, dtype: type = np.int64) -> Array:
        """Register and return an array of one number, which starts at 0 unless the run is resumed."""
        return self.keep(name, np.zeros((), dtype))


@dataclass(frozen=True, eq=False)
class Job:
    """The task of finding the weights that minimise loss + penalty."""

    loss: Loss
    penalty: Penalty
    network: Linear  # the model that the weights belong to
    weights: Floats  # the starting point, which the learner may overwrite
    magnitudes: Floats | None  # the magnitude of each weight's attribute; see Dataset.magnitudes
    tolerance: float  # see convergence.Convergence
    settings: Settings  # for the seed, and the options that only one learner takes
    workers: Workers
    random: np.random.Generator
    state: LearnerState
    has_successor: bool  # whether another learner can take over if this one is slow

    @property
    def sweep(self) -> Sweeper:
        return Sweeper(len(self.weights), self.workers)

    def objective(self, weights: Floats) -> float:
        return self.loss.value(weights) + self.penalty.value(weights, self.sweep)


@dataclass(frozen=True, eq=False)
class Pass:
    """The result of one pass over the corpus."""

    weights: Floats  # They stay intact until the next pass is yielded, for an interrupted run saves them.
    objective: float
    error: float | None = None  # the share of tokens that were wrong as the pass met them
    pause: Callable[[], None] = lambda: None  # It returns once the learner's state and the store are at rest.


@dataclass(frozen=True)
class Stop:
    """A learner's reason for stopping."""

    reason: str
    hands_over: bool = False  # whether the successor is to carry on from the last pass


Passes = Generator[Pass, None, Stop]


@dataclass(frozen=True, eq=False)
class DenseJob:
    """The task of fitting a dense network to the data's targets, under transitions that are fixed."""

    data: Dataset
    labels: int  # L
    is_offered: Flags  # [A] the node attributes that may feed the network
    transitions: Floats | None  # [L * L]
    passes: int
    units: int  # K, the hidden units
    input_dropout: float  # the share of the dense inputs that each step drops
    settings: Settings
    workers: Workers


DensePasses = Iterator[tuple[float, DenseNetwork]]  # the loss that each pass met, and the network after it
