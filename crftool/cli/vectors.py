"""crftool vectors"""

import functools
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from crftool.cli import console, options

if TYPE_CHECKING:
    from crftool.vectors.table import WordVectors

log = logging.getLogger(__name__)


@click.command("vectors")
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to keep the result.")
@click.option("--words", type=click.IntRange(1), metavar="N", help="Keep only the file's first N words.")
@click.option("--encoding", default="utf-8", show_default=True, metavar="NAME", help="Of the words.")
@click.option("--binary/--text", "is_binary", default=None, help="[default: as the file's start shows]")
@options.threads
@options.quiet
def command(
    file: str,
    output: str,
    words: int | None,
    encoding: str,
    is_binary: bool | None,
    threads: int | None,
    quiet: bool,
) -> None:
    """Prepare word vectors once, so that --vectors need not each time.

    FILE is from word2vec (text or binary), fastText (.vec) or GloVe, and may be gzipped.

    \b
    Example:
      crftool vectors cc.es.300.vec.gz -o es.vectors
      crftool learn -c train.txt --vectors es.vectors
    """
    from crftool.corpus.text import canonical_encoding
    from crftool.formats.vectors import check_vectors_output, save

    console.be_quiet(quiet)
    check_vectors_output(output)
    encoding = canonical_encoding(encoding)
    vectors = open_vectors(file, most_words=words, encoding=encoding, is_binary=is_binary, threads=threads)
    save(vectors, output)
    log.info("Saved %s, with %s words.", output, f"{len(vectors.words):,}")


def vectors_at(path: str | None, threads: int | None) -> Callable[[], "WordVectors"] | None:
    """For --vectors, as `load_task` takes them."""
    return functools.partial(open_vectors, path, threads=threads) if path else None


def open_vectors(path: str, **how: Any) -> "WordVectors":
    """With a bar while they are read."""
    from crftool.training.vectors import read_vectors

    with console.Progress("word", None) as progress:
        return read_vectors(path, show=progress.reach, **how)
