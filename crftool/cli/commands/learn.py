"""crftool learn"""

import logging
from typing import TYPE_CHECKING, Any

import click

from crftool.base.errors import CrftoolError
from crftool.base.files import check_output, head_of
from crftool.cli import console, options, sections
from crftool.cli.training import announce_template, inputs_of, named_files, train_and_save

if TYPE_CHECKING:
    from crftool.base.settings import Settings
    from crftool.learning.data.loading import Inputs
    from crftool.model.model import Model

log = logging.getLogger(__name__)

LOG_START = b'{"passes"'


@click.command("learn", cls=sections.Command)
@options.template
@options.corpus
@options.model
@options.vectors
@click.option("--l2", type=float, help="The L2 penalty, CRF++'s 1/C.  [default: 1, or 0 with --l1]")
@click.option("--l1", type=float, help="The L1 penalty, which makes a small model.")
@click.option("--dev", metavar="FILE", help="Score this file after each pass, and keep the best pass.")
@click.option("--patience", type=int, metavar="N", help="Stop after N passes without a better --dev score.")
@click.option("--init", metavar="MODEL", help="Continue from this model.")
@click.option(
    "--anchor/--no-anchor",
    default=None,
    help="Pull weights towards the --init model's, not towards zero.  [default: if the corpus is new]",
)
@options.training
@options.cluster
@options.reading
@click.option("--log", "log_path", metavar="FILE", help="Write a line of JSON for each pass.")
@click.option(
    "--check-gradient", is_flag=True, help="Compare the gradient with central differences, and stop."
)
@options.quiet
def command(
    model_path: str, cluster: str | None, log_path: str | None, check_gradient: bool, **rest: Any
) -> None:
    """Train a model on labelled files.

    Without -t, a template is built from the corpus's columns.

    \b
    Example:
      crftool learn -t chunking -c train.txt -m chunker.crf
    """
    from crftool.learning.pairing import check_request
    from crftool.learning.starting import training_on
    from crftool.model.files.catalogue import check_model_output

    settings = options.settings_of(rest)
    files = named_files(rest)
    init = rest["init"]
    check_request(settings, bool(init), bool(rest["dev"]), check_gradient)
    inputs = inputs_of(rest)
    if check_gradient:
        _check_gradient(inputs, settings)
        return
    check_model_output(model_path, files)
    if log_path:
        _check_log(log_path, [*files, model_path])
    with training_on(inputs, settings, cluster) as training:
        if init:
            pull = (
                "its weights, so that it keeps what it knows" if training.is_anchored else "zero, as before"
            )
            log.info("Continuing from %s; the penalty pulls towards %s.", init, pull)
        elif not inputs.template:
            announce_template(training.task)
        model = train_and_save(training, model_path, log_path)
    _describe(model, model_path, is_pruned=bool(settings.l1))


def _describe(model: "Model", path: str, is_pruned: bool) -> None:
    from crftool.api.inspection.description import gates

    remaining = f": {model.attribute_count:,} attributes and {model.weight_count:,} weights remain"
    log.info("Saved %s%s.", path, remaining if is_pruned else "")
    if rows := [(f"{gate['gate']:.4f}", gate["line"]) for gate in gates(model)]:
        console.write_lines(console.table([("gate", "line"), *rows], "><"))


def _check_log(path: str, others: list[str]) -> None:
    check_output(path, others)
    if not LOG_START.startswith(head_of(path)[: len(LOG_START)]):
        raise CrftoolError(f"{path}: exists and is not a log; choose another name, or delete it first")


def _check_gradient(inputs: "Inputs", settings: "Settings") -> None:
    from crftool.learning.gradient_check import TOLERANCE, gradient_errors

    errors = gradient_errors(inputs, settings)
    rows = [
        (name, f"{error:.1e}", "ok" if error <= TOLERANCE else "MISMATCH") for name, error in errors.items()
    ]
    console.write_lines(console.table([("parameters", "worst relative error", ""), *rows], "<><"))
    if not all(error <= TOLERANCE for error in errors.values()):
        raise CrftoolError(f"the gradient differs from central differences by more than {TOLERANCE:g}")
