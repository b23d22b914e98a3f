"""Saving a run's model, so that no signal or failure loses the work."""

import functools
import logging
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from crftool.base.errors import OutageError
from crftool.base.files import is_stream, open_in_place
from crftool.base.safe_text import json_text
from crftool.base.settings import NATIVE, option_name
from crftool.cli import console, options, process

if TYPE_CHECKING:
    from crftool.features.vectors.table import WordVectors
    from crftool.learning.data.loading import Inputs
    from crftool.learning.data.task import AnyTask

log = logging.getLogger(__name__)

SINGLE_FILES = ("template", "dev", "init", "vectors")  # options that name one each


def named_files(given: dict[str, Any]) -> list[str]:
    """Which no output may replace."""
    paths = [given.get(name) for name in SINGLE_FILES]
    return [*given["corpora"], *given.get("partial", ()), *filter(None, paths)]


def inputs_of(given: dict[str, Any]) -> "Inputs":
    from crftool.features.template_files import load_template
    from crftool.learning.data.loading import Inputs

    template, dev, init, vectors = (given.get(name) for name in SINGLE_FILES)
    reading = options.reading_of(given)
    return Inputs(
        corpus=given["corpora"],
        reading=reading,
        template=load_template(template, reading.encoding) if template else None,
        held_out=[dev] if dev else None,
        initial=options.open_model(init, reading.encoding) if init else None,
        vectors=functools.partial(open_vectors, vectors, threads=given["threads"]) if vectors else None,
    )


def open_vectors(path: str, **how: Any) -> "WordVectors":
    """With a bar while they are read."""
    from crftool.learning.data.vectors import read_vectors

    with console.Progress("word", None) as progress:
        return read_vectors(path, show=progress.reach, **how)


def announce_template(task: "AnyTask") -> None:
    """Say that the template is automatic, and give the command that prints it."""
    from crftool.corpus.description import named_columns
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
    columns = named_columns(sorted(task.features.template.columns_read), task.shape.names)
    command = f"{shlex.join(words)} > my.template"
    log.info("Built a template of %d lines, which reads %s. To see and edit it: %s", lines, columns, command)


if TYPE_CHECKING:
    from crftool.learning.run import Training
    from crftool.learning.step import Step


def follow(training: "Training", log_path: str | None) -> None:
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


if TYPE_CHECKING:
    from crftool.learning.run import Training
    from crftool.model.model import Model


@contextmanager
def keeping_the_work(
    training: "Training", path: str, save: Callable[[], None], form: str = NATIVE
) -> Iterator[None]:
    """Call `save` at the end, whatever signal comes meanwhile. After an earlier one, save the last pass.

    Likewise if a disk or a cluster fails.
    """
    from crftool.model.files.catalogue import save_model

    is_saved = False
    try:
        yield
        with process.put_off():
            save()
            is_saved = True
    except (KeyboardInterrupt, OutageError):
        if training.kept and not is_saved:
            with process.put_off():
                save_model(training.model(), f"{path}.interrupted", form, like=path)
                log.warning("interrupted; saved pass %d as %s.interrupted", training.kept.number, path)
        raise


def train_and_save(training: "Training", path: str, log_path: str | None = None) -> "Model":
    """Showing each pass, and with a checkpoint beside the model until that is safe."""
    from crftool.learning.checkpoint import Checkpoint
    from crftool.model.files.catalogue import save_model

    checkpoint = None if is_stream(path) else Checkpoint(f"{path}.checkpoint", model=path)
    if checkpoint:
        training.use_checkpoint(checkpoint)
    trained = functools.cache(training.model)
    with keeping_the_work(training, path, lambda: save_model(trained(), path)):
        follow(training, log_path)
    if checkpoint:
        checkpoint.discard()
    return trained()
