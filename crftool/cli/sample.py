"""crftool sample"""

import sys

import click

from crftool.sample import sample_path


@click.command("sample")
@click.argument("part", type=click.Choice(["train", "test"]))
def command(part: str) -> None:
    """Print a part of the small, model-labelled chunking corpus that comes with crftool.

    \b
    Example:
      crftool sample train > train.txt
    """
    sys.stdout.buffer.write(sample_path(part).read_bytes())
