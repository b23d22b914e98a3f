"""The options that commands share, and the means to pass several options to a command as one object."""

import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from crftool.base import limits
from crftool.base.errors import CrftoolError
from crftool.base.extras import need_extra
from crftool.base.files import check_output
from crftool.base.option import MODEL, READING, RUNNING, options_of
from crftool.base.settings import HTML, TEXT, Settings, option_name, type_with_encoder
from crftool.cli import console
from crftool.cli.sections import SectionOption
from crftool.corpus.reading import Reading

if TYPE_CHECKING:
    from crftool.model.model import Model
    from crftool.tagging.labeller import Labeller

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

DEFAULT_MODEL = "model.crf"
STANDARD = "-"  # in place of a file: standard input or output


def under(section: str, *flags: str, **attributes: Any) -> Decorator:
    """Return a `click.option` that --help lists under the given heading."""
    return click.option(*flags, cls=SectionOption, section=section, **attributes)


def field(group: type[Settings | Reading], name: str, **overrides: Any) -> Decorator:
    """Return the `click.option` that a field of `Settings` or `Reading` declares."""
    option = options_of(group)[name]
    declaration = group.__dataclass_fields__[name]
    flag = option_name(name)
    attributes: dict[str, Any] = {"help": option.help, "metavar": option.metavar}
    if declaration.default is False:
        attributes["is_flag"] = True
    elif get_args(declaration.type)[0] == bool | None:
        flag += f"/--no-{flag.removeprefix('--')}"
        attributes["default"] = None
    elif option.choices:
        attributes["type"] = click.Choice(option.choices)
    elif option.range and not option.parse:
        attributes["type"] = option.range.kind
    if option.show_default:
        attributes |= {"default": declaration.default, "show_default": True}
    flags = [option.short_flag, flag] if option.short_flag else [flag]
    return under(option.section, *flags, name, **attributes | overrides)


def gather(argument: str, group: Callable[..., object]) -> Decorator:
    """Return a decorator that passes the options named like a class's fields as one instance of it.

    An option that is not given leaves its field's default. Of two such decorators the upper acts first.
    """

    def take(values: dict[str, Any]) -> object:
        given = {name: values.pop(name, None) for name in inspect.signature(group).parameters}
        return group(**{name: value for name, value in given.items() if value is not None})

    return _pass_as(argument, take)


def _pass_as(argument: str, take: Callable[[dict[str, Any]], object]) -> Decorator:
    """Return a decorator that replaces the options that `take` removes by the object that it returns."""

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def call(**values: Any) -> None:
            values[argument] = take(values)
            callback(**values)

        return call

    return decorate


def _stack(*decorators: Decorator) -> Decorator:
    """Return one decorator that acts as the given ones would, written from top to bottom."""

    def decorate(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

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
corpus = _stack(
    click.option(
        "-c",
        "--corpus",
        "corpora",
        multiple=True,
        required=True,
        metavar="FILE",
        help="A labelled file; may repeat.",
    ),
    field(Reading, "partial", multiple=True),
)
vectors = under(
    MODEL,
    "--vectors",
    metavar="FILE",
    help="Word vectors, from word2vec, fastText, GloVe or crftool vectors.",
)
# It must stand above `training`, since it changes the type of model.
encoder = _stack(
    under(
        MODEL,
        "--encoder",
        metavar="NAME|FOLDER",
        help="A pretrained Hugging Face encoder: far better from few labels, and far slower.",
    ),
    _pass_as(
        "type", lambda values: type_with_encoder(values["type"]) if values["encoder"] else values["type"]
    ),
)
# Tagging makes no Settings, so click checks this range.
threads = field(Settings, "threads", type=click.IntRange(1, limits.THREADS))
cluster = under(
    RUNNING,
    "--cluster",
    metavar="ADDRESS|local",
    help="Share the work among a Dask scheduler's workers, or new ones here.",
)
quiet = under(
    RUNNING,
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
as_html = click.option(
    "--format",
    "as_html",
    type=click.Choice([TEXT, HTML]),
    callback=lambda _, __, name: name == HTML,
    help="html is a page that shows the errors.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _reading_options() -> Iterator[Decorator]:
    for name, option in options_of(Reading).items():
        if option.section == READING:
            yield field(Reading, name, multiple=name == "rename")
        if name == "input_format":
            yield under(READING, "--conllu", is_flag=True, help="Short for --input-format conllu.")


# A command with these options takes `reading: Reading`.
reading = _stack(*_reading_options(), _pass_as("reading", Reading.pop_from))

# Every command that trains has these settings, which --help lists in this order.
_TRAINING = (
    *("type", "min_count", "sparse", "parts", "scheme", "classify", "hidden", "dim"),
    *("learner", "iterations", "tolerance", "lattice", "augment", "seed"),
    *("pa_type", "error_sensitive", "averaging", "variance", "gamma"),
)
# A command with these options takes `settings: Settings`, which also gets any other field that it adds.
training = _stack(
    *(field(Settings, name) for name in _TRAINING),
    threads,
    field(Settings, "memory"),
    gather("settings", Settings),
)


def check_plot(path: str, inputs: list[str]) -> None:
    """Refuse a path for --plot before the work is done, if the plot could not be written there."""
    need_extra("plot", "--plot", "matplotlib")
    if not path.lower().endswith(".png"):
        raise CrftoolError(f"{path}: the plot is a PNG; give a name that ends in .png")
    check_output(path, inputs)


def open_model(path: str, encoding: str) -> "Model":
    """Load the model that an option names. If there is no such file, say how to get one."""
    from crftool.model.files.catalogue import load_model

    if not Path(path).exists():
        raise CrftoolError(f"{path}: no such model; train one with crftool learn, or name another")
    return load_model(path, encoding)


def open_labeller(path: str, reading: Reading) -> "Labeller":
    """Load a model to tag with, under any --types and --rename."""
    from crftool.tagging.labeller import Labeller

    return Labeller(open_model(path, reading.encoding)).retyped(reading)
