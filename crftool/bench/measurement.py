"""The costs of one template on one corpus."""

import time
from collections import Counter
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from crftool.arrays import Floats, zeros
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import occurrences
from crftool.features.template import Template
from crftool.learners.objective import Objective
from crftool.machine import peak_memory
from crftool.models.model import Model
from crftool.settings import LATTICES, Settings
from crftool.tagging.labeller import Labeller
from crftool.training.held_out import HeldOut
from crftool.training.plan import costs_by_line, make_objective
from crftool.training.run import Training
from crftool.training.task import Task, prepare

REPEATS = 5
ENOUGH_SECONDS = 5.0  # after which three repeats will do
PARTS = ("scoring", "lattice", "gradient")


def measure(
    corpus: Sentences, test: Sentences | None, template: Template, settings: Settings
) -> dict[str, Any]:
    task = prepare(corpus, template, settings)
    # The leanest learner decides whether the twin fits at all.
    first_epoch = Training(task, replace(settings, learner="sgd", iterations=1))
    network = first_epoch.network
    result: dict[str, Any] = {**first_epoch.sizes}
    result["lines"] = [
        {"line": line.text, "attributes": attributes, "weights": weights}
        for line, attributes, weights in costs_by_line(task, network)
    ]
    result |= _passes(corpus, task, settings)
    if settings.type == "cnf":
        (step,) = first_epoch
        result["gate_parameters"] = network.shapes["theta"][0]
        result["epoch"] = {"seconds": step.seconds, "error": step.error}
    del first_epoch, network
    if test:
        began = time.perf_counter()
        training = Training(task, settings)
        *_, step = training
        seconds = time.perf_counter() - began
        scores = HeldOut.of(test, task).evaluate(training.model())
        result["test"] = {
            "seconds": seconds,
            "passes": step.number,
            "objective": step.objective,
            "accuracy": scores.accuracy,
            "f1": scores.overall().f1,
        }
    return {**result, "peak_bytes": peak_memory()}


def _passes(corpus: Sentences, task: Task, settings: Settings) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for lattice in LATTICES:
        objective = make_objective(task, replace(settings, lattice=lattice))
        weights = zeros(objective.network.size)
        for start in range(
            0, len(weights), 1 << 20
        ):  # untouched memory would be read faster than real weights
            part = weights[start : start + (1 << 20)]
            part[:] = np.random.default_rng(start).random(len(part), np.float32) - 0.5
        result[lattice] = _time_gradient(objective, weights) | _count_operations(objective)
    model = Model(settings.type, task.features, task.labels, *objective.network.export(weights), task.rows)
    labeller = Labeller(model)
    seconds = [_timed(labeller.best_labels, corpus) for _ in range(3)]
    return {**result, "tokens_per_second": corpus.tokens / median(seconds)}


def _timed(function: Any, *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def _time_gradient(objective: Objective, weights: Floats) -> dict[str, float]:
    """The median pass, shared out among its parts by the time that threads spent in each."""
    gradient, clock = zeros(len(weights)), Counter[str]()
    objective.add_gradient(weights, gradient)
    seconds: list[float] = []
    while len(seconds) < (3 if sum(seconds) > ENOUGH_SECONDS else REPEATS):
        seconds.append(_timed(objective.add_gradient, weights, gradient, clock))
    parts = {part: median(seconds) * clock[part] / clock.total() for part in PARTS}
    return {"seconds": median(seconds), "spread": max(seconds) - min(seconds), **parts}


def _count_operations(objective: Objective) -> dict[str, int]:
    """For one gradient pass, leaving out padding. Additions are of weights to scores, and back."""
    data, chain, structure = objective.data, objective.chain, objective.structure
    steps, pairs = data.tokens - len(data), int((chain.cells >= 0).sum())
    node_firings = occurrences(data.nodes.ids, structure.nodes.count)
    edge_firings = occurrences(data.edges.ids, structure.edges.count)
    edge_additions = edge_firings @ structure.edges.weight_counts() if chain.step else pairs * len(data)
    additions = 2 * int(node_firings @ structure.nodes.weight_counts() + edge_additions)
    if not chain.exact:
        exponentials = data.tokens * chain.labels + (steps if chain.step else len(data)) * pairs
        return {"additions": additions, "exponentials": exponentials, "logsumexp_terms": 0}
    terms = 2 * steps * chain.labels**2 + len(data) * chain.labels
    exponentials = terms + data.tokens * chain.labels + steps * pairs
    return {"additions": additions, "exponentials": exponentials, "logsumexp_terms": terms}
