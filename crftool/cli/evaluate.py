"""crftool eval"""

from collections.abc import Iterator
from typing import Any

import click

from crftool.cli import console, options
from crftool.cli.console import percent
from crftool.errors import InputError, OptionError


@click.command("eval")
@click.argument("file", default="-")
@options.model
@click.option("--tagged", is_flag=True, help="FILE ends in a gold and a predicted column; use no model.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Add precision and recall at K.")
@click.option(
    "--confusions",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    metavar="N",
    help="How many to list.",
)
@options.as_json
@options.reading
@options.quiet
def command(
    file: str,
    model_path: str,
    tagged: bool,
    top: int | None,
    confusions: int,
    as_json: bool,
    label_column: int | None,
    quiet: bool,
    **rest: Any,
) -> None:
    """Tag a labelled FILE and score the result, as conlleval does.

    \b
    Example:
      crftool eval -m chunker.crf test.txt
      crf_test -m model test.txt | crftool eval --tagged
    """
    from crftool.corpus.reader import read_batches
    from crftool.corpus.text import display_name
    from crftool.evaluation import Evaluation
    from crftool.tagging.labeller import Labeller

    console.be_quiet(quiet)
    form = options.take_format(rest)
    if tagged:
        if top:
            raise OptionError("--top needs a model's ranking, which --tagged does not have")
        evaluation = Evaluation()
        for batch in read_batches(file, form):
            evaluation.add_tagged(batch, label_column)
    else:
        labeller = Labeller(options.open_model(model_path, form.encoding), label_column)
        evaluation = Evaluation(by_token=labeller.model.rows.are_examples)
        for batch in read_batches(file, form.for_examples(evaluation.by_token)):
            evaluation.add_tagging(labeller, batch, top or 0)
    if not evaluation.tokens:
        raise InputError("holds no rows to score", display_name(file))
    if as_json:
        console.write_json(evaluation.report(confusions))
    else:
        console.write_lines(_lines(evaluation.report(confusions)))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    def row(name: str, tally: dict[str, Any]) -> list[str]:
        shares = [percent(tally[key]) for key in ("precision", "recall", "f1")]
        return [name, *shares, *(str(tally[key]) for key in ("gold", "found", "correct"))]

    by_chunk = report["unit"] == "chunk"
    rows = [["chunk" if by_chunk else "label", "precision", "recall", "F1", "gold", "found", "correct"]]
    rows += [row(name or "-", tally) for name, tally in report["types"].items()]
    yield from console.table([*rows, row("overall", report)], "<>")
    if report["confusions"]:
        rows = [["count", "gold", "predicted", "examples"]]
        for each in report["confusions"]:
            examples = " | ".join(example["text"][:60] for example in each["examples"][:2])
            rows.append([str(each["count"]), each["gold"], each["predicted"], examples])
        yield from ("", *console.table(rows, "><"))
    yield ""
    if top := report.get("top"):
        yield f"at {top['k']}: precision {percent(top['precision'])}%, recall {percent(top['recall'])}%"
    chunks = f", chunk F1 {percent(report['f1'])}" if by_chunk else ""
    yield f"{report['tokens']} tokens: accuracy {percent(report['accuracy'])}%{chunks}"
