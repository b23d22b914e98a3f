"""The types of model. To add one, subclass `Linear` and name it here and in settings.TYPES."""

from crftool.models.embedding import JointEmbedding
from crftool.models.gated import Gated
from crftool.models.hidden import HiddenLayer
from crftool.models.linear import Linear

TYPES: dict[str, type[Linear]] = {
    "crf": Linear,
    "cnf": Gated,
    "neural": HiddenLayer,
    "wsabie": JointEmbedding,
}
