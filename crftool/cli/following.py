"""Showing a training run as it goes, for every command that trains."""

import logging
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, BinaryIO

from crftool.cli import console
from crftool.safe_text import json_text
from crftool.system.files import open_in_place

if TYPE_CHECKING:
    from crftool.training.run import Training
    from crftool.training.step import Step

log = logging.getLogger(__name__)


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
