"""crftool suggest"""

import logging
from typing import Any

import click

from crftool.base.machine import thread_count
from crftool.base.settings import COLUMNS, DOCCANO, SHOWN, SUGGESTION_FORMATS
from crftool.cli import options, sections
from crftool.cli.tagging import check_files, open_output

log = logging.getLogger(__name__)


@click.command("suggest", cls=sections.Command)
@click.argument("pool", nargs=-1)
@options.model
@click.option(
    "-n", "count", type=click.IntRange(1), default=SHOWN, show_default=True, help="How many sentences."
)
@options.output
@click.option(
    "--skip", multiple=True, metavar="FILE", help="Leave out this labelled file's sentences; may repeat."
)
@click.option("--text", is_flag=True, help="The pool has a raw text on each line.")
@click.option(
    "--format",
    "form",
    type=click.Choice(SUGGESTION_FORMATS),
    default=DOCCANO,
    show_default=True,
    help="Of the output.",
)
@options.reading
@options.threads
@options.quiet
def command(
    pool: tuple[str, ...],
    model_path: str,
    count: int,
    output: str,
    skip: tuple[str, ...],
    form: str,
    threads: int | None,
    **rest: Any,
) -> None:
    """Pick the sentences of POOL that are most worth labelling, and write them with the model's guesses.

    \b
    Example:
      crftool suggest -m ner.crf -n 50 --text news.txt --skip train.jsonl -o next.jsonl
    """
    from crftool.api.suggestion import Pool, check_form, exported, has_chunk_types, suggest
    from crftool.corpus.text.decoding import OutputEncoder
    from crftool.tagging.labeller import Labeller

    reading = options.reading_of(rest)
    check_files(pool, output, model_path, skip)
    model = options.open_model(model_path, reading.encoding)
    check_form(form, has_chunk_types(model.labels))
    candidates = Pool(pool or [options.STANDARD], reading, skip)
    selection = suggest(Labeller(model), candidates, count, thread_count(threads))
    suggestions = selection.suggestions
    content = exported(selection, form, reading, model.shape)
    with open_output(output) as stream:
        stream.write(OutputEncoder(reading.encoding).encode(content) if form == COLUMNS else content)
    tokens = sum(len(each.labels) for each in suggestions)
    wrong = sum(each.doubt for each in suggestions)
    sizes = (
        f"{len(suggestions):,}; tokens: {tokens:,}; guesses that the model expects to be wrong: {wrong:,.0f}"
    )
    log.info("Sentences chosen: %s.", sizes)
    if form != COLUMNS and model.shape.inputs_needed(model.features.template.columns_read) > 1:
        log.warning("the model reads more columns than the word, which only --format columns keeps")
