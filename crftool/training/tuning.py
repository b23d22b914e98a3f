"""Choosing the penalties, by cross-validation or on held-out data, with the features expanded once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from crftool.arrays import Ids
from crftool.cluster.tasks import Cluster
from crftool.corpus.column import Column
from crftool.errors import OptionError
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.learners.catalogue import LEARNERS
from crftool.settings import Settings
from crftool.training.held_out import HeldOut
from crftool.training.pairing import candidate_learners
from crftool.training.pooling import training_for
from crftool.training.task import Task

DEFAULT_L2 = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)


@dataclass(frozen=True)
class Trial:
    settings: Settings
    f1: float | None  # None if the labels class tokens, and none is outside
    accuracy: float
    deviation: float = 0.0  # over folds: of F1, or else of the accuracy


def grid(settings: Settings, l1s: Sequence[float], l2s: Sequence[float]) -> list[Settings]:
    """From the strongest penalties to the weakest."""
    if "l2" not in LEARNERS[candidate_learners(settings)[0]].options:
        raise OptionError("this learner has no penalty to tune; use crftool learn, with --dev")
    l2s = l2s or ([0.0] if any(l1s) else DEFAULT_L2)
    pairs = sorted({(l1, l2) for l1 in l1s or [0.0] for l2 in l2s}, reverse=True)
    return [replace(settings, l1=l1 or None, l2=l2) for l1, l2 in pairs]


def cross_validation(task: Task, folds: int, seed: int) -> Iterator[tuple[Task, HeldOut]]:
    """Each fold is a few long stretches, so that one document's sentences seldom fall on both sides."""
    count = len(task.data)
    if count < folds:
        raise OptionError(f"{folds} folds need at least {folds} sentences, and there are {count}; use --dev")
    stretches = min(count, 10 * folds)
    fold_of = (
        np.random.default_rng(seed).permutation(stretches)[np.arange(count) * stretches // count] % folds
    )
    for fold in range(folds):
        held = task.data.subset(np.flatnonzero(fold_of == fold))
        gold = Column.of_numbers(task.labels.names, _users_labels(held, task.labels.name_of_state))
        yield replace(task, data=task.data.subset(np.flatnonzero(fold_of != fold))), HeldOut(held, gold)


def _users_labels(data: Dataset, name_of_state: Ids) -> Ids:
    """Each token's, by number; UNKNOWN unless all the states that it allows stand for one."""
    known = data.known_states()
    tokens = np.repeat(np.arange(data.tokens), np.diff(known.starts))
    names = name_of_state[known.ids]
    labels = np.full(data.tokens, UNKNOWN, np.int32)
    labels[tokens] = names
    labels[tokens[labels[tokens] != names]] = UNKNOWN
    return labels


def try_settings(task: Task, held_out: HeldOut, candidates: Sequence[Settings]) -> Iterator[Trial]:
    """Each trial is the run that `learn` would make. One begun from another would have a head start."""
    for settings in candidates:
        scores = held_out.evaluate(training_for(task, settings).finish(prune=False))
        yield Trial(settings, scores.f1, scores.accuracy)


def try_all(
    task: Task,
    dev: HeldOut | None,
    candidates: Sequence[Settings],
    folds: int,
    cluster: Cluster | None = None,
) -> Iterator[Trial]:
    """On the held-out data if there is any, or else on each fold. A cluster runs many at once."""
    splits = [(task, dev)] if dev else cross_validation(task, folds, candidates[0].seed)
    if cluster is None:
        for part, held_out in splits:
            yield from try_settings(part, held_out, candidates)
        return
    sent = map(cluster.send, splits)
    trials = [cluster.call(partial(_trial, settings), split) for split in sent for settings in candidates]
    yield from (trial.fetch() for trial in trials)


def _trial(settings: Settings, split: tuple[Task, HeldOut]) -> Trial:
    """A worker runs one on each of its threads, with the memory that it has itself."""
    (trial,) = try_settings(*split, [replace(settings, threads=1, memory=None)])
    return replace(trial, settings=settings)


def best_of(trials: Sequence[Trial]) -> Trial:
    """Of equals, the first, which has the strongest penalty."""
    return max(trials, key=lambda trial: (trial.f1 or 0, trial.accuracy))


def summarise(trials: Sequence[Trial]) -> list[Trial]:
    """For each of the settings, the mean over folds."""
    summary = []
    for settings in dict.fromkeys(trial.settings for trial in trials):
        own = [trial for trial in trials if trial.settings == settings]
        f1s, accuracies = (
            [trial.f1 for trial in own if trial.f1 is not None],
            [trial.accuracy for trial in own],
        )
        f1 = float(np.mean(f1s)) if f1s else None
        summary.append(Trial(settings, f1, float(np.mean(accuracies)), float(np.std(f1s or accuracies))))
    return summary
