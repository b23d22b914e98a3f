"""`crftool suggest`, which picks the sentences to label next."""

import logging
from typing import NamedTuple

import click

from crftool.base.machine import thread_count
from crftool.base.settings import COLUMNS, DOCCANO, SHOWN, SUGGESTION_FORMATS
from crftool.cli import options, sections
from crftool.cli.tagging import check_files, open_output
from crftool.corpus.reading import Reading

log = logging.getLogger(__name__)


class Files(NamedTuple):
    """The files that `suggest` reads and writes."""

    pool: tuple[str, ...]
    skip: tuple[str, ...]
    model_path: str
    output: str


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
@options.gather("files", Files)
def command(files: Files, count: int, form: str, reading: Reading, threads: int | None) -> None:
    """Pick the sentences of POOL that are most worth labelling, and write them with the model's guesses.

    \b
    Example:
      crftool suggest -m ner.crf -n 50 --text news.txt --skip train.jsonl -o next.jsonl
    """
    from crftool.api.suggestion import SuggestionPool, suggest
    from crftool.api.suggestion_files import check_format, exported, has_chunk_types
    from crftool.corpus.text.decoding import OutputEncoder

    check_files(files.pool, files.output, files.model_path, files.skip)
    labeller = options.open_labeller(files.model_path, reading)
    model = labeller.model
    check_format(form, has_chunk_types(model.labels))
    candidates = SuggestionPool(files.pool or [options.STANDARD], reading, files.skip)
    selection = suggest(labeller, candidates, count, thread_count(threads))
    suggestions = selection.suggestions
    content = exported(selection, form, reading, model.shape)
    with open_output(files.output) as stream:
        stream.write(OutputEncoder(reading.encoding).encode(content) if form == COLUMNS else content)
    tokens = sum(len(each.labels) for each in suggestions)
    wrong = sum(each.doubt for each in suggestions)
    sizes = (
        f"{len(suggestions):,}; tokens: {tokens:,}; guesses that the model expects to be wrong: {wrong:,.0f}"
    )
    log.info("Sentences chosen: %s.", sizes)
    if form != COLUMNS and model.shape.inputs_needed(model.features.template.columns_read) > 1:
        log.warning("the model reads more columns than the word, which only --format columns keeps")
