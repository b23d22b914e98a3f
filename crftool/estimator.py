"""A scikit-learn estimator in the place of sklearn_crfsuite.CRF."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from crftool.corpus.column import Column
from crftool.corpus.dicts import Token
from crftool.corpus.schemes import LabelSet
from crftool.corpus.shape import RowShape
from crftool.corpus.strings import Strings, StringSet
from crftool.errors import InputError, OptionError
from crftool.features.dicts import dataset_of
from crftool.features.feature_map import FeatureMap
from crftool.features.template import EDGE, NODE, Template
from crftool.learners.progress import default_tolerance
from crftool.settings import Settings, Sparsity
from crftool.tagging.dicts import DictPredictor
from crftool.training.run import Training
from crftool.training.task import Task

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("crftool.CRF needs scikit-learn; install it, or crftool's sklearn extra") from error

# CRFsuite's algorithms: our learner, and its default limit on passes. "auto" reaches L-BFGS's optimum.
ALGORITHMS = {"lbfgs": ("auto", None), "l2sgd": ("sgd", None), "ap": ("perceptron", 100), "pa": ("pa", 100)}
LOOSEST_TOLERANCE = 1e-4


class CRF(BaseEstimator):  # type: ignore[misc]
    """A linear-chain CRF over lists of feature dicts. Parameters mean what they do in sklearn_crfsuite.

    The objective is the summed negative log-likelihood plus c1 * |w|_1 + c2 * |w|_2^2. `delta` is the
    tolerance, and `c` bounds the steps of "pa".
    """

    def __init__(
        self,
        algorithm: str | None = None,
        *,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        delta: float | None = None,
        c: float | None = None,
        verbose: bool = False,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.algorithm = algorithm
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.delta = delta
        self.c = c
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _settings(self) -> Settings:
        if (self.algorithm or "lbfgs") not in ALGORITHMS:
            raise OptionError(f"algorithm must be one of {', '.join(ALGORITHMS)}")
        learner, passes = ALGORITHMS[self.algorithm or "lbfgs"]
        least = self.min_freq or 0  # it also drops the unseen combinations, whose frequency is 0
        sparsity = Sparsity(
            least > 0 or not self.all_possible_states, least > 0 or not self.all_possible_transitions, least
        )
        settings = Settings(
            learner=learner,
            sparse=sparsity,
            iterations=self.max_iterations or passes,
            tolerance=self.delta if learner == "auto" else None,
            threads=self.n_jobs if self.n_jobs and self.n_jobs > 0 else None,
            seed=self.random_state,
        )
        if learner in ("auto", "sgd"):
            return replace(settings, l1=self.c1 or None, l2=2 * (1.0 if self.c2 is None else self.c2))
        if self.c1 or self.c2:
            raise OptionError(f"c1 and c2 do not apply to algorithm={self.algorithm!r}")
        return replace(settings, l2=1 / self.c) if learner == "pa" and self.c else settings

    def fit(self, X: Iterable[Sequence[Token]], y: Iterable[Sequence[str]]) -> "CRF":
        settings, sentences, answers = self._settings(), list(X), list(y)
        if list(map(len, sentences)) != list(map(len, answers)):
            raise InputError("X and y must have the same sentences, each with a label for every token")
        if not any(map(len, sentences)):
            raise InputError("there are no tokens to learn from")
        if not all(issubclass(kind, str) for kind in set(map(type, itertools.chain.from_iterable(answers)))):
            raise InputError("labels must be strings")
        gold = Column.of(itertools.chain.from_iterable(answers))
        labels, attributes, transitions = (
            LabelSet.plain(gold.values.as_texts()),
            StringSet(),
            StringSet(Strings.of([EDGE])),
        )
        data = replace(dataset_of(sentences, attributes, add=True), gold=gold.codes)
        origins = {NODE: np.full(len(attributes), -1, np.int32), EDGE: np.zeros(1, np.int32)}
        features = FeatureMap(Template.of([(1, EDGE)], "<features>"), attributes, transitions)
        if settings.learner == "auto" and settings.tolerance is None:  # CRFsuite goes further than CRF++
            settings = replace(settings, tolerance=min(default_tolerance(data, settings), LOOSEST_TOLERANCE))
        training = Training(Task(features, labels, data, origins, RowShape(), fingerprint=0), settings)
        log = logging.getLogger(__name__)
        for step in training:  # without any logging set up, only warnings show
            log.log(
                logging.WARNING if self.verbose else logging.DEBUG,
                "pass %d: %.3f",
                step.number,
                step.objective,
            )
        self.model_ = training.model().in_hash_order()
        self.predictor_ = DictPredictor(self.model_)
        self.classes_ = labels.names
        self.objective_: float = self.model_.training["objective"]
        self.n_iter_: int = self.model_.training["passes"]
        return self

    def predict(self, X: Iterable[Sequence[Token]]) -> list[list[str]]:
        return self._predictor().labels(X)

    def predict_single(self, xseq: Sequence[Token]) -> list[str]:
        return self._predictor().tag(xseq)

    def predict_marginals(self, X: Iterable[Sequence[Token]]) -> list[list[dict[str, float]]]:
        return self._predictor().marginals(X)

    def predict_marginals_single(self, xseq: Sequence[Token]) -> list[dict[str, float]]:
        return self.predict_marginals([xseq])[0]

    def score(self, X: Iterable[Sequence[Token]], y: Iterable[Sequence[str]]) -> float:
        """The share of tokens labelled right."""
        pairs = zip(self.predict(X), y, strict=True)
        return float(np.mean([a == b for guess, gold in pairs for a, b in zip(guess, gold, strict=True)]))

    @property
    def attributes_(self) -> list[str]:
        return self.model_.features.nodes.strings.as_texts()

    @property
    def state_features_(self) -> dict[tuple[str, str], float]:
        """(attribute, label) to weight, for the weights that are not zero."""
        attributes, entries = self.attributes_, (part.tolist() for part in self.model_.nodes.entries())
        return {
            (attributes[a], self.classes_[label]): weight for a, label, weight in zip(*entries, strict=True)
        }

    @property
    def transition_features_(self) -> dict[tuple[str, str], float]:
        """(label, next label) to weight, likewise."""
        (_, cells, weights), names = self.model_.edges.entries(), self.classes_
        pairs = zip(cells.tolist(), weights.tolist(), strict=True)
        return {(names[cell // len(names)], names[cell % len(names)]): weight for cell, weight in pairs}

    def _predictor(self) -> DictPredictor:
        if not hasattr(self, "predictor_"):
            check_is_fitted(self)
        return self.predictor_
