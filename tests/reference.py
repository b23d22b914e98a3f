"""Slow, obvious twins of the fast code."""

import itertools

import numpy as np
from scipy.special import logsumexp


def all_paths(nodes, edges):
    """Every path with its score. nodes is [T, L]; edges[t] scores the step into token t."""
    length, labels = nodes.shape
    return {
        path: sum(
            float(nodes[t, y]) + (float(edges[t, path[t - 1], y]) if t else 0) for t, y in enumerate(path)
        )
        for path in itertools.product(range(labels), repeat=length)
    }


def probabilities(scores):
    log_z = logsumexp(list(scores.values()))
    return log_z, {path: np.exp(score - log_z) for path, score in scores.items()}


def marginals(nodes, edges):
    """log Z, node marginals [T, L] and edge marginals [T, L, L]."""
    log_z, shares = probabilities(all_paths(nodes, edges))
    return log_z, *_counts(nodes, edges, shares)


def of_path(nodes, edges, path):
    """The score, node counts and edge counts of one path."""
    return all_paths(nodes, edges)[path], *_counts(nodes, edges, {path: 1})


def _counts(nodes, edges, shares):
    singles, pairs = np.zeros(nodes.shape), np.zeros(edges.shape)
    for path, share in shares.items():
        for t, y in enumerate(path):
            singles[t, y] += share
            if t:
                pairs[t, path[t - 1], y] += share
    return singles, pairs


def expand(line, rows, t):
    """The attribute that a line of plain macros gives token t."""

    def cell(macro):
        at = (len(rows) + macro.row if macro.row < 0 else macro.row - 1) if macro.absolute else t + macro.row
        if at < 0:
            return f"_B{at}"
        return f"_B+{at - len(rows) + 1}" if at >= len(rows) else rows[at][macro.view.column]

    return "".join(a + b for a, b in zip(line.literals, [*map(cell, line.macros), ""], strict=True))


def chunks(labels):
    """The (first, last, type) of each chunk of IOBES-style labels, by conlleval's rules."""
    found, previous = [], "O"
    for t, label in enumerate(labels):
        if label[0] in "IE" and previous[0] in "BI" and previous[2:] == label[2:]:
            found[-1] = (found[-1][0], t, label[2:])
        elif label != "O":
            found.append((t, t, label[2:]))
        previous = label
    return found
