"""Showing a training run as it goes, for every command that trains."""

import functools
import logging
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, BinaryIO

import click

from crftool.cli import console, signals
from crftool.errors import OutageError
from crftool.safe_text import json_text
from crftool.settings import NATIVE, option_name
from crftool.system.files import is_stream, open_in_place

if TYPE_CHECKING:
    from crftool.models.model import Model
    from crftool.preparation.task import AnyTask
    from crftool.training.run import Training
    from crftool.training.step import Step

log = logging.getLogger(__name__)


def announce_template(task: "AnyTask") -> None:
    """Say that the template is automatic, and give the command that prints it."""
    from crftool.corpus.reading import Reading
    from crftool.features.clusters import LINE_NAME

    if task.features.template.takes_attributes:
        return
    given = click.get_current_context().params
    words = ["crftool", "template", *(word for path in given["corpora"] for word in ("-c", path))]
    for name in (*(each.name for each in fields(Reading)), "conllu", "classify"):
        if isinstance(given[name], str):
            words += [option_name(name), given[name]]
        elif given[name] is True:
            words.append(option_name(name))
    if given["header"] is False:
        words.append("--no-header")
    lines = sum(not line.name.startswith(LINE_NAME) for line in task.features.template.lines)
    log.info("Built a template of %d lines. To see and edit it: %s > my.template", lines, shlex.join(words))


@contextmanager
def keeping_the_work(
    training: "Training", path: str, save: Callable[[], None], form: str = NATIVE
) -> Iterator[None]:
    """Call `save` at the end, whatever signal comes meanwhile. After an earlier one, save the last pass.

    Likewise if a disk or a cluster fails.
    """
    from crftool.model_files.catalogue import save_model

    is_saved = False
    try:
        yield
        with signals.put_off():
            save()
            is_saved = True
    except (KeyboardInterrupt, OutageError):
        if training.kept and not is_saved:
            with signals.put_off():
                save_model(training.model(), f"{path}.interrupted", form)
                log.warning("interrupted; saved pass %d as %s.interrupted", training.kept.number, path)
        raise


def train_and_save(training: "Training", path: str, log_path: str | None = None) -> "Model":
    """Showing each pass, and with a checkpoint beside the model until that is safe."""
    from crftool.model_files.catalogue import save_model
    from crftool.training.checkpoint import Checkpoint

    checkpoint = None if is_stream(path) else Checkpoint(f"{path}.checkpoint")
    if checkpoint:
        training.use_checkpoint(checkpoint)
    trained = functools.cache(training.model)
    with keeping_the_work(training, path, lambda: save_model(trained(), path)):
        _follow(training, log_path)
    if checkpoint:
        checkpoint.discard()
    return trained()


def _follow(training: "Training", log_path: str | None) -> None:
    sizes = training.sizes
    log.info(
        "%s", ", ".join(f"{count:,} {name[:-1] if count == 1 else name}" for name, count in sizes.items())
    )
    if sizes["sentences"] == 1:
        log.info("All tokens form one sequence; if each row stands alone, use --classify.")
    step = None
    records = open_in_place(log_path) if log_path else None
    with console.Progress("pass", training.settings.iterations, training.passes_before) as progress:
        for step in training:
            progress.step(_summary(step))
            if records and not records.closed:
                _record(step, sizes, records)
    if records:
        records.close()
    if step:  # a checkpoint may have had the last one
        passes = "1 pass" if step.number == 1 else f"{step.number} passes"
        log.info("Stopped after %s and %.1f s: %s.", passes, step.seconds, training.reason)
    if training.held_out and training.kept:
        log.info("Kept pass %d: %s.", training.kept.number, _summary(training.kept))


def _record(step: "Step", sizes: dict[str, int], records: BinaryIO) -> None:
    facts = {name: value for name, value in asdict(step).items() if value is not None}
    try:
        records.write(json_text({"passes": facts.pop("number"), **facts, **sizes}).encode() + b"\n")
        records.flush()
    except OSError as error:  # the model matters more than its log
        log.warning("the log ends at pass %d: %s", step.number - 1, error.strerror)
        with suppress(OSError):
            records.close()


def _summary(step: "Step") -> str:
    parts = [f"objective {step.objective:.3f}"]
    if step.error is not None:
        parts.append(f"{console.percent(step.error)}% of tokens wrong")
    if step.dev_accuracy is not None:
        parts.append(f"dev {console.scores(step.dev_f1, step.dev_accuracy)}")
    return f"{', '.join(parts)} ({step.learner})"
