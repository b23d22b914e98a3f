"""The report of a comparison of models."""

from collections.abc import Iterator, Sequence
from typing import Any

from crftool.cli import console
from crftool.cli.console import percent
from crftool.corpus.places import Place
from crftool.tagging.evaluation.comparison import Comparison, Disagreement, Estimate, Marked

LONGEST_TEXT = 300  # the characters shown of a sentence on which models differ


def with_dicts(value: Any) -> Any:
    """Return the value with dicts in place of named tuples, which JSON would write as lists."""
    if isinstance(value, list):
        return list(map(with_dicts, value))
    if isinstance(value, tuple):
        value = value._asdict()  # type: ignore[attr-defined]
    return {key: with_dicts(item) for key, item in value.items()} if isinstance(value, dict) else value


def comparison_lines(comparison: Comparison, paths: Sequence[str]) -> Iterator[str]:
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


def _interval(score: Estimate) -> str:
    return f"{percent(score.value)} ({percent(score.low)} to {percent(score.high)})"


def _signed_interval(difference: Estimate) -> str:
    value, low, high = (f"{100 * x:+.2f}" for x in difference)
    return f"{value} ({low} to {high})"


def _disagreement_lines(disagreement: Disagreement, paths: Sequence[str]) -> Iterator[str]:
    def listed(marks: list[Marked]) -> str:
        return _shortened(" ".join(f"[{text}]{label}" for text, label in marks)) or "-"

    place = Place(disagreement.file, disagreement.line, disagreement.record)
    yield f"{place}: {_shortened(disagreement.text)}"
    versions = zip(["gold", *paths], [disagreement.gold, *disagreement.predicted], strict=True)
    yield from console.table([["  ", name, listed(marks)] for name, marks in versions], "<")


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "..."
