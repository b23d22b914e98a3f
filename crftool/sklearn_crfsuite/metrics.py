"""scikit-learn's metrics, for lists of sequences. Those named `flat_` take every token as an example."""

from collections.abc import Iterable, Sequence
from typing import Any

from sklearn import metrics

from crftool.sklearn_crfsuite.utils import flatten
from crftool.tagging.validation import LABELS, ShapeError, sequences_of

Sequences = Iterable[Iterable[Any]]


def flat_accuracy_score(y_true: Sequences, y_pred: Sequences) -> Any:
    return metrics.accuracy_score(*_flat(y_true, y_pred))


def flat_precision_score(y_true: Sequences, y_pred: Sequences, **options: Any) -> Any:
    return metrics.precision_score(*_flat(y_true, y_pred), **options)


def flat_recall_score(y_true: Sequences, y_pred: Sequences, **options: Any) -> Any:
    return metrics.recall_score(*_flat(y_true, y_pred), **options)


def flat_f1_score(y_true: Sequences, y_pred: Sequences, **options: Any) -> Any:
    return metrics.f1_score(*_flat(y_true, y_pred), **options)


def flat_fbeta_score(y_true: Sequences, y_pred: Sequences, beta: float, **options: Any) -> Any:
    return metrics.fbeta_score(*_flat(y_true, y_pred), beta=beta, **options)


def flat_classification_report(
    y_true: Sequences, y_pred: Sequences, labels: Any = None, **options: Any
) -> Any:
    return metrics.classification_report(*_flat(y_true, y_pred), labels=labels, **options)


def sequence_accuracy_score(y_true: Sequences, y_pred: Sequences) -> float:
    """Return the share of sequences whose labels are all right."""
    are_right = [list(gold) == list(guess) for gold, guess in _paired(y_true, y_pred)]
    return sum(are_right) / max(len(are_right), 1)


def _paired(y_true: Sequences, y_pred: Sequences) -> list[tuple[Sequence[Any], Sequence[Any]]]:
    """Pair the sequences. A string such as "BMES" counts as one only if the other side's is a list."""
    golds, guesses = (sequences_of(y, LABELS, may_be_strings=True) for y in (y_true, y_pred))
    if len(golds) != len(guesses):
        raise ShapeError(f"{LABELS}, and equally many; there are {len(golds):,} and {len(guesses):,}")
    pairs = list(zip(golds, guesses, strict=True))
    if any(isinstance(gold, str) and isinstance(guess, str) for gold, guess in pairs):
        raise ShapeError(f"{LABELS}, not a flat list of str; put each sequence in a list of its own")
    return pairs


def _flat(y_true: Sequences, y_pred: Sequences) -> tuple[list[Any], list[Any]]:
    """Return the true and the predicted labels as two flat lists, after checking the sequences' lengths."""
    pairs = _paired(y_true, y_pred)
    for number, (gold, guess) in enumerate(pairs, 1):
        if len(gold) != len(guess):
            raise ShapeError(
                f"{LABELS}; sequence {number:,} has {len(gold):,} true and {len(guess):,} predicted"
            )
    return flatten(gold for gold, _ in pairs), flatten(guess for _, guess in pairs)
