"""What the commands that train share: loading inputs, showing progress, and saving the model."""

import functools
import logging
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import click

from crftool.base.errors import OutageError
from crftool.base.files import is_stream, open_in_place
from crftool.base.safe_text import json_text
from crftool.base.settings import NATIVE, option_name
from crftool.cli import console, options, signals
from crftool.corpus.reading import Reading

if TYPE_CHECKING:
    from crftool.features.vectors.table import WordVectors
    from crftool.learning.data.loading import Inputs
    from crftool.learning.data.task import AnyTask
    from crftool.learning.run import Training
    from crftool.learning.step import Step
    from crftool.model.model import Model

log = logging.getLogger(__name__)


class InputFiles(NamedTuple):
    """The files that a run learns from, as the command line names them."""

    corpora: tuple[str, ...]
    reading: Reading
    template: str | None = None
    dev: str | None = None
    init: str | None = None
    vectors: str | None = None
    encoder: str | None = None

    @property
    def paths(self) -> list[str]:
        """The paths of all these files, which no output may replace."""
        optional = (self.template, self.dev, self.init, self.vectors)
        return [*self.corpora, *map(str, self.reading.partial), *filter(None, optional)]

    def open(self, threads: int | None) -> "Inputs":
        """Load the template and the initial model. The corpora and vectors are read later."""
        from crftool.features.template_files import load_template
        from crftool.learning.data.loading import Inputs

        encoding = self.reading.encoding
        return Inputs(
            corpus=self.corpora,
            reading=self.reading,
            template=load_template(self.template, encoding) if self.template else None,
            held_out=[self.dev] if self.dev else None,
            initial=options.open_model(self.init, encoding) if self.init else None,
            vectors=functools.partial(_open_vectors, self.vectors, threads) if self.vectors else None,
            encoder=self.encoder,
        )


def _open_vectors(path: str, threads: int | None) -> "WordVectors":
    from crftool.learning.data.vectors import read_vectors

    with console.Progress("word", None) as progress:
        return read_vectors(path, threads=threads, show=progress.reach)


def announce_template(task: "AnyTask") -> None:
    """Say that the template is automatic, and give the command that prints it."""
    from crftool.corpus.description import named_columns
    from crftool.features.clusters import LINE_NAME

    template = task.features.template
    if template.takes_attributes:
        return
    lines = sum(not line.name.startswith(LINE_NAME) for line in template.lines)
    columns = named_columns(sorted(template.columns_read), task.shape.names)
    command = f"{_template_command()} > my.template"
    log.info("Built a template of %d lines, which reads %s. To see and edit it: %s", lines, columns, command)


def _template_command() -> str:
    """Return the `crftool template` command that reads the corpus as this run does, in the user's words."""
    given = click.get_current_context().params
    words = ["crftool", "template"]
    for path in given["corpora"]:
        words += ["-c", path]
    for name in (*(field.name for field in fields(Reading)), "conllu", "classify"):
        if isinstance(given[name], str):
            words += [option_name(name), given[name]]
        elif name == "rename" and given[name]:
            words += [option_name(name), ",".join(given[name])]
        elif given[name] is True:
            words.append(option_name(name))
    if given["header"] is False:
        words.append("--no-header")
    return shlex.join(words)


def train_and_save(training: "Training", path: str, log_path: str | None = None) -> "Model":
    """Run the training, then save and return its model. A checkpoint is kept until the model is saved."""
    from crftool.learning.checkpoint import Checkpoint
    from crftool.model.files.catalogue import save_model

    checkpoint = None if is_stream(path) else Checkpoint(f"{path}.checkpoint", model=path)
    if checkpoint:
        training.use_checkpoint(checkpoint)
    trained = functools.cache(training.model)
    with saving_model(training, path, lambda: save_model(trained(), path)):
        _run_passes(training, log_path)
    if checkpoint:
        checkpoint.discard()
    return trained()


@contextmanager
def saving_model(
    training: "Training", path: str, save: Callable[[], None], form: str = NATIVE
) -> Iterator[None]:
    """Call `save` when the block ends, and defer signals until it returns.

    If the block is interrupted, or a disk or cluster fails, save the pass kept so far as PATH.interrupted.
    """
    from crftool.model.files.catalogue import save_model

    is_saved = False
    try:
        yield
        with signals.deferred():
            save()
            is_saved = True
    except (KeyboardInterrupt, OutageError):
        if training.kept and not is_saved:
            with signals.deferred():
                save_model(training.model(), f"{path}.interrupted", form, like=path)
                log.warning("interrupted; saved pass %d as %s.interrupted", training.kept.number, path)
        raise


def _run_passes(training: "Training", log_path: str | None) -> None:
    """Run the training to its end, reporting each pass on standard error and in the log file, if any."""
    sizes = training.sizes
    counts = [f"{count:,} {name.removesuffix('s') if count == 1 else name}" for name, count in sizes.items()]
    log.info("%s", ", ".join(counts))
    if sizes["sentences"] == 1:
        log.info("All tokens form one sequence; if each row stands alone, use --classify.")
    step = None
    log_file = open_in_place(log_path) if log_path else None
    with console.Progress("pass", training.settings.iterations, training.passes_before) as progress:
        for step in training:
            progress.step(_summary(step))
            if log_file and not log_file.closed:
                _write_record(step, sizes, log_file)
    if log_file:
        log_file.close()
    if step:  # There is none if the run resumed from a checkpoint of its last pass.
        passes = "1 pass" if step.number == 1 else f"{step.number} passes"
        log.info("Stopped after %s and %.1f s: %s.", passes, step.seconds, training.reason)
    if training.held_out and training.kept:
        log.info("Kept pass %d: %s.", training.kept.number, _summary(training.kept))


def _write_record(step: "Step", sizes: dict[str, int], log_file: BinaryIO) -> None:
    """Write a pass to the log file as a line of JSON. If that fails, warn and close the file."""
    facts = {name: value for name, value in asdict(step).items() if value is not None}
    try:
        log_file.write(json_text({"passes": facts.pop("number"), **facts, **sizes}).encode() + b"\n")
        log_file.flush()
    except OSError as error:  # The model matters more than its log.
        log.warning("the log ends at pass %d: %s", step.number - 1, error.strerror)
        with suppress(OSError):
            log_file.close()


def _summary(step: "Step") -> str:
    parts = [f"objective {step.objective:.3f}"]
    if step.error is not None:
        parts.append(f"{console.percent(step.error)}% of tokens wrong")
    if step.dev_accuracy is not None:
        parts.append(f"dev {console.scores(step.dev_f1, step.dev_accuracy)}")
    return f"{', '.join(parts)} ({step.learner})"
