"""The scikit-learn estimator, `crftool.CRF`."""
