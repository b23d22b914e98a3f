"""Choosing the penalties, by cross-validation or on held-out data, with the features expanded once."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import Ids
from crftool.base.errors import OptionError
from crftool.base.pickles import public
from crftool.base.settings import Settings
from crftool.base.threads import ThreadPool
from crftool.corpus.notes import announce
from crftool.corpus.text.column import Column
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.loading import Inputs, load_task
from crftool.learning.data.task import Task, in_memory, split_by_fold, with_copies
from crftool.learning.large.cluster import Cluster, connected
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.loosening import loosened
from crftool.learning.many_labels import with_lattice_chosen
from crftool.learning.nested import training_of
from crftool.learning.pairing import candidate_learners, check_request
from crftool.learning.plan import available_bytes
from crftool.learning.run import Training
from crftool.tagging.evaluation.scores import merit

DEFAULT_L2 = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
RANGES_PER_FOLD = 10

Split = tuple[Task, HeldOut]


@public("crftool")
class Trial(NamedTuple):
    """A pair of penalties, and its scores on held-out data or its means over the folds."""

    l1: float
    l2: float
    f1: float | None  # None if the labels mark no chunks, and none is the outside label
    accuracy: float
    deviation: float = 0.0  # the standard deviation over folds of F1, or else of the accuracy


class Search:
    """A grid search over the penalties.

    Iterate over it to make each trial, and then ask for the results. `cluster` is passed to `connected`.
    """

    def __init__(self, inputs: Inputs, candidates: Sequence[Settings], folds: int, cluster: Any) -> None:
        self._candidates = candidates
        self._folds = folds
        self._cluster = cluster
        self._trials: list[Trial] = []
        task, self._held_out = load_task(inputs, candidates[0], may_use_disk=False)
        self.task = in_memory(task, "tune")
        self.trial_count = len(candidates) if self._held_out else len(candidates) * folds
        announce(with_lattice_chosen(task, candidates[0], None)[0].notes)

    def __iter__(self) -> Generator[Trial, None, None]:
        with connected(self._cluster, self._candidates[0].thread_count) as workers:
            for trial in try_all(self.task, self._held_out, self._candidates, self._folds, workers):
                self._trials.append(trial)
                yield trial

    def summary(self) -> list[Trial]:
        """Return the mean over folds for each pair of penalties."""
        return [_mean(each.penalties, self._trials) for each in self._candidates]

    def best(self) -> Trial:
        """Return the best mean. A tie goes to the first, which has the strongest penalty."""
        return max(self.summary(), key=lambda trial: merit(trial.f1, trial.accuracy))

    def best_training(self) -> Training:
        """Return a run on the whole corpus with the best penalties."""
        best = self.best()
        return training_of(with_copies(self.task), _with_penalties(self._candidates[0], best.l1, best.l2))


def _with_penalties(settings: Settings, l1: float, l2: float) -> Settings:
    return replace(settings, l1=l1 if l1 else None, l2=l2)


def grid(settings: Settings, l1s: Sequence[float], l2s: Sequence[float]) -> list[Settings]:
    """Return settings for each pair of penalties, the strongest first. Refuse any that no learner serves."""
    if "l2" not in LEARNERS[candidate_learners(settings)[0]].options:
        raise OptionError("this learner has no penalty to tune; use crftool learn, with --dev")
    if settings.patience:
        raise OptionError("each trial runs to its end, so tune takes no patience; leave it out")
    if not l1s:
        l1s = [0.0]
    if not l2s:
        l2s = [0.0] if any(l1s) else DEFAULT_L2
    pairs = sorted(set(itertools.product(l1s, l2s)), reverse=True)
    candidates = [_with_penalties(settings, l1, l2) for l1, l2 in pairs]
    for candidate in candidates:
        check_request(candidate)
    return candidates


def cross_validation(task: Task, folds: int, seed: int) -> Iterator[Split]:
    """Yield each fold's training task and held-out data.

    A fold is a few long ranges of sentences, so that one document seldom falls on both sides.
    """
    count = len(task.data)
    if count < folds:
        raise OptionError(f"{folds} folds need at least {folds} sentences, and there are {count}; use --dev")
    ranges = min(count, RANGES_PER_FOLD * folds)
    range_of = np.arange(count) * ranges // count
    fold_of = np.random.default_rng(seed).permutation(ranges)[range_of] % folds
    for rest, sentences in split_by_fold(task, fold_of):
        held = task.data.subset(sentences)
        gold = Column.of_numbers(task.labels.names, _users_labels(held, task.labels.name_of_state))
        yield rest, HeldOut(held, gold)


def _users_labels(data: Dataset, name_of_state: Ids) -> Ids:
    """Return the number of each token's label, or UNKNOWN unless all its allowed states have one label."""
    known = data.targets.known_states()
    tokens = np.repeat(np.arange(data.tokens), np.diff(known.starts))
    names = name_of_state[known.ids]
    labels = np.full(data.tokens, UNKNOWN, np.int32)
    labels[tokens] = names
    labels[tokens[labels[tokens] != names]] = UNKNOWN
    return labels


