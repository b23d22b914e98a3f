"""`crftool convert`, which exports and prunes models."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from crftool.base.errors import ModelError, OptionError
from crftool.base.settings import MODEL_FORMATS, PRUNE_BELOW
from crftool.cli import options

if TYPE_CHECKING:
    from crftool.model.model import Model

log = logging.getLogger(__name__)

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class _Command(click.Command):
    """A command whose --prune has an optional value, which click alone would confuse with a file name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the arguments, with the default after --prune unless a number follows it."""
        words = [
            f"--prune={PRUNE_BELOW}" if word == "--prune" and not NUMBER.fullmatch(following) else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, words)


@click.command("convert", cls=_Command)
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--to",
    "form",
    type=click.Choice(MODEL_FORMATS),
    help="[default: native, or crfsuite for a name that ends so]",
)
@click.option("--encoding", metavar="NAME", help="Of the text in another tool's model, read or written.")
@click.option(
    "--prune", type=float, metavar="[X]", help=f"Drop weights that change no score by X.  [X: {PRUNE_BELOW}]"
)
@click.option(
    "--largest-value",
    type=float,
    metavar="V",
    help="Of any feature, to prune a model that does not record it.",
)
def command(
    source: str,
    target: str,
    form: str | None,
    encoding: str | None,
    prune: float | None,
    largest_value: float | None,
) -> None:
    """Save a model in another format, or smaller.

    An export that would change the model's predictions is refused.

    \b
    Example:
      crftool convert chunker.crf chunker.crfpp --to crfpp
      crftool convert chunker.crf small.crf --prune
    """
    from crftool.corpus.text.decoding import canonical_encoding
    from crftool.model.files.catalogue import check_model_output, save_model
    from crftool.model.pruning import pruned

    if largest_value is not None and prune is None:
        raise OptionError("--largest-value is for pruning; add --prune")
    encoding = canonical_encoding(encoding) if encoding else None
    check_model_output(target, [source])
    model = options.open_model(source, encoding or "utf-8")
    result = model if prune is None else pruned(model, prune, largest_value)
    try:
        save_model(result, target, form, encoding)
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from None
    if prune is not None:
        log.info("Pruned at %g: %s.", prune, _savings(model, result, Path(source), Path(target)))


def _savings(model: "Model", pruned: "Model", source: Path, target: Path) -> str:
    """Return a description of how much smaller pruning made the model and its file."""

    def nonzero(model: "Model") -> int:
        zeros = sum(
            int((table.weights == 0).sum()) for head in model.heads for table in (head.nodes, head.edges)
        )
        return model.weight_count - zeros

    text = f"{nonzero(pruned):,} of {nonzero(model):,} weights"
    text += f" and {pruned.attribute_count:,} of {model.attribute_count:,} attributes remain"
    if source.is_file() and target.is_file():
        before = source.stat().st_size
        after = target.stat().st_size
        text += f"; the file went from {before:,} bytes to {after:,} ({after / before:.0%})"
    return text
