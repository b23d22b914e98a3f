"""The `crf_test` command, with CRF++'s options and output."""

from typing import NoReturn

import click

from crftool import __version__
from crftool.cli import options
from crftool.cli.process import run_and_exit
from crftool.cli.tagging import check_files, tag_files
from crftool.corpus.reading import LITERAL, Reading


@click.command("crf_test", context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("files", nargs=-1)
@click.option("-m", "--model", required=True, metavar="FILE", help="A model of CRF++, Wapiti or crftool.")
@click.option("-n", "--nbest", type=int, default=0, metavar="N", help="Print the N best paths.")
@click.option(
    "-v", "--verbose", type=click.IntRange(0), default=0, metavar="LEVEL", help="Add probabilities."
)
@click.option("-c", "--cost-factor", type=float, default=1.0, metavar="FACTOR", help="Multiply every score.")
@options.output
@click.version_option(__version__, prog_name="crf_test of crftool")
def command(
    files: tuple[str, ...], model: str, nbest: int, verbose: int, cost_factor: float, output: str
) -> None:
    """Label FILES, or standard input. Bytes pass through, whatever their encoding.

    \b
    Example:
      crf_test -v1 -m model test.data
    """
    from crftool.corpus.text.decoding import RAW
    from crftool.model.files.catalogue import load_model
    from crftool.model.files.crfpp_models import scaled
    from crftool.tagging.labeller import Labeller
    from crftool.tagging.output.writer import Writer
    from crftool.tagging.request import Request

    request = Request(verbose, nbest)
    check_files(files, output, model)
    writer = Writer(Labeller(scaled(load_model(model, RAW), cost_factor)), request)
    tag_files(writer, files, Reading(RAW, LITERAL), output, threads=None)


def main() -> NoReturn:
    run_and_exit(command)
