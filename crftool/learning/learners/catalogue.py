"""The table of learners.

To add one, write its file and name it here, in settings.LEARNERS and in the types of model that it suits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from crftool.base.settings import Settings
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.learning.mistakes import Rule
from crftool.learning.learners import dual, lbfgs, mistakes, pruned_dual, sgd, warp
from crftool.learning.learners.interface import Passes
from crftool.learning.learners.store import Extent, StateSpec


@dataclass(frozen=True)
class Learner:
    """A learning method and its requirements. A run uses it only where they are met."""

    learn: Callable[..., Passes]  # It takes a Job and, unless it needs the gradient, a Store.
    # It returns the memory for that many weights and such a batch, besides that of `state_spec`.
    bytes_needed: Callable[[int, Extent], int]
    options: tuple[str, ...]  # the options that it takes, among those that not every learner does
    state_spec: Callable[[Chain], StateSpec] = lambda _: {}  # the arrays that it keeps in the store
    passes: int = 20  # the default for --iter
    patience: int = 5  # the default for --patience
    needs_gradient: bool = False  # whether it needs the gradient of the whole loss
    needs_best_paths: bool = False  # whether it needs Viterbi, which cannot run on a tiled chain
    needs_whole_labels: bool = False  # whether it is unable to sum over unknown labels
    needs_cold_start: bool = False  # whether it can begin only at the penalty's anchor
    successor: str | None = None  # the learner that takes over if this one is slow


# This trains the dense network, once the attributes' weights are trained.


def _by_mistakes(rule_of: Callable[[Settings], Rule], options: tuple[str, ...]) -> Learner:
    """Return the mistake-driven learner whose rule `rule_of` makes from the settings."""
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
    "pruned dual": Learner(  # This is what `dual` stands for on the pruned lattice.
        pruned_dual.learn,
        pruned_dual.bytes_needed,
        options=("l2", "tolerance", "lattice"),
        state_spec=pruned_dual.state_spec,
        passes=10_000,
        needs_cold_start=True,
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
