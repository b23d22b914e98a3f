"""A scikit-learn estimator in the place of sklearn_crfsuite.CRF."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from crftool.base.errors import ModelError, OptionError
from crftool.base.files import PathLike
from crftool.base.pickles import public
from crftool.base.settings import Settings
from crftool.compat.crfsuite.dump import Weights
from crftool.compat.crfsuite.items import BadValueError
from crftool.compat.crfsuite.log import Iteration, TrainingLog
from crftool.compat.crfsuite.parameters import ALGORITHMS, algorithm_named
from crftool.compat.crfsuite.tagger import Tagger
from crftool.compat.crfsuite.trainer import BaseTrainer, Trainer
from crftool.compat.estimator.fitted import Fitted, ModelFile, Predictions
from crftool.corpus.attributes import Token
from crftool.corpus.text.decoding import RAW
from crftool.model.files.catalogue import load_model, model_bytes, model_of_bytes, save_model
from crftool.tagging.validation import labelled

try:
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
except ImportError as error:
    raise ImportError("crftool.CRF needs scikit-learn; install it, or crftool's sklearn extra") from error

log = logging.getLogger(__name__)

Sequences = Iterable[Sequence[Token]]
Labels = Iterable[Sequence[str]]

RENAMED = {
    "feature.minfreq": "min_freq",
    "feature.possible_states": "all_possible_states",
    "feature.possible_transitions": "all_possible_transitions",
    "type": "pa_type",
}
# This gives the estimator's name for each of CRFsuite's parameters.
NAMES = {name: RENAMED.get(name, name.replace(".", "_")) for each in ALGORITHMS.values() for name in each}
SAVED_PARAMETERS = ("algorithm", *NAMES.values(), "random_state")
LEARNED, HELD_OUT = 0, 1  # the trainer's groups of sequences


@public("crftool")
@dataclass(eq=False, repr=False)
class CRF(BaseEstimator):  # type: ignore[misc]
    """A linear-chain CRF over lists of feature dicts. Parameters mean what they do in sklearn_crfsuite.

    The objective is the summed negative log-likelihood plus c1 * |w|_1 + c2 * |w|_2^2. As in
    sklearn_crfsuite, the attributes that end in an underscore are None until there is a model.
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: PathLike | None = None  # the file that `fit` writes, or that is read without a `fit`
    keep_tempfiles: bool = False
    trainer_cls: type | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def __post_init__(self) -> None:
        self._fitted: Fitted | None = None
        self._file: PathLike | None = None  # the file that holds the model, if any
        self.training_log_: TrainingLog | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the model as a model file, which every later release opens."""
        return {**super().__getstate__(), "_fitted": self._fitted and model_bytes(self._fitted.model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        file = state["_fitted"]
        super().__setstate__(state | {"_fitted": file and Fitted(model_of_bytes(file, RAW))})

    def fit(
        self, X: Sequences, y: Labels, X_dev: Sequences | None = None, y_dev: Labels | None = None
    ) -> "CRF":
        """Train on X and y. Any held-out sequences are scored in `training_log_` after each pass."""
        if (X_dev is None) != (y_dev is None):
            raise BadValueError("give both X_dev and y_dev, or neither")
        trainer, settings = _trainer_for(vars(self))
        for group, sequences, labels in ((LEARNED, X, y), (HELD_OUT, X_dev, y_dev)):
            if group == LEARNED or sequences is not None:
                for xseq, yseq in labelled(sequences, labels):
                    trainer.append(xseq, yseq, group)
        model = trainer.learn(settings, HELD_OUT, self.model_filename)
        if model is None:
            raise BadValueError("there are no tokens to learn from")
        options = vars(self) | {"random_state": settings.seed}
        given = {name: _plain(options[name]) for name in SAVED_PARAMETERS if options[name] is not None}
        self._fitted = Fitted(replace(model, training={**model.training, "estimator": given}).in_hash_order())
        self._file, self.training_log_ = self.model_filename, trainer.logparser
        return self

    def predict(self, X: Sequences) -> list[list[str]]:
        return Predictions(self._require_fitted().tagger.tag_batch(X))

    def predict_single(self, xseq: Sequence[Token]) -> list[str]:
        return self._require_fitted().tagger.tag(xseq)

    def predict_marginals(self, X: Sequences) -> list[list[dict[str, float]]]:
        return Predictions(self._require_fitted().tagger.marginals_batch(X))

    def predict_marginals_single(self, xseq: Sequence[Token]) -> list[dict[str, float]]:
        return self._require_fitted().tagger.marginals(xseq)

    def score(self, X: Sequences, y: Labels) -> float:
        """Return the share of tokens that are labelled correctly."""
        pairs = labelled(self.predict(X), y)
        return float(np.mean([a == b for guess, gold in pairs for a, b in zip(guess, gold, strict=True)]))

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Save the model, in CRFsuite's format if the name ends in .crfsuite.

        crftool's own format keeps the estimator's parameters too.
        """
        save_model(self._require_fitted().model, path, format)

    @classmethod
    def load(cls, path: PathLike) -> "CRF":
        """Load an estimator from a file in crftool's or CRFsuite's format. No code is run from the file."""
        fitted = Fitted(load_model(path, RAW))
        given = fitted.model.training.get("estimator", {})
        if not isinstance(given, dict) or not given.keys() <= set(SAVED_PARAMETERS):
            raise ModelError(f"{path}: has parameters that this crftool does not know; upgrade to read it")
        estimator = cls(**given)
        estimator._fitted = fitted
        return estimator

    @property
    def tagger_(self) -> Tagger | None:
        return fitted.crfsuite_tagger if (fitted := self._fitted_or_none()) else None

    @property
    def classes_(self) -> list[str] | None:
        return list(fitted.model.labels.names) if (fitted := self._fitted_or_none()) else None

    @property
    def attributes_(self) -> list[str] | None:
        """The attributes that have a weight other than zero."""
        return fitted.attributes if (fitted := self._fitted_or_none()) else None

    @property
    def num_attributes_(self) -> int | None:
        return len(fitted.attributes) if (fitted := self._fitted_or_none()) else None

    @property
    def state_features_(self) -> Weights | None:
        """A dict from (attribute, label) to weight, for the weights that are not zero."""
        return fitted.info.state_features if (fitted := self._fitted_or_none()) else None

    @property
    def transition_features_(self) -> Weights | None:
        """A dict from (label, next label) to weight, for the weights that are not zero."""
        return fitted.info.transitions if (fitted := self._fitted_or_none()) else None

    @property
    def size_(self) -> int | None:
        """The model's size in bytes, in CRFsuite's format."""
        return int(fitted.info.header["size"]) if (fitted := self._fitted_or_none()) else None

    @property
    def objective_(self) -> float | None:
        return fitted.model.training.get("objective") if (fitted := self._fitted_or_none()) else None

    @property
    def n_iter_(self) -> int | None:
        return fitted.model.training.get("passes") if (fitted := self._fitted_or_none()) else None

    @property
    def modelfile(self) -> ModelFile:
        """The model's file in CRFsuite's format. Its `name` is `model_filename`, or else a temporary one."""
        fitted = self._fitted_or_none()
        if fitted and self._file is None:
            return ModelFile(fitted.temporary_file(self.keep_tempfiles))
        path = self._file or self.model_filename
        return ModelFile(None if path is None else os.fspath(path))

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted_or_none() is not None

    def _fitted_or_none(self) -> Fitted | None:
        """Return the model, if any. Unless `fit` was called, `model_filename` is read on first use."""
        path = self.model_filename
        was_fitted_here = self.training_log_ is not None
        if path is not None and not was_fitted_here and path != self._file and _is_nonempty_file(path):
            self._fitted = Fitted(load_model(path, RAW))
            self._file = path
        return self._fitted

    def _require_fitted(self) -> Fitted:
        """Return the model, or raise NotFittedError."""
        if fitted := self._fitted_or_none():
            return fitted
        missing = "" if self.model_filename is None else f", and {self.model_filename} holds no model"
        raise NotFittedError(f"this CRF has not been fitted{missing}; call fit first")


