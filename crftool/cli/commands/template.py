"""`crftool template`, which prints bundled and automatic templates."""

import sys

import click

from crftool.base.errors import OptionError
from crftool.base.settings import Settings
from crftool.cli import console, options, sections
from crftool.corpus.reading import Reading


@click.command("template", cls=sections.Command)
@click.argument("name", required=False)
@click.option(
    "-c", "--corpus", "corpora", multiple=True, metavar="FILE", help="Print the one that learn builds for it."
)
@options.field(Settings, "classify", help="For rows that are examples of their own.")
@options.reading
def command(name: str | None, corpora: tuple[str, ...], classify: bool, reading: Reading) -> None:
    """List the bundled templates, or print one to edit.

    \b
    Example:
      crftool template ner > my.template
      crftool template -c train.txt > my.template
    """
    from crftool.corpus.notes import announce
    from crftool.features.automatic import automatic_lines
    from crftool.features.template_files import bundled_names, bundled_text
    from crftool.learning.data.loading import Inputs, load_corpus

    if name and corpora:
        raise OptionError("give a bundled template's name or a corpus, not both")
    if name:
        sys.stdout.write(bundled_text(name))
    elif corpora:
        corpus = load_corpus(Inputs(corpora, reading), Settings(classify=classify))
        if corpus.attributes:
            raise corpus.error("this lists its attributes, so it needs no template")
        in_context = not classify
        console.write_lines(automatic_lines(corpus, in_context, in_context))
        announce(corpus.notes)
    else:
        # A bundled template's first line is a comment that describes it.
        rows = [(each, bundled_text(each).partition("\n")[0].lstrip("# ")) for each in bundled_names()]
        console.write_lines(console.table(rows, "<"))
