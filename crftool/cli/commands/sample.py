"""`crftool sample`, which prints a bundled corpus."""

import sys

import click

from crftool.sample import sample_path


@click.command("sample")
@click.argument("part", type=click.Choice(["train", "test", "entities"]))
def command(part: str) -> None:
    """Print one of the small, model-labelled files that come with crftool.

    train and test are columns, for chunking; entities is texts with spans.

    \b
    Example:
      crftool sample train > train.txt
    """
    sys.stdout.buffer.write(sample_path(part).read_bytes())
