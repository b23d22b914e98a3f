"""crftool eval"""

from collections.abc import Iterator
from typing import Any

import click

from crftool.cli import console, options, sections
from crftool.cli.comparing import print_comparison
from crftool.cli.console import percent
from crftool.errors import OptionError
from crftool.evaluation.scores import CHUNK, TOKEN
from crftool.settings import DISAGREEMENTS
from crftool.system.machine import thread_count


@click.command("eval", cls=sections.Command)
@click.argument("file", default=options.STANDARD)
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
@click.option("--by", "unit", type=click.Choice([CHUNK, TOKEN]), help="[default: chunk, if labels mark any]")
@options.as_json
@options.reading
@options.threads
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
    threads: int | None,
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
    from crftool.evaluation.files import evaluate_model, evaluate_tagged
    from crftool.evaluation.report import report_of
    from crftool.tagging.labeller import Labeller

    reading = options.reading_of(rest)
    if len(model_paths) > 1:
        if tagged or top:
            raise OptionError("--tagged and --top score one result; leave them out to compare models")
        print_comparison(model_paths, file, reading, unit, disagreements, thread_count(threads), as_json)
        return
    if tagged:
        if top:
            raise OptionError("--top needs a model's ranking, which --tagged does not have")
        evaluation, notes = evaluate_tagged(file, reading, unit)
    else:
        labeller = Labeller(options.open_model(model_paths[0], reading.encoding))
        evaluation, notes = evaluate_model(labeller, [file], reading, unit, thread_count(threads), top)
    announce(notes)
    report = report_of(evaluation, confusions)
    if as_json:
        console.write_json(report)
    else:
        console.write_lines(_lines(report))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    def row(name: str, counts: dict[str, Any]) -> list[str]:
        shares = [percent(counts[key]) for key in ("precision", "recall", "f1")]
        return [name, *shares, *(str(counts[key]) for key in ("gold", "found", "correct"))]

    by_chunk = report["unit"] == CHUNK
    rows = [["chunk" if by_chunk else "label", "precision", "recall", "F1", "gold", "found", "correct"]]
    if any(report["types"]):  # a segmenter's chunks have none
        rows += [row(name or "-", counts) for name, counts in report["types"].items()]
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
