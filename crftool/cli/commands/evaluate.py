"""`crftool eval`, which scores one model or compares several."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from crftool.base.errors import OptionError
from crftool.base.machine import thread_count
from crftool.base.settings import DISAGREEMENTS
from crftool.cli import console, options, sections
from crftool.cli.console import percent
from crftool.corpus.reading import Reading
from crftool.tagging.evaluation.scores import CHUNK, TOKEN

if TYPE_CHECKING:
    from crftool.tagging.evaluation.comparison import Comparison, Disagreement, Estimate, Marked

LONGEST_TEXT = 300  # the characters shown of a sentence on which models differ
LONGEST_EXAMPLE = 60  # the characters shown of an example of a confusion
EXAMPLES = 2  # shown for each confusion


class Scoring(NamedTuple):
    """The options that say what to count, and what to report."""

    confusions: int
    disagreements: int
    as_json: bool
    unit: str | None = None
    top: int | None = None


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
@options.gather("scoring", Scoring)
def command(
    file: str,
    model_paths: tuple[str, ...],
    tagged: bool,
    scoring: Scoring,
    reading: Reading,
    threads: int | None,
) -> None:
    """Tag a labelled FILE and score the result, as conlleval does.

    \b
    Example:
      crftool eval -m chunker.crf test.txt
      crftool eval -m old.crf -m new.crf test.txt
      crf_test -m model test.txt | crftool eval --tagged
    """
    from crftool.corpus.notes import announce
    from crftool.tagging.evaluation.counting import report_of
    from crftool.tagging.evaluation.files import LabelledCorpus, evaluate_model, evaluate_tagged
    from crftool.tagging.labeller import Labeller

    unit, top = scoring.unit, scoring.top
    if len(model_paths) > 1:
        if tagged or top:
            raise OptionError("--tagged and --top score one result; leave them out to compare models")
        _compare_models(model_paths, file, reading, scoring, thread_count(threads))
        return
    if tagged:
        if top:
            raise OptionError("--top needs a model's ranking, which --tagged does not have")
        evaluation, notes = evaluate_tagged(file, reading, unit)
    else:
        labeller = Labeller(options.open_model(model_paths[0], reading.encoding))
        evaluation, notes = evaluate_model(
            labeller, LabelledCorpus([file], reading, unit), thread_count(threads), top
        )
    announce(notes)
    report = report_of(evaluation, scoring.confusions)
    if scoring.as_json:
        console.write_json(report)
    else:
        console.write_lines(_lines(report))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    def row(name: str, counts: dict[str, Any]) -> list[str]:
        shares = [percent(counts[key]) for key in ("precision", "recall", "f1")]
        return [name, *shares, *(str(counts[key]) for key in ("gold", "found", "correct"))]

    by_chunk = report["unit"] == CHUNK
    rows = [["chunk" if by_chunk else "label", "precision", "recall", "F1", "gold", "found", "correct"]]
    if any(report["types"]):  # A segmenter's chunks have no types.
        rows += [row(name or "-", counts) for name, counts in report["types"].items()]
    if report["f1"] is not None:
        rows.append(row("overall", report))
    yield from console.table(rows, "<>")
    if report["confusions"]:
        rows = [["count", "gold", "predicted", "examples"]]
        for each in report["confusions"]:
            examples = " | ".join(
                example["text"][:LONGEST_EXAMPLE] for example in each["examples"][:EXAMPLES]
            )
            rows.append([str(each["count"]), each["gold"], each["predicted"], examples])
        yield from ("", *console.table(rows, "><"))
    yield ""
    if top := report.get("top"):
        yield f"at {top['k']}: precision {percent(top['precision'])}%, recall {percent(top['recall'])}%"
    if columns := report.get("columns"):
        yield "accuracy by column: " + ", ".join(f"{name} {percent(x)}%" for name, x in columns.items())
    f1 = "" if report["f1"] is None else f", {report['unit']} F1 {percent(report['f1'])}"
    sizes = f"{report['sentences']} sentences, {report['tokens']} tokens"
    if report["unknown"]:
        sizes += f" ({report['unknown']} more have no label, and are left out)"
    yield f"{sizes}: accuracy {percent(report['accuracy'])}%{f1}"


def _compare_models(
    paths: Sequence[str], file: str, reading: Reading, scoring: Scoring, threads: int
) -> None:
    from crftool.tagging.evaluation.comparison import compare
    from crftool.tagging.evaluation.files import LabelledCorpus
    from crftool.tagging.labeller import Labeller

    labellers = [Labeller(options.open_model(path, reading.encoding)) for path in paths]
    comparison = compare(
        labellers, LabelledCorpus([file], reading, scoring.unit), scoring.disagreements, threads
    )
    if scoring.as_json:
        console.write_json({"models": list(paths), **_with_dicts(vars(comparison))})
    else:
        console.write_lines(_comparison_lines(comparison, paths))


def _with_dicts(value: Any) -> Any:
    """Return the value with dicts in place of named tuples, which JSON would write as lists."""
    if isinstance(value, list):
        return list(map(_with_dicts, value))
    if isinstance(value, tuple):
        value = value._asdict()  # type: ignore[attr-defined]
    return {key: _with_dicts(item) for key, item in value.items()} if isinstance(value, dict) else value


def _comparison_lines(comparison: "Comparison", paths: Sequence[str]) -> Iterator[str]:
    for disagreement in comparison.disagreements:
        yield from (*_disagreement_lines(disagreement, paths), "")

    rows = [["95% intervals", *(name.replace("f1", "F1") for name in comparison.scores[0])]]
    for path, scores in zip(paths, comparison.scores, strict=True):
        rows.append([path, *map(_interval, scores.values())])
    for path, differences in zip(paths[1:], comparison.differences, strict=True):
        rows.append([f"{path} - {paths[0]}", *map(_signed_interval, differences.values())])
    yield from (*console.table(rows, "<>"), "")

    yield f"The models differ on {comparison.differing:,} of {comparison.sentences:,} sentences."
    for path, differences in zip(paths[1:], comparison.differences, strict=True):
        by = f"{comparison.unit} F1" if "f1" in differences else "accuracy"
        _, low, high = differences.get("f1", differences["accuracy"])
        if low <= 0 <= high:
            yield f"By {by}, this file cannot tell whether {path} or {paths[0]} is better."
        else:
            yield f"By {by}, {path} is {'better' if low > 0 else 'worse'} than {paths[0]}."


def _interval(score: "Estimate") -> str:
    return f"{percent(score.value)} ({percent(score.low)} to {percent(score.high)})"


def _signed_interval(difference: "Estimate") -> str:
    value, low, high = (f"{100 * x:+.2f}" for x in difference)
    return f"{value} ({low} to {high})"


def _disagreement_lines(disagreement: "Disagreement", paths: Sequence[str]) -> Iterator[str]:
    from crftool.corpus.places import Place

    def listed(marks: list["Marked"]) -> str:
        return _shortened(" ".join(f"[{text}]{label}" for text, label in marks)) or "-"

    place = Place(disagreement.file, disagreement.line, disagreement.record)
    yield f"{place}: {_shortened(disagreement.text)}"
    versions = zip(["gold", *paths], [disagreement.gold, *disagreement.predicted], strict=True)
    yield from console.table([["  ", name, listed(marks)] for name, marks in versions], "<")


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "..."
