"""`crftool tag`, which labels files with a model."""

from pathlib import Path

import click

from crftool.base.settings import OUTPUT_FORMATS, REDACT_FROM, SAME
from crftool.cli import options, sections
from crftool.cli.tagging import check_files, tag_files
from crftool.corpus.reading import Reading
from crftool.tagging.request import Request


@click.command("tag", cls=sections.Command)
@click.argument("files", nargs=-1)
@options.model
@options.output
@click.option(
    "-v",
    "--verbose",
    type=click.IntRange(0),
    default=0,
    metavar="1|2",
    help="Add probabilities: 1, of the result; 2, of every label.",
)
@click.option("-n", "--nbest", "paths", type=int, default=0, metavar="N", help="Print the N best paths.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Print each token's K best labels.")
@click.option("--posterior", is_flag=True, help="Pick each token's most probable label.")
@click.option("--constrain", is_flag=True, help="Keep the labels or spans that are given; fill in each _.")
@click.option(
    "--threshold",
    type=float,
    metavar="P",
    help=f"Give every span this likely, or mask every such token.  [default for --redact: {REDACT_FROM}]",
)
@click.option(
    "--redact", is_flag=True, help="Print only the texts, with [TYPE] in place of what may be in a span."
)
@click.option("--text", is_flag=True, help="Take a raw text on each line, and print its spans as JSON.")
@click.option(
    "--format",
    type=click.Choice(OUTPUT_FORMATS),
    default=SAME,
    help="Of the output.  [default: the same as the input's]",
)
@options.reading
@options.threads
@options.quiet
@options.gather("request", Request)
def command(
    files: tuple[str, ...],
    model_path: str,
    output: str,
    request: Request,
    reading: Reading,
    threads: int | None,
) -> None:
    """Label FILES, or standard input, and write them back in their own format.

    The model may be from crftool, CRF++, Wapiti or CRFsuite.

    \b
    Example:
      crftool tag -m chunker.crf -v 1 test.txt
      echo 'Marie Curie was born in Warsaw.' | crftool tag -m ner.crf --text
      crftool tag -m ner.crf --text --redact notes.txt
    """
    from crftool.tagging.output.writer import Writer

    makes_folder = request.format == SAME and any(Path(path).is_dir() for path in files)
    if not makes_folder:
        check_files(files, output, model_path)
    writer = Writer(options.open_labeller(model_path, reading), request)
    if makes_folder:
        from crftool.cli.tagging_folders import tag_folder

        tag_folder(writer, files, reading, output, threads)
    else:
        tag_files(writer, files, reading, output, threads)
