"""Showing a training run as it goes, for every command that trains."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

import click

from crftool.cli import console
from crftool.safe_text import json_text
from crftool.settings import option_name

if TYPE_CHECKING:
    from crftool.training.run import Step, Training
    from crftool.training.task import Task

log = logging.getLogger(__name__)


def announce_template(task: "Task") -> None:
    """Say that the template is automatic, and give the command that prints it."""
    from crftool.corpus.reading import Reading

    given = click.get_current_context().params
    words = ["crftool", "template", *(word for path in given["corpora"] for word in ("-c", path))]
    for name in (*(each.name for each in fields(Reading)), "conllu", "classify"):
        if isinstance(given[name], str):
            words += [option_name(name), given[name]]
        elif given[name] is True:
            words.append(option_name(name))
    words += ["--no-header"] * (given["header"] is False)
    lines = len(task.features.template.lines)
    log.info("Built a template of %d lines. To see and edit it: %s > my.template", lines, shlex.join(words))


@contextmanager
def saving_if_interrupted(training: "Training", model_path: str, form: str = "native") -> Iterator[None]:
    """On Ctrl-C, save the last finished pass beside the model."""
    from crftool.formats.catalogue import save_model

    try:
        yield
    except KeyboardInterrupt:
        if training.kept:
            save_model(training.model(), f"{model_path}.interrupted", form)
            log.warning("interrupted; saved pass %d as %s.interrupted", training.kept.number, model_path)
        raise


def follow(training: "Training", model_path: str, log_path: str | None = None) -> None:
    """Train, showing each pass."""
    sizes = training.sizes
    log.info(
        "%s", ", ".join(f"{count:,} {name[:-1] if count == 1 else name}" for name, count in sizes.items())
    )
    if sizes["sentences"] == 1:
        log.info("All tokens form one sequence; if each row stands alone, use --classify.")
    with (
        saving_if_interrupted(training, model_path),
        Path(log_path).open("w", encoding="utf-8") if log_path else nullcontext() as records,
        console.Progress("pass", training.settings.iterations) as progress,
    ):
        for step in training:
            progress.step(_summary(step))
            if records:
                facts = {name: value for name, value in asdict(step).items() if value is not None}
                print(json_text({"passes": facts.pop("number"), **facts, **sizes}), file=records, flush=True)
    passes = f"{step.number} pass" + "es" * (step.number > 1)
    log.info("Stopped after %s and %.1f s: %s.", passes, step.seconds, training.reason)
    if training.held_out and training.kept:
        log.info("Kept pass %d: %s.", training.kept.number, _summary(training.kept))


def _summary(step: "Step") -> str:
    parts = [f"objective {step.objective:.3f}"]
    if step.error is not None:
        parts.append(f"{console.percent(step.error)}% of tokens wrong")
    if step.dev_accuracy is not None:
        parts.append(f"dev {console.scores(step.dev_f1, step.dev_accuracy)}")
    return f"{', '.join(parts)} ({step.learner})"
