"""A stand-in for python-crfsuite's Trainer."""

import logging
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from crftool.base.errors import OptionError
from crftool.base.files import PathLike, is_gzip_name
from crftool.base.pickles import public
from crftool.base.settings import CRFSUITE, Settings
from crftool.compat.crfsuite import parameters
from crftool.compat.crfsuite.items import Instances
from crftool.compat.crfsuite.log import Iteration, TrainingLog, lines_of
from crftool.compat.crfsuite.parameters import Value
from crftool.corpus.attributes import Token
from crftool.model.files.catalogue import check_model_output, model_bytes, save_model
from crftool.model.model import Model

log = logging.getLogger(__name__)


@public("crftool.pycrfsuite")
class BaseTrainer:
    """A trainer that collects labelled sequences and learns a model from them.

    Override `message` to receive the lines of the log.
    """

    verbose: Any = None
    logparser: TrainingLog | None = None
    _algorithm: str
    _given: dict[str, Value]
    _instances: Instances

    def __new__(cls, *_: Any, **__: Any) -> Any:
        """Set up the trainer's state here, since in python-crfsuite a subclass need not call __init__."""
        trainer = super().__new__(cls)
        trainer._algorithm = "lbfgs"
        trainer._given = {}
        trainer._instances = Instances()
        return trainer

    def __init__(
        self, algorithm: str | None = None, params: Mapping[str, Any] | None = None, verbose: bool = True
    ) -> None:
        if algorithm is not None:
            self.select(algorithm)
        self.set_params(params or {})
        self.verbose = verbose

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose the training algorithm, and reset the parameters to its defaults."""
        if type != "crf1d":
            raise OptionError(f"the only type of model is crf1d, not {type!r}")
        self._algorithm = parameters.algorithm_named(algorithm)
        self._given = {}

    def params(self) -> list[str]:
        return list(parameters.ALGORITHMS[self._algorithm])

    def help(self, name: str) -> str:
        return parameters.parameter_named(self._algorithm, name).help

    def get(self, name: str) -> Value:
        return self._given.get(name, parameters.parameter_named(self._algorithm, name).default)

    def set(self, name: str, value: Any) -> None:
        self._given[name] = parameters.converted(self._algorithm, name, value)

    def get_params(self) -> dict[str, Value]:
        return {name: self.get(name) for name in self.params()}

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def append(self, xseq: Iterable[Token], yseq: Iterable[str], group: int = 0) -> None:
        self._instances.append(xseq, yseq, group)

    def clear(self) -> None:
        self._instances = Instances()

    def train(self, model: PathLike | bytes, holdout: int = -1) -> None:
        """Train a model, and write it as a CRFsuite file unless the name is empty.

        The sequences of the group `holdout` are scored, and not learned from.
        """
        path = os.fsdecode(model)
        if not self.learn(self.settings(), holdout, path or None):
            log.warning("There are no sequences to learn from, so no model was written.")

    def settings(self) -> Settings:
        """Return the settings that the algorithm and parameters amount to. python-crfsuite lacks this."""
        return parameters.settings_of(self._algorithm, self._given)

    def learn(self, settings: Settings, holdout: int, path: PathLike | None) -> Model | None:
        """Train and return a model, and save it if there is a path. python-crfsuite lacks this method.

        The result is None if there are no sequences to learn from.
        """
        from crftool.compat.crfsuite.run import Run  # A program that only tags need not load the learners.

        record = self.logparser = TrainingLog()
        if path is not None:
            check_model_output(path)
        if not self._instances.has_any_besides(holdout):
            self._log_event("on_prepare_error", ["Training terminated with error: there are no sequences."])
            return None
        began = time.perf_counter()
        self._log_event("on_start", ["Feature generation"])
        self._log_event("on_featgen_progress", ["type: CRF1d"], 0)
        run = Run(self._instances, settings, holdout)
        self._log_event("on_featgen_progress", ["0....1....2....3....4....5....6....7....8....9....10"], 100)
        record.featgen_num_features = run.training.network.weight_count
        record.featgen_seconds = time.perf_counter() - began
        self._log_event("on_featgen_end", [f"Number of features: {record.featgen_num_features}", ""])
        self._log_event(
            "on_prepared", [*(f"{name}: {value}" for name, value in self.get_params().items()), ""]
        )

        began = time.perf_counter()
        if parameters.asks_for_no_pass(self._algorithm, self._given):
            log.warning("max_iterations is 0, so every weight of the model is 0.")
            model = run.training.untrained_model()
        else:
            for iteration in run:
                record.iterations.append(iteration)
                self._log_event("on_iteration", lines_of(iteration), iteration)
            self._log_event("on_optimization_end", [f"Stopped, as {run.training.reason}."])
            model = run.training.model()
        record.training_seconds = time.perf_counter() - began

        began = time.perf_counter()
        if path is not None:
            _save(model, path)
        record.storing_seconds = time.perf_counter() - began
        self._log_event("on_end", [f"Total seconds required for training: {record.training_seconds:.3f}", ""])
        return model

    def message(self, message: str) -> None:
        if self.verbose:
            print(message, end="")

    def _log_event(self, event: str, lines: Iterable[str], *details: Any) -> None:
        """Log an event's lines. `event` names the method that `Trainer` also calls, with the details."""
        for line in lines:
            self.message(line + "\n")


@public("crftool.pycrfsuite")
class Trainer(BaseTrainer):
    """A trainer that keeps its log in `logparser`.

    If it is verbose, the `on_` methods get the text of each event, and print it. Override any of them.
    """

    def message(self, message: str) -> None:
        if self.logparser:
            self.logparser.log.append(message)

    def _log_event(self, event: str, lines: Iterable[str], *details: Any) -> None:
        assert self.logparser
        earlier = len(self.logparser.log)
        super()._log_event(event, lines)
        text = "".join(self.logparser.log[earlier:])  # It is empty if a subclass takes the messages.
        if self.verbose and text:
            getattr(self, event)(text, *details)

    def on_start(self, log: str) -> None:
        print(log, end="")

    on_featgen_end = on_prepared = on_prepare_error = on_optimization_end = on_end = on_start

    def on_featgen_progress(self, log: str, percent: int) -> None:
        print(log, end="")

    def on_iteration(self, log: str, info: Iteration) -> None:
        print(log, end="")


def _save(model: Model, path: PathLike) -> None:
    """Save a model in CRFsuite's format.

    An empty file is written into, not replaced: it is often a temporary one that the caller has open.
    """
    if Path(path).is_file() and not Path(path).stat().st_size and not is_gzip_name(path):
        Path(path).write_bytes(model_bytes(model, CRFSUITE))
    else:
        save_model(model, path, CRFSUITE)
