"""What a model is, and what it has learned."""

from typing import Any

import numpy as np

from crftool.corpus.text.strings import Strings
from crftool.features.tables import entry_count
from crftool.features.template import EDGE, NODE
from crftool.model.model import Model
from crftool.model.types.gated import gate_values, lines_by_gate, theta_starts
from crftool.tagging.decoder import Decoder

BLOCK_FLOATS = 1 << 22  # About this many weights are scored at a time, to bound the memory.


def describe(model: Model, top: int) -> dict[str, Any]:
    """Return a summary of the model as plain data, with `top` entries in each list of strongest weights."""
    template = model.features.template
    return {
        "type": model.type,
        "labels": model.labels.names,
        "states": list(model.labels.states),
        "scheme": model.labels.scheme,
        "nested": model.inner is not None,
        "attributes": model.attribute_count,
        "weights": model.weight_count,
        "template": [] if template.takes_attributes else template.texts,
        "normalises": template.normalises,
        "tables": {name: entry_count(table) for name, table in template.tables.items()},
        "vectors": len(template.vectors.words) if template.vectors else None,
        "encoder": str(template.encoder.pretrained) if template.encoder else None,
        "training": dict(model.training),
        "gates": gates(model),
        "transitions": _transitions(model),
        "strongest": _strongest(model, top),
        "strongest_pairs": _strongest_pairs(model, top),
    }


def gates(model: Model) -> list[dict[str, Any]]:
    """Return each template line's gate, or nothing if the model has no gates."""
    if "theta" not in model.layers:
        return []
    template = model.features.template
    values = gate_values(theta_starts(template), model.layers["theta"]).tolist()
    groups = zip(lines_by_gate(template), values, strict=True)
    return [{"line": line.text, "gate": value} for lines, value in groups for line in lines]


def _transitions(model: Model) -> list[dict[str, Any]]:
    """Return the summed weights of the B lines without macros, highest first and without zeros."""
    features = model.features
    constant = [line.name for line in features.template.of_kind(EDGE) if not line.macros]
    rows = features.edges.numbers(Strings.of(constant))
    if not len(rows := rows[rows >= 0]):
        return []
    weights = model.edges.rows(rows).sum(axis=0)
    states = model.labels.states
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
    """Return, for each state, the attributes that by themselves raise its score most."""
    decoder = Decoder(model)
    table = model.nodes
    labels = len(model.labels)
    baseline = decoder.scores_of_sums(np.zeros((1, table.placement.width), np.float32))
    # These hold each state's highest rises so far [L, at most top], and the attributes that give them.
    best, owners = np.zeros((labels, 0), np.float32), np.zeros((labels, 0), np.int64)
    step = max(BLOCK_FLOATS // max(labels, table.placement.width), 1)
    for start in range(0, table.count, step):
        raised = (decoder.scores_of_sums(table.rows(slice(start, start + step))) - baseline).T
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
    """Return the highest edge weights, for a model that has B lines with macros."""
    table, states = model.edges, model.labels.states
    if model.features.shared_edges or len(table.weights) <= top:
        return []
    places = np.argpartition(table.weights, -top)[-top:]
    entries = table.entries(places[np.argsort(-table.weights[places])])
    return [
        {
            "attribute": model.features.spell(EDGE, attribute),
            "from": states[cell // len(states)],
            "to": states[cell % len(states)],
            "weight": weight,
        }
        for attribute, cell, weight in zip(*(array.tolist() for array in entries), strict=True)
    ]
