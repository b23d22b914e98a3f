"""Tagging's lattices on vectors of every width, against the logsumexp lattice and plain numpy."""

import numpy as np
import pytest

from crftool.base.arrays import LANES
from crftool.corpus.labels.label_set import LabelSet
from crftool.kernels.lattices.chain import Tables, edge_size, saved_chain
from crftool.kernels.lattices.posteriors import redo_in_logs
from crftool.tagging.scored import ScoredSentence


def sentence_of(nodes, edges, per_position):
    """Return a sentence with node scores [T, L], and flat edge scores or None."""
    length, labels = nodes.shape
    chain = saved_chain(labels, edges is not None, per_position)
    rows = np.full((length, chain.stride), np.nan, np.float32)
    rows[:, :labels] = nodes
    matrices = np.full(edge_size(chain, length) + LANES, np.nan, np.float32)
    if edges is not None:
        matrices[:-LANES].reshape(-1, chain.width)[:, : labels**2] = edges
    names = LabelSet.plain([f"{'BI'[k % 2]}-{k // 2}" for k in range(labels - 1)] + ["O"])
    return ScoredSentence(names, chain, np.array([0, length]), Tables(rows.ravel(), matrices))


def assert_exact(make, in_logs):
    ours, plain = make(), make()
    posteriors = plain._posteriors()
    assert posteriors.in_logs[0] == in_logs
    posteriors.in_logs[0] = True
    redo_in_logs(plain._potentials, posteriors, posteriors.in_logs, 1)
    path = ours.best_path
    np.testing.assert_allclose(ours._posteriors().log_z, posteriors.log_z, rtol=1e-14)
    np.testing.assert_allclose(ours.marginals, plain.marginals, rtol=1e-11)
    np.testing.assert_allclose(ours.chunks(path).probabilities, plain.chunks(path).probabilities, rtol=1e-11)


@pytest.mark.parametrize("labels", [2, 8, 9, 25])
@pytest.mark.parametrize("edges_are", ["absent", "shared", "per position"])
@pytest.mark.parametrize(("scale", "in_logs"), [(0.1, False), (10, False), (300, True)])
def test_random_scores_and_bans(either_way, labels, edges_are, scale, in_logs):
    random, length, per_position = np.random.default_rng(labels), 12, edges_are == "per position"

    def scores(*shape):
        values = np.where(random.random(shape) < 0.1, -np.inf, random.normal(0, scale, shape))
        values[:, 0] = 0  # This leaves at least one path.
        return values

    nodes = scores(length, labels)
    edges = None if edges_are == "absent" else scores(length if per_position else 1, labels**2)
    assert_exact(lambda: sentence_of(nodes, edges, per_position), in_logs)


def test_a_path_that_falls_far_behind_and_then_wins(either_way):
    nodes = np.zeros((80, 2))
    nodes[:, 1] = np.repeat([-50, 51, 51, -50], 20)
    never_switch = [0, -np.inf, -np.inf, 0]
    assert sentence_of(nodes, never_switch, False).marginals[:, 0] == pytest.approx(np.exp(-40), abs=0)


def test_a_state_that_is_never_reached_does_not_overflow(either_way):
    nodes = np.tile([0.0, 100.0], (30, 1))
    nodes[0, 1] = -np.inf
    assert_exact(lambda: sentence_of(nodes, [0, -np.inf, -np.inf, 0], False), in_logs=False)


def test_a_long_sentence_stays_rescaled():
    nodes = np.tile([0.0, 30.0, -30.0], (20_000, 1))
    sentence = sentence_of(nodes, np.full(9, -7.0), False)
    assert not sentence._posteriors().in_logs[0]
    expected = 20_000 * np.logaddexp.reduce(nodes[0]) - 7 * 19_999
    assert sentence._posteriors().log_z[0] == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("labels", [1, 8, 9, 10, 17, 25, 33])
def test_viterbi_breaks_ties_alike_in_every_kind_of_vector(either_way, labels):
    random = np.random.default_rng(labels)
    nodes, matrix = random.integers(0, 3, (40, labels)), random.integers(0, 3, (labels, labels))
    nodes[:, -1] += 1  # The last label may be alone in its vector, so it must often win.
    best = [nodes[0]]
    for row in nodes[1:]:
        best.append(row + (best[-1][:, None] + matrix).max(axis=0))
    path = [best.pop().argmax()]
    while best:
        path.insert(0, (best.pop() + matrix[:, path[0]]).argmax())
    assert sentence_of(nodes, matrix.ravel(), False).best_path.tolist() == path
