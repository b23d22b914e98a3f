"""Measuring a template's two *twins*, which have its lines all as unigrams and all as bigrams."""

import logging
import multiprocessing
import time
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from crftool.base.arrays import Floats, zeros
from crftool.base.errors import CrftoolError
from crftool.base.machine import peak_memory
from crftool.base.settings import WHOLE_LATTICES, Settings
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import occurrences
from crftool.features.template import EDGE, NODE, Template
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.runtime.jit import Mode, running
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.loading import prepare
from crftool.learning.data.task import Task
from crftool.learning.network import costs_by_line, make_likelihood
from crftool.learning.objective.likelihood import Likelihood
from crftool.learning.run import Training
from crftool.model.model import Model
from crftool.model.structure import WeightBlock
from crftool.tagging.labeller import Labeller

log = logging.getLogger(__name__)

REPEATS = 5
MIN_REPEATS = 3
ENOUGH_SECONDS = 5.0  # Once the repeats have taken this long, MIN_REPEATS will do.
WARM_UP_SENTENCES, WARM_UP_TOKENS = 20, 200
PHASES = ("scoring", "lattice", "gradient")


def twin(template: Template, kind: str) -> Template:
    """Return the template with every line as that kind, except that both twins have plain transitions."""
    texts: dict[str, None] = {}
    for line in template.lines:
        if line.macros or line.kind == NODE:
            # A line that changes kind must not come to share its name with another.
            clash = any(
                x.name[1:] == line.name[1:] and x.kind == kind and x.text[1:] != line.text[1:]
                for x in template.lines
            )
            texts[kind + (line.text if clash and line.kind != kind else line.text[1:])] = None
    texts[EDGE] = None
    return replace(template, lines=Template.of(list(enumerate(texts, 1)), template.source).lines)


def compare(
    corpus: Sentences, test: Sentences | None, template: Template, settings: Settings
) -> dict[str, Any]:
    """Return a report of both twins' measurements, and of their ratios."""
    settings = replace(settings, threads=settings.thread_count)
    few = corpus.head(WARM_UP_SENTENCES, WARM_UP_TOKENS)
    log.info("Warming up, so that compiling is left out.")
    _measure_in_subprocess(few, few if test else None, twin(template, NODE), replace(settings, min_count=1))
    twins = {}
    for name, kind in (("unigram", NODE), ("bigram", EDGE)):
        log.info("Measuring the %s twin.", name)
        twins[name] = _measure_in_subprocess(corpus, test, twin(template, kind), settings)
    unigram, bigram = twins.values()
    ratios = {name: bigram[name] / unigram[name] for name in ("weights", "peak_bytes", "tokens_per_second")}
    ratios |= {
        name: bigram[name]["seconds"] / unigram[name]["seconds"]
        for name in ("scaled", "logsumexp", "epoch", "test")
        if name in unigram
    }
    sizes = {name: unigram[name] for name in ("sentences", "tokens", "labels")}
    return {
        "template": template.source,
        "type": settings.type,
        **sizes,
        "threads": settings.threads,
        **twins,
        "ratios": ratios,
    }


def _measure_in_subprocess(*arguments: Any) -> dict[str, Any]:
    """Call `measure` in a new process, so that the peak memory is that of one twin alone."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send_measurements, args=(sender, arguments))
    process.start()
    sender.close()
    try:
        answer: dict[str, Any] | Exception = receiver.recv()
    except EOFError:
        raise CrftoolError(
            "the measuring process died, perhaps for lack of memory; try -f 3 or --sparse"
        ) from None
    finally:
        process.kill()
        process.join()
    if isinstance(answer, Exception):
        raise answer
    return answer


def _send_measurements(sender: Any, arguments: Any) -> None:
    try:
        sender.send(measure(*arguments))
    except (CrftoolError, MemoryError) as error:
        sender.send(error)
    except KeyboardInterrupt:  # The parent is interrupted too, and reports it.
        pass


@running(Mode.COMPILED)
def measure(
    corpus: Sentences, test: Sentences | None, template: Template, settings: Settings
) -> dict[str, Any]:
    """Return a template's sizes, speeds and peak memory. Given test data, also train and score a model."""
    task = prepare(corpus, template, settings)
    # The leanest learner decides whether the twin fits at all.
    first_epoch = Training(task, replace(settings, learner="sgd", iterations=1))
    network = first_epoch.network
    result: dict[str, Any] = {**first_epoch.sizes}
    result["lines"] = [
        {"line": line.text, "attributes": attributes, "weights": weights}
        for line, attributes, weights in costs_by_line(task, network)
    ]
    result |= _measure_passes(corpus, task, settings)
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


def _measure_passes(corpus: Sentences, task: Task, settings: Settings) -> dict[str, Any]:
    """Measure a gradient pass on each lattice, and the speed of tagging."""
    result: dict[str, Any] = {}
    for lattice in WHOLE_LATTICES:
        loss = make_likelihood(task, replace(settings, lattice=lattice))
        weights = _random_weights(loss.network.size)
        result[lattice] = _time_gradient(loss, weights) | _count_operations(loss)
    model = Model(settings.type, task.features, task.labels, *loss.network.export(weights), task.shape)
    labeller = Labeller(model)
    seconds = [_timed(labeller.tagging, corpus) for _ in range(MIN_REPEATS)]
    return {**result, "tokens_per_second": corpus.tokens / median(seconds)}


def _random_weights(size: int) -> Floats:
    """Return random weights, since untouched memory would be read faster than real weights are."""
    weights = zeros(size)
    np.random.default_rng(0).random(dtype=np.float32, out=weights)
    weights -= 0.5
    return weights


def _timed(function: Any, *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def _time_gradient(loss: Likelihood, weights: Floats) -> dict[str, float]:
    """Time the median pass, and divide it among its phases by the time that threads spent in each."""
    gradient = zeros(len(weights))
    loss.add_gradient(weights, gradient)
    loss.nanoseconds.clear()
    seconds: list[float] = []
    while len(seconds) < (MIN_REPEATS if sum(seconds) > ENOUGH_SECONDS else REPEATS):
        seconds.append(_timed(loss.add_gradient, weights, gradient))
    phases = {phase: median(seconds) * loss.nanoseconds[phase] / loss.nanoseconds.total() for phase in PHASES}
    return {"seconds": median(seconds), "spread": max(seconds) - min(seconds), **phases}


def _count_operations(loss: Likelihood) -> dict[str, int]:
    """Count the operations of one gradient pass, leaving out padding.

    The additions are those of weights to scores, and of residuals to the gradient.
    """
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
