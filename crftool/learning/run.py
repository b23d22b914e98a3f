"""A training run, pass by pass."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from crftool.base.arrays import Floats, zeros
from crftool.base.errors import CrftoolError
from crftool.base.settings import Settings
from crftool.kernels.runtime.jit import Mode, running
from crftool.learning.anchoring import anchors
from crftool.learning.checkpoint import Checkpoint
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.task import AnyTask
from crftool.learning.largest_values import largest_values
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.learners.convergence import default_tolerance
from crftool.learning.plan import make_plan
from crftool.learning.relay import Relay
from crftool.learning.resuming import Bookmark
from crftool.learning.signature import signature_of
from crftool.learning.step import INTERRUPTED, OUT_OF_PASSES, OUT_OF_PATIENCE, Step
from crftool.model.model import Model

UNRECORDED = ("threads", "memory", "classify", "shrinking")  # they are elsewhere, or change nothing


class Training:
    """Iterate over it to train. At any time after the first pass, `model()` gives the result so far."""

    def __init__(
        self, task: AnyTask, settings: Settings, initial: Model | None = None, held_out: HeldOut | None = None
    ) -> None:
        self.task = task
        self.settings = settings
        self.held_out = held_out
        self.plan = make_plan(task, settings, initial, held_out is not None)
        self.network = self.plan.network
        self.is_anchored = initial is not None and anchors(task, settings, initial)
        self._largest_values = largest_values(task, initial.known_largest_values() if initial else None)
        self.reason = INTERRUPTED
        self._kept: tuple[Step, Floats] | None = None
        self._bookmark: Bookmark | None = None

    def use_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Save there every few minutes; and carry on from there, if this same run has done so before."""
        signature = partial(
            signature_of, self.task, self.settings, self.plan, self.held_out, self.is_anchored
        )
        self._bookmark = Bookmark(checkpoint, self.plan, signature)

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
        """That its checkpoint holds."""
        return self._bookmark.last.number if self._bookmark and self._bookmark.last else 0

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
        self.reason = INTERRUPTED
        self._kept = None
        began = time.perf_counter()
        # The interpreter may round otherwise, and a model's bits must not depend on when it gave way.
        with running(Mode.COMPILED):
            relay = self._begin()
            with closing(relay.passes()) as passes:
                for number, finished in enumerate(passes, self.passes_before + 1):
                    if not math.isfinite(finished.objective):
                        raise CrftoolError("training left the range of numbers; raise --l2")
                    seconds = time.perf_counter() - began
                    step = Step(number, relay.leg.learner, finished.objective, seconds, finished.error)
                    step = self._keep(step, finished.weights)
                    yield step
                    if reason := self._reason_to_stop(step):
                        self.reason = reason
                        return
                    if self._bookmark and self._kept:
                        self._bookmark.save_if_due(relay.leg, step, finished, self._kept)
        self.reason = relay.reason

    def finish(self, prune: bool = True) -> Model:
        for _ in self:
            pass
        return self.model(prune)

    def _begin(self) -> Relay:
        tolerance = self.settings.tolerance
        if tolerance is None:
            tolerance = default_tolerance(self.task.data, self.settings)
        relay = Relay(self.plan, self.settings, tolerance, self.is_anchored)
        if self._bookmark and self._bookmark.last:
            self._kept = self._bookmark.resume(relay)
        else:
            relay.begin_afresh()
        return relay

    def _keep(self, step: Step, weights: Floats) -> Step:
        """If it is the best so far. Returns the step, with any held-out scores."""
        if self.held_out:
            step = step.with_scores(self.held_out.evaluate(self._assemble(weights, {})))
        if step.beats(self.kept):
            self._kept = step, weights.copy() if self.held_out else weights
        return step

    def _reason_to_stop(self, step: Step) -> str | None:
        learner = LEARNERS[step.learner]
        patience = _first_given(self.settings.patience, learner.patience)
        if self.kept and step.number - self.kept.number >= patience:
            return OUT_OF_PATIENCE.format(patience)
        if step.number >= _first_given(self.settings.iterations, self.network.passes, learner.passes):
            return OUT_OF_PASSES
        return None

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
            self.settings.type,
            task.features,
            task.labels,
            *self.network.export(weights),
            task.shape,
            record,
            largest_values=self._largest_values,
        )


def _first_given(*limits: int | None) -> int:
    return next(limit for limit in limits if limit is not None)
