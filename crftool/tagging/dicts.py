"""From dicts of features to labels."""

from functools import partial

from crftool.features.dicts import dataset_of
from crftool.models.model import Model
from crftool.tagging.decoder import Decoder
from crftool.tagging.predictor import Predictor


class DictPredictor(Predictor):
    """For tokens as in features/dicts.py, and a model whose template is the one line B."""

    def __init__(self, model: Model) -> None:
        super().__init__(Decoder(model), partial(dataset_of, attributes=model.features.nodes, add=False))

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return DictPredictor, (self.model,)
