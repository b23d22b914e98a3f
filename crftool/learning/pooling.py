"""`--type neural` with word vectors: a linear CRF and hidden layers learn apart, and their scores are pooled.

Learning together, the linear weights would fit the corpus first and leave the layers little to learn. Apart,
each must do the whole job, and they err in different places (Smith, Cohn and Osborne, ACL 2005).
"""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crftool.base.arrays import Flags, Floats
from crftool.base.errors import CrftoolError
from crftool.base.settings import Settings
from crftool.base.threads import Workers
from crftool.features.template import NODE
from crftool.kernels.runtime.jit import Mode, running
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.task import Task
from crftool.learning.learners.window import Lessons, Student
from crftool.learning.run import Training
from crftool.learning.step import INTERRUPTED, OUT_OF_PASSES, OUT_OF_PATIENCE, Step
from crftool.model.model import Model
from crftool.model.types.window import WindowLayer

STUDENTS = 2
DEFAULT_UNITS = 192  # of them all
DEFAULT_PASSES = 16
LAYERS_SHARE = 0.65  # of the pooled scores
BATCHES_AT_ONCE = 50  # which Ctrl-C must wait for
LEARNER = "adam"
LAYERS_OPTIONS = ("type", "hidden", "iterations")


class PooledTraining(Training):
    """The passes of the linear model, and then those of the layers, which --iter counts."""

    def __init__(self, task: Task, settings: Settings, held_out: HeldOut | None) -> None:
        super().__init__(task, replace(settings, type="crf", hidden=None, iterations=None), None, held_out)
        self._whole, self._asked = task, settings
        self._pooled: tuple[Step, Model] | None = None

    @property
    def kept(self) -> Step | None:
        return self._pooled[0] if self._pooled else super().kept

    def model(self, prune: bool = True) -> Model:
        if not self._pooled:
            return super().model(prune)
        step, model = self._pooled
        asked = {name: value for name, value in self._asked.given().items() if name in LAYERS_OPTIONS}
        ending = {"learner": LEARNER, "passes": step.number, "objective": step.objective}
        ending |= {"stopped": self.reason, "weights": model.weight_count}
        return replace(model, training={**model.training, **asked, **ending})

    def __iter__(self) -> Iterator[Step]:
        self._pooled = None
        began = time.perf_counter()
        linear_passes = self.passes_before  # a checkpoint may have had them all
        for step in super().__iter__():
            linear_passes = step.number
            yield step
        self.reason = INTERRUPTED
        patience = self._asked.patience
        with running(Mode.COMPILED):
            passes = _passes(self._whole, self.model(), self._asked)
            for number, (loss, model) in enumerate(passes, linear_passes + 1):
                yield self._keep_pooled(Step(number, LEARNER, loss, time.perf_counter() - began), model)
                if patience is not None and self.kept and number - self.kept.number >= patience:
                    self.reason = OUT_OF_PATIENCE.format(patience)
                    return
        self.reason = OUT_OF_PASSES

    def _keep_pooled(self, step: Step, model: Model) -> Step:
        if self.held_out:
            step = step.with_scores(self.held_out.evaluate(model))
        if step.beats(self._pooled[0] if self._pooled else None):
            self._pooled = step, model
        return step


def _passes(task: Task, linear: Model, settings: Settings) -> Iterator[tuple[float, Model]]:
    """After each: the layers' mean loss as the pass met it, and the pooled model."""
    vectors = task.features.template.vectors
    assert vectors
    lessons = Lessons.of(task.data, _is_offered(task), vectors.points, len(task.labels), _transitions(linear))
    units = math.ceil((DEFAULT_UNITS if settings.hidden is None else settings.hidden) / STUDENTS)
    passes = DEFAULT_PASSES if settings.iterations is None else settings.iterations
    students = [Student(lessons, units, np.random.default_rng([settings.seed, k])) for k in range(STUDENTS)]
    workers = Workers(settings.thread_count)
    share = _linear_share(linear)
    for done in range(passes):
        courses = [student.one_pass(1 - done / passes, 1 - (done + 1) / passes) for student in students]
        loss = 0.0
        while any(losses := workers.map(_some_steps, courses)):
            loss += sum(map(sum, losses)) / STUDENTS
        if not math.isfinite(loss):
            raise CrftoolError("the hidden layer left the range of numbers; use fewer template lines")
        yield loss, replace(share, window=WindowLayer.joined([each.layer for each in students], LAYERS_SHARE))


def _some_steps(course: Iterator[float]) -> list[float]:
    return list(itertools.islice(course, BATCHES_AT_ONCE))


def _is_offered(task: Task) -> Flags:
    """[A] all but the clusters, which would only repeat the vectors, and make the two models more alike."""
    lines = task.features.template.of_kind(NODE)
    has_cluster = [any(macro.view.name == "cluster" for macro in line.macros) for line in lines]
    return ~np.array(has_cluster, bool)[task.origins[NODE]]


def _transitions(linear: Model) -> Floats | None:
    """[L * L] those that every position has. The layers learn beside them."""
    constant = linear.features.constant_edges.ids
    return linear.edges.rows(constant).sum(axis=0) if len(constant) else None


def _linear_share(linear: Model) -> Model:
    """The transitions are the layers' too, so they stay whole."""
    nodes, edges = (table.scaled(1 - LAYERS_SHARE) for table in (linear.nodes, linear.edges))
    constant = linear.features.constant_edges.ids
    edges.rows()[constant] = linear.edges.rows(constant)
    return replace(linear, type="neural", nodes=nodes, edges=edges)
