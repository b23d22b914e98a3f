"""`crftool vectors`, which prepares word vectors for training."""

import logging

import click

from crftool.cli import console, options

log = logging.getLogger(__name__)


@click.command("vectors")
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to keep the result.")
@click.option("--words", type=click.IntRange(1), metavar="N", help="Keep only the file's first N words.")
@click.option("--encoding", default="utf-8", show_default=True, metavar="NAME", help="Of the words.")
@click.option("--binary/--no-binary", "is_binary", default=None, help="[default: as the file's start shows]")
@options.threads
@options.quiet
def command(
    file: str,
    output: str,
    words: int | None,
    encoding: str,
    is_binary: bool | None,
    threads: int | None,
) -> None:
    """Prepare word vectors once, so that --vectors need not each time.

    FILE is from word2vec (text or binary), fastText (.vec) or GloVe, and may be gzipped.

    \b
    Example:
      crftool vectors cc.es.300.vec.gz -o es.vectors
      crftool learn -c train.txt --vectors es.vectors
    """
    from crftool.corpus.text.decoding import canonical_encoding
    from crftool.learning.data.vectors import read_vectors
    from crftool.model.files.vectors import check_vectors_output, save

    check_vectors_output(output)
    encoding = canonical_encoding(encoding)
    with console.Progress("word", None) as progress:
        vectors = read_vectors(
            file,
            most_words=words,
            encoding=encoding,
            is_binary=is_binary,
            threads=threads,
            show=progress.reach,
        )
    save(vectors, output)
    log.info("Saved %s, with %s words.", output, f"{len(vectors.words):,}")
