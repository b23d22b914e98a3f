"""The costs of one template on one corpus."""

import time
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from crftool.arrays import Floats, zeros
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import occurrences
from crftool.features.template import Template
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.runtime.jit import Mode, running
from crftool.models.model import Model
from crftool.models.structure import WeightBlock
from crftool.objective.likelihood import Likelihood
from crftool.preparation.held_out import HeldOut
from crftool.preparation.task import Task, prepare
from crftool.settings import LATTICES, Settings
from crftool.system.machine import peak_memory
from crftool.tagging.labeller import Labeller
from crftool.training.network import costs_by_line, make_likelihood
from crftool.training.run import Training

REPEATS = 5
ENOUGH_SECONDS = 5.0  # after which three repeats will do
PARTS = ("scoring", "lattice", "gradient")


@running(Mode.COMPILED)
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
            "f1": scores.f1,
        }
    return {**result, "peak_bytes": peak_memory()}


def _passes(corpus: Sentences, task: Task, settings: Settings) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for lattice in LATTICES:
        loss = make_likelihood(task, replace(settings, lattice=lattice))
        weights = _random_weights(loss.network.size)
        result[lattice] = _time_gradient(loss, weights) | _count_operations(loss)
    model = Model(settings.type, task.features, task.labels, *loss.network.export(weights), task.shape)
    labeller = Labeller(model)
    seconds = [_timed(labeller.best_labels, corpus) for _ in range(3)]
    return {**result, "tokens_per_second": corpus.tokens / median(seconds)}


def _random_weights(size: int) -> Floats:
    """Untouched memory would be read faster than real weights."""
    weights = zeros(size)
    np.random.default_rng(0).random(dtype=np.float32, out=weights)
    weights -= 0.5
    return weights


def _timed(function: Any, *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def _time_gradient(loss: Likelihood, weights: Floats) -> dict[str, float]:
    """The median pass, shared out among its parts by the time that threads spent in each."""
    gradient = zeros(len(weights))
    loss.add_gradient(weights, gradient)
    loss.nanoseconds.clear()
    seconds: list[float] = []
    while len(seconds) < (3 if sum(seconds) > ENOUGH_SECONDS else REPEATS):
        seconds.append(_timed(loss.add_gradient, weights, gradient))
    parts = {part: median(seconds) * loss.nanoseconds[part] / loss.nanoseconds.total() for part in PARTS}
    return {"seconds": median(seconds), "spread": max(seconds) - min(seconds), **parts}


def _count_operations(loss: Likelihood) -> dict[str, int]:
    """For one gradient pass, leaving out padding. Additions are of weights to scores, and back."""
    data, structure = loss.data, loss.network.structure
    chain, labels = structure.chain, structure.chain.labels
    steps = data.tokens - len(data)
    pairs = int((chain.cells >= 0).sum())
    if chain.per_position:
        matrices = steps
        edge_additions = _additions(data.edges, structure.edges)
    else:
        matrices = len(data)
        edge_additions = matrices * pairs
    if chain.exact:
        terms = 2 * steps * labels**2 + len(data) * labels
        exponentials = terms + data.tokens * labels + steps * pairs
    else:
        terms = 0
        exponentials = data.tokens * labels + matrices * pairs
    additions = 2 * (_additions(data.nodes, structure.nodes) + edge_additions)
    return {"additions": additions, "exponentials": exponentials, "logsumexp_terms": terms}


def _additions(bags: Bags, block: WeightBlock) -> int:
    return int(occurrences(bags.ids, block.count) @ block.weight_counts())
