"""`crftool learn`, which trains a model."""

import logging
from typing import TYPE_CHECKING

import click

from crftool.base.errors import CrftoolError
from crftool.base.files import check_output, head_of
from crftool.base.option import LEARNING, MODEL, RUNNING
from crftool.base.settings import Settings
from crftool.cli import console, options, sections
from crftool.cli.training import InputFiles, announce_template, train_and_save

if TYPE_CHECKING:
    from crftool.learning.data.loading import Inputs
    from crftool.model.model import Model

log = logging.getLogger(__name__)

LOG_START = b'{"passes"'  # how every line of a --log file begins


@click.command("learn", cls=sections.Command)
@options.template
@options.corpus
@options.model
@options.vectors
@options.encoder
@options.field(Settings, "l2")
@options.field(Settings, "l1")
@options.under(
    LEARNING, "--dev", metavar="FILE", help="Score this file after each pass, and keep the best pass."
)
@options.field(Settings, "patience")
@options.under(MODEL, "--init", metavar="MODEL", help="Continue from this model.")
@options.field(Settings, "anchor")
@options.training
@options.cluster
@options.reading
@options.under(RUNNING, "--log", "log_path", metavar="FILE", help="Write a line of JSON for each pass.")
@options.under(
    RUNNING, "--check-gradient", is_flag=True, help="Compare the gradient with central differences, and stop."
)
@options.quiet
@options.gather("files", InputFiles)
def command(
    files: InputFiles,
    settings: Settings,
    model_path: str,
    cluster: str | None,
    log_path: str | None,
    check_gradient: bool,
) -> None:
    """Train a model on labelled files.

    Without -t, a template is built from the corpus's columns.

    \b
    Example:
      crftool learn -c labelled.jsonl -m names.crf
      crftool learn -t chunking -c train.txt -m chunker.crf
    """
    from crftool.learning.pairing import check_request
    from crftool.learning.starting import training_on
    from crftool.model.files.catalogue import check_model_output

    check_request(settings, bool(files.init), bool(files.dev), check_gradient)
    inputs = files.open(settings.threads)
    if check_gradient:
        _check_gradient(inputs, settings)
        return
    check_model_output(model_path, files.paths)
    if log_path:
        _check_log(log_path, [*files.paths, model_path])
    with training_on(inputs, settings, cluster) as training:
        if files.init:
            pull = (
                "its weights, so that it keeps what it knows" if training.is_anchored else "zero, as before"
            )
            log.info("Continuing from %s; the penalty pulls towards %s.", files.init, pull)
        elif not inputs.template:
            announce_template(training.task)
        model = train_and_save(training, model_path, log_path)
    _report_saved(model, model_path, is_pruned=bool(settings.l1))


def _report_saved(model: "Model", path: str, is_pruned: bool) -> None:
    from crftool.api.inspection.description import gates

    remaining = f": {model.attribute_count:,} attributes and {model.weight_count:,} weights remain"
    log.info("Saved %s%s.", path, remaining if is_pruned else "")
    if rows := [(f"{gate['gate']:.4f}", gate["line"]) for gate in gates(model)]:
        console.write_lines(console.table([("gate", "line"), *rows], "><"))


def _check_log(path: str, others: list[str]) -> None:
    """Refuse a path for --log that the run also uses, or that holds anything but an earlier log."""
    check_output(path, others)
    if not LOG_START.startswith(head_of(path)[: len(LOG_START)]):
        raise CrftoolError(f"{path}: exists and is not a log; choose another name, or delete it first")


def _check_gradient(inputs: "Inputs", settings: Settings) -> None:
    from crftool.learning.gradient_check import TOLERANCE, gradient_errors

    errors = gradient_errors(inputs, settings)
    rows = [
        (name, f"{error:.1e}", "ok" if error <= TOLERANCE else "MISMATCH") for name, error in errors.items()
    ]
    console.write_lines(console.table([("parameters", "worst relative error", ""), *rows], "<><"))
    if not all(error <= TOLERANCE for error in errors.values()):
        raise CrftoolError(f"the gradient differs from central differences by more than {TOLERANCE:g}")