class BriefTrainer(Trainer):
    """A trainer that prints one line for each pass."""

    def on_iteration(self, log: str, info: Iteration) -> None:
        line = "Iter {num:<3} time={time:<5.2f} loss={loss:<8.2f} active={active_features}"
        if info["scores"]:
            line += " F1={avg_f1:.3f} Acc(item/seq)={item_accuracy_float:.3f} {instance_accuracy_float:.3f}"
        print(line.format_map(info))


def _trainer_for(options: Mapping[str, Any]) -> tuple[BaseTrainer, Settings]:
    """Return the trainer and the settings that an estimator's parameters ask for."""
    algorithm = algorithm_named(options["algorithm"] or "lbfgs")
    trainer_class = options["trainer_cls"] or BriefTrainer
    if not (isinstance(trainer_class, type) and issubclass(trainer_class, BaseTrainer)):
        raise OptionError("trainer_cls must be a subclass of crftool.pycrfsuite.Trainer")
    given = {name: options[alias] for name, alias in NAMES.items() if options[alias] is not None}
    l1 = given.pop("c1", None) if algorithm == "l2sgd" else None  # Our SGD takes it, unlike CRFsuite's.
    for name in [name for name in given if name not in ALGORITHMS[algorithm]]:
        value = given.pop(name)
        if value and name in ("c1", "c2"):
            raise OptionError(f"c1 and c2 do not apply to algorithm={algorithm!r}")
        log.warning("%s does not apply to algorithm=%r, and is left out.", NAMES[name], algorithm)

    trainer = trainer_class(algorithm=algorithm, params=given, verbose=options["verbose"])
    settings = trainer.settings()
    jobs = options["n_jobs"]
    threads = jobs if jobs and jobs > 0 else None
    return trainer, replace(
        settings, l1=l1 or settings.l1, threads=threads, seed=_seed(options["random_state"])
    )


def _seed(random_state: int | np.random.RandomState | None) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(1 << 30))
    return random_state or 0


def _plain(value: Any) -> Any:
    """Return a parameter's value in a type that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | str) else float(value)


def _is_nonempty_file(path: PathLike) -> bool:
    return Path(path).is_file() and Path(path).stat().st_size > 0
