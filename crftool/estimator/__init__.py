"""The scikit-learn estimator."""

from crftool.estimator.crf import CRF

__all__ = ["CRF"]
