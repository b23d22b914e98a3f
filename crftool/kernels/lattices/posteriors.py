"""What tagging needs of the exact lattice, for many sentences in a call. Their tokens are numbered from 0."""

from typing import NamedTuple

import numpy as np

from crftool.arrays import Doubles, Offsets
from crftool.kernels.lattices.chain import Chain, Tables, from_token
from crftool.kernels.lattices.logsumexp import log_tables
from crftool.kernels.runtime.access import item, set_item, tail
from crftool.kernels.runtime.jit import inner, light_kernel


class Posteriors(NamedTuple):
    alpha: Doubles  # [N, P] logarithms
    beta: Doubles  # [N, P] likewise
    log_z: Doubles  # [S]
    marginals: Doubles  # [N, L]


@inner
def _normalise(labels: int, alpha: Doubles, beta: Doubles, out: Doubles) -> None:
    """out = softmax(alpha + beta), which sums to 1 even where log Z has lost its last digits."""
    top = -np.inf
    total = 0.0
    for j in range(labels):
        top = max(top, item(alpha, j) + item(beta, j))
    for j in range(labels):
        set_item(out, j, np.exp(item(alpha, j) + item(beta, j) - top))
        total += item(out, j)
    for j in range(labels):
        out[j] /= total


@light_kernel(lambda chain, scores, **_: len(scores.nodes) * (8 + 2 * chain.labels if chain.has_edges else 8))
def find_posteriors(
    chain: Chain, offsets: Offsets, scores: Tables, factors: Doubles | None, terms: Doubles, out: Posteriors
) -> None:
    """`factors` and `terms` are as for `log_tables`."""
    labels, stride = chain.labels, chain.stride
    for sentence in range(len(offsets) - 1):
        start, end = item(offsets, sentence), item(offsets, sentence + 1)
        alpha, beta = tail(out.alpha, start * stride), tail(out.beta, start * stride)
        own = from_token(chain, scores, start)
        out.log_z[sentence] = log_tables(chain, end - start, own, factors, alpha, beta, terms)
        for t in range(start, end):
            alpha, beta = tail(out.alpha, t * stride), tail(out.beta, t * stride)
            _normalise(labels, alpha, beta, tail(out.marginals, t * labels))
