"""CRFsuite's algorithms and parameters, and the settings that they amount to."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from crftool.base.errors import OptionError
from crftool.base.settings import Settings, Sparsity

Value = bool | int | float | str

UNLIMITED = (1 << 31) - 1  # the largest C int, which is CRFsuite's default limit on L-BFGS's passes
NO_EFFECT = "Tunes CRFsuite's own optimiser, and has no effect here."


class Parameter(NamedTuple):
    """The default, description and allowed range of one of CRFsuite's parameters."""

    default: Value  # Its type is the parameter's type.
    help: str = NO_EFFECT
    least: float = 0
    most: float = 1e11


_FEATURES = {
    "feature.minfreq": Parameter(
        0.0, "Drop an attribute's weight for a label if its values add up to less.", least=-math.inf
    ),
    "feature.possible_states": Parameter(False, "Give each attribute a weight for every label."),
    "feature.possible_transitions": Parameter(False, "Give every pair of labels a weight."),
}
_C2 = Parameter(1.0, "The coefficient of the L2 penalty.")
_PASSES = "The most passes over the data."
_ONLINE = {
    "max_iterations": Parameter(100, _PASSES),
    "epsilon": Parameter(0.0, "Stop when a pass's mean loss is below this.", most=1),
}

ALGORITHMS: dict[str, dict[str, Parameter]] = {
    "lbfgs": {
        **_FEATURES,
        "c1": Parameter(0.0, "The coefficient of the L1 penalty."),
        "c2": _C2,
        "max_iterations": Parameter(UNLIMITED, _PASSES),
        "num_memories": Parameter(6),
        "epsilon": Parameter(1e-5),
        "period": Parameter(10),
        "delta": Parameter(1e-5, "If set, stop when the objective has settled to within this share.", most=1),
        "linesearch": Parameter("MoreThuente"),
        "max_linesearch": Parameter(20),
    },
    "l2sgd": {
        **_FEATURES,
        "c2": _C2,
        "max_iterations": Parameter(1000, "If set, the passes over the data; otherwise there are 20."),
        "period": Parameter(10),
        "delta": Parameter(1e-6),
        "calibration.eta": Parameter(0.1),
        "calibration.rate": Parameter(2.0),
        "calibration.samples": Parameter(1000.0),
        "calibration.candidates": Parameter(10),
        "calibration.max_trials": Parameter(20),
    },
    "ap": {**_FEATURES, **_ONLINE},
    "pa": {
        **_FEATURES,
        "type": Parameter(1, "0 takes whole steps, 1 bounds them by c, and 2 shortens them by c.", most=2),
        "c": Parameter(1.0, "How aggressive the steps are.", least=1e-11),
        "error_sensitive": Parameter(True, "Ask for a wider margin where more labels are wrong."),
        "averaging": Parameter(True, "Keep the mean of the weights over all visits."),
        **_ONLINE,
    },
    "arow": {
        **_FEATURES,
        "variance": Parameter(1.0, "Each weight's variance at the start.", least=1e-11),
        "gamma": Parameter(1.0, "How much a change of the weights costs, against the loss.", least=1e-11),
        **_ONLINE,
    },
}
LONG_NAMES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}


def algorithm_named(name: str) -> str:
    """Return an algorithm's key in ALGORITHMS, given its short or long name."""
    short = LONG_NAMES.get(str(name).lower(), str(name).lower())
    if short not in ALGORITHMS:
        raise OptionError(f"the algorithm must be one of {', '.join(ALGORITHMS)}, not {name!r}")
    return short


def parameter_named(algorithm: str, name: str) -> Parameter:
    if name not in ALGORITHMS[algorithm]:
        raise OptionError(f"{algorithm} has no parameter {name!r}; it has {', '.join(ALGORITHMS[algorithm])}")
    return ALGORITHMS[algorithm][name]


def converted(algorithm: str, name: str, value: Any) -> Value:
    """Return the value in the parameter's type. Where CRFsuite would take a word for 0, this refuses it."""
    value_type = type(parameter_named(algorithm, name).default)
    try:
        result: Value = str(value) if value_type is str else value_type(float(value))
    except (TypeError, ValueError, OverflowError):
        raise OptionError(f"the parameter {name} must be a number, not {value!r}") from None
    return result


def settings_of(algorithm: str, given: Mapping[str, Any]) -> Settings:
    """Return the settings that an algorithm and its parameters amount to.

    `given` has only the parameters that were set.
    """
    values = {name: parameter.default for name, parameter in ALGORITHMS[algorithm].items()} | dict(given)
    _check_ranges(ALGORITHMS[algorithm], values)
    # A positive minimum also drops the unseen combinations, whose frequency is 0.
    min_frequency = float(values["feature.minfreq"])
    sparsity = Sparsity(
        nodes=min_frequency > 0 or not values["feature.possible_states"],
        edges=min_frequency > 0 or not values["feature.possible_transitions"],
        min_total=min_frequency,
    )
    if algorithm in ("lbfgs", "l2sgd"):
        return Settings(
            learner="auto" if algorithm == "lbfgs" else "sgd",  # "auto" is the fastest way to that optimum.
            sparse=sparsity,
            l1=given.get("c1") or None,
            l2=2 * float(values["c2"]),
            iterations=given.get("max_iterations") or None,
            tolerance=given.get("delta") if algorithm == "lbfgs" else None,
        )
    return replace(
        _online_settings(algorithm, values),
        sparse=sparsity,
        iterations=max(int(values["max_iterations"]), 1),
        tolerance=float(values["epsilon"]),
    )


def asks_for_no_pass(algorithm: str, given: Mapping[str, Any]) -> bool:
    """Whether the model is to be left untrained. Only to L-BFGS does a limit of 0 mean no limit."""
    return algorithm != "lbfgs" and given.get("max_iterations") == 0


def _check_ranges(parameters: Mapping[str, Parameter], values: Mapping[str, Any]) -> None:
    """Refuse a value that is out of range, unless its parameter has no effect here."""
    for name, (_, effect, least, most) in parameters.items():
        if effect != NO_EFFECT and not least <= values[name] <= most:
            raise OptionError(f"the parameter {name} must be from {least:g} to {most:g}, not {values[name]}")


def _online_settings(algorithm: str, values: Mapping[str, Any]) -> Settings:
    if algorithm == "ap":
        return Settings(learner="perceptron")
    if algorithm == "arow":
        return Settings(learner="arow", variance=values["variance"], gamma=values["gamma"])
    return Settings(
        learner="pa",
        l2=1 / values["c"],
        pa_type=values["type"],
        error_sensitive=values["error_sensitive"],
        averaging=values["averaging"],
    )
