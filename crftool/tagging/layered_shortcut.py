"""The fast path for one short text, when chunks are chosen by probability from each of a model's heads."""

from collections.abc import Mapping

from crftool.base.arrays import Doubles, Offsets
from crftool.corpus.labels.chunks import ListedChunk
from crftool.features.lexicon import Cells
from crftool.tagging.decoder import Decoder
from crftool.tagging.nested import NESTED_THRESHOLD, merged
from crftool.tagging.scorer import Rows
from crftool.tagging.shortcut import Shortcut


class LayeredShortcut:
    """The shortcuts of a model that has probabilities, for results that do not come from one best path.

    A caller calls `decode`, and then asks for a result on the same thread.
    """

    def __init__(self, decoder: Decoder, heads: list[Shortcut]) -> None:
        self._features, self._heads = decoder.model.features, heads
        self._most_tokens = min(head.most_tokens for head in heads)

    @classmethod
    def of(cls, decoder: Decoder, shortcut: Shortcut | None) -> "LayeredShortcut | None":
        """Return the shortcuts if every head has one. `shortcut` is that of the first."""
        if (
            not shortcut
            or not decoder.type.has_probabilities
            or decoder.model.features.template.takes_attributes
        ):
            return None
        if not decoder.inner:
            return cls(decoder, [shortcut])
        inner = Shortcut.of(decoder.inner)
        return cls(decoder, [shortcut, inner]) if inner else None

    def decode(self, columns: Mapping[int, Cells], offsets: Offsets) -> bool:
        """Decode some sentences in every head. Return False if they must go as a batch."""
        if offsets.item(-1) > self._most_tokens:
            return False
        try:
            rows = Rows.of(self._features, columns, offsets)
        except UnicodeError:
            return False
        for head in self._heads:
            if not head.fill_from(rows):
                return False
            head.decode(len(offsets) - 1)
        return True

    def chunks(self, threshold: float | None) -> list[ListedChunk] | None:
        """Return the heads' likely chunks, merged, or None if they do not fit the buffers."""
        layers = []
        for head in self._heads:
            if (chunks := head.likely_chunks(threshold or NESTED_THRESHOLD)) is None:
                return None
            layers.append(chunks)
        return merged(layers, keeps_rivals=bool(threshold))

    def labels(self) -> list[str]:
        return self._heads[0].labels()

    def marginals(self) -> list[Doubles]:
        return [head.marginals() for head in self._heads]
