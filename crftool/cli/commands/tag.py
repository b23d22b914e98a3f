"""`crftool tag`, which labels files with a model."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from crftool.base.errors import CrftoolError, OptionError
from crftool.base.files import new_folder
from crftool.base.settings import BRAT, OUTPUT_FORMATS, REDACT_FROM, SAME
from crftool.cli import options, sections
from crftool.cli.tagging import check_files, tag_files
from crftool.corpus.reading import Reading
from crftool.tagging.request import Request

if TYPE_CHECKING:
    from crftool.tagging.output.writer import Writer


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

    is_folder = any(Path(path).is_dir() for path in files)
    if not is_folder:
        check_files(files, output, model_path)
    writer = Writer(options.open_labeller(model_path, reading), request)
    if is_folder:
        _tag_folder(writer, files, reading, output)
    else:
        tag_files(writer, files, reading, output, threads)


def _tag_folder(writer: "Writer", folders: Sequence[str], reading: Reading, output: str) -> None:
    """Tag a folder of brat's texts into a new folder, with a copy of each text and its annotations.

    Under --redact, the new folder has only the redacted texts.
    """
    from crftool.corpus.formats import brat, brat_configuration

    if len(folders) > 1 or output == options.STANDARD:
        raise OptionError(
            "a folder of brat's files is tagged by itself, into a new folder; name that with -o"
        )
    source, target, request = Path(folders[0]), Path(output), writer.request
    if target.resolve().is_relative_to(source.resolve()):
        raise CrftoolError(f"{output}: this run also uses that folder; choose another for the output")
    with new_folder(target) as unfinished:
        for text in brat.texts_in(folders[0]):
            copy = unfinished / text.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            written = copy
            if not request.redact:
                shutil.copyfile(text, copy)
                _, written = brat.pair_of(str(copy))
            tag_files(writer, [str(text)], replace(reading, input_format=BRAT), str(written), threads=1)
        if not request.redact:
            may_overlap = bool(writer.labeller.model.inner or request.threshold)
            brat_configuration.configure(source, unfinished, may_overlap)
