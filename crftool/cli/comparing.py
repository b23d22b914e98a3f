"""crftool eval, with several models."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from crftool.cli import console, options
from crftool.cli.console import percent

if TYPE_CHECKING:
    from crftool.corpus.reading import Reading
    from crftool.evaluation.bootstrap import Estimate
    from crftool.evaluation.comparison import Comparison, Disagreement, Marked

LONGEST_TEXT = 300  # characters of a sentence, in the report for people


def print_comparison(
    paths: Sequence[str],
    file: str,
    reading: "Reading",
    unit: str | None,
    shown: int,
    threads: int,
    as_json: bool,
) -> None:
    from crftool.evaluation.comparison import compare
    from crftool.tagging.labeller import Labeller

    labellers = [Labeller(options.open_model(path, reading.encoding)) for path in paths]
    comparison = compare(labellers, [file], reading, unit, shown, threads)
    if as_json:
        console.write_json({"models": list(paths), **_plain(vars(comparison))})
    else:
        console.write_lines(_lines(comparison, paths))


def _plain(value: Any) -> Any:
    """With objects in place of named tuples, which JSON would write as lists."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, tuple):
        value = value._asdict()  # type: ignore[attr-defined]
    return {key: _plain(item) for key, item in value.items()} if isinstance(value, dict) else value


def _lines(comparison: "Comparison", paths: Sequence[str]) -> Iterator[str]:
    for disagreement in comparison.disagreements:
        yield from (*_disagreement(disagreement, paths), "")

    rows = [["95% intervals", *(name.replace("f1", "F1") for name in comparison.scores[0])]]
    for path, scores in zip(paths, comparison.scores, strict=True):
        rows.append(
            [path, *(f"{percent(x.value)} ({percent(x.low)} to {percent(x.high)})" for x in scores.values())]
        )
    for path, differences in zip(paths[1:], comparison.differences, strict=True):
        rows.append([f"{path} - {paths[0]}", *map(_signed, differences.values())])
    yield from (*console.table(rows, "<>"), "")

    yield f"The models differ on {comparison.differing:,} of {comparison.sentences:,} sentences."
    for path, differences in zip(paths[1:], comparison.differences, strict=True):
        by = f"{comparison.unit} F1" if "f1" in differences else "accuracy"
        _, low, high = differences.get("f1", differences["accuracy"])
        if low <= 0 <= high:
            yield f"By {by}, this file cannot tell whether {path} or {paths[0]} is better."
        else:
            yield f"By {by}, {path} is {'better' if low > 0 else 'worse'} than {paths[0]}."


def _signed(difference: "Estimate") -> str:
    value, low, high = (f"{100 * x:+.2f}" for x in difference)
    return f"{value} ({low} to {high})"


def _disagreement(disagreement: "Disagreement", paths: Sequence[str]) -> Iterator[str]:
    def listed(marks: list["Marked"]) -> str:
        return _shortened(" ".join(f"[{text}]{label}" for text, label in marks)) or "-"

    from crftool.corpus.places import Place

    place = Place(disagreement.file, disagreement.line, disagreement.record)
    yield f"{place}: {_shortened(disagreement.text)}"
    versions = zip(["gold", *paths], [disagreement.gold, *disagreement.predicted], strict=True)
    yield from console.table([["  ", name, listed(marks)] for name, marks in versions], "<")


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "..."
