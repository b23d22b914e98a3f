"""A model's potentials for a data set, and the best paths through them."""

from collections.abc import Iterator

import numpy as np

from crftool.arrays import LANES, Doubles, Floats, Ids, Offsets, cut, padded
from crftool.corpus.chunks import Chunks
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.chain import Tables, edge_size, saved_chain
from crftool.kernels.lattices.chunks import Kinds, chunk_probabilities
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.kernels.lattices.scoring import gather
from crftool.kernels.lattices.viterbi import best_paths
from crftool.models.model import Model
from crftool.models.types import TYPES
from crftool.tagging.sentence import ScoredSentence

SHARD_FLOATS = 1 << 17


class Decoder:
    """Holds nothing that changes, so threads can share it.

    Bans and constraints are scores of -inf. `known` [N] gives each token's label by its number among the
    user's labels, or UNKNOWN.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.type = model, TYPES[model.type]
        self.layers = self.type.pad_layers(model.layers)
        self.banned = model.labels.banned
        has_edge_weights = model.edges.count > 0
        self.chain = saved_chain(
            len(model.labels),
            has_edges=has_edge_weights or self.banned is not None,
            per_position=has_edge_weights and not model.features.shared_edges,
        )
        if self.banned is not None:
            self.bans = np.where(self.banned, -np.inf, 0).astype(np.float32)

    def best_states(self, data: Dataset) -> Ids:
        """[N] each sentence's best path."""
        paths, best = np.empty(data.tokens, np.int32), np.empty(data.longest * self.chain.stride)
        for offsets, nodes, edges in self._shards(data, None):
            best_paths(self.chain, offsets, nodes, edges, best, paths[offsets[0] :])
        return paths

    def best_labels(self, data: Dataset) -> Ids:
        """Likewise, as numbers of the user's labels."""
        return self.model.labels.name_of_state[self.best_states(data)]

    def sentences(self, data: Dataset, known: Ids | None = None) -> Iterator[ScoredSentence]:
        chain = self.chain
        for offsets, nodes, edges in self._shards(data, known):
            for start, length in zip(
                (offsets - offsets[0]).tolist(), np.diff(offsets).tolist(), strict=False
            ):
                own_nodes = nodes[start * chain.stride : (start + length) * chain.stride]
                yield ScoredSentence(self.model.labels, chain, own_nodes, edges[start * chain.step :])

    def chunk_probabilities(self, data: Dataset, chunks: Chunks, states: Ids, known: Ids | None) -> Doubles:
        """[C] of the chunks on the paths `states`."""
        chunking, probabilities = self.model.labels.chunking, np.empty(len(chunks.firsts))
        of_state = np.where(chunking.inside, chunking.kind_numbers, -1).astype(np.int32)
        kinds = Kinds(of_state, chunking.joins[:-1, :-1].flatten())
        scratch = np.empty(2 * (data.longest + 1) * self.chain.stride)
        for offsets, nodes, edges in self._shards(data, known):
            own = slice(*np.searchsorted(chunks.firsts, offsets[[0, -1]]))
            firsts, lasts, scores = chunks.firsts[own], chunks.lasts[own], Tables(nodes, edges)
            chunk_probabilities(
                self.chain, offsets, scores, kinds, firsts, lasts, states[firsts], scratch, probabilities[own]
            )
        return probabilities

    def node_scores(self, data: Dataset, start: int, end: int) -> Floats:
        """[end - start, P], before any ban."""
        table = self.model.nodes
        sums = np.empty((end - start) * padded(table.placement.width), np.float32)
        gather(data.nodes, start, end, table.placement, table.storage, sums)
        return self.type.label_scores(self.layers, sums, end - start).reshape(end - start, -1)

    def _shards(self, data: Dataset, known: Ids | None) -> Iterator[tuple[Offsets, Floats, Floats]]:
        chain, labels, table = self.chain, self.chain.labels, self.model.edges
        per_token = max(chain.stride, self.model.nodes.placement.width) + chain.step + chain.width // 256
        for first, last in cut(data.offsets, SHARD_FLOATS // per_token):
            offsets = data.offsets[first : last + 1]
            start, end = int(offsets[0]), int(offsets[-1])
            nodes = self.node_scores(data, start, end)
            edges = np.zeros(edge_size(chain, end - start) + LANES, np.float32)
            if table.count:
                gather(data.edges, *data.edge_rows(start, end), table.placement, table.storage, edges)
            if self.banned is not None:
                edges[:-LANES].reshape(-1, chain.width)[:, : labels**2] += self.bans[:-1, :-1].ravel()
                nodes[offsets[:-1] - start, :labels] += self.bans[-1, :-1]
                nodes[offsets[1:] - start - 1, :labels] += self.bans[:-1, -1]
            if known is not None:
                wanted = known[start:end, None]
                nodes[:, :labels][(wanted != UNKNOWN) & (wanted != self.model.labels.name_of_state)] = -np.inf
            yield offsets, nodes.ravel(), edges
