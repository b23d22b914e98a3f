"""scikit-learn's scores, for lists of sequences. A flat one takes every token as an example of its own."""

from collections.abc import Iterable
from typing import Any

from sklearn import metrics

from crftool.sklearn_crfsuite.utils import flatten

Sequences = Iterable[Iterable[Any]]


def flat_accuracy_score(y_true: Sequences, y_pred: Sequences) -> Any:
    return metrics.accuracy_score(flatten(y_true), flatten(y_pred))


def flat_precision_score(y_true: Sequences, y_pred: Sequences, **options: Any) -> Any:
    return metrics.precision_score(flatten(y_true), flatten(y_pred), **options)


def flat_recall_score(y_true: Sequences, y_pred: Sequences, **options: Any) -> Any:
    return metrics.recall_score(flatten(y_true), flatten(y_pred), **options)


def flat_f1_score(y_true: Sequences, y_pred: Sequences, **options: Any) -> Any:
    return metrics.f1_score(flatten(y_true), flatten(y_pred), **options)


def flat_fbeta_score(y_true: Sequences, y_pred: Sequences, beta: float, **options: Any) -> Any:
    return metrics.fbeta_score(flatten(y_true), flatten(y_pred), beta=beta, **options)


def flat_classification_report(
    y_true: Sequences, y_pred: Sequences, labels: Any = None, **options: Any
) -> Any:
    return metrics.classification_report(flatten(y_true), flatten(y_pred), labels=labels, **options)


def sequence_accuracy_score(y_true: Sequences, y_pred: Sequences) -> float:
    """The share of sequences whose labels are all right."""
    are_right = [list(gold) == list(guess) for gold, guess in zip(y_true, y_pred, strict=True)]
    return sum(are_right) / max(len(are_right), 1)
