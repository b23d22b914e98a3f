"""Fast sequence labelling with conditional random fields."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from crftool.base.errors import CrftoolError
from crftool.base.pickles import OldModules

if TYPE_CHECKING:
    from crftool.api.annotation import Suggestions, review, suggest
    from crftool.api.comparing import compare
    from crftool.api.distilling import Distillation, distill
    from crftool.api.inspection.explanation import Effect, Explanation
    from crftool.api.review import Dispute
    from crftool.api.suggestion import Suggestion
    from crftool.api.tagger import Tagger, load
    from crftool.api.training import Tuning, train, tune
    from crftool.api.vectors import Vectors, load_vectors
    from crftool.compat.estimator.crf import CRF as CRF
    from crftool.compat.estimator.fitted import ModelFile, Predictions
    from crftool.corpus.spans.document import Span
    from crftool.learning.tuning import Trial
    from crftool.tagging.chunks import Chunk
    from crftool.tagging.evaluation.comparison import Comparison, Disagreement, Estimate, Marked
    from crftool.tagging.evaluation.scores import Counts, Scores
    from crftool.tagging.scored import ScoredPath
    from crftool.tagging.texts import Token

__version__ = "0.3.0"
__all__ = [
    "Chunk",
    "Comparison",
    "Counts",
    "CrftoolError",
    "Disagreement",
    "Dispute",
    "Distillation",
    "Effect",
    "Estimate",
    "Explanation",
    "Marked",
    "ModelFile",
    "Predictions",
    "ScoredPath",
    "Scores",
    "Span",
    "Suggestion",
    "Suggestions",
    "Tagger",
    "Token",
    "Trial",
    "Tuning",
    "Vectors",
    "compare",
    "distill",
    "load",
    "load_vectors",
    "review",
    "suggest",
    "train",
    "tune",
]

# Each name is imported on first use, so that a program waits only for what it needs.
_EXPORTS = {
    "api.annotation": ("Suggestions", "review", "suggest"),
    "api.comparing": ("compare",),
    "api.distilling": ("Distillation", "distill"),
    "api.inspection.explanation": ("Effect", "Explanation"),
    "api.review": ("Dispute",),
    "api.suggestion": ("Suggestion",),
    "api.tagger": ("Tagger", "load"),
    "api.training": ("Tuning", "train", "tune"),
    "api.vectors": ("Vectors", "load_vectors"),
    "compat.estimator.crf": ("CRF",),
    "compat.estimator.fitted": ("ModelFile", "Predictions"),
    "corpus.spans.document": ("Span",),
    "learning.tuning": ("Trial",),
    "tagging.chunks": ("Chunk",),
    "tagging.evaluation.comparison": ("Comparison", "Disagreement", "Estimate", "Marked"),
    "tagging.evaluation.scores": ("Counts", "Scores"),
    "tagging.scored": ("ScoredPath",),
    "tagging.texts": ("Token",),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

# This finder serves the module paths in old pickles. It comes last, so Python asks it only for a module
# that does not exist.
sys.meta_path.append(OldModules())


def __dir__() -> list[str]:
    """List the names that are imported on first use too. CRF is left out, as it needs scikit-learn."""
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'crftool' has no attribute {name!r}")
    return getattr(import_module(f"crftool.{_MODULE_OF[name]}"), name)
