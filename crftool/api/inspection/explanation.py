"""Why a model gave a token its label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array
from crftool.base.pickles import public
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import Dataset
from crftool.features.template import EDGE, NODE
from crftool.kernels.lattices.scoring import Bags
from crftool.model.model import Model
from crftool.tagging.decoder import Decoder
from crftool.tagging.labeller import Labeller


@public("crftool")
class Effect(NamedTuple):
    attribute: str
    effect: float  # how much of the label's lead would be lost without it, if the neighbours kept theirs


@public("crftool")
class Explanation(NamedTuple):
    token: str
    label: str
    state: str  # the label as the model scores it, which may be finer
    runner_up: str  # a state
    attributes: list[Effect]  # the strongest first


def explain(labeller: Labeller, sentences: Sentences, top: int) -> Iterator[list[Explanation]]:
    """For each token of each sentence: its label, the runner-up, and what set them apart most."""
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
            rival = int(np.where(np.arange(len(labels)) == state, -np.inf, merits[t]).argmax())
            effects = _node_effects(decoder, data, start + t, state, rival)
            effects += _edge_effects(decoder.model, data, start, path, t, rival)
            effects.sort(key=lambda each: -abs(each.effect))
            names = labels.outputs[state], labels.states[state], labels.states[rival]
            explanations.append(Explanation(words[start + t], *names, effects[:top]))
        yield explanations


def _node_effects(decoder: Decoder, data: Dataset, token: int, state: int, rival: int) -> list[Effect]:
    model = decoder.model
    ids = _attributes_at(data.nodes, token)
    rows = model.nodes.rows(ids)
    total = rows.sum(axis=0)
    scores = decoder.scores_of_sums(np.vstack([total, total - rows]))  # with all, and then without each
    lead, *leads_without = (scores[:, state] - scores[:, rival]).tolist()
    effects = [
        Effect(model.features.spell(NODE, attribute), lead - without)
        for attribute, without in zip(ids, leads_without, strict=True)
    ]
    if model.dense_network:
        (added,) = model.dense_network.scores(data, token, token + 1)
        effects.append(Effect("(the hidden layer)", float(added[state] - added[rival])))
    return effects


def _edge_effects(
    model: Model, data: Dataset, start: int, path: list[int], t: int, rival: int
) -> list[Effect]:
    """Of the steps into and out of token t of the sentence that begins at `start`."""
    states = model.labels.states

    def of_step(into: int, rivals_pair: tuple[int, int], note: str) -> Iterator[Effect]:
        row, _ = data.edge_rows(start + into, start + into + 1)
        ids = _attributes_at(data.edges, row)
        matrices = model.edges.rows(ids).reshape(len(ids), len(states), len(states))
        for attribute, matrix in zip(ids, matrices, strict=True):
            effect = float(matrix[path[into - 1], path[into]] - matrix[rivals_pair])
            yield Effect(f"{model.features.spell(EDGE, attribute)} ({note})", effect)

    effects: list[Effect] = []
    if t > 0:
        effects += of_step(t, (path[t - 1], rival), f"after {states[path[t - 1]]}")
    if t + 1 < len(path):
        effects += of_step(t + 1, (rival, path[t + 1]), f"before {states[path[t + 1]]}")
    return effects


def _attributes_at(bags: Bags, row: int) -> Array:
    return bags.ids[bags.starts[row] : bags.starts[row + 1]]
