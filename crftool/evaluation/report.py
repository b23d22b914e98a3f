"""An evaluation as plain values: what `eval --json` prints."""

from typing import Any

from crftool.evaluation.counting import Confusion, Evaluation, Example
from crftool.evaluation.scores import Counts, Scores


def report_of(evaluation: Evaluation, confusions: int) -> dict[str, Any]:
    scores = evaluation.scores()
    report = {
        "sentences": scores.sentences,
        "tokens": scores.tokens,
        "unknown": scores.unknown,
        "accuracy": scores.accuracy,
        "unit": scores.unit,
        **_overall(scores),
        "types": {name: _of_counts(counts) for name, counts in scores.types.items()},
        "confusions": [_of_confusion(each) for each in evaluation.confusions()[:confusions]],
    }
    if evaluation.top is not None:
        recall = evaluation.top_hits / max(scores.tokens, 1)
        report["top"] = {"k": evaluation.top, "precision": recall / evaluation.top, "recall": recall}
    return report


def _overall(scores: Scores) -> dict[str, Any]:
    if scores.overall:
        return _of_counts(scores.overall)
    tokens = Counts(scores.tokens, scores.tokens, correct=round(scores.accuracy * scores.tokens))
    return _of_counts(tokens) | {"precision": None, "recall": None, "f1": None}


def _of_counts(counts: Counts) -> dict[str, Any]:
    return {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1, **vars(counts)}


def _of_confusion(confusion: Confusion) -> dict[str, Any]:
    return {
        "gold": confusion.gold,
        "predicted": confusion.predicted,
        "count": confusion.tokens,
        "examples": list(map(_of_example, confusion.examples)),
    }


def _of_example(example: Example) -> dict[str, Any]:
    _, line, record = example.place
    return {"line": line, "text": example.text} | ({} if record is None else {"record": record})
