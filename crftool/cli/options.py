"""Options that several commands share."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from crftool.base import limits, settings
from crftool.base.errors import CrftoolError
from crftool.cli import console

if TYPE_CHECKING:
    from crftool.corpus.reading import Reading
    from crftool.model.model import Model

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_MODEL = "model.crf"
STANDARD = "-"  # in place of a file: standard input or output


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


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
corpus = together(
    click.option(
        "-c",
        "--corpus",
        "corpora",
        multiple=True,
        required=True,
        metavar="FILE",
        help="A labelled file; may repeat.",
    ),
    click.option(
        "--partial",
        multiple=True,
        metavar="FILE",
        help="A file of spans that is only partly annotated, to learn from as well; may repeat.",
    ),
)
vectors = click.option(
    "--vectors",
    metavar="FILE",
    help="Word vectors, from word2vec, fastText, GloVe or crftool vectors.",
)
threads = click.option(
    "--threads", type=click.IntRange(1, limits.THREADS), metavar="N", help="[default: the CPUs available]"
)
cluster = click.option(
    "--cluster",
    metavar="ADDRESS|local",
    help="Share the work among a Dask scheduler's workers, or new ones here.",
)
quiet = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=lambda _, __, is_given: console.be_quiet() if is_given else None,
    help="Show only warnings and errors.",
)
output = click.option(
    "-o",
    "--output",
    metavar="FILE",
    callback=lambda _, __, path: path or STANDARD,
    help="[default: standard output]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
min_count = click.option("-f", "--min-count", type=int, metavar="N", help="Drop attributes seen fewer times.")
sparse = click.option("--sparse", is_flag=True, help="Keep weights only for what occurs in training.")
encoding = click.option(
    "--encoding", metavar="NAME", help="Of text files and of a foreign model.  [default: utf-8]"
)

# Each of these but --conllu is the field of Reading with the same name. What is not given is guessed.
reading = together(
    encoding,
    click.option(
        "--input-format",
        type=click.Choice(settings.FORMATS),
        metavar="NAME",
        help=", ".join(settings.FORMATS),
    ),
    click.option("--conllu", is_flag=True, help="Short for --input-format conllu."),
    click.option("--separator", metavar="tab|space|CHAR", help="Between columns."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--comments", metavar="PREFIX|none", help="What comment lines start with."),
    click.option("--ragged", is_flag=True, help="Rows differ in the columns that are not read."),
    click.option("--word-column", metavar="N|NAME", help="The column, from 0, or the field of the words."),
    click.option("--label-column", metavar="N|NAME", help="That of the labels; or a key of MISC or FEATS."),
    click.option("--sentence-column", metavar="N|NAME|none", help="The one that tells sentences apart."),
    click.option("--label-names", metavar="A,B,...", help="What the labels 0, 1, ... stand for."),
    click.option("--outside", metavar="LABEL", help="The label of tokens in no chunk, such as O."),
    click.option(
        "--unknown", metavar="LABEL|none", help="What stands for a label that nobody gave, such as _."
    ),
    click.option("--tokeniser", type=click.Choice(settings.TOKENISERS), help="How raw text is cut."),
    click.option(
        "--sentences",
        type=click.Choice(settings.SENTENCE_RULES),
        help="Whether a raw text is cut into sentences.",
    ),
    click.option(
        "--offsets", type=click.Choice(settings.OFFSETS), metavar="UNIT", help=", ".join(settings.OFFSETS)
    ),
    click.option(
        "--overlaps", type=click.Choice(settings.OVERLAPS), help="Which of overlapping spans stays."
    ),
    click.option(
        "--unlabelled",
        type=click.Choice(settings.UNLABELLED),
        help="Text without spans holds no entity; or records without spans are left out.",
    ),
    click.option("--annotator", metavar="ID", help="Read only this annotator's work."),
    click.option("--skip-bad-spans", is_flag=True, help="Leave out spans that do not match their text."),
    click.option("--trust-predictions", is_flag=True, help="Take a model's uncorrected spans as gold."),
)

# Each of these is the field of Settings with the same name.
training = together(
    click.option("--type", type=click.Choice(settings.TYPES), default="crf", show_default=True),
    click.option("--learner", type=click.Choice(settings.LEARNERS), default="auto", show_default=True),
    min_count,
    sparse,
    click.option("--iter", "iterations", type=int, metavar="N", help="The most passes over the data."),
    click.option("--tolerance", type=float, help="Stop when the objective settles to within this share."),
    click.option(
        "--scheme",
        type=click.Choice(settings.SCHEMES),
        help="Train on richer chunk labels; or ban no sequence.",
    ),
    click.option("--classify", is_flag=True, help="Take every row as an example of its own."),
    click.option("--hidden", type=int, metavar="K", help="Units of --type neural.  [default: 32, or 192]"),
    click.option("--dim", type=int, metavar="D", help="Dimensions of --type wsabie.  [default: 64]"),
    click.option(
        "--pa-type", type=int, metavar="0|1|2", help="pa's steps: whole, bounded or shortened.  [default: 1]"
    ),
    click.option(
        "--error-sensitive/--no-error-sensitive", default=None, help="pa's margin grows with errors."
    ),
    click.option("--averaging/--no-averaging", default=None, help="pa gives the mean of its weights."),
    click.option("--variance", type=float, help="Of each of arow's weights, at the start.  [default: 1]"),
    click.option("--gamma", type=float, help="What a change of weights costs arow.  [default: 1]"),
    click.option("--lattice", type=click.Choice(settings.LATTICES), help="[default: scaled]"),
    click.option("--seed", type=int, default=0, show_default=True),
    threads,
    click.option(
        "--memory",
        metavar="SIZE",
        help="Such as 4G; what does not fit goes to disk.  [default: all that is free]",
    ),
)


def reading_of(given: Mapping[str, Any]) -> "Reading":
    """From a command's options."""
    from crftool.corpus.reading import Reading

    return Reading.take(dict(given))


def settings_of(given: Mapping[str, Any]) -> settings.Settings:
    """Likewise."""
    names = [each.name for each in fields(settings.Settings)]
    return settings.Settings(**{name: given[name] for name in names if given.get(name) is not None})


def open_model(path: str, encoding_name: str) -> "Model":
    from crftool.model.files.catalogue import load_model

    if not Path(path).exists():
        raise CrftoolError(f"{path}: no such model; train one with crftool learn, or name another")
    return load_model(path, encoding_name)
