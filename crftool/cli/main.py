"""The `crftool` command, which groups the subcommands."""

from typing import NoReturn

import click

from crftool import __version__
from crftool.cli import sections
from crftool.cli.commands import (
    bench,
    compile,
    convert,
    distill,
    evaluate,
    inspect,
    learn,
    review,
    sample,
    suggest,
    tag,
    template,
    tune,
    vectors,
)
from crftool.cli.process import run_and_exit


@click.group(
    cls=sections.Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="crftool")
def crftool() -> None:
    """Label sequences with conditional random fields.

    \b
    Example:
      crftool sample entities > labelled.jsonl
      crftool learn -c labelled.jsonl
      echo 'Niels Bohr sailed to Copenhagen.' | crftool tag --text
    """


crftool.add_commands(
    {
        "Train": [learn.command, tune.command, distill.command, template.command, vectors.command],
        "Use a model": [tag.command, evaluate.command, inspect.command],
        "Label less, and better": [suggest.command, review.command],
        "Ship": [convert.command, compile.command],
        "Try things out": [sample.command, bench.command],
    }
)


def main() -> NoReturn:
    run_and_exit(crftool)
