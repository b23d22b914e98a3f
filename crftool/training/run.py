"""A training run, pass by pass."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crftool.arrays import Floats, copy_of
from crftool.errors import CrftoolError
from crftool.learners.catalogue import LEARNERS
from crftool.learners.progress import Pass, Start
from crftool.models.model import Model
from crftool.settings import Settings
from crftool.training.held_out import HeldOut
from crftool.training.plan import make_plan
from crftool.training.task import Task

UNRECORDED = ("threads", "label_column", "classify", "shrinking")  # they are elsewhere, or change nothing


@dataclass(frozen=True)
class Step:
    """A finished pass, as people see it."""

    number: int
    learner: str
    objective: float
    seconds: float  # since the first pass began
    error: float | None = None
    dev_f1: float | None = None
    dev_accuracy: float | None = None


class Training:
    """Iterate over it to train. At any time after the first pass, `model()` gives the result so far."""

    def __init__(
        self, task: Task, settings: Settings, initial: Model | None = None, held_out: HeldOut | None = None
    ) -> None:
        self.task, self.settings, self.held_out = task, settings, held_out
        self.plan = make_plan(task, settings, initial)
        self.network = self.plan.objective.network
        # Pulled towards zero, the weights would forget whatever the new corpus does not teach them again.
        is_new_corpus = bool(initial and initial.training.get("corpus") != task.fingerprint)
        self.is_anchored = is_new_corpus if settings.anchor is None else settings.anchor
        self.reason = "interrupted"
        self._kept: tuple[Step, Floats] | None = None
        self._resumable: Pass | None = None

    @property
    def sizes(self) -> dict[str, int]:
        task = self.task
        return {
            "sentences": len(task.data),
            "tokens": task.data.tokens,
            "labels": len(task.labels),
            "attributes": len(task.features.nodes) + len(task.features.edges),
            "weights": self.network.weight_count,
        }

    @property
    def kept(self) -> Step | None:
        """The pass whose weights `model()` gives: the best on held-out data, or else the last."""
        return self._kept[0] if self._kept else None

    def restart(self, settings: Settings) -> None:
        """Let the next iteration begin where the last ended, under other penalties."""
        self.settings, self._kept = settings, None

    def __iter__(self) -> Iterator[Step]:
        return self.steps()

    def finish(self) -> Model:
        for _ in self:
            pass
        return self.model()

    def steps(self, resumable: bool = False) -> Iterator[Step]:
        """If `resumable`, the learner's memory is kept for a `restart`."""
        settings, learner = self.settings, LEARNERS[self.plan.learner]
        limit = settings.iterations or self.network.passes or learner.passes
        patience = settings.patience or learner.patience
        passes, began = learner.learn(self.plan.objective, settings, self._start()), time.perf_counter()
        self.reason = "interrupted"
        try:
            for number in range(1, limit + 1):
                finished = next(passes)
                if not math.isfinite(finished.objective):
                    raise CrftoolError(
                        "training left the range of numbers; raise --l2, or scale the values down"
                    )
                step = Step(
                    number, finished.learner, finished.objective, time.perf_counter() - began, finished.error
                )
                step = self._keep(step, finished.weights)
                self._resumable = finished if resumable else None
                yield step
                if self.kept and number - self.kept.number >= patience:
                    self.reason = f"the held-out score has not improved for {patience} passes"
                    return
            self.reason = "it reached the limit on passes"
        except StopIteration as stop:
            self.reason = stop.value
        finally:
            passes.close()

    def _start(self) -> Start:
        plan, last = self.plan, self._resumable
        if last:
            return Start(
                copy_of(last.weights), is_warm=True, memory=last.memory, may_hand_over=plan.may_hand_over
            )
        if plan.initial is None:
            weights = self.network.initial_weights(np.random.default_rng(self.settings.seed))
            return Start(weights, may_hand_over=plan.may_hand_over)
        start = Start(copy_of(plan.initial), may_hand_over=plan.may_hand_over)
        return replace(start, anchor=plan.initial) if self.is_anchored else replace(start, is_warm=True)

    def _keep(self, step: Step, weights: Floats) -> Step:
        if not self.held_out:
            self._kept = step, weights
            return step
        evaluation = self.held_out.evaluate(self._assemble(weights, {}))
        f1 = evaluation.overall().f1
        step = replace(step, dev_f1=f1, dev_accuracy=evaluation.accuracy)
        best = self.kept
        if not best or (f1, evaluation.accuracy) > (best.dev_f1 or 0.0, best.dev_accuracy or 0.0):
            self._kept = step, weights.copy()
        return step

    def model(self, prune: bool = True) -> Model:
        """Under L1, pruning drops the weights that are zero, and the attributes that have no other."""
        assert self._kept
        step, weights = self._kept
        options = {name: value for name, value in self.settings.given().items() if name not in UNRECORDED}
        if "l2" in LEARNERS[self.plan.learner].options:
            options["l2"] = self.settings.penalties[1]
        options["sparse"] = bool(self.settings.sparse)
        record = {**options, "learner": self.plan.learner, "passes": step.number, "objective": step.objective}
        model = self._assemble(
            weights, {**record, "stopped": self.reason, **self.sizes, "corpus": self.task.fingerprint}
        )
        return model.without_zeros() if prune and self.settings.l1 else model

    def _assemble(self, weights: Floats, record: dict[str, Any]) -> Model:
        task = self.task
        return Model(
            self.settings.type, task.features, task.labels, *self.network.export(weights), task.rows, record
        )
