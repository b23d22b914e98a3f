"""A run's learners in turn: the plan's own, and then its successor if it hands over."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Floats, copy_of, zeros
from crftool.base.settings import Settings
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.learners.interface import Job, Journal, Pass, Passes
from crftool.learning.learners.store import Store
from crftool.learning.objective.loss import Penalty
from crftool.learning.plan import Plan
from crftool.learning.step import INTERRUPTED


class Leg(NamedTuple):
    """One learner, and all that it works on."""

    learner: str
    job: Job
    store: Store | None

    def passes(self) -> Passes:
        learn = LEARNERS[self.learner].learn
        return learn(self.job, self.store) if self.store else learn(self.job)


class Relay:
    """Begin a leg, and then go through the passes."""

    def __init__(self, plan: Plan, settings: Settings, tolerance: float, is_anchored: bool) -> None:
        self._plan = plan
        self._settings = settings
        self._tolerance = tolerance
        self._is_anchored = is_anchored
        self._leg: Leg | None = None
        self.reason = INTERRUPTED

    @property
    def leg(self) -> Leg:
        """The one under way. Whoever holds on to it keeps its memory from the successor."""
        assert self._leg
        return self._leg

    def begin_afresh(self) -> None:
        plan = self._plan
        if plan.initial is None:
            self.begin(plan.learner, plan.network.initial_weights(np.random.default_rng(self._settings.seed)))
        elif self._is_anchored or not LEARNERS[plan.learner].needs_cold_start:
            self.begin(plan.learner, copy_of(plan.initial))
        elif plan.successor:
            self.begin(plan.successor, copy_of(plan.initial))
        else:  # the optimum is the same from any start
            self.begin(plan.learner, zeros(plan.network.size))

    def begin(self, name: str, weights: Floats, journal: Journal | None = None) -> None:
        plan = self._plan
        settings = self._settings
        learner = LEARNERS[name]
        job = Job(
            loss=plan.loss,
            penalty=Penalty(*settings.penalties, anchor=plan.initial if self._is_anchored else None),
            network=plan.network,
            weights=weights,
            magnitudes=plan.magnitudes,
            tolerance=self._tolerance,
            settings=settings,
            workers=plan.workers,
            random=np.random.default_rng(settings.seed),
            journal=Journal() if journal is None else journal,
            has_successor=plan.successor is not None,
        )
        self._leg = Leg(name, job, None if learner.needs_gradient else plan.backend.store(learner))

    def passes(self) -> Generator[Pass, None, None]:
        while True:
            passes = self.leg.passes()
            try:
                while True:
                    finished = next(passes)
                    yield finished
            except StopIteration as end:
                stop = end.value
            finally:
                passes.close()
                self._leg = None
            if not (stop.hands_over and self._plan.successor):
                self.reason = stop.reason
                return
            self.begin(self._plan.successor, copy_of(finished.weights))
