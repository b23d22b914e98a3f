"""A fast way to the best labels of one sentence, with all that a call needs laid out beforehand."""

import threading

import numpy as np

from crftool.features.template import WAPITI
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.runtime.jit import with_first
from crftool.kernels.shortcut import Buffers, Scorer, find_path
from crftool.kernels.text.marshalled import Spelled
from crftool.model.types.catalogue import TYPES
from crftool.tagging.decoder import Decoder

MOST_SCORES = 1 << 13  # the buffers' capacity in scores, which is tokens times padded labels
MOST_ATTRIBUTES = 1 << 14  # the buffers' capacity in attributes


class Shortcut(threading.local):
    """A decoder of one sentence at a time, in buffers that it reuses. Each thread has its own buffers."""

    def __init__(self, decoder: Decoder) -> None:
        self._model = model = decoder.model
        self.most_tokens = MOST_SCORES // decoder.chain.stride
        bags = Bags(
            np.zeros(self.most_tokens + 1, np.int64),
            np.empty(MOST_ATTRIBUTES, np.int32),
            np.empty(MOST_ATTRIBUTES, np.float32),
        )
        self._path = np.empty(self.most_tokens, np.int32)
        buffers = Buffers(
            bags, np.empty(MOST_SCORES, np.float32), np.empty(MOST_SCORES), np.zeros(2, np.int64), self._path
        )
        scorer = Scorer(
            attributes=model.features.nodes.index,
            placement=model.nodes.placement,
            weights=model.nodes.storage,
            chain=decoder.chain,
            matrix=decoder.matrix,
            bans=np.zeros(0, np.float32) if decoder.bans is None else decoder.bans,
        )
        self._find_path = with_first(find_path, scorer, buffers)

    @classmethod
    def of(cls, decoder: Decoder) -> "Shortcut | None":
        """Return a shortcut if the model is a linear chain with one matrix of transitions, or else None."""
        model, features = decoder.model, decoder.model.features
        is_plain_chain = (
            TYPES[model.type].is_linear and features.shared_edges and not model.shape.are_examples
        )
        is_suitable = is_plain_chain and features.nodes.is_hashed and features.template.dialect != WAPITI
        return cls(decoder) if is_suitable and not model.candidates else None

    def labels(self, spelled: Spelled) -> list[str] | None:
        """Return the best labels of a sentence that has tokens, or None if it does not fit the buffers."""
        tokens = len(spelled.starts) - 1
        if tokens > self.most_tokens or len(spelled.bounds) > MOST_ATTRIBUTES:
            return None
        self._find_path(spelled)
        outputs = self._model.labels.outputs
        return [outputs[state] for state in self._path[:tokens].tolist()]
