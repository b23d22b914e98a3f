"""The loss of a corpus on a cluster: the weights go to every share, and the gradients meet in a tree.

The tree's shape is fixed, so no bit depends on which worker is quickest, or on which is lost.
"""

import copy
import operator
from functools import partial
from typing import Any

from crftool.arrays import Floats, copy_of, zeros
from crftool.cluster.calls import worker_threads
from crftool.cluster.corpus import ClusterDataset
from crftool.features.dataset import Dataset
from crftool.models.linear import Linear
from crftool.objective.likelihood import Likelihood
from crftool.objective.loss import NOISE_PER_TOKEN
from crftool.parts import in_a_tree
from crftool.system.threads import Workers


class ClusterLikelihood:
    def __init__(self, network: Linear, data: ClusterDataset) -> None:
        self.noise = NOISE_PER_TOKEN * data.sizes.tokens
        self._cluster = data.cluster
        sent = self._cluster.send(network)
        self._shares = [self._cluster.call(_ShareLoss, share, sent) for share in data.shares]

    def value(self, weights: Floats) -> float:
        call = self._cluster.call
        sent = self._cluster.send(weights)
        values = (call(_ShareLoss.value, share, sent) for share in self._shares)
        return in_a_tree(values, partial(call, operator.add)).fetch()

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        call = self._cluster.call
        sent = self._cluster.send(weights)
        gradients = (call(_ShareLoss.gradient, share, sent) for share in self._shares)
        value, total = in_a_tree(gradients, partial(call, _add)).fetch()
        gradient += total
        return value


class _ShareLoss:
    """It builds its Likelihood on whichever worker it finds itself."""

    def __init__(self, data: Dataset, network: Linear) -> None:
        self._network = network
        self._data = data.arranged_for(network.structure.nodes.placement, network.structure.edges.placement)
        self._built: Likelihood | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": None}

    def value(self, weights: Floats) -> float:
        return self._likelihood().value(copy_of(weights))

    def gradient(self, weights: Floats) -> tuple[float, Floats]:
        gradient = zeros(len(weights))
        return self._likelihood().add_gradient(copy_of(weights), gradient), gradient

    def _likelihood(self) -> Likelihood:
        if not self._built:
            network = copy.copy(self._network)  # it may keep scratch, and a worker may have two shares
            self._built = Likelihood(network, self._data, Workers(worker_threads()))
        return self._built


def _add(first: tuple[float, Floats], second: tuple[float, Floats]) -> tuple[float, Floats]:
    """Into a new vector, for Dask may need either again."""
    return first[0] + second[0], first[1] + second[1]
