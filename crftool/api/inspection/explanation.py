"""Why a model gave a token its label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array
from crftool.base.pickles import public
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import Dataset
from crftool.features.template import EDGE, NODE
from crftool.kernels.lattices.scoring import Bags, has_values
from crftool.model.model import Model
from crftool.tagging.decoder import Decoder
from crftool.tagging.labeller import Labeller


@public("crftool")
class Effect(NamedTuple):
    """An attribute's contribution to the lead of a token's label over the runner-up."""

    attribute: str
    effect: float  # how much of the lead would be lost without it, if the neighbours kept their labels


@public("crftool")
class Explanation(NamedTuple):
    """A token's label, the runner-up, and the attributes that set them apart most."""

    token: str
    label: str
    state: str  # the label as the model scores it, which may be finer
    runner_up: str  # the best of the other states
    attributes: list[Effect]  # the strongest first


def explain(labeller: Labeller, sentences: Sentences, top: int) -> Iterator[list[Explanation]]:
    """Yield, for each sentence, an explanation of each token's label by its `top` strongest attributes."""
    if not sentences.tokens:
        return
    decoder, labels = labeller.decoder, labeller.model.labels
    data = labeller.encode(sentences)
    words = sentences.words.texts()
    for start, sentence in zip(sentences.offsets.tolist(), decoder.sentences(data), strict=False):
        path = sentence.best_path.tolist()
        merits = sentence.state_marginals if decoder.type.has_probabilities else sentence.nodes
        explanations = []
        for t, state in enumerate(path):
            runner_up = int(np.where(np.arange(len(labels)) == state, -np.inf, merits[t]).argmax())
            effects = _node_effects(decoder, data, start + t, state, runner_up)
            effects += _edge_effects(decoder.model, data, start, path, t, runner_up)
            effects.sort(key=lambda each: -abs(each.effect))
            explanations.append(
                Explanation(
                    token=words[start + t],
                    label=labels.outputs[state],
                    state=labels.states[state],
                    runner_up=labels.states[runner_up],
                    attributes=effects[:top],
                )
            )
        yield explanations


def _node_effects(decoder: Decoder, data: Dataset, token: int, state: int, runner_up: int) -> list[Effect]:
    """Return the effect of each of a token's node attributes, and of the dense network if there is one."""
    model = decoder.model
    ids = _attributes_at(data.nodes, token)
    rows = model.nodes.rows(ids)
    if has_values(data.nodes):
        rows = rows * data.nodes.values[data.nodes.starts[token] : data.nodes.starts[token + 1], None]
    total = rows.sum(axis=0)
    # The first row has all the attributes, and each further row lacks one.
    scores = decoder.scores_of_sums(np.vstack([total, total - rows]))
    lead, *leads_without = (scores[:, state] - scores[:, runner_up]).tolist()
    effects = [
        Effect(model.features.spell(NODE, attribute), lead - without)
        for attribute, without in zip(ids, leads_without, strict=True)
    ]
    if (network := model.dense_network) and data.dense_inputs:
        own = token, token + 1
        (added,) = network.scores(data.dense_inputs, *own, network.sums(data.nodes, *own))
        effects.append(Effect("(the hidden layer)", float(added[state] - added[runner_up])))
    return effects


def _edge_effects(
    model: Model, data: Dataset, start: int, path: list[int], t: int, runner_up: int
) -> list[Effect]:
    """Return the effects of the steps into and out of token t of the sentence that begins at `start`."""
    states = model.labels.states

    def of_step(into: int, runner_up_pair: tuple[int, int], note: str) -> Iterator[Effect]:
        row, _ = data.edge_rows(start + into, start + into + 1)
        ids = _attributes_at(data.edges, row)
        matrices = model.edges.rows(ids).reshape(len(ids), len(states), len(states))
        for attribute, matrix in zip(ids, matrices, strict=True):
            effect = float(matrix[path[into - 1], path[into]] - matrix[runner_up_pair])
            yield Effect(f"{model.features.spell(EDGE, attribute)} ({note})", effect)

    effects: list[Effect] = []
    if t > 0:
        effects += of_step(t, (path[t - 1], runner_up), f"after {states[path[t - 1]]}")
    if t + 1 < len(path):
        effects += of_step(t + 1, (runner_up, path[t + 1]), f"before {states[path[t + 1]]}")
    return effects


def _attributes_at(bags: Bags, row: int) -> Array:
    return bags.ids[bags.starts[row] : bags.starts[row + 1]]
