"""From dicts of features to labels."""

from collections.abc import Sequence

from crftool.corpus.attributes import Token, spell
from crftool.corpus.formats import program
from crftool.corpus.sentences import Sentences
from crftool.features.dataset import Dataset
from crftool.features.dicts import dataset_of
from crftool.kernels.text.marshalled import Spelled
from crftool.model.model import Model
from crftool.tagging.decoder import Decoder
from crftool.tagging.predictor import Predictor


class DictEncoder:
    """For tokens as in corpus/attributes.py, and a model that takes its attributes as given."""

    def __init__(self, model: Model) -> None:
        self._attributes = model.features.nodes

    def sentences(self, sentences: Sequence[Sequence[Token]]) -> Sentences:
        return program.of_tokens(sentences)

    def encode(self, sentences: Sequence[Sequence[Token]]) -> Dataset:
        return dataset_of(sentences, self._attributes, add=False)

    def spell(self, sentence: Sequence[Token]) -> Spelled:
        return spell(list(sentence))


class DictPredictor(Predictor):
    def __init__(self, model: Model) -> None:
        super().__init__(Decoder(model), DictEncoder(model))
