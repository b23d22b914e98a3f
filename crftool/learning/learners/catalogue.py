"""The learners. To add one, write its file and name it here, in settings.LEARNERS and in its types."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from crftool.base.settings import Settings
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.learning.mistakes import Rule
from crftool.learning.learners import adam, dual, lbfgs, mistakes, sgd, warp
from crftool.learning.learners.interface import DenseJob, DensePasses, Passes
from crftool.learning.learners.store import Extent, StateSpec


@dataclass(frozen=True)
class Learner:
    """A method, and what it needs. A run uses it only where that is met."""

    learn: Callable[..., Passes]  # takes a Job and, unless it needs the gradient, a Store
    bytes_needed: Callable[[int, Extent], int]  # for that many weights and such a batch, besides `state_spec`
    options: tuple[str, ...]  # of those that not every learner takes
    state_spec: Callable[[Chain], StateSpec] = lambda _: {}  # in the store
    passes: int = 20  # unless --iter says otherwise
    patience: int = 5  # unless --patience does
    needs_gradient: bool = False  # of the whole loss
    needs_best_paths: bool = False  # which a tiled chain cannot give
    needs_whole_labels: bool = False  # it cannot sum over unknown ones
    needs_cold_start: bool = False  # it can begin only at the penalty's anchor
    successor: str | None = None  # takes over if it is slow


@dataclass(frozen=True)
class DenseLearner:
    """A method that trains the dense network, once the attributes' weights are trained."""

    learn: Callable[[DenseJob], DensePasses]
    passes: int  # unless --iter says otherwise


def _by_mistakes(rule_of: Callable[[Settings], Rule], options: tuple[str, ...]) -> Learner:
    return Learner(
        partial(mistakes.learn, rule_of),
        mistakes.bytes_needed,
        options,
        state_spec=mistakes.state_spec,
        needs_best_paths=True,
        needs_whole_labels=True,
    )


LEARNERS = {
    "dual": Learner(
        dual.learn,
        dual.bytes_needed,
        options=("l1", "l2", "tolerance", "lattice"),
        state_spec=dual.state_spec,
        passes=10_000,
        needs_cold_start=True,
        successor="lbfgs",
    ),
    "lbfgs": Learner(
        lbfgs.learn,
        lambda size, _: lbfgs.bytes_needed(size),
        options=("l1", "l2", "tolerance", "lattice"),
        passes=10_000,
        patience=25,
        needs_gradient=True,
    ),
    "sgd": Learner(sgd.learn, sgd.bytes_needed, options=("l1", "l2", "lattice")),
    "mira": _by_mistakes(mistakes.mira, options=("l2",)),
    "pa": _by_mistakes(
        mistakes.passive_aggressive, options=("l2", "tolerance", "pa_type", "error_sensitive", "averaging")
    ),
    "arow": _by_mistakes(mistakes.arow, options=("tolerance", "variance", "gamma")),
    "perceptron": _by_mistakes(mistakes.perceptron, options=("tolerance",)),
    "warp": Learner(warp.learn, warp.bytes_needed, options=(), passes=10, patience=3),
}
DENSE_LEARNERS = {"adam": DenseLearner(adam.learn, passes=16)}
