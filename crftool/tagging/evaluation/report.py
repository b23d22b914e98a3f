"""An evaluation as the values that `eval --json` prints."""

from typing import Any

from crftool.tagging.evaluation.counting import Confusion, Evaluation, Example
from crftool.tagging.evaluation.scores import Counts, Scores


def report_of(evaluation: Evaluation, confusions: int) -> dict[str, Any]:
    """Return the scores, and that many of the commonest confusions, as values that JSON can hold."""
    scores = evaluation.scores()
    report = {
        "sentences": scores.sentences,
        "tokens": scores.tokens,
        "unknown": scores.unknown,
        "accuracy": scores.accuracy,
        "unit": scores.unit,
        **_overall(scores),
        "types": {name: counts_record(counts) for name, counts in scores.types.items()},
        "confusions": [_confusion_record(each) for each in evaluation.confusions()[:confusions]],
    }
    if columns := evaluation.column_accuracies():
        report["columns"] = columns
    if evaluation.top is not None:
        recall = evaluation.top_hits / max(scores.tokens, 1)
        report["top"] = {"k": evaluation.top, "precision": recall / evaluation.top, "recall": recall}
    return report


def _overall(scores: Scores) -> dict[str, Any]:
    """Return the report's overall counts. Where there is no F1, they are those of all tokens."""
    if scores.overall:
        return counts_record(scores.overall)
    tokens = Counts(scores.tokens, scores.tokens, correct=round(scores.accuracy * scores.tokens))
    return counts_record(tokens) | {"precision": None, "recall": None, "f1": None}


def counts_record(counts: Counts) -> dict[str, Any]:
    return {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1, **vars(counts)}


def _confusion_record(confusion: Confusion) -> dict[str, Any]:
    return {
        "gold": confusion.gold,
        "predicted": confusion.predicted,
        "count": confusion.tokens,
        "examples": list(map(_example_record, confusion.examples)),
    }


def _example_record(example: Example) -> dict[str, Any]:
    _, line, record = example.place
    return {"line": line, "text": example.text} | ({} if record is None else {"record": record})
