"""The source of dense inputs that gives each word a token-classification model's scores for its labels."""

from collections.abc import Iterable

import numpy as np

from crftool.base.arrays import Offsets
from crftool.features.dense import DenseInputs
from crftool.features.encoder.alignment import SubWords
from crftool.features.encoder.batches import outputs_of, windows_by_ids
from crftool.features.encoder.pretrained import Pretrained


class Classifier:
    """A `DenseSource` of a Hugging Face token-classification model's logits at each word's first sub-word."""

    column = 0

    def __init__(self, name: str) -> None:
        _, folder = Pretrained.find(name)
        from crftool.features.encoder.transformer import Transformer

        self._transformer = Transformer(folder, name, with_head=True)
        self.labels = self._transformer.labels
        self.width = len(self.labels)

    def inputs(self, words: Iterable[str], offsets: Offsets) -> DenseInputs:
        sub_words = SubWords.of(words, offsets, self._transformer.split)
        windows = windows_by_ids(sub_words, self._transformer.capacity)
        table = np.empty((len(sub_words.ids), self.width), np.float32)
        for ids, logits in outputs_of(self._transformer, list(windows)):
            for window in windows[ids]:
                table[window.used] = logits[window.used_within]
        return DenseInputs(table, sub_words.word_ends[:, :1])
