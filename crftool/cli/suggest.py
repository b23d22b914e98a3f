"""crftool suggest"""

import logging
import sys
from contextlib import nullcontext
from typing import Any

import click

from crftool.cli import console, options, sections
from crftool.cli.tag import check_files
from crftool.files import check_output, writing
from crftool.settings import COLUMNS, DOCCANO, SHOWN, TASK_FORMATS

log = logging.getLogger(__name__)


@click.command("suggest", cls=sections.Command)
@click.argument("pool", nargs=-1)
@options.model
@click.option(
    "-n", "count", type=click.IntRange(1), default=SHOWN, show_default=True, help="How many sentences."
)
@click.option("-o", "--output", metavar="FILE", help="[default: standard output]")
@click.option(
    "--skip", multiple=True, metavar="FILE", help="Leave out this labelled file's sentences; may repeat."
)
@click.option("--text", is_flag=True, help="The pool has a raw text on each line.")
@click.option(
    "--format",
    "form",
    type=click.Choice(TASK_FORMATS),
    default=DOCCANO,
    show_default=True,
    help="Of the output.",
)
@options.reading
@options.quiet
def command(
    pool: tuple[str, ...],
    model_path: str,
    count: int,
    output: str | None,
    skip: tuple[str, ...],
    text: bool,
    form: str,
    quiet: bool,
    **rest: Any,
) -> None:
    """Pick the sentences of POOL that are most worth labelling, and write them with the model's guesses.

    \b
    Example:
      crftool suggest -m ner.crf -n 50 --text news.txt --skip train.jsonl -o next.jsonl
    """
    from crftool.annotation.suggestion import suggest
    from crftool.annotation.tasks import as_tasks, check_form
    from crftool.corpus.reader import files_of
    from crftool.corpus.text import Encoder
    from crftool.tagging.labeller import Labeller

    console.be_quiet(quiet)
    reading = options.take_reading(rest, is_text=text)
    check_files(pool, output, model_path)
    is_file = output and output != "-"
    if output and is_file:
        check_output(output, files_of(skip))
    model = options.open_model(model_path, reading.encoding)
    check_form(form, model.labels)
    suggestions = suggest(Labeller(model), pool or ["-"], reading, count, skip)

    tasks = as_tasks(suggestions, form, model.rows, reading.offsets)
    with writing(output) if output and is_file else nullcontext(sys.stdout.buffer) as stream:
        stream.write(Encoder(reading.encoding).encode(tasks) if form == COLUMNS else tasks)
    tokens, wrong = sum(len(each.labels) for each in suggestions), sum(each.doubt for each in suggestions)
    sizes = (
        f"{len(suggestions):,}; tokens: {tokens:,}; guesses that the model expects to be wrong: {wrong:,.0f}"
    )
    log.info("Sentences chosen: %s.", sizes)
    if form != COLUMNS and model.rows.inputs_needed(model.features.template.columns_read) > 1:
        log.warning("the model reads more columns than the word, which only --format columns keeps")
