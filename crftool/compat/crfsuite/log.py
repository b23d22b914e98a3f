"""The record of a run, in the shape of python-crfsuite's `logparser`, and its lines of text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import Ids, Offsets
from crftool.base.pickles import public

Iteration = dict[str, Any]  # the record of one pass


@public("crftool.pycrfsuite")
class LabelScore(NamedTuple):
    """One label's counts and scores on held-out data. The scores are None if that data lacks the label."""

    match: int  # the tokens that were rightly given the label
    model: int  # the tokens that the model gave it
    ref: int  # the tokens that have it as their gold label
    precision: float | None
    recall: float | None
    f1: float | None


@public("crftool.pycrfsuite")
@dataclass
class TrainingLog:
    """The messages, passes and timings of a training run."""

    log: list[str] = field(default_factory=list)  # every message
    iterations: list[Iteration] = field(default_factory=list)
    featgen_num_features: int | None = None
    featgen_seconds: float | None = None
    training_seconds: float | None = None
    storing_seconds: float | None = None

    @property
    def last_iteration(self) -> Iteration | None:
        return self.iterations[-1] if self.iterations else None


def held_out_scores(labels: list[str], gold: Ids, guessed: Ids, offsets: Offsets) -> Iteration:
    """Return the entries of a pass's record that score the held-out data.

    As in CRFsuite, the means are over all labels, and a label that never occurs counts as 0.
    """
    is_right = gold == guessed
    counts = (np.bincount(each, minlength=len(labels)).tolist() for each in (gold[is_right], guessed, gold))
    scores = dict(zip(labels, map(_label_score, *counts), strict=True))
    items = Fraction(int(is_right.sum()), len(gold))
    instances = Fraction(int(np.logical_and.reduceat(is_right, offsets[:-1]).sum()), len(offsets) - 1)
    means = {
        f"avg_{name}": sum(getattr(score, name) or 0 for score in scores.values()) / len(labels)
        for name in ("precision", "recall", "f1")
    }
    return {
        "scores": scores,
        **means,
        "item_count": len(gold),
        "instance_count": len(offsets) - 1,
        "item_accuracy": items,
        "item_accuracy_float": float(items),
        "instance_accuracy": instances,
        "instance_accuracy_float": float(instances),
    }


def _label_score(match: int, model: int, ref: int) -> LabelScore:
    if not ref:
        return LabelScore(match, model, ref, None, None, None)
    return LabelScore(match, model, ref, match / max(model, 1), match / ref, 2 * match / (model + ref))


def lines_of(iteration: Iteration) -> Iterator[str]:
    """Yield a pass's lines of the log. They have CRFsuite's headings, which scripts look for."""
    yield f"***** Iteration #{iteration['num']} *****"
    yield f"Loss: {iteration['loss']:f}"
    yield f"Feature norm: {iteration['feature_norm']:f}"
    yield f"Active features: {iteration['active_features']}"
    yield f"Seconds required for this iteration: {iteration['time']:.3f}"
    for label, score in iteration["scores"].items():
        fractions = score.precision, score.recall, score.f1
        shares = ", ".join("******" if share is None else f"{share:.4f}" for share in fractions)
        yield f"    {label}: ({score.match}, {score.model}, {score.ref}) ({shares})"
    if iteration["scores"]:
        means = ", ".join(f"{iteration[name]:f}" for name in ("avg_precision", "avg_recall", "avg_f1"))
        yield f"Macro-average precision, recall, F1: ({means})"
        for unit in ("item", "instance"):
            share, count = iteration[f"{unit}_accuracy"], iteration[f"{unit}_count"]
            yield f"{unit.title()} accuracy: {share * count} / {count} ({float(share):.4f})"
    yield ""
