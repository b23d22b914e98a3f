"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from crftool import limits, settings
from crftool.errors import CrftoolError

if TYPE_CHECKING:
    from crftool.corpus.reader import FileFormat
    from crftool.models.model import Model

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_MODEL = "model.crf"


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _column_number(_: click.Context, __: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    from crftool.corpus.conllu import column_number

    return column_number(value)


model = click.option(
    "-m",
    "--model",
    "model_path",
    default=DEFAULT_MODEL,
    show_default=True,
    metavar="FILE",
    help="The model file.",
)
template = click.option(
    "-t", "--template", metavar="FILE|NAME", help="A template file, or a bundled one (see crftool template)."
)
corpus = click.option(
    "-c",
    "--corpus",
    "corpora",
    multiple=True,
    required=True,
    metavar="FILE",
    help="A labelled file; may repeat.",
)
threads = click.option(
    "--threads", type=click.IntRange(1, limits.THREADS), metavar="N", help="[default: the CPUs available]"
)
quiet = click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
min_count = click.option("-f", "--min-count", type=int, metavar="N", help="Drop attributes seen fewer times.")
sparse = click.option("--sparse", is_flag=True, help="Keep weights only for what occurs in training.")
encoding = click.option(
    "--encoding", metavar="NAME", help="Of text files and of a foreign model.  [default: utf-8]"
)

reading = together(
    encoding,
    click.option("--separator", metavar="tab|CHAR", help="Between columns.  [default: spaces and tabs]"),
    click.option("--conllu", is_flag=True, help="Read CoNLL-U, whatever the file is called."),
    click.option(
        "--label-column", callback=_column_number, metavar="N|NAME", help="From 0.  [default: the last; UPOS]"
    ),
)

# Each of these is the field of Settings with the same name.
training = together(
    click.option("--type", type=click.Choice(settings.TYPES), default="crf", show_default=True),
    click.option("--learner", type=click.Choice(settings.LEARNERS), default="auto", show_default=True),
    min_count,
    sparse,
    click.option("--iter", "iterations", type=int, metavar="N", help="The most passes over the data."),
    click.option("--tolerance", type=float, help="Stop when the objective settles to within this share."),
    click.option("--scheme", type=click.Choice(settings.SCHEMES), help="Train on richer chunk labels."),
    click.option("--classify", is_flag=True, help="Take every row as an example of its own."),
    click.option("--hidden", type=int, metavar="K", help="Units of --type neural.  [default: 32]"),
    click.option("--dim", type=int, metavar="D", help="Dimensions of --type wsabie.  [default: 64]"),
    click.option("--lattice", type=click.Choice(settings.LATTICES), help="[default: scaled]"),
    click.option("--seed", type=int, default=0, show_default=True),
    threads,
)


def take_format(options: dict[str, Any]) -> "FileFormat":
    """Remove the options that say how to read a file."""
    from crftool.corpus.reader import FileFormat

    return FileFormat.named(options.pop("encoding"), options.pop("separator"), options.pop("conllu"))


def make_settings(options: dict[str, Any]) -> settings.Settings:
    return settings.Settings(**{name: value for name, value in options.items() if value is not None})


def open_model(path: str, encoding_name: str) -> "Model":
    from crftool.formats.catalogue import load_model

    if not Path(path).exists():
        raise CrftoolError(f"{path}: no such model; train one with crftool learn, or name another")
    return load_model(path, encoding_name)
