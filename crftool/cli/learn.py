"""crftool learn"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crftool.cli import console, options, sections
from crftool.cli.following import announce_template, train_and_save
from crftool.cli.vectors import vectors_at
from crftool.errors import CrftoolError, OptionError
from crftool.files import check_output, is_stream

if TYPE_CHECKING:
    from crftool.corpus.sentences import Sentences
    from crftool.features.template import Template
    from crftool.settings import Settings

log = logging.getLogger(__name__)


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
    template: str | None,
    corpora: tuple[str, ...],
    model_path: str,
    vectors_path: str | None,
    dev: str | None,
    init: str | None,
    cluster: str | None,
    log_path: str | None,
    check_gradient: bool,
    quiet: bool,
    **rest: Any,
) -> None:
    """Train a model on labelled files.

    Without -t, a template is built from the corpus's columns.

    \b
    Example:
      crftool learn -t chunking -c train.txt -m chunker.crf
    """
    from crftool import inspection
    from crftool.cluster.connection import connected
    from crftool.corpus.notes import announce
    from crftool.features.template_files import load_template
    from crftool.formats.catalogue import check_model_output
    from crftool.training import pairing
    from crftool.training.loading import load_any_task, load_corpus
    from crftool.training.pooling import training_for

    console.be_quiet(quiet)
    corpora += tuple(path for path in rest["partial"] if path not in corpora)
    reading = options.take_reading(rest)
    settings = options.make_settings(rest)
    if cluster:
        settings = pairing.for_cluster(settings)
    initial = options.open_model(init, reading.encoding) if init else None
    pairing.check_request(settings, initial, bool(dev), check_gradient)
    inputs = [path for path in (template, *corpora, dev, init, vectors_path) if path]
    if not check_gradient:
        check_model_output(model_path, inputs)
        _check_log(log_path, [*inputs, model_path])
    parsed = load_template(template, reading.encoding) if template else None
    if check_gradient and vectors_path:
        raise OptionError("--check-gradient does not read word vectors; leave out --vectors")
    if check_gradient:
        _check_gradient(load_corpus(corpora, reading, parsed, settings), parsed, settings)
        return

    vectors = vectors_at(vectors_path, settings.threads)
    with connected(cluster, settings.thread_count) as workers:
        task, held_out = load_any_task(
            corpora, parsed, settings, reading, [dev] if dev else None, initial, vectors, workers
        )
        training = training_for(task, settings, initial, held_out)
        announce(task.notes)
        if not template and not init:
            announce_template(task)
        if init:
            how = (
                "towards its weights, so that it keeps what it knows"
                if training.is_anchored
                else "towards zero, as before"
            )
            log.info("Continuing from %s; the penalty pulls %s.", init, how)
        model = train_and_save(training, model_path, log_path)
    kept = f": {model.nodes.count + model.edges.count:,} attributes and {model.weight_count:,} weights remain"
    log.info("Saved %s%s.", model_path, kept if settings.l1 else "")
    if gates := inspection.gates(model):
        console.write_lines(
            console.table([("gate", "line"), *((f"{g['gate']:.4f}", g["line"]) for g in gates)], "><")
        )


def _check_log(path: str | None, others: list[str]) -> None:
    if path:
        check_output(path, others)
        if Path(path).is_file() and not is_stream(path):
            with Path(path).open("rb") as file:
                if not b'{"passes"'.startswith(file.read(9)):
                    raise CrftoolError(
                        f"{path}: exists and is not a log; choose another name, or delete it first"
                    )


def _check_gradient(corpus: "Sentences", template: "Template | None", settings: "Settings") -> None:
    from crftool.training.gradient_check import TOLERANCE, gradient_errors

    errors = gradient_errors(corpus, template, settings)
    rows = [
        (name, f"{error:.1e}", "ok" if error <= TOLERANCE else "MISMATCH") for name, error in errors.items()
    ]
    console.write_lines(console.table([("parameters", "worst relative error", ""), *rows], "<><"))
    if not all(error <= TOLERANCE for error in errors.values()):
        raise CrftoolError(f"the gradient differs from central differences by more than {TOLERANCE:g}")
