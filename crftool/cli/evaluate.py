"""crftool eval"""

import logging
from collections.abc import Iterator
from typing import Any

import click

from crftool.cli import console, options, sections
from crftool.cli.comparing import print_comparison
from crftool.cli.console import percent
from crftool.errors import OptionError
from crftool.safe_text import quoted
from crftool.settings import DISAGREEMENTS

log = logging.getLogger(__name__)


@click.command("eval", cls=sections.Command)
@click.argument("file", default="-")
@click.option(
    "-m",
    "--model",
    "model_paths",
    multiple=True,
    default=[options.DEFAULT_MODEL],
    metavar="FILE",
    help=f"The model file; repeat it to compare models.  [default: {options.DEFAULT_MODEL}]",
)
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
@click.option(
    "--disagreements",
    type=click.IntRange(0),
    default=DISAGREEMENTS,
    show_default=True,
    metavar="N",
    help="How many sentences to show on which models differ.",
)
@click.option(
    "--by", "unit", type=click.Choice(["chunk", "token"]), help="[default: chunk, if labels mark any]"
)
@options.as_json
@options.reading
@options.quiet
def command(
    file: str,
    model_paths: tuple[str, ...],
    tagged: bool,
    top: int | None,
    confusions: int,
    disagreements: int,
    as_json: bool,
    unit: str | None,
    quiet: bool,
    **rest: Any,
) -> None:
    """Tag a labelled FILE and score the result, as conlleval does.

    \b
    Example:
      crftool eval -m chunker.crf test.txt
      crftool eval -m old.crf -m new.crf test.txt
      crf_test -m model test.txt | crftool eval --tagged
    """
    from crftool.corpus.notes import announce
    from crftool.corpus.open_file import Expectation, Purpose
    from crftool.corpus.reader import Reader
    from crftool.evaluation.counting import Evaluation
    from crftool.tagging.fit import expectation_of
    from crftool.tagging.labeller import Labeller

    console.be_quiet(quiet)
    reading = options.take_reading(rest)
    if len(model_paths) > 1:
        if tagged or top:
            raise OptionError("--tagged and --top score one result; leave them out to compare models")
        print_comparison(model_paths, file, reading, unit, disagreements, as_json)
        return
    if tagged:
        if top:
            raise OptionError("--top needs a model's ranking, which --tagged does not have")
        evaluation = Evaluation(unit, reading.outside)
        reader = Reader(file, reading, Expectation(Purpose.COMPARE))
        for batch in filter(len, reader):
            evaluation.add_tagged(batch)
    else:
        labeller = Labeller(options.open_model(model_paths[0], reading.encoding))
        evaluation = Evaluation.of(labeller.model, unit, reading.outside)
        reader = Reader(file, reading, expectation_of(labeller.model, Purpose.SCORE))
        for batch in filter(len, reader):
            evaluation.add_tagging(labeller, batch, top or 0)
    if not evaluation.tokens:
        raise reader.file.error("holds no rows or labelled records to score")
    announce(reader.notes())
    for label, line in evaluation.strays().items():
        cause = f"the label {quoted(label)} has no role such as B or I, so each run of it counts as a chunk"
        log.warning("%s:%d: %s", reader.file.name, line, cause)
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
    rows += [row(name or "-", tally) for name, tally in report["types"].items() if [*report["types"]] != [""]]
    if report["f1"] is not None:
        rows.append(row("overall", report))
    yield from console.table(rows, "<>")
    if report["confusions"]:
        rows = [["count", "gold", "predicted", "examples"]]
        for each in report["confusions"]:
            examples = " | ".join(example["text"][:60] for example in each["examples"][:2])
            rows.append([str(each["count"]), each["gold"], each["predicted"], examples])
        yield from ("", *console.table(rows, "><"))
    yield ""
    if top := report.get("top"):
        yield f"at {top['k']}: precision {percent(top['precision'])}%, recall {percent(top['recall'])}%"
    f1 = "" if report["f1"] is None else f", {report['unit']} F1 {percent(report['f1'])}"
    sizes = f"{report['sentences']} sentences, {report['tokens']} tokens"
    if report["unknown"]:
        sizes += f" ({report['unknown']} more have no label, and are left out)"
    yield f"{sizes}: accuracy {percent(report['accuracy'])}%{f1}"
