"""crftool tag"""

import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crftool.cli import console, options, sections
from crftool.errors import CrftoolError, OptionError
from crftool.files import check_output, new_folder, writing
from crftool.machine import usable_cpus
from crftool.settings import BRAT

if TYPE_CHECKING:
    from crftool.corpus.reading import Reading
    from crftool.corpus.sentences import Sentences
    from crftool.tagging.output import Writer

FEW_TOKENS = 1_000


@click.command("tag", cls=sections.Command)
@click.argument("files", nargs=-1)
@options.model
@click.option("-o", "--output", metavar="FILE", help="[default: standard output]")
@click.option(
    "-v",
    "--verbose",
    type=click.IntRange(0),
    default=0,
    metavar="1|2",
    help="Add probabilities: 1, of the result; 2, of every label.",
)
@click.option("-n", "--nbest", type=int, default=0, metavar="N", help="Print the N best paths.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Print each token's K best labels.")
@click.option("--posterior", is_flag=True, help="Pick each token's most probable label.")
@click.option("--constrain", is_flag=True, help="Keep the labels in the last column; fill in each _.")
@click.option("--text", is_flag=True, help="Take a raw text on each line, and print its spans as JSON.")
@click.option(
    "--format",
    "form_name",
    type=click.Choice(["same", "columns", "jsonl"]),
    default="same",
    help="Of the output.  [default: the same as the input's]",
)
@options.reading
@options.threads
@options.quiet
def command(
    files: tuple[str, ...],
    model_path: str,
    output: str | None,
    verbose: int,
    nbest: int,
    top: int | None,
    posterior: bool,
    constrain: bool,
    form_name: str,
    text: bool,
    threads: int | None,
    quiet: bool,
    **rest: Any,
) -> None:
    """Label FILES, or standard input, and write them back in their own format.

    The model may be from crftool, CRF++, Wapiti or CRFsuite.

    \b
    Example:
      crftool tag -m chunker.crf -v 1 test.txt
      echo 'Marie Curie was born in Warsaw.' | crftool tag -m ner.crf --text
    """
    from crftool.tagging.labeller import Labeller
    from crftool.tagging.output import Writer
    from crftool.tagging.request import Request

    console.be_quiet(quiet)
    reading = options.take_reading(rest, is_text=text)
    request = Request(verbose, nbest, top or 0, posterior, constrain, form_name)
    is_folder = any(Path(path).is_dir() for path in files)
    if not is_folder:
        check_files(files, output, model_path)
    writer = Writer(Labeller(options.open_model(model_path, reading.encoding)), request)
    if is_folder:
        _tag_folder(writer, files, reading, output)
    else:
        tag_files(writer, files, reading, output, threads)


def _tag_folder(writer: "Writer", folders: Sequence[str], reading: "Reading", output: str | None) -> None:
    """Each text gets a copy, and a file of annotations beside that, in a new folder that brat can open."""
    from crftool.corpus.formats import brat

    if len(folders) > 1 or not output:
        raise OptionError(
            "a folder of brat's files is tagged by itself, into a new folder; name that with -o"
        )
    source, target = Path(folders[0]), Path(output)
    if target.resolve().is_relative_to(source.resolve()):
        raise CrftoolError(f"{output}: this run also uses that folder; choose another for the output")
    with new_folder(target) as unfinished:
        for text in brat.texts_in(folders[0]):
            copy = unfinished / text.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, copy)
            tag_files(
                writer, [str(text)], replace(reading, input_format=BRAT), str(brat.pair_of(str(copy))[1]), 1
            )


def check_files(files: Sequence[str], output: str | None, model_path: str) -> None:
    from crftool.corpus.reader import files_of
    from crftool.formats.catalogue import is_model_file

    for path in files:
        if path != "-":
            Path(path).stat()
            if is_model_file(path):
                raise CrftoolError(f"{path}: is a model, not text; name it with -m")
    if not output or output == "-":
        _check_standard_output(files)
    else:
        check_output(output, [*files_of(files or ["-"]), model_path])
        if is_model_file(output):
            raise CrftoolError(
                f"{output}: is a model; name it with -m, and choose another file for the output"
            )


def _check_standard_output(files: Sequence[str]) -> None:
    """Appended to its own input, the output would never end."""
    with suppress(OSError):  # there is no such name on some systems
        if Path("/dev/stdout").is_file():
            check_output("/dev/stdout", [path for path in files if path != "-"])


def tag_files(
    writer: "Writer", files: Sequence[str], reading: "Reading", output: str | None, threads: int | None
) -> None:
    from crftool.corpus.open_file import Purpose
    from crftool.corpus.reader import read_batches
    from crftool.corpus.text import Encoder
    from crftool.tagging.fit import expectation_of
    from crftool.threads import pipeline

    request, encoder = writer.request, Encoder(reading.encoding)
    expected = expectation_of(writer.labeller.model, Purpose.COMPLETE if request.constrain else Purpose.TAG)

    def render(batch: "Sentences") -> Iterable[bytes]:
        if len(files) > 1 and request.format == "same" and batch.original and batch.original.stands_alone:
            raise batch.error("no other file can share this one's output; tag them one at a time")
        parts = writer.render(batch) if request.is_bulky else list(writer.render(batch))
        return parts if writer.is_always_utf8(batch) else map(encoder.encode, parts)

    with writing(output) if output and output != "-" else nullcontext(sys.stdout.buffer) as stream:

        def deliver(parts: Iterable[bytes]) -> None:
            for part in parts:
                stream.write(part)
            stream.flush()

        batches = read_batches(files or ["-"], reading, expected, encoder.echo)
        pipeline(batches, render, deliver, threads or usable_cpus(), lambda batch: batch.tokens < FEW_TOKENS)
