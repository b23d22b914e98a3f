"""What a model has learned, and why it gave a token its label."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from crftool.arrays import Array, Floats, padded
from crftool.corpus.sentences import Sentences
from crftool.corpus.strings import Strings
from crftool.features.template import EDGE, NODE
from crftool.kernels.lattices.scoring import Bags
from crftool.models.gated import gate_values, lines_by_gate, theta_starts
from crftool.models.model import Model
from crftool.tagging.decoder import Decoder
from crftool.tagging.labeller import Labeller

PART_FLOATS = 1 << 22


class Effect(NamedTuple):
    attribute: str
    effect: float  # how much of the label's lead would be lost without it, if the neighbours kept theirs


class Explanation(NamedTuple):
    token: str
    label: str
    state: str  # the label as the model scores it, which may be finer
    runner_up: str  # a state
    attributes: list[Effect]  # the strongest first


def describe(model: Model, top: int) -> dict[str, Any]:
    template = model.features.template
    return {
        "type": model.type,
        "labels": model.labels.names,
        "states": list(model.labels.states),
        "scheme": model.labels.scheme,
        "attributes": model.nodes.count + model.edges.count,
        "weights": model.weight_count,
        "template": [] if template.takes_attributes else template.texts,
        "tables": {name: len(table) for name, table in template.tables.items()},
        "vectors": len(template.vectors.words) if template.vectors else None,
        "training": dict(model.training),
        "gates": gates(model),
        "transitions": _transitions(model),
        "strongest": _strongest(model, top),
        "strongest_pairs": _strongest_pairs(model, top),
    }


def gates(model: Model) -> list[dict[str, Any]]:
    """Each template line's gate, if the model has gates."""
    if "theta" not in model.layers:
        return []
    template = model.features.template
    values = gate_values(theta_starts(template), model.layers["theta"]).tolist()
    groups = zip(lines_by_gate(template), values, strict=True)
    return [{"line": line.text, "gate": value} for lines, value in groups for line in lines]


def _scores(decoder: Decoder, sums: Floats) -> Floats:
    """Label scores [n, L] from sums of attribute rows."""
    rows = np.zeros((len(sums), padded(sums.shape[1])), np.float32)
    rows[:, : sums.shape[1]] = sums
    scores = decoder.type.label_scores(decoder.layers, rows.ravel(), len(rows))
    return scores.reshape(len(rows), -1)[:, : decoder.chain.labels]


def _transitions(model: Model) -> list[dict[str, Any]]:
    """The weights of the B lines without macros, highest first."""
    features = model.features
    constant = [line.name for line in features.template.of_kind(EDGE) if not line.macros]
    rows = features.edges.numbers(Strings.of(constant))
    if not len(rows := rows[rows >= 0]):
        return []
    weights, states = model.edges.rows(rows).sum(axis=0), model.labels.states
    order = np.argsort(-weights, kind="stable")
    return [
        {
            "from": states[cell // len(states)],
            "to": states[cell % len(states)],
            "weight": float(weights[cell]),
        }
        for cell in order[weights[order] != 0].tolist()
    ]


def _strongest(model: Model, top: int) -> dict[str, list[dict[str, Any]]]:
    """For each state, the attributes that by themselves raise its score most."""
    decoder, table, labels = Decoder(model), model.nodes, len(model.labels)
    nothing = _scores(decoder, np.zeros((1, table.placement.width), np.float32))
    best, owners = np.zeros((labels, 0), np.float32), np.zeros((labels, 0), np.int64)
    step = max(PART_FLOATS // max(labels, table.placement.width), 1)
    for start in range(0, table.count, step):
        raised = (_scores(decoder, table.rows(slice(start, start + step))) - nothing).T
        best = np.hstack([best, raised])
        owners = np.hstack([owners, np.broadcast_to(start + np.arange(raised.shape[1]), raised.shape)])
        if best.shape[1] > top:
            kept = np.argpartition(-best, top, axis=1)[:, :top]
            best, owners = np.take_along_axis(best, kept, 1), np.take_along_axis(owners, kept, 1)
    return {
        state: [
            {"attribute": model.features.spell(NODE, owners[k, i]), "weight": float(best[k, i])}
            for i in np.argsort(-best[k], kind="stable")
            if best[k, i] > 0
        ]
        for k, state in enumerate(model.labels.states)
    }


def _strongest_pairs(model: Model, top: int) -> list[dict[str, Any]]:
    """The highest weights of B lines with macros."""
    table, states = model.edges, model.labels.states
    if model.features.shared_edges or len(table.weights) <= top:
        return []
    places = np.argpartition(table.weights, -top)[-top:]
    entries = table.entries(places[np.argsort(-table.weights[places])])
    return [
        {
            "attribute": model.features.spell(EDGE, a),
            "from": states[cell // len(states)],
            "to": states[cell % len(states)],
            "weight": weight,
        }
        for a, cell, weight in zip(*(part.tolist() for part in entries), strict=True)
    ]


def explain(labeller: Labeller, sentences: Sentences, top: int) -> Iterator[list[Explanation]]:
    """For each token of each sentence: its label, the runner-up, and what set them apart most."""
    model, decoder, data = labeller.model, labeller.decoder, labeller.encode(sentences)
    states, words = model.labels.states, sentences.words.texts()

    def attributes_at(bags: Bags, row: int) -> Array:
        return bags.ids[bags.starts[row] : bags.starts[row + 1]]

    def pair_effects(
        token: int, ours: tuple[int, int], theirs: tuple[int, int], note: str
    ) -> list[tuple[str, float]]:
        ids = attributes_at(data.edges, data.edge_rows(token, token + 1)[0])
        rows = model.edges.rows(ids).reshape(len(ids), len(states), len(states))
        return [
            (f"{model.features.spell(EDGE, a)} ({note})", float(row[ours] - row[theirs]))
            for a, row in zip(ids, rows, strict=True)
        ]

    for start, sentence in zip(sentences.offsets.tolist(), decoder.sentences(data), strict=False):
        path, records = sentence.best_path.tolist(), []
        merits = sentence.state_marginals if decoder.type.has_probabilities else sentence.nodes
        for t, state in enumerate(path):
            rival = int(np.where(np.arange(len(states)) == state, -np.inf, merits[t]).argmax())
            ids = attributes_at(data.nodes, start + t)
            rows = model.nodes.rows(ids)
            scores = _scores(
                decoder, rows.sum(axis=0) - np.vstack([np.zeros((1, rows.shape[1]), np.float32), rows])
            )
            leads = (scores[:, state] - scores[:, rival]).tolist()
            effects = [
                (model.features.spell(NODE, a), leads[0] - lead)
                for a, lead in zip(ids, leads[1:], strict=True)
            ]
            if model.window:
                (added,) = model.window_scores(data, start + t, start + t + 1)
                effects.append(("(the hidden layer)", float(added[state] - added[rival])))
            if t:
                effects += pair_effects(
                    start + t, (path[t - 1], state), (path[t - 1], rival), f"after {states[path[t - 1]]}"
                )
            if t + 1 < len(path):
                effects += pair_effects(
                    start + t + 1, (state, path[t + 1]), (rival, path[t + 1]), f"before {states[path[t + 1]]}"
                )
            effects.sort(key=lambda effect: -abs(effect[1]))
            label, strongest = model.labels.outputs[state], list(map(Effect._make, effects[:top]))
            records.append(Explanation(words[start + t], label, states[state], states[rival], strongest))
        yield records
