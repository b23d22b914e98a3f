"""Tests of both lattices and Viterbi against the enumeration of all paths."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.base.arrays import zeros
from crftool.kernels.lattices.chain import Tables, edge_size, make_chain, make_workspace
from crftool.kernels.lattices.gold import Targets
from crftool.kernels.lattices.lattice import residuals
from crftool.kernels.lattices.viterbi import best_paths

import reference


def potentials(seed, labels, length, scale, edges_are, tiled=False, whole=False):
    """Return random node and edge scores, and the label pairs that have any."""
    random = np.random.default_rng(seed)
    draw = (
        (lambda *shape: random.integers(-1, 2, shape))
        if whole
        else (lambda *shape: random.normal(size=shape))
    )
    pairs = random.random((labels, labels)) < (0.03 if tiled else 1)
    matrices = (
        draw(length if edges_are == "per position" else 1, labels, labels) * pairs * (edges_are != "absent")
    )
    edges = np.broadcast_to((scale * matrices).astype(np.float32), (length, labels, labels))
    return (scale * draw(length, labels)).astype(np.float32), edges, None if edges_are == "absent" else pairs


def laid_out(nodes, edges, pairs, edges_are, exact):
    """Return a chain for the potentials, and their node and edge scores in its flat layout."""
    length, labels = nodes.shape
    chain = make_chain(labels, pairs, edges_are == "per position", exact)
    flat_nodes, flat_edges = zeros(length * chain.stride), zeros(edge_size(chain, length))
    flat_nodes.reshape(length, -1)[:, :labels] = nodes
    if chain.width:
        matrices, held = flat_edges.reshape(-1, chain.width), chain.cells >= 0
        matrices[:, chain.cells[held]] = edges.reshape(length, -1)[: len(matrices), held]
    return chain, flat_nodes, flat_edges


def run_lattice(chain, nodes, edges, length, loss_only=False, targets=None):
    """Return the loss and residuals. Without targets, every gold label is 0."""
    out = Tables(zeros(len(nodes)), zeros(len(edges)))
    targets, work = targets or Targets(np.zeros(length, np.int32)), make_workspace(chain, length)
    scores, offsets = Tables(nodes, edges), np.array([0, length])
    return residuals(chain, offsets, targets, scores, out, zeros(chain.width), work, loss_only), *out


def check_marginals(nodes, edges, pairs, edges_are, exact):
    """Check the loss and residuals against the enumeration of all paths, and return the chain."""
    (length, labels), size = nodes.shape, float(max(abs(nodes).max(), abs(edges).max(), 1))
    chain, flat_nodes, flat_edges = laid_out(nodes, edges, pairs, edges_are, exact)
    log_z, singles, doubles = reference.marginals(nodes, edges)
    score, wanted_singles, wanted_doubles = reference.of_path(nodes, edges, (0,) * length)
    expected, singles, doubles = log_z - score, singles - wanted_singles, doubles - wanted_doubles
    loss, node_residuals, edge_residuals = run_lattice(chain, flat_nodes, flat_edges, length, False)
    assert loss == pytest.approx(expected, abs=1e-9 * size if exact else 1e-4 + 1e-6 * size)
    assert run_lattice(chain, flat_nodes, flat_edges, length, True)[0] == pytest.approx(loss, abs=1e-4)
    np.testing.assert_allclose(node_residuals.reshape(length, -1)[:, :labels], singles, atol=1e-4)
    assert not node_residuals.reshape(length, -1)[:, labels:].any()
    if chain.width:
        held, doubles = chain.cells >= 0, doubles if chain.step else doubles.sum(axis=0, keepdims=True)
        found = edge_residuals.reshape(-1, chain.width)[:, chain.cells[held]]
        np.testing.assert_allclose(found, doubles.reshape(len(doubles), -1)[:, held], atol=1e-4)
    return chain


SEEDS, EDGES = st.integers(0, 10**6), st.sampled_from(["absent", "shared", "per position"])
SCALES = st.sampled_from([0, 1, 5, 15, 40, 300, 1e4])
SHAPES = st.one_of(
    st.tuples(st.integers(1, 4), st.integers(1, 5)),
    st.tuples(st.sampled_from([8, 9, 22, 33]), st.integers(1, 2)),
)


@pytest.mark.parametrize("exact", [False, True])
@settings(max_examples=250)
@given(SEEDS, SHAPES, SCALES, EDGES)
def test_log_z_and_marginals(exact, seed, shape, scale, edges_are):
    check_marginals(*potentials(seed, *shape, scale, edges_are), edges_are, exact)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("edges_are", ["shared", "per position"])
@pytest.mark.parametrize("scale", [1, 8, 25, 1000])
def test_tiled_matrices(exact, edges_are, scale):
    for seed in range(3):
        chain = check_marginals(*potentials(seed, 17, 3, scale, edges_are, tiled=True), edges_are, exact)
        assert 0 < chain.width < chain.labels * chain.stride


def test_a_path_that_only_the_future_favours_is_not_lost():
    nodes = np.array([[0, -100], [0, 0], [-200, 0]], np.float32)
    edges = np.broadcast_to(np.array([[0, -150], [-150, 0]], np.float32), (3, 2, 2))
    check_marginals(nodes, edges, np.ones((2, 2), bool), "shared", exact=False)


def test_the_scaled_lattice_serves_ordinary_scores_by_itself():
    chain, nodes, edges = laid_out(*potentials(0, 22, 5000, 2, "shared"), "shared", exact=False)
    work, out = (
        make_workspace(chain, 5000),
        (Tables(zeros(len(nodes)), zeros(len(edges))), zeros(chain.width)),
    )
    work.log_alpha[:] = 7
    loss = residuals(
        chain,
        np.array([0, 5000]),
        Targets(np.zeros(5000, np.int32)),
        Tables(nodes, edges),
        *out,
        work,
        False,
    )
    assert (work.log_alpha == 7).all()
    assert loss == pytest.approx(run_lattice(chain._replace(exact=True), nodes, edges, 5000)[0], rel=1e-6)


@settings(max_examples=300)
@given(SEEDS, SHAPES, SCALES, EDGES, st.booleans())
def test_viterbi_finds_the_best_path_and_the_first_of_equals(seed, shape, scale, edges_are, with_ties):
    nodes, edges, pairs = potentials(seed, *shape, scale, edges_are, whole=with_ties)
    chain, flat_nodes, flat_edges = laid_out(nodes, edges, pairs, edges_are, exact=True)
    path = np.empty(len(nodes), np.int32)
    best_paths(chain, np.array([0, len(nodes)]), flat_nodes, flat_edges, np.empty(len(flat_nodes)), path)
    scores = reference.all_paths(nodes, edges)
    assert tuple(path) == min(scores, key=lambda each: (-scores[each], each[::-1]))
