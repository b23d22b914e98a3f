"""The files that a command which trains is given."""

import functools
import logging
import shlex
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from crftool.cli import console, options
from crftool.settings import option_name

if TYPE_CHECKING:
    from crftool.preparation.inputs import Inputs
    from crftool.preparation.task import AnyTask
    from crftool.vectors.table import WordVectors

log = logging.getLogger(__name__)

SINGLE_FILES = ("template", "dev", "init", "vectors")  # options that name one each


def named_files(given: dict[str, Any]) -> list[str]:
    """Which no output may replace."""
    paths = [given.get(name) for name in SINGLE_FILES]
    return [*given["corpora"], *given.get("partial", ()), *filter(None, paths)]


def inputs_of(given: dict[str, Any]) -> "Inputs":
    from crftool.features.template_files import load_template
    from crftool.preparation.inputs import Inputs

    template, dev, init, vectors = (given.get(name) for name in SINGLE_FILES)
    reading = options.reading_of(given)
    return Inputs(
        corpus=given["corpora"],
        reading=reading,
        template=load_template(template, reading.encoding) if template else None,
        held_out=[dev] if dev else None,
        initial=options.open_model(init, reading.encoding) if init else None,
        vectors=functools.partial(open_vectors, vectors, threads=given["threads"]) if vectors else None,
    )


def open_vectors(path: str, **how: Any) -> "WordVectors":
    """With a bar while they are read."""
    from crftool.preparation.vectors import read_vectors

    with console.Progress("word", None) as progress:
        return read_vectors(path, show=progress.reach, **how)


def announce_template(task: "AnyTask") -> None:
    """Say that the template is automatic, and give the command that prints it."""
    from crftool.corpus.description import named_columns
    from crftool.corpus.reading import Reading
    from crftool.features.clusters import LINE_NAME

    if task.features.template.takes_attributes:
        return
    given = click.get_current_context().params
    words = ["crftool", "template", *(word for path in given["corpora"] for word in ("-c", path))]
    for name in (*(each.name for each in fields(Reading)), "conllu", "classify"):
        if isinstance(given[name], str):
            words += [option_name(name), given[name]]
        elif given[name] is True:
            words.append(option_name(name))
    if given["header"] is False:
        words.append("--no-header")
    lines = sum(not line.name.startswith(LINE_NAME) for line in task.features.template.lines)
    columns = named_columns(sorted(task.features.template.columns_read), task.shape.names)
    command = f"{shlex.join(words)} > my.template"
    log.info("Built a template of %d lines, which reads %s. To see and edit it: %s", lines, columns, command)
