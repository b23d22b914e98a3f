"""The loss on the pruned lattice."""

from functools import partial

from crftool.base.arrays import Floats, cut, zeros
from crftool.base.threads import Workers
from crftool.features.dataset import Dataset
from crftool.kernels.lattices import lattice
from crftool.kernels.lattices.chain import Tables, Workspace, make_tables, make_workspace
from crftool.kernels.lattices.gold import Targets, between
from crftool.kernels.lattices.pruned import PrunedLattice, Pruning, make_lattice, prune
from crftool.learning.objective.allocation import allocated_bytes
from crftool.learning.objective.likelihood import Likelihood
from crftool.learning.objective.loss import NOISE_PER_TOKEN
from crftool.model.structure import Structure
from crftool.model.types.linear import Linear

BATCH_TOKENS = 2_000


class PrunedLikelihood:
    """The `Loss` of a data set in memory, over the paths through each token's candidates.

    It jumps wherever the candidates change, so it offers no gradient.
    """

    def __init__(self, structure: Structure, pruning: Pruning, data: Dataset, workers: Workers) -> None:
        self._structure, self._pruning, self._data, self._workers = structure, pruning, data, workers
        self.noise = NOISE_PER_TOKEN * data.tokens

    def bytes_needed(self, with_gradients: bool) -> int:
        longest = self._data.longest
        return self._workers.count * allocated_bytes(self._allocate, BATCH_TOKENS + longest, longest)

    def value(self, weights: Floats) -> float:
        loss_of = partial(self._loss_of, self._structure.tables(weights))
        return sum(self._workers.map(loss_of, cut(self._data.offsets, BATCH_TOKENS)))

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        raise AssertionError("pairing.candidate_learners allows no learner that needs one")

    def _loss_of(self, weights: Tables, sentences: tuple[int, int]) -> float:
        data, chain = self._data, self._pruning.chain
        offsets = data.offsets[sentences[0] : sentences[1] + 1]
        start, end = int(offsets[0]), int(offsets[-1])
        pruned, spare, work = self._allocate(end - start, int((offsets[1:] - offsets[:-1]).max()))
        prune(self._pruning, data.nodes, offsets, between(data.targets, start, end), weights, pruned)
        gold = Targets(pruned.gold)
        return lattice.residuals(chain, offsets - start, gold, pruned.scores, spare, zeros(0), work, True)

    def _allocate(self, tokens: int, longest: int) -> tuple[PrunedLattice, Tables, Workspace]:
        chain = self._pruning.chain
        return make_lattice(self._pruning, tokens), make_tables(chain, tokens), make_workspace(chain, longest)


def likelihood_of(network: Linear, data: Dataset, workers: Workers) -> Likelihood | PrunedLikelihood:
    """Return the loss of a data set in memory, on the lattice that the network is laid out for."""
    if pruning := network.structure.pruning:
        return PrunedLikelihood(network.structure, pruning, data, workers)
    return Likelihood(network, data, workers)
