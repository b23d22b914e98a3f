"""Fast sequence labelling with conditional random fields."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crftool.base.errors import CrftoolError

if TYPE_CHECKING:
    from crftool.api.annotation import Suggestions, review, suggest
    from crftool.api.comparing import compare
    from crftool.api.inspection.explanation import Effect, Explanation
    from crftool.api.review import Dispute
    from crftool.api.suggestion import Suggestion
    from crftool.api.tagger import Tagger, load
    from crftool.api.training import Tuning, train, tune
    from crftool.api.vectors import Vectors, load_vectors
    from crftool.compat.estimator.crf import CRF as CRF
    from crftool.corpus.spans.document import Span
    from crftool.learning.tuning import Trial
    from crftool.tagging.chunks import Chunk
    from crftool.tagging.evaluation.comparison import Comparison
    from crftool.tagging.evaluation.scores import Scores
    from crftool.tagging.predictor import ScoredPath

__version__ = "0.2.0"
__all__ = [
    "Chunk",
    "Comparison",
    "CrftoolError",
    "Dispute",
    "Effect",
    "Explanation",
    "ScoredPath",
    "Scores",
    "Span",
    "Suggestion",
    "Suggestions",
    "Tagger",
    "Trial",
    "Tuning",
    "Vectors",
    "compare",
    "load",
    "load_vectors",
    "review",
    "suggest",
    "train",
    "tune",
]

# Each is imported on first use, so that a program waits only for what it needs.
_HOMES = {
    "Tagger": "api.tagger",
    "load": "api.tagger",
    "Trial": "learning.tuning",
    "Tuning": "api.training",
    "train": "api.training",
    "tune": "api.training",
    "Vectors": "api.vectors",
    "load_vectors": "api.vectors",
    "Dispute": "api.review",
    "review": "api.annotation",
    "Suggestion": "api.suggestion",
    "Suggestions": "api.annotation",
    "suggest": "api.annotation",
    "Comparison": "tagging.evaluation.comparison",
    "compare": "api.comparing",
    "Span": "corpus.spans.document",
    "CRF": "compat.estimator.crf",
    "Scores": "tagging.evaluation.scores",
    "Effect": "api.inspection.explanation",
    "Explanation": "api.inspection.explanation",
    "Chunk": "tagging.chunks",
    "ScoredPath": "tagging.predictor",
}


def __dir__() -> list[str]:
    """List the names that are imported on first use too. CRF is left out, as it needs scikit-learn."""
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crftool' has no attribute {name!r}")
    return getattr(import_module(f"crftool.{_HOMES[name]}"), name)
