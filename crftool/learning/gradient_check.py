"""Comparing the analytic gradient with central differences."""

from dataclasses import replace

import numpy as np

from crftool.base.arrays import Offsets, zeros
from crftool.base.errors import OptionError
from crftool.base.settings import Settings
from crftool.learning.data.loading import Inputs, load_corpus, prepare
from crftool.learning.network import make_likelihood
from crftool.learning.pairing import check_initial
from crftool.model.types.linear import Linear

SENTENCES, TOKENS = 5, 60  # the limits on the start of the corpus that is used
PROBES = 25  # Each group has so many parameters checked at random, and as many with the largest derivatives.
WEIGHT_DEVIATION = 0.3  # the standard deviation of the random weights
# Weights are float32, so the step is large, and a derivative under FLOOR is compared absolutely.
STEP, FLOOR, TOLERANCE = 0.02, 0.05, 0.02


def gradient_errors(inputs: Inputs, settings: Settings) -> dict[str, float]:
    """Return each group of parameters' worst relative error, at random weights on the first sentences."""
    if inputs.vectors:
        raise OptionError("--check-gradient does not read word vectors; leave out --vectors")
    if inputs.encoder:
        raise OptionError("--check-gradient does not run an encoder; leave out --encoder")
    if inputs.initial:
        check_initial(inputs.initial, settings)
    corpus = load_corpus(replace(inputs, initial=None), settings)
    task = prepare(
        corpus.head(SENTENCES, TOKENS), inputs.template, replace(settings, min_count=1), whole=corpus
    )
    loss = make_likelihood(task, settings)
    random = np.random.default_rng(settings.seed)
    groups = _groups(loss.network)
    weights, gradient = zeros(loss.network.size), zeros(loss.network.size)
    for places in groups.values():
        weights[places] = random.normal(0, WEIGHT_DEVIATION, len(places))
    loss.add_gradient(weights, gradient)

    def error_at(place: int) -> float:
        middle = weights[place]
        losses = []
        for step in (STEP, -STEP):
            weights[place] = middle + step
            losses.append(loss.value(weights))
        weights[place] = middle
        analytic = float(gradient[place])
        numeric = (losses[0] - losses[1]) / (2 * STEP)
        return abs(analytic - numeric) / max(abs(analytic), abs(numeric), FLOOR)

    worst = {}
    for name, places in groups.items():
        largest = places[np.argsort(-np.abs(gradient[places]))[:PROBES]]
        worst[name] = float(np.max([error_at(place) for place in {*largest, *random.choice(places, PROBES)}]))
    return worst


def _groups(network: Linear) -> dict[str, Offsets]:
    """Return the places in the weight vector of each group of parameters, by the group's name."""
    structure = network.structure
    groups = {
        "node weights": structure.nodes.in_use(),
        "edge weights": structure.nodes.size + structure.edges.in_use(),
    }
    numbered = network.trimmed_layers(np.arange(network.size))  # type: ignore[arg-type]
    for name, places in numbered.items():
        groups["gates" if name == "theta" else f"layer {name}"] = places.ravel().astype(np.int64)
    return {name: places for name, places in groups.items() if len(places)}
