"""crftool tag"""

import codecs
import gzip
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from crftool.cli import console, options
from crftool.errors import CrftoolError
from crftool.files import check_output, replacing
from crftool.machine import usable_cpus
from crftool.safe_text import quoted

if TYPE_CHECKING:
    from crftool.corpus.reader import FileFormat
    from crftool.corpus.sentences import Sentences
    from crftool.tagging.output import Writer

FEW_TOKENS = 1_000


@click.command("tag")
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
@click.option(
    "--format", "form_name", type=click.Choice(["columns", "jsonl"]), default="columns", show_default=True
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
    label_column: int | None,
    threads: int | None,
    quiet: bool,
    **rest: Any,
) -> None:
    """Label FILES, or standard input, as crf_test does.

    The model may be crftool's, CRF++'s or Wapiti's.

    \b
    Example:
      crftool tag -m chunker.crf -v 1 test.txt
    """
    from crftool.tagging.labeller import Labeller
    from crftool.tagging.output import Request, Writer

    console.be_quiet(quiet)
    form, request = (
        options.take_format(rest),
        Request(verbose, nbest, top or 0, posterior, constrain, form_name),
    )
    check_files(files, output, model_path)
    writer = Writer(Labeller(options.open_model(model_path, form.encoding), label_column), request)
    tag_files(writer, files, form, output, threads)


def check_files(files: Sequence[str], output: str | None, model_path: str) -> None:
    from crftool.formats.catalogue import is_model_file

    for path in files:
        if path != "-":
            Path(path).stat()
            if is_model_file(path):
                raise CrftoolError(f"{path}: is a model, not text; name it with -m")
    if output and output != "-":
        check_output(output, [*files, model_path, *(["/dev/stdin"] if not files or "-" in files else [])])
        if is_model_file(output):
            raise CrftoolError(
                f"{output}: is a model; name it with -m, and choose another file for the output"
            )


@contextmanager
def _opened(output: str | None) -> Iterator[BinaryIO | gzip.GzipFile]:
    if not output or output == "-":
        yield sys.stdout.buffer
        return
    with (
        replacing(output) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0)
        if output.lower().endswith(".gz")
        else nullcontext(file) as stream,
    ):
        yield stream


def tag_files(
    writer: "Writer", files: Sequence[str], form: "FileFormat", output: str | None, threads: int | None
) -> None:
    from crftool.corpus.reader import read_batches
    from crftool.corpus.strings import to_text
    from crftool.corpus.text import RAW
    from crftool.threads import pipeline

    form, request = form.for_examples(writer.labeller.model.rows.are_examples), writer.request
    as_it_is = form.encoding in ("utf-8", RAW) or request.format == "jsonl"
    encoder = None if as_it_is else codecs.getincrementalencoder(form.encoding)()
    batches: Iterator[Sentences] = (batch for path in files or ["-"] for batch in read_batches(path, form))

    with _opened(output) as stream:

        def render(batch: "Sentences") -> Iterable[bytes]:
            return writer.render(batch) if request.is_bulky else list(writer.render(batch))

        def deliver(parts: Iterable[bytes]) -> None:
            for part in parts:
                try:
                    stream.write(encoder.encode(to_text(part)) if encoder else part)
                except UnicodeEncodeError as error:
                    text = quoted(error.object[error.start : error.end])
                    raise CrftoolError(
                        f"a label holds {text}, which {form.encoding} cannot write; use UTF-8"
                    ) from None
            stream.flush()

        pipeline(batches, render, deliver, threads or usable_cpus(), lambda batch: batch.tokens < FEW_TOKENS)
