"""The crftool command."""

from typing import NoReturn

import click

from crftool import __version__
from crftool.cli import (
    bench,
    compile,
    convert,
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


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="crftool")
def crftool() -> None:
    """Label sequences with conditional random fields.

    \b
    Example:
      crftool sample train > train.txt
      crftool sample test > test.txt
      crftool learn -t chunking -c train.txt
      crftool tag test.txt
      crftool eval test.txt
    """


for module in (
    learn,
    tag,
    evaluate,
    review,
    suggest,
    tune,
    vectors,
    inspect,
    convert,
    compile,
    bench,
    template,
    sample,
):
    crftool.add_command(module.command)


def main() -> NoReturn:
    run_and_exit(crftool)
