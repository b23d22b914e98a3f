"""Support for eli5's table of an estimator's weights."""

import sys
from types import ModuleType

PACKAGE = "sklearn_crfsuite"


def introduce_to_eli5(estimator: type) -> None:
    """Register eli5's explainer for sklearn-crfsuite as the explainer of this class, if eli5 is installed.

    eli5 picks an explainer by the estimator's class, and that one serves ours too.
    """
    try:
        import eli5
    except ImportError:
        return
    # The explainer's module imports sklearn_crfsuite, which need not be installed.
    stand_in = ModuleType(PACKAGE)
    vars(stand_in)["CRF"] = estimator
    sys.modules.setdefault(PACKAGE, stand_in)
    try:
        from eli5.sklearn_crfsuite import explain_weights_sklearn_crfsuite
    finally:
        if sys.modules[PACKAGE] is stand_in:
            del sys.modules[PACKAGE]
    eli5.explain_weights.register(estimator, explain_weights_sklearn_crfsuite)
