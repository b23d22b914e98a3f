"""A training run, pass by pass."""

import logging
import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crftool.arrays import Floats, copy_of, zeros
from crftool.errors import CrftoolError
from crftool.kernels.runtime.jit import Mode, running
from crftool.learners.catalogue import LEARNERS
from crftool.learners.interface import Job, Pass, Passes
from crftool.learners.journal import Journal
from crftool.learners.penalty import Penalty
from crftool.learners.progress import default_tolerance
from crftool.learners.store import Store
from crftool.models.model import Model
from crftool.settings import Settings
from crftool.training.anchoring import anchors
from crftool.training.checkpoint import Checkpoint
from crftool.training.held_out import HeldOut
from crftool.training.plan import make_plan
from crftool.training.signature import signature_of
from crftool.training.task import AnyTask

log = logging.getLogger(__name__)

UNRECORDED = ("threads", "memory", "classify", "shrinking")  # they are elsewhere, or change nothing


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
        self, task: AnyTask, settings: Settings, initial: Model | None = None, held_out: HeldOut | None = None
    ) -> None:
        self.task, self.settings, self.held_out = task, settings, held_out
        self.plan = make_plan(task, settings, initial, held_out is not None)
        self.network = self.plan.network
        self.is_anchored = initial is not None and anchors(task, settings, initial)
        self.reason = "interrupted"
        self._kept: tuple[Step, Floats] | None = None
        self._checkpoint: Checkpoint | None = None
        self._saved: dict[str, Any] | None = None  # the header of the checkpoint to carry on from
        self._learning: tuple[Job, Store | None] | None = None

    def use_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Save there every few minutes; and carry on from there, if this same run has done so before."""
        self._checkpoint = checkpoint
        if not (header := checkpoint.header()):
            return
        if header["signature"] != self._signature:
            log.warning("%s is of other data or options; a long run will replace it", checkpoint.path)
            return
        last = Step(**header["last"])
        if last.learner not in (self.plan.learner, self.plan.successor):
            raise CrftoolError(
                f"{checkpoint.path}: needs the learner {last.learner}, which this run would not use;"
                " give it the memory that it had, or delete the file to start again"
            )
        self._saved = header
        log.info("Carrying on from pass %d, in %s.", last.number, checkpoint.path)

    @cached_property
    def _signature(self) -> str:
        return signature_of(self.task, self.settings, self.plan, self.held_out)

    @property
    def sizes(self) -> dict[str, int]:
        task, sizes = self.task, self.task.data.sizes
        return {
            "sentences": sizes.sentences,
            "tokens": sizes.tokens,
            "labels": len(task.labels),
            "attributes": len(task.features.nodes) + len(task.features.edges),
            "weights": self.network.weight_count,
        }

    @property
    def passes_before(self) -> int:
        """That its checkpoint holds."""
        return int(self._saved["last"]["number"]) if self._saved else 0

    @property
    def kept(self) -> Step | None:
        """The pass whose weights `model()` gives: the best on held-out data, or else the last."""
        return self._kept[0] if self._kept else None

    @property
    def weights(self) -> Floats:
        """Those of that pass, as they lie in training."""
        assert self._kept
        return self._kept[1]

    def __iter__(self) -> Iterator[Step]:
        self.reason, self._kept = "interrupted", None
        began = time.perf_counter()
        # The interpreter may round otherwise, and a model's bits must not depend on when it gave way.
        with running(Mode.COMPILED), closing(self._passes()) as passes:
            for number, (learner, finished) in enumerate(passes, self.passes_before + 1):
                if not math.isfinite(finished.objective):
                    raise CrftoolError("training left the range of numbers; raise --l2")
                step = Step(number, learner, finished.objective, time.perf_counter() - began, finished.error)
                step = self._keep(step, finished.weights)
                yield step
                if reason := self._reason_to_stop(step):
                    self.reason = reason
                    return
                if self._checkpoint and self._checkpoint.is_due:
                    self._save(self._checkpoint, step, finished)

    def finish(self, prune: bool = True) -> Model:
        for _ in self:
            pass
        return self.model(prune)

    def _passes(self) -> Generator[tuple[str, Pass], None, None]:
        """The learner's, and then its successor's if it hands over. By then its memory is free."""
        if self._checkpoint and self._saved:
            learner = self._saved["last"]["learner"]
            passes = self._resume(self._checkpoint, self._saved)
        else:
            learner, weights = self._start()
            passes = self._begin(learner, self._job(weights))
        while True:
            try:
                while True:
                    finished = next(passes)
                    yield learner, finished
            except StopIteration as end:
                stop = end.value
            finally:
                passes.close()
                self._learning = None
            if not (stop.hands_over and self.plan.successor):
                self.reason = stop.reason
                return
            learner = self.plan.successor
            passes = self._begin(learner, self._job(copy_of(finished.weights)))

    def _begin(self, name: str, job: Job) -> Passes:
        learner = LEARNERS[name]
        store = None if learner.needs_gradient else self.plan.site.store(learner)
        self._learning = job, store
        return learner.learn(job, store) if store else learner.learn(job)

    def _save(self, checkpoint: Checkpoint, step: Step, finished: Pass) -> None:
        assert self._learning and self._kept
        (job, store), (best, best_weights) = self._learning, self._kept
        finished.pause()
        header = {
            "signature": self._signature,
            "last": asdict(step),
            "best": asdict(best),
            "random": job.random.bit_generator.state,
        }
        arrays = {"last": finished.weights} | {f"journal/{name}": x for name, x in job.journal.arrays.items()}
        if best is not step:
            arrays["best"] = best_weights
        checkpoint.save(header, arrays, store)

    def _resume(self, checkpoint: Checkpoint, saved: dict[str, Any]) -> Passes:
        weights, best_weights = zeros(self.network.size), zeros(self.network.size)
        checkpoint.restore("last", weights)
        checkpoint.restore("last" if saved["best"] == saved["last"] else "best", best_weights)
        self._kept = Step(**saved["best"]), best_weights
        journal = Journal(lambda name, array: checkpoint.restore(f"journal/{name}", array))
        job = replace(self._job(weights), journal=journal)
        job.random.bit_generator.state = saved["random"]
        passes = self._begin(saved["last"]["learner"], job)
        if self._learning and (store := self._learning[1]):
            checkpoint.restore_store(store)
        return passes

    def _start(self) -> tuple[str, Floats]:
        """The first learner, and its first weights."""
        plan = self.plan
        if plan.initial is None:
            return plan.learner, self.network.initial_weights(np.random.default_rng(self.settings.seed))
        if self.is_anchored or not LEARNERS[plan.learner].needs_cold_start:
            return plan.learner, copy_of(plan.initial)
        if plan.successor:
            return plan.successor, copy_of(plan.initial)
        return plan.learner, zeros(self.network.size)  # the optimum is the same from any start

    def _job(self, weights: Floats) -> Job:
        plan, settings = self.plan, self.settings
        tolerance = settings.tolerance
        return Job(
            loss=plan.loss,
            penalty=Penalty(*settings.penalties, anchor=plan.initial if self.is_anchored else None),
            network=self.network,
            weights=weights,
            magnitudes=plan.magnitudes,
            tolerance=default_tolerance(self.task.data, settings) if tolerance is None else tolerance,
            settings=settings,
            workers=plan.workers,
            random=np.random.default_rng(settings.seed),
            journal=Journal(),
            has_successor=plan.successor is not None,
        )

    def _reason_to_stop(self, step: Step) -> str | None:
        learner = LEARNERS[step.learner]
        patience = _first_given(self.settings.patience, learner.patience)
        if self.kept and step.number - self.kept.number >= patience:
            return f"the held-out score has not improved for {patience} passes"
        if step.number >= _first_given(self.settings.iterations, self.network.passes, learner.passes):
            return "it reached the limit on passes"
        return None

    def _keep(self, step: Step, weights: Floats) -> Step:
        if not self.held_out:
            self._kept = step, weights
            return step
        scores = self.held_out.evaluate(self._assemble(weights, {}))
        step = replace(step, dev_f1=scores.f1, dev_accuracy=scores.accuracy)
        best = self.kept
        if not best or scores.merit > (best.dev_f1 or 0.0, best.dev_accuracy or 0.0):
            self._kept = step, weights.copy()
        return step

    def model(self, prune: bool = True) -> Model:
        """Under L1, pruning drops the weights that are zero, and the attributes that have no other."""
        assert self._kept
        step, weights = self._kept
        model = self._assemble(weights, self._record(step))
        return model.without_zeros() if prune and self.settings.l1 else model

    def untrained_model(self) -> Model:
        return self._assemble(zeros(self.network.size), {})

    def _record(self, step: Step) -> dict[str, Any]:
        record = {name: value for name, value in self.settings.given().items() if name not in UNRECORDED}
        if "l2" in LEARNERS[step.learner].options:
            record["l2"] = self.settings.penalties[1]
        if self.plan.initial is not None:
            record["anchor"] = self.is_anchored
        return record | {
            "sparse": bool(self.settings.sparse),
            "learner": step.learner,
            "passes": step.number,
            "objective": step.objective,
            "stopped": self.reason,
            **self.sizes,
            "corpus": self.task.fingerprint,
        }

    def _assemble(self, weights: Floats, record: dict[str, Any]) -> Model:
        task = self.task
        return Model(
            self.settings.type, task.features, task.labels, *self.network.export(weights), task.rows, record
        )


def _first_given(*limits: int | None) -> int:
    return next(limit for limit in limits if limit is not None)
