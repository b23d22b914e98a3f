"""`crftool distill`, which trains a fast model on the labels of a slow one."""

import logging
import time
from typing import TYPE_CHECKING, NamedTuple

import click

from crftool.base.files import is_stream
from crftool.base.option import LEARNING
from crftool.base.settings import Settings
from crftool.cli import console, options, sections
from crftool.cli.tagging import check_inputs
from crftool.cli.training import InputFiles, train_and_save
from crftool.corpus.reading import Reading

if TYPE_CHECKING:
    from crftool.learning.data.loading import Inputs
    from crftool.learning.distillation import Distiller, Report

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10  # of progress, where there is no terminal for a bar


class Teaching(NamedTuple):
    """The teacher, and the files that it labels."""

    teacher_path: str
    pool: tuple[str, ...]
    text: bool


@click.command("distill", cls=sections.Command)
@click.argument("pool", nargs=-1, required=True)
@click.option(
    "-m",
    "--model",
    "teacher_path",
    required=True,
    metavar="TEACHER",
    help="A model file, or a Hugging Face token-classification model's name or folder.",
)
@click.option("-o", "--output", required=True, metavar="MODEL", help="The student's file.")
@click.option("--text", is_flag=True, help="The pool has a raw text on each line.")
@options.gather("teaching", Teaching)
@options.template
@click.option(
    "-c",
    "--corpus",
    "corpora",
    multiple=True,
    metavar="FILE",
    help="A labelled file to learn too; may repeat.",
)
@options.field(Reading, "partial", multiple=True)
@options.vectors
@options.field(Settings, "l2")
@options.field(Settings, "l1")
@options.under(
    LEARNING, "--dev", metavar="FILE", help="Score this file after each pass, and keep the best pass."
)
@options.field(Settings, "patience")
@options.training
@options.reading
@options.quiet
@options.gather("files", InputFiles)
def command(teaching: Teaching, files: InputFiles, settings: Settings, output: str) -> None:
    """Train a fast model, the student, on the labels that a teacher gives the unlabelled files of POOL.

    \b
    Example:
      crftool distill -m teacher.crf -c train.jsonl --text news.txt -o student.crf
    """
    from crftool.corpus.reader import files_of
    from crftool.learning.data.pool import Pool
    from crftool.learning.distillation import Distiller
    from crftool.learning.hub_teacher import load_hub_teacher, names_hub_model
    from crftool.learning.starting import training_on
    from crftool.model.files.catalogue import check_model_output
    from crftool.tagging.labeller import Labeller

    check_inputs(teaching.pool)
    check_model_output(output, [teaching.teacher_path, *files_of([*teaching.pool, *files.paths])])
    name = teaching.teacher_path
    model = (
        load_hub_teacher(name) if names_hub_model(name) else options.open_model(name, files.reading.encoding)
    )
    teacher = Labeller(model)
    distiller = Distiller(teacher, Pool(teaching.pool, teaching.text), files.open(settings.threads), settings)
    with training_on(_label_pool(distiller), distiller.settings) as training:
        student = train_and_save(training, output)
    log.info("Saved %s.", output)
    _print_report(distiller.report(student), is_output_taken=is_stream(output))


def _label_pool(distiller: "Distiller") -> "Inputs":
    """Run the teacher, and show its progress and the time left: in a bar, or else in occasional lines."""
    start = last_line = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal last_line
        progress.reach(done, total)
        now = time.monotonic()
        if progress.bar is None and done < total and now - last_line >= SECONDS_BETWEEN_LINES:
            last_line = now
            seconds_left = (now - start) * (total - done) / done
            log.info("The teacher has labelled %d%%; about %.0f s left.", 100 * done // total, seconds_left)

    with console.Progress("token", None) as progress:
        return distiller.label_pool(show)


def _print_report(report: "Report", is_output_taken: bool) -> None:
    """Print the agreement and the speeds. They go to the log if the student may be on standard output."""
    agreement = report.agreement
    held_out = f"{agreement.sentences:,} held-out sentence{'' if agreement.sentences == 1 else 's'}"
    lines = [
        f"Agreement with the teacher on {held_out}: {console.scores(agreement.f1, agreement.accuracy)}",
        f"Tokens a second: teacher {report.teacher_speed:,.0f}, student {report.student_speed:,.0f}",
    ]
    if is_output_taken:
        for line in lines:
            log.info("%s", line)
    else:
        console.write_lines(lines)
