"""Scorers for the `scoring` argument of scikit-learn's searches and cross-validation."""

from sklearn.metrics import make_scorer

from crftool.sklearn_crfsuite import metrics

flat_accuracy = make_scorer(metrics.flat_accuracy_score)
sequence_accuracy = make_scorer(metrics.sequence_accuracy_score)
