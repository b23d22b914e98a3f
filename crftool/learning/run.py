"""A training run, pass by pass.

It has up to three stages. The plan's learner trains the attributes' weights. If that learner is slow, its
successor finishes them. Then, if the type of model has a dense network, the type's dense learner trains it.
"""

import math
import operator
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crftool.base.arrays import Floats, Offsets, copy_of, zeros
from crftool.base.errors import CrftoolError
from crftool.base.settings import Settings
from crftool.features.dataset import Dataset, occurrences
from crftool.kernels.runtime.jit import Mode, running
from crftool.learning.checkpoint import Checkpoint, Snapshot
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.task import AnyTask, Task, in_memory
from crftool.learning.largest_values import largest_values
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.learners.convergence import default_tolerance
from crftool.learning.learners.interface import Job, LearnerState
from crftool.learning.many_labels import with_lattice_chosen
from crftool.learning.objective.loss import Penalty
from crftool.learning.plan import make_plan
from crftool.learning.pooling import crf_settings, pooled_passes
from crftool.learning.signature import signature_of
from crftool.learning.step import INTERRUPTED, OUT_OF_PASSES, OUT_OF_PATIENCE, Step
from crftool.model.model import Model
from crftool.model.types.catalogue import type_of

# A model's training record omits these options, which are stored elsewhere or do not change the result.
UNRECORDED = ("threads", "memory", "classify", "shrinking")
DENSE_NETWORK = "--type neural with --vectors"  # what error messages call a dense network


