"""Tagging a folder into a new one, with an output for each of its files."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crftool.base.errors import CrftoolError, OptionError
from crftool.base.files import new_folder, unpacked_name
from crftool.base.settings import BRAT
from crftool.cli.options import STANDARD
from crftool.cli.tagging import tag_files
from crftool.corpus.folders import expanded, is_brat_folder
from crftool.corpus.formats import brat, brat_configuration, seq
from crftool.corpus.notes import Note, announce
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import Reading
from crftool.tagging.output.writer import Writer


def tag_folder(
    writer: Writer, folders: Sequence[str], reading: Reading, output: str, threads: int | None
) -> None:
    """Tag each file of a folder, and write the result under the same name in a new folder.

    Where the labels have a file of their own, as in brat, the text is copied too, except under --redact.
    """
    if len(folders) > 1 or output == STANDARD:
        advice = "name that with -o, or use --format jsonl for one output"
        raise OptionError(f"a folder is tagged by itself, into a new folder; {advice}")
    source, target, request = Path(folders[0]), Path(output), writer.request
    if target.resolve().is_relative_to(source.resolve()):
        raise CrftoolError(f"{output}: this run also uses that folder; choose another for the output")
    if is_brat := is_brat_folder(folders[0], reading, writer.expected):
        paths, reading = brat.texts_in(folders[0]), replace(reading, input_format=BRAT)
    else:
        paths = [Path(str(path)) for path in expanded(folders, reading, writer.expected)]
    notes: list[Note] = []
    with new_folder(target) as unfinished:
        for path in paths:
            written = unfinished / path.relative_to(source)
            written.parent.mkdir(parents=True, exist_ok=True)
            if (is_brat or path.name == seq.WORDS) and not request.redact:
                shutil.copyfile(path, written)
                written = written.with_suffix(".ann") if is_brat else written.with_name(seq.TAGS)
            if request.redact and not is_brat and _becomes_json(path, reading, writer):
                written = written.with_name(f"{written.name}.jsonl")
            if written.exists():
                raise CrftoolError(f"{path}: its output would replace another's, {written.name}; rename it")
            tag_files(writer, [str(path)], reading, str(written), threads, notes.extend)
        if is_brat and not request.redact:
            may_overlap = bool(writer.labeller.model.inner or request.threshold)
            brat_configuration.configure(source, unfinished, may_overlap)
    announce(notes)


def _becomes_json(path: Path, reading: Reading, writer: Writer) -> bool:
    """Whether a file's redacted texts are written as JSON, although its name says otherwise."""
    if unpacked_name(path).endswith((".json", ".jsonl")):
        return False
    first = next(read_batches([str(path)], reading, writer.expected, take_notes=lambda _: None), None)
    return bool(first is not None and first.original and first.original.redacts_to_json)
