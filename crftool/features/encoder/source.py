"""The source of dense inputs that gives each word an encoder's states at its ends, and just beyond them."""

import itertools
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets
from crftool.base.errors import ModelError
from crftool.base.scratch import large_array
from crftool.features.dense import DenseInputs
from crftool.features.encoder.alignment import SubWords
from crftool.features.encoder.batches import WindowIds, outputs_of, windows_by_ids
from crftool.features.encoder.pretrained import Pretrained
from crftool.kernels.text.strings import ABSENT

if TYPE_CHECKING:
    from crftool.features.encoder.transformer import Transformer

STATES_PER_WORD = 4  # See `_with_neighbours`.
SPREAD = 24  # States are kept as bytes, scaled to this standard deviation, so few exceed a byte's range.
LEAST_DEVIATION = 1e-3  # A dimension that varies less in the sample is not magnified further.
SAMPLE_WORDS = 4_000  # The states' means and deviations are measured on about this many words.

_loading = threading.Lock()  # Threads that begin to tag together load one copy of the encoder.


@dataclass(eq=False)
class Encoder:
    """A `DenseSource` of a frozen encoder's states, standardised. The encoder is loaded on first use."""

    pretrained: Pretrained
    layers: int  # the states are those after this many layers
    column: int
    means: Floats  # [H]
    deviations: Floats  # [H]
    _transformer: "Transformer | None" = None
    _sample: dict[WindowIds, Floats] = field(default_factory=dict)  # states that `fit` has computed already

    @classmethod
    def fit(cls, name: str, column: int, words: Sequence[str], offsets: Offsets) -> "Encoder":
        """Load the encoder of that name, and measure its states on a sample of these sentences."""
        pretrained, folder = Pretrained.find(name)
        from crftool.features.encoder.transformer import Transformer

        transformer = Transformer(folder, name)
        windows = list(windows_by_ids(SubWords.of(words, offsets, transformer.split), transformer.capacity))
        every = max(len(words) // SAMPLE_WORDS, 1)
        sample = dict(outputs_of(transformer, windows[::every]))
        states = np.concatenate(list(sample.values()))
        deviations = np.maximum(states.std(axis=0), LEAST_DEVIATION)
        return cls(
            pretrained, transformer.layers, column, states.mean(axis=0), deviations, transformer, sample
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.pretrained, self.layers, self.column, self.means, self.deviations)

    @property
    def width(self) -> int:
        return STATES_PER_WORD * len(self.means)

    def inputs(self, words: Iterable[str], offsets: Offsets) -> DenseInputs:
        transformer = self._loaded()
        sub_words = SubWords.of(words, offsets, transformer.split)
        windows = windows_by_ids(sub_words, transformer.capacity)
        known = [(ids, states) for ids, states in self._sample.items() if ids in windows]
        new = [ids for ids in windows if ids not in self._sample]
        table = large_array((len(sub_words.ids), len(self.means)), np.int8, "keeping the encoder's states")
        for ids, states in itertools.chain(known, outputs_of(transformer, new)):
            rows = self._as_bytes(states)
            for window in windows[ids]:
                table[window.used] = rows[window.used_within]
        return DenseInputs(table, _with_neighbours(sub_words.word_ends, offsets), 1 / SPREAD)

    def _as_bytes(self, states: Floats) -> Array:
        scaled = (states - self.means) * (SPREAD / self.deviations)
        rows: Array = np.rint(scaled).clip(-127, 127).astype(np.int8)
        return rows

    def _loaded(self) -> "Transformer":
        with _loading:
            if self._transformer is None:
                folder = self.pretrained.folder()
                from crftool.features.encoder.transformer import Transformer

                transformer = Transformer(folder, self.pretrained.name, self.layers)
                if transformer.width != len(self.means):
                    raise ModelError("the model is damaged (its encoder has another width); train it again")
                self._transformer = transformer
            return self._transformer


def _with_neighbours(ends: Ids, offsets: Offsets) -> Ids:
    """Return [N, 4] each word's first and last sub-word [N, 2], between the sub-words before and after it."""
    before, after = np.roll(ends[:, 1], 1), np.roll(ends[:, 0], -1)
    before[offsets[:-1]] = after[offsets[1:] - 1] = ABSENT
    return np.column_stack([before, ends, after])
