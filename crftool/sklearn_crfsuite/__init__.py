"""sklearn-crfsuite's interface. Write `from crftool import sklearn_crfsuite` in place of importing it."""

from crftool.compat.estimator.crf import CRF
from crftool.sklearn_crfsuite import metrics, scorers, utils
from crftool.sklearn_crfsuite.explaining import introduce_to_eli5

__all__ = ["CRF", "metrics", "scorers", "utils"]

introduce_to_eli5(CRF)
