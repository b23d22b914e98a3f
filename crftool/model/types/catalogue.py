"""The types of model. To add one, subclass `Linear` and name it here and in settings.TYPES."""

from crftool.model.types.embedding import JointEmbedding
from crftool.model.types.gated import Gated
from crftool.model.types.hidden import HiddenLayer
from crftool.model.types.linear import Linear

TYPES: dict[str, type[Linear]] = {
    "crf": Linear,
    "cnf": Gated,
    "neural": HiddenLayer,
    "wsabie": JointEmbedding,
}
