import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crftool.base.arrays import LANES, offsets_of, padded, zeros
from crftool.kernels.lattices.matrices import multiply
from crftool.kernels.lattices.scoring import Bags, gather, scatter
from crftool.kernels.layers import logistic
from crftool.kernels.learning.postings import collect, postings_of
from crftool.model.table import WeightTable, dense_placement

TOKENS, ATTRIBUTES = 300, 7


def random_features(random, with_values):
    """Return random bags, and the same as a dense matrix of tokens by attributes."""
    starts = offsets_of(random.integers(0, 5, TOKENS))
    ids = random.integers(0, ATTRIBUTES, starts[-1]).astype(np.int32)
    values = random.normal(size=len(ids) * with_values).astype(np.float32)
    matrix = np.zeros((TOKENS, ATTRIBUTES))
    np.add.at(matrix, (np.repeat(np.arange(TOKENS), np.diff(starts)), ids), values if with_values else 1)
    return Bags(starts, ids, values), matrix


@given(
    st.integers(0, 999), st.sampled_from([1, 2, 9, 22, 24, 45, 461]), st.booleans(), st.sampled_from([0.2, 1])
)
def test_gather_is_a_matrix_product_dense_or_sparse(seed, width, with_values, density):
    random = np.random.default_rng(seed)
    bags, matrix = random_features(random, with_values)
    dense = WeightTable.blank(ATTRIBUTES, dense_placement(width))
    dense.weights[:] = random.normal(size=len(dense.weights)) * (random.random(len(dense.weights)) < density)
    for table in (dense, WeightTable.of_entries(ATTRIBUTES, width, dense.entries())):
        sums = zeros((TOKENS - 2) * padded(width))
        gather(bags, 2, TOKENS, table.placement, table.storage, sums)
        np.testing.assert_allclose(
            sums.reshape(TOKENS - 2, -1)[:, :width], matrix[2:] @ dense.rows(), atol=1e-4
        )


@given(st.integers(0, 999), st.sampled_from([8, 16, 24, 56]), st.booleans(), st.integers(0, ATTRIBUTES))
def test_scatter_and_collect_are_its_transpose(seed, width, with_values, cut):
    random = np.random.default_rng(seed)
    bags, matrix = random_features(random, with_values)
    rows, placement = random.normal(size=(TOKENS - 2) * width).astype(np.float32), dense_placement(width)
    postings, (scattered, whole, parts) = (
        postings_of(bags, 2, TOKENS, ATTRIBUTES),
        np.zeros((3, ATTRIBUTES * width), np.float32),
    )
    scatter(bags, 2, TOKENS, placement, rows, 0.5, scattered)
    for gradient, first, last in ((whole, 0, ATTRIBUTES), (parts, cut, ATTRIBUTES), (parts, 0, cut)):
        collect(postings, first, last, placement, rows, gradient)
    for found in (2 * scattered, whole):
        np.testing.assert_allclose(
            found.reshape(-1, width), matrix[2:].T @ rows.reshape(-1, width), atol=1e-3
        )
    assert whole.tobytes() == parts.tobytes()


def test_multiply_reads_the_left_matrix_either_way():
    random = np.random.default_rng(0)
    left, right = random.random((5, 5), np.float32), random.random((5, 40), np.float32)
    for steps, expected in (((5, 5, 1), left @ right), ((1, 5, 5), left.T @ right)):
        out = zeros(5 * 40)
        multiply(left.ravel(), 5, *steps, right.ravel(), 40, out)
        np.testing.assert_allclose(out.reshape(5, 40), expected, rtol=1e-5)


def test_logistic_is_accurate_and_finite_for_any_input():
    inputs = np.concatenate([np.linspace(-25, 25, 1000), [-1000, 1000, -1e30, 1e30] * 2]).astype(np.float32)
    units = inputs.copy()
    logistic(units, len(units) // LANES, zeros(LANES))
    np.testing.assert_allclose(units, np.exp(-np.logaddexp(0, -inputs.astype(float))), rtol=1e-6, atol=1e-12)
