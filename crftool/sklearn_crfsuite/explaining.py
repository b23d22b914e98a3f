"""eli5's table of weights, for our estimator."""

import sys
from types import ModuleType

PEER = "sklearn_crfsuite"


def introduce_to_eli5(estimator: type) -> None:
    """eli5 picks its explainer by the estimator's class. The one for sklearn-crfsuite's serves ours too."""
    try:
        import eli5
    except ImportError:
        return
    stand_in = ModuleType(PEER)  # that explainer's module imports the peer, which need not be installed
    vars(stand_in)["CRF"] = estimator
    sys.modules.setdefault(PEER, stand_in)
    try:
        from eli5.sklearn_crfsuite import explain_weights_sklearn_crfsuite
    finally:
        if sys.modules[PEER] is stand_in:
            del sys.modules[PEER]
    eli5.explain_weights.register(estimator, explain_weights_sklearn_crfsuite)
