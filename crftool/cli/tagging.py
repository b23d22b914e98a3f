"""What the commands that tag share: checking the files named, and streaming them through a model."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from crftool.base.errors import CrftoolError
from crftool.base.files import atomic_write_packed, check_output, unpacked_name
from crftool.base.machine import thread_count
from crftool.base.settings import SAME
from crftool.cli.options import STANDARD
from crftool.corpus.notes import Note, announce
from crftool.corpus.reading import Reading

if TYPE_CHECKING:
    from crftool.tagging.output.writer import Writer

BINARY_SUFFIXES = (".parquet", ".spacy")
LARGE_FILE_BYTES = 20_000  # Such a file is sure to need machine code.


def open_output(path: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdout.buffer) if path == STANDARD else atomic_write_packed(path)


def check_inputs(files: Sequence[str]) -> None:
    """Refuse files to tag that are missing or are models."""
    from crftool.model.files.catalogue import is_model_file

    for path in files:
        if path != STANDARD:
            Path(path).stat()
            if not Path(path).is_dir() and is_model_file(path):
                raise CrftoolError(f"{path}: is a model, not text; name it with -m")


def check_files(files: Sequence[str], output: str, model_path: str, others: Sequence[str] = ()) -> None:
    """Refuse inputs that are missing or are models, and an output that would replace a model or an input.

    `others` are further files that the run reads.
    """
    from crftool.corpus.reader import files_of
    from crftool.model.files.catalogue import is_model_file

    check_inputs(files)
    if output == STANDARD:
        _check_standard_output(files)
    else:
        check_output(output, [*files_of(files or [STANDARD]), *files_of(others), model_path])
        if is_model_file(output):
            raise CrftoolError(
                f"{output}: is a model; name it with -m, and choose another file for the output"
            )


def _check_standard_output(files: Sequence[str]) -> None:
    """Refuse standard output that is redirected to an input file, since the run would never end."""
    with suppress(OSError):  # Some systems have no such file.
        if Path("/dev/stdout").is_file():
            check_output("/dev/stdout", [path for path in files if path != STANDARD])


def tag_files(
    writer: "Writer",
    files: Sequence[str],
    reading: Reading,
    output: str,
    threads: int | None,
    take_notes: Callable[[list[Note]], None] = announce,
) -> None:
    """Tag the files, or standard input if there are none, and write the results in order."""
    from crftool.base.threads import pipeline
    from crftool.corpus.reader import read_batches
    from crftool.corpus.sentences import Sentences
    from crftool.corpus.text.decoding import OutputEncoder
    from crftool.kernels.runtime.jit import link_eagerly

    if any(path != STANDARD and Path(path).stat().st_size > LARGE_FILE_BYTES for path in files):
        link_eagerly()
    request = writer.request
    encoder = OutputEncoder(reading.encoding)
    opening, closing = writer.frame

    def render(batch: Sentences) -> Iterable[bytes]:
        original = batch.original if request.format == SAME else None
        if len(files) > 1 and original and original.stands_alone:
            raise batch.error("no other file can share this one's output; tag them one at a time")
        is_binary = original and original.is_binary and not request.redact
        if is_binary and output == STANDARD and sys.stdout.isatty():
            raise batch.error("this format is not text; name a file with -o, or use --format jsonl")
        if not is_binary and unpacked_name(output).endswith(BINARY_SUFFIXES):
            raise CrftoolError(f"{output}: this output is text; give it another name, such as out.jsonl")
        # Whatever is left to the generator is done on delivery, and so in order.
        parts = writer.render(batch) if request.is_bulky or is_binary else list(writer.render(batch))
        return writer.encoded(batch, parts, encoder)

    with open_output(output) as stream:

        def deliver(parts: Iterable[bytes]) -> None:
            for part in parts:
                stream.write(part)
            stream.flush()

        batches = read_batches(files or [STANDARD], reading, writer.expected, encoder.echo, take_notes)
        stream.write(opening)
        pipeline(batches, render, deliver, thread_count(threads), Sentences.is_small)
        stream.write(closing)