class Training:
    """One training run. Iterate over it to train. After any pass, `model()` gives the result so far."""

    def __init__(
        self, task: AnyTask, settings: Settings, initial: Model | None = None, held_out: HeldOut | None = None
    ) -> None:
        model_type = type_of(settings.type, task.features)
        self._has_dense_network = model_type.has_dense_network
        self._dense_settings = settings
        if self._has_dense_network:
            in_memory(task, DENSE_NETWORK)
            settings = crf_settings(task, settings)
        task, settings = with_lattice_chosen(task, settings, initial)
        self.task = task
        self.settings = settings
        self.held_out = held_out
        self.plan = make_plan(task, settings, initial, held_out is not None)
        self.network = self.plan.network
        self.is_anchored = initial is not None and _should_anchor(task, settings, initial)
        self.reason = INTERRUPTED
        self._largest_values = largest_values(task, initial.known_largest_values() if initial else None)
        self._checkpoint: Checkpoint | None = None
        self._saved: Step | None = None  # the pass in the checkpoint, from which the run carries on
        self._best: Snapshot | None = None  # the best pass that trained the attributes' weights
        self._best_pooled: tuple[Step, Model] | None = None
        self._passes, self._began = 0, 0.0

    def use_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Save to the checkpoint every few minutes, and carry on from it if this same run wrote it."""
        plan = self.plan
        signature = partial(signature_of, self.task, self.settings, plan, self.held_out, self.is_anchored)
        self._checkpoint = checkpoint
        self._saved = checkpoint.open(signature, (plan.learner, plan.successor))

    @property
    def sizes(self) -> dict[str, int]:
        task, sizes = self.task, self.task.data.sizes
        return {
            "sentences": sizes.sentences,
            "tokens": sizes.tokens,
            "labels": len(task.labels),
            "attributes": task.features.attribute_count,
            "weights": self.network.weight_count,
        }

    @property
    def passes_before(self) -> int:
        """The number of passes that the checkpoint already holds."""
        return self._saved.number if self._saved else 0

    @property
    def kept(self) -> Step | None:
        """The pass whose weights `model()` gives: the best on held-out data, or else the last."""
        best = self._best_pooled or self._best
        return best[0] if best else None

    @property
    def weights(self) -> Floats:
        """The best weights of the attributes, in their layout for training."""
        assert self._best
        return self._best.weights

    def __iter__(self) -> Iterator[Step]:
        self.reason = INTERRUPTED
        self._best = self._best_pooled = None
        self._passes, self._began = self.passes_before, time.perf_counter()
        # Interpreted kernels may round differently, and a model must not depend on when they are compiled.
        with running(Mode.COMPILED):
            weights = yield from self._train_attributes(*self._first_stage())
            if weights is not None and self.plan.successor:
                weights = copy_of(weights)
                yield from self._train_attributes(self.plan.successor, weights)
            if self._has_dense_network:
                yield from self._train_dense_network(in_memory(self.task, DENSE_NETWORK))

    def finish(self, prune: bool = True) -> Model:
        """Train to the end, and return the model."""
        for _ in self:
            pass
        return self.model(prune)

    def _first_stage(self) -> tuple[str, Floats, Checkpoint | None]:
        """Return the learner to begin with, its first weights, and any checkpoint of its state."""
        plan = self.plan
        if self._checkpoint and self._saved:
            last, self._best = self._checkpoint.snapshots(plan.network.size)
            return last.step.learner, last.weights, self._checkpoint
        if plan.initial is None:
            return plan.learner, plan.network.initial_weights(np.random.default_rng(self.settings.seed)), None
        if self.is_anchored or not LEARNERS[plan.learner].needs_cold_start:
            return plan.learner, copy_of(plan.initial), None
        if plan.successor:
            return plan.successor, copy_of(plan.initial), None
        return plan.learner, zeros(plan.network.size), None  # The optimum is the same from any start.

    def _job(self, weights: Floats) -> Job:
        plan, settings = self.plan, self.settings
        tolerance = settings.tolerance
        return Job(
            loss=plan.loss,
            penalty=Penalty(*settings.penalties, anchor=plan.initial if self.is_anchored else None),
            network=plan.network,
            weights=weights,
            magnitudes=plan.magnitudes,
            tolerance=default_tolerance(self.task.data, settings) if tolerance is None else tolerance,
            settings=settings,
            workers=plan.workers,
            random=np.random.default_rng(settings.seed),
            state=LearnerState(),
            has_successor=plan.successor is not None,
        )

    def _train_attributes(
        self, name: str, weights: Floats, saved: Checkpoint | None = None
    ) -> Generator[Step, None, Floats | None]:
        """Yield one learner's passes. Return its last weights if it hands over to its successor.

        The learner's memory is freed on return, before the successor takes any.
        """
        learner, job = LEARNERS[name], self._job(weights)
        store = None if learner.needs_gradient else self.plan.backend.store(learner)
        if saved:
            job = saved.restore(job, store)
        with closing(learner.learn(job, store) if store else learner.learn(job)) as passes:
            while True:
                try:
                    finished = next(passes)
                except StopIteration as end:
                    if end.value.hands_over and self.plan.successor:
                        return weights
                    self.reason = end.value.reason
                    return None
                if not math.isfinite(finished.objective):
                    raise CrftoolError("training left the range of numbers; raise --l2")
                weights = finished.weights
                step = self._next_step(name, finished.objective, finished.error)
                step = self._keep(step, weights)
                yield step
                if reason := self._reason_to_stop(step):
                    self.reason = reason
                    return None
                if self._checkpoint and self._checkpoint.is_due and self._best:
                    finished.pause()
                    self._checkpoint.save(Snapshot(step, weights), self._best, job, store)

    def _train_dense_network(self, task: Task) -> Iterator[Step]:
        """Yield the dense learner's passes, which no checkpoint holds."""
        self.reason = INTERRUPTED
        settings = self._dense_settings
        for loss, model in pooled_passes(task, self.model(), settings):
            step = self._next_step("adam", loss)
            if self.held_out:
                step = step.with_scores(self.held_out.evaluate(model))
            if not self._best_pooled or step.beats(self.kept):
                self._best_pooled = step, model
            yield step
            if settings.patience is not None and self._passes_since_best >= settings.patience:
                self.reason = OUT_OF_PATIENCE.format(settings.patience)
                return
        self.reason = OUT_OF_PASSES

    def _next_step(self, learner: str, objective: float, error: float | None = None) -> Step:
        self._passes += 1
        return Step(self._passes, learner, objective, time.perf_counter() - self._began, error)

    def _keep(self, step: Step, weights: Floats) -> Step:
        """Keep the weights if they are the best so far. Return the step, with any held-out scores."""
        if self.held_out:
            step = step.with_scores(self.held_out.evaluate(self._assemble(weights, {})))
        if step.beats(self.kept):
            self._best = Snapshot(step, weights.copy() if self.held_out else weights)
        return step

    @property
    def _passes_since_best(self) -> int:
        return self._passes - self.kept.number if self.kept else 0

    def _reason_to_stop(self, step: Step) -> str | None:
        learner = LEARNERS[step.learner]
        patience = _first_given(self.settings.patience, learner.patience)
        if self._passes_since_best >= patience:
            return OUT_OF_PATIENCE.format(patience)
        if step.number >= _first_given(self.settings.iterations, self.network.passes, learner.passes):
            return OUT_OF_PASSES
        return None

    def model(self, prune: bool = True) -> Model:
        """Return the best model so far. Under L1, pruning drops its zero weights and idle attributes."""
        if self._best_pooled:
            step, model = self._best_pooled
            options = _recorded(self._dense_settings).items()
            added = {name: value for name, value in options if name not in model.training}
            record = {**model.training, **added, **self._outcome(step), "weights": model.weight_count}
            return replace(model, training=record)
        assert self._best
        model = self._assemble(self._best.weights, self._record(self._best.step))
        return model.without_zeros() if prune and self.settings.l1 else model

    def untrained_model(self) -> Model:
        return self._assemble(zeros(self.network.size), {})

    def _record(self, step: Step) -> dict[str, Any]:
        """Return the training record that the model stores: options, outcome, sizes and fingerprint."""
        record = _recorded(self.settings)
        if "l2" in LEARNERS[step.learner].options:
            record["l2"] = self.settings.penalties[1]
        if self.plan.initial is not None:
            record["anchor"] = self.is_anchored
        return record | {
            "sparse": bool(self.settings.sparse),
            **self._outcome(step),
            **self.sizes,
            "corpus": self.task.fingerprint,
        }

    def _outcome(self, step: Step) -> dict[str, Any]:
        return {
            "learner": step.learner,
            "passes": step.number,
            "objective": step.objective,
            "stopped": self.reason,
        }

    def _assemble(self, weights: Floats, record: dict[str, Any]) -> Model:
        task, pruning = self.task, self.network.structure.pruning
        return Model(
            self.settings.type,
            task.features,
            task.labels,
            *self.network.export(weights),
            task.shape,
            record,
            largest_values=self._largest_values,
            candidates=pruning.chain.labels if pruning else 0,
        )


def _should_anchor(task: AnyTask, settings: Settings, initial: Model) -> bool:
    """Whether the penalty should pull the weights towards the initial model's, rather than towards zero.

    Pulled towards zero, the weights would forget whatever this corpus does not teach them again.
    """
    if settings.anchor is not None:
        return settings.anchor
    record = initial.training
    if record.get("corpus", -1) not in (task.fingerprint, task.first_fingerprint):
        return True
    if "anchor" in record:  # The initial model was itself continued on this corpus.
        return bool(record["anchor"])
    # A record may not say so. Attributes that the corpus lacks then show that the model saw other data.
    counts = task.data.fold(partial(_node_counts, len(task.features.nodes)), operator.add)
    return not counts[: len(initial.features.nodes)].all()


def _node_counts(attributes: int, data: Dataset) -> Offsets:
    return occurrences(data.nodes.ids, attributes)


def _recorded(settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in settings.given().items() if name not in UNRECORDED}


def _first_given(*limits: int | None) -> int:
    return next(limit for limit in limits if limit is not None)
