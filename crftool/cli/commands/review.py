"""`crftool review`, which finds likely mistakes in a corpus's labels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from crftool.base.errors import OptionError
from crftool.base.settings import REVIEW_FOLDS, SHOWN, Settings
from crftool.cli import console, options, sections
from crftool.cli.training import InputFiles, announce_template

if TYPE_CHECKING:
    from crftool.api.review import Dispute

NO_DISPUTE = "The models dispute no label."


@click.command("review", cls=sections.Command)
@options.template
@options.corpus
@options.vectors
@options.encoder
@click.option(
    "--top", type=click.IntRange(1), default=SHOWN, show_default=True, metavar="N", help="How many to list."
)
@click.option("--folds", type=click.IntRange(2), default=REVIEW_FOLDS, show_default=True, metavar="N")
@options.field(Settings, "l2", help="The L2 penalty.  [default: 1]")
@options.training
@options.reading
@options.as_json
@options.as_html
@options.quiet
@options.gather("files", InputFiles)
def command(
    files: InputFiles, settings: Settings, top: int, folds: int, as_json: bool, as_html: bool
) -> None:
    """List the labels that are most likely wrong, by cross-validation.

    \b
    Example:
      crftool review -c train.txt --top 20
    """
    from crftool.api.review import draw_disputes, load_review
    from crftool.tagging.output.page import whole_page

    if as_json and as_html:
        raise OptionError("give --json or --format html, not both")
    inputs = files.open(settings.threads)
    review = load_review(inputs, settings, folds)
    if not inputs.template:
        announce_template(review.task)
    with console.Progress("model", review.model_count) as progress:
        for sentences in review:
            progress.step(f"judged {sentences:,} of {len(review.task.data):,} sentences")

    disputes = review.disputes(top)
    if as_html:
        console.write_bytes(whole_page(draw_disputes(disputes) or f"<p>{NO_DISPUTE}</p>"))
    elif as_json:
        for dispute in disputes:
            console.write_json(dispute._asdict(), indent=None)
    else:
        console.write_lines(_lines(disputes) if disputes else [NO_DISPUTE])


def _lines(disputes: list["Dispute"]) -> Iterator[str]:
    from crftool.corpus.places import Place

    for dispute in disputes:
        yield f"{Place(dispute.file, dispute.line, dispute.record)}: {dispute.context}"
        given, proposed = " ".join(dispute.given), " ".join(dispute.proposed)
        yield f"    given {given}, proposed {proposed} ({dispute.probability:.3%})"
