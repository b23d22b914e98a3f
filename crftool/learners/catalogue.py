"""The learners. To add one, write its file and name it here, in settings.LEARNERS and in its types."""

from collections.abc import Callable
from dataclasses import dataclass

from crftool.learners import dual, lbfgs, mistakes, sgd, warp
from crftool.learners.objective import Objective
from crftool.learners.progress import Passes, Start
from crftool.settings import Settings


@dataclass(frozen=True)
class Learner:
    learn: Callable[[Objective, Settings, Start], Passes]
    memory: Callable[[Objective], int]  # bytes
    options: tuple[str, ...]  # of those that not every learner takes
    passes: int  # unless --iter says otherwise
    patience: int  # unless --patience does
    uses_lattice: bool = True


LEARNERS = {
    "dual": Learner(dual.learn, dual.memory, ("l2", "tolerance", "lattice"), 10_000, 5),
    "lbfgs": Learner(lbfgs.learn, lbfgs.memory, ("l1", "l2", "tolerance", "lattice"), 10_000, 25),
    "sgd": Learner(sgd.learn, sgd.memory, ("l1", "l2", "lattice"), 20, 5),
    "mira": Learner(mistakes.learn, mistakes.memory, ("l2",), 20, 5, uses_lattice=False),
    "perceptron": Learner(mistakes.learn, mistakes.memory, (), 20, 5, uses_lattice=False),
    "warp": Learner(warp.learn, warp.memory, (), 10, 3, uses_lattice=False),
}