def try_all(
    task: Task,
    held_out: HeldOut | None,
    candidates: Sequence[Settings],
    folds: int,
    cluster: Cluster | None = None,
) -> Iterator[Trial]:
    """Yield each candidate's trial on the held-out data, or else on each fold.

    A cluster runs many trials at once.
    """
    splits: Iterable[Split] = cross_validation(task, folds, candidates[0].seed)
    if held_out:
        splits = [(in_memory(with_copies(task), "tune"), held_out)]
    if cluster is None:
        yield from _on_threads(task, splits, candidates)
        return
    # A worker runs one trial on each of its threads, within its own memory.
    runs = [partial(_trial, replace(settings, threads=1, memory=None)) for settings in candidates]
    trials = [cluster.call(run, split) for split in map(cluster.send, splits) for run in runs]
    yield from (trial.fetch() for trial in trials)


def _on_threads(task: Task, splits: Iterable[Split], candidates: Sequence[Settings]) -> Iterator[Trial]:
    """Yield the trials in order. As many run at once as there are threads, or as fit in memory."""
    first = candidates[0]
    # A trial takes no more than a run on the whole task, and may have a copy of the data to itself.
    trial_bytes = Training(task, first).plan.peak_bytes + 2 * task.data.nodes.ids.nbytes
    at_once = max(min(first.thread_count, available_bytes(first) // trial_bytes), 1)
    is_abandoned = threading.Event()
    pending: deque[Future[Trial]] = deque()
    with ThreadPool(at_once) as pool:
        try:
            for split in splits:
                for settings in candidates:
                    own = replace(settings, threads=first.thread_count // at_once)
                    pending.append(pool.submit(_trial, own, split, is_abandoned.is_set))
                    if len(pending) > 2 * at_once:
                        yield pending.popleft().result()
            yield from (trial.result() for trial in pending)
        finally:
            is_abandoned.set()
            pool.shutdown(cancel_futures=True)


def _trial(settings: Settings, split: Split, is_abandoned: Callable[[], bool] = lambda: False) -> Trial:
    """Train as `learn` would, though to a looser tolerance by default, and score the model.

    Every trial starts afresh, since one that began from another's weights would have a head start.
    """
    task, held_out = split
    training = Training(task, loosened(task, settings))
    for _ in training:
        if is_abandoned():
            break
    scores = held_out.evaluate(training.model(prune=False))
    return Trial(*settings.penalties, scores.f1, scores.accuracy)


def _mean(penalties: tuple[float, float], trials: Sequence[Trial]) -> Trial:
    own = [trial for trial in trials if (trial.l1, trial.l2) == penalties]
    f1s = [trial.f1 for trial in own if trial.f1 is not None]
    accuracies = [trial.accuracy for trial in own]
    f1 = float(np.mean(f1s)) if f1s else None
    return Trial(*penalties, f1, float(np.mean(accuracies)), float(np.std(f1s if f1s else accuracies)))
