"""crftool convert"""

import click

from crftool.cli import options
from crftool.errors import ModelError


@click.command("convert")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--to", "form", type=click.Choice(["native", "crfpp", "crfpp-text"]), default="native", show_default=True
)
@click.option("--encoding", metavar="NAME", help="Of the text in a CRF++ or Wapiti model, read or written.")
def command(source: str, target: str, form: str, encoding: str | None) -> None:
    """Save a crftool, CRF++ or Wapiti model in another format.

    An export that would change the model's predictions is refused.

    \b
    Example:
      crftool convert chunker.crf chunker.crfpp --to crfpp
    """
    from crftool.corpus.text import canonical_encoding
    from crftool.formats.catalogue import check_model_output, save_model

    encoding = canonical_encoding(encoding) if encoding else None
    check_model_output(target, [source])
    model = options.open_model(source, encoding or "utf-8")
    try:
        save_model(model, target, form, encoding)
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from None
