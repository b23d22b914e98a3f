"""A data set on disk, in small parts of whole sentences, which are read a batch at a time."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from crftool.base.arrays import Offsets, cut, offsets_of
from crftool.base.parts import Result, tree_reduce
from crftool.features.dataset import UNIT_VALUES, Dataset, Sizes, shared_row
from crftool.kernels.lattices.gold import Targets
from crftool.kernels.lattices.scoring import Bags, has_values
from crftool.learning.large.part_file import Arrays, PartFile

PART_TOKENS = 1024  # Shorter parts mix better, and longer ones seek less.
BATCH_BYTES = 8 << 20  # This much is read at once, when all is read in order.
PURPOSE = "the numbered corpus"

DTYPES = {
    "lengths": np.int32,  # each sentence's number of tokens
    "gold": np.int32,
    "node_counts": np.int32,  # each token's number of attributes
    "node_ids": np.int32,
    "node_values": np.float32,
    "edge_counts": np.int32,  # empty if the edges are shared
    "edge_ids": np.int32,
}


def most_bytes(tokens: int, lines: int) -> int:
    """Return the most bytes that so many tokens take, under a template of so many lines."""
    return 4 * tokens * (4 + lines)


class StoredDataset:
    """A numbered corpus in a temporary file. Dense inputs are left out.

    The node attributes must have values either in all the given parts or in none.
    """

    def __init__(self, parts: Iterable[Dataset]) -> None:
        self._shared_edges: Bags | None = None
        self._targets = Targets()  # The targets' codes are not here but on disk.
        self._sizes: list[Sizes] = []
        self._part_sentences: list[Offsets] = []
        self._file = PartFile.of_batches(PURPOSE, DTYPES, map(self._cut_for_storage, parts))
        self.sizes = tree_reduce(self._sizes, Sizes.plus)
        self.part_sentences = np.concatenate(self._part_sentences)
        self.part_bytes = self._file.part_bytes
        self.batches = [np.arange(*bounds) for bounds in cut(offsets_of(self.part_bytes), BATCH_BYTES)]

    def read(self, parts: Offsets) -> Dataset:
        arrays = self._file.read(parts)
        nodes = Bags(offsets_of(arrays["node_counts"]), arrays["node_ids"], arrays["node_values"])
        edges = self._shared_edges or Bags(offsets_of(arrays["edge_counts"]), arrays["edge_ids"], UNIT_VALUES)
        data = Dataset(offsets_of(arrays["lengths"]), nodes, edges, self._shared_edges is not None)
        return replace(data, targets=self._targets._replace(codes=arrays["gold"]))

    def fold(
        self, function: Callable[[Dataset], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return tree_reduce((function(self.read(parts)) for parts in self.batches), merge)

    def _cut_for_storage(self, part: Dataset) -> tuple[Offsets, Arrays]:
        """Cut a part into the smaller ones that are stored, and return their lengths and content."""
        if part.shared_edges:
            self._shared_edges = shared_row(part.edges.ids)
        if len(part.targets.sets):
            self._targets = Targets(labels=part.targets.labels, sets=part.targets.sets)
        sentences = np.array([0, *(last for _, last in cut(part.offsets, PART_TOKENS))])
        self._sizes.append(part.sizes)
        self._part_sentences.append(np.diff(sentences))

        tokens = part.offsets[sentences]
        nowhere = np.zeros_like(sentences)
        nodes, edges = part.nodes, part.edges
        entries = nodes.starts[tokens]
        columns = {  # where each part starts in the array, and the array
            "lengths": (sentences, np.diff(part.offsets)),
            "gold": (tokens, part.targets.codes),
            "node_counts": (tokens, np.diff(nodes.starts)),
            "node_ids": (entries, nodes.ids),
            "node_values": (entries if has_values(nodes) else nowhere, nodes.values),
            "edge_counts": (nowhere if part.shared_edges else tokens, np.diff(edges.starts)),
            "edge_ids": (nowhere if part.shared_edges else edges.starts[tokens], edges.ids),
        }
        lengths = np.column_stack([np.diff(bounds) for bounds, _ in columns.values()])
        return lengths, {name: np.asarray(array, DTYPES[name]) for name, (_, array) in columns.items()}
