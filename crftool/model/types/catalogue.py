"""The types of model. To add one, subclass `Linear` and name it here and in settings.TYPES."""

from crftool.features.feature_map import FeatureMap
from crftool.model.types.embedding import JointEmbedding
from crftool.model.types.gated import Gated
from crftool.model.types.hidden import HiddenLayer
from crftool.model.types.linear import Linear
from crftool.model.types.pooled import Pooled

TYPES: dict[str, type[Linear]] = {
    "crf": Linear,
    "cnf": Gated,
    "neural": HiddenLayer,
    "wsabie": JointEmbedding,
}


def type_of(name: str, features: FeatureMap) -> type[Linear]:
    """Return the type of the models that have this name and these features."""
    return Pooled if name == "neural" and features.dense_source else TYPES[name]
