"""The trainer that an estimator's parameters ask for."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from crftool.errors import OptionError
from crftool.pycrfsuite.log import Iteration
from crftool.pycrfsuite.parameters import ALGORITHMS, algorithm_named
from crftool.pycrfsuite.trainer import BaseTrainer, Trainer
from crftool.settings import Settings

log = logging.getLogger(__name__)

RENAMED = {
    "feature.minfreq": "min_freq",
    "feature.possible_states": "all_possible_states",
    "feature.possible_transitions": "all_possible_transitions",
    "type": "pa_type",
}
# The estimator's name for each of CRFsuite's parameters.
NAMES = {name: RENAMED.get(name, name.replace(".", "_")) for each in ALGORITHMS.values() for name in each}


class BriefTrainer(Trainer):
    """Prints a line for each pass."""

    def on_iteration(self, log: str, info: Iteration) -> None:
        line = "Iter {num:<3} time={time:<5.2f} loss={loss:<8.2f} active={active_features}"
        if info["scores"]:
            line += " F1={avg_f1:.3f} Acc(item/seq)={item_accuracy_float:.3f} {instance_accuracy_float:.3f}"
        print(line.format_map(info))


def trainer_for(options: Mapping[str, Any]) -> tuple[BaseTrainer, Settings]:
    algorithm = algorithm_named(options["algorithm"] or "lbfgs")
    kind = options["trainer_cls"] or BriefTrainer
    if not (isinstance(kind, type) and issubclass(kind, BaseTrainer)):
        raise OptionError("trainer_cls must be a subclass of crftool.pycrfsuite.Trainer")
    given = {name: options[own] for name, own in NAMES.items() if options[own] is not None}
    l1 = given.pop("c1", None) if algorithm == "l2sgd" else None  # our SGD takes it, unlike CRFsuite's
    for name in [name for name in given if name not in ALGORITHMS[algorithm]]:
        if given.pop(name) and name in ("c1", "c2"):
            raise OptionError(f"c1 and c2 do not apply to algorithm={algorithm!r}")
        log.warning("%s does not apply to algorithm=%r, and is left out.", NAMES[name], algorithm)

    trainer = kind(algorithm=algorithm, params=given, verbose=options["verbose"])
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
