"""Training a model of nested spans: one run for the outermost spans, and then one for the innermost."""

from collections.abc import Iterator
from dataclasses import replace

from crftool.base.settings import Settings
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.task import AnyTask
from crftool.learning.loosening import loosened
from crftool.learning.run import Training
from crftool.learning.step import INTERRUPTED, Step
from crftool.model.model import Model


def training_of(
    task: AnyTask, settings: Settings, initial: Model | None = None, held_out: HeldOut | None = None
) -> Training:
    """Return the run that learns all of a task's spans."""
    return (NestedTraining if task.inner else Training)(task, settings, initial, held_out)


class NestedTraining(Training):
    """A run that goes on to train the inner model. Only the outer one's passes are saved in a checkpoint."""

    def __init__(
        self, task: AnyTask, settings: Settings, initial: Model | None, held_out: HeldOut | None
    ) -> None:
        assert task.inner
        settings = loosened(task, settings)
        super().__init__(task, settings, initial, held_out)
        self._inner_run = (
            task.inner,
            settings,
            initial and initial.heads[-1],
            held_out and (held_out.inner or held_out),
        )
        self._inner: Training | None = None

    def __iter__(self) -> Iterator[Step]:
        self._inner = None
        passes, seconds = self.passes_before, 0.0
        for step in super().__iter__():
            passes, seconds = step.number, step.seconds
            yield step
        self._outer = super().model(prune=False)
        self._inner = Training(*self._inner_run)
        self.reason = INTERRUPTED
        for step in self._inner:
            yield replace(step, number=passes + step.number, seconds=seconds + step.seconds)
        self.reason = self._inner.reason

    def model(self, prune: bool = True) -> Model:
        if not (self._inner and self._inner.kept):
            return super().model(prune)
        model = replace(self._outer, inner=self._inner.model(prune=False))
        return model.without_zeros() if prune and self.settings.l1 else model
