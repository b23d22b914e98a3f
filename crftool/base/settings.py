"""The options of a training run, and the names that any option can take."""

import math
import re
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from crftool.base import limits, machine
from crftool.base.errors import OptionError

TYPES = ("crf", "cnf", "neural", "wsabie")
LEARNERS = ("auto", "dual", "lbfgs", "sgd", "mira", "pa", "arow", "perceptron", "warp")
LATTICES = ("scaled", "logsumexp")
SCHEMES = ("iobes", "none")
PRUNE_BELOW = 0.0085  # the size of the weights that pruning drops, by default
TUNING_FOLDS, REVIEW_FOLDS = 5, 10
SHOWN = 50  # how many disputes or suggestions are given, by default
DISAGREEMENTS = 5  # and how many sentences on which models differ

# Of files. These names are here, and not in corpus/, so that --help need not import numpy.
COLUMNS, CSV, CONLLU, WORD_TAG, SEGMENTED, TEXT = "columns", "csv", "conllu", "word-tag", "segmented", "text"
TOKENS, DOCCANO, PRODIGY, LABEL_STUDIO, BRAT = "tokens", "doccano", "prodigy", "label-studio", "brat"
CRFSUITE = "crfsuite"
FORMATS = (
    *(COLUMNS, CSV, CONLLU, CRFSUITE, WORD_TAG, SEGMENTED, TEXT),
    *(TOKENS, DOCCANO, PRODIGY, LABEL_STUDIO, BRAT),
)
SUGGESTION_FORMATS = (DOCCANO, PRODIGY, LABEL_STUDIO, COLUMNS)  # in which suggestions are written
SAME, JSONL = "same", "jsonl"
OUTPUT_FORMATS = (SAME, COLUMNS, JSONL)  # of tag
NATIVE, CRFPP, CRFPP_TEXT = "native", "crfpp", "crfpp-text"
MODEL_FORMATS = (NATIVE, CRFPP, CRFPP_TEXT, CRFSUITE)  # in which models are saved
TOKENISERS = BY_WORDS, BY_SPACES, BY_CHARACTERS = "words", "spaces", "characters"
SENTENCE_RULES = CUT, WHOLE = "cut", "whole"
OFFSETS = ("code-points", "utf-16", "code-points-lf", "utf-16-lf", "graphemes")
UNLABELLED = AS_OUTSIDE, SKIP = "outside", "skip"
OVERLAPS = ("longest", "shortest")

_CHOICES = {"type": TYPES, "learner": LEARNERS, "lattice": LATTICES, "scheme": SCHEMES}
_REALS = {"l1": 1e12, "l2": 1e12, "tolerance": 1.0, "variance": 1e12, "gamma": 1e12}
_WHOLES = {
    "min_count": (1, math.inf),
    "iterations": (1, math.inf),
    "patience": (1, math.inf),
    "seed": (0, math.inf),
    "threads": (1, limits.THREADS),
    "hidden": (1, limits.UNITS),
    "dim": (1, limits.UNITS),
    "pa_type": (0, 2),
    "shrinking": (1, math.inf),
    "memory": (1, math.inf),
}


@dataclass(frozen=True)
class Sparsity:
    """Which combinations of an attribute with a label, or with a pair of labels, get a weight."""

    nodes: bool = True  # only those that training saw
    edges: bool = True
    min_total: float = 0.0  # seen or not, only those where the attribute's values add up to this much


@dataclass(frozen=True)
class Settings:
    """None stands for an option that was not given, whose value then depends on the others."""

    type: str = "crf"
    learner: str = "auto"
    l1: float | None = None
    l2: float | None = None
    min_count: int = 1
    sparse: bool | Sparsity = False
    iterations: int | None = None
    tolerance: float | None = None
    patience: int | None = None  # passes without a better held-out score
    threads: int | None = None
    memory: int | None = None  # the bytes that the process may hold; may be given as text, such as "4G"
    seed: int = 0
    lattice: str | None = None
    hidden: int | None = None
    dim: int | None = None
    classify: bool = False
    scheme: str | None = None
    anchor: bool | None = None  # the penalty pulls towards the initial model rather than towards zero
    pa_type: int | None = None  # these five are CRFsuite's; see learning/learners/mistakes.py
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    shrinking: int | None = None  # CRF++'s MIRA: in file order, not averaged, and skipping easy sentences

    def __post_init__(self) -> None:
        if isinstance(self.memory, str):
            object.__setattr__(self, "memory", _bytes_in(self.memory))
        for name, value in self.given().items():
            if name in _CHOICES and value not in _CHOICES[name]:
                raise OptionError(f"{option_name(name)} must be one of {', '.join(_CHOICES[name])}")
            if name in _REALS:
                if not (isinstance(value, Real) and 0 <= float(value) <= _REALS[name]):
                    raise OptionError(
                        f"{option_name(name)} must be from 0 to {_REALS[name]:g}, not {value!r}"
                    )
                object.__setattr__(self, name, float(value))  # numpy's numbers could not be saved
            if name in _WHOLES:
                least, most = _WHOLES[name]
                if not (isinstance(value, Integral) and least <= int(value) <= most):
                    bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
                    raise OptionError(f"{option_name(name)} must be a whole number {bounds}, not {value!r}")
                object.__setattr__(self, name, int(value))

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {each.name: (getattr(self, each.name), each.default) for each in fields(self)}
        return {name: value for name, (value, default) in values.items() if value != default}

    @property
    def penalties(self) -> tuple[float, float]:
        """The L1 and L2 coefficients. An L1 penalty that is given alone stands alone."""
        l1 = 0.0 if self.l1 is None else self.l1
        usual_l2 = 0.0 if l1 else 1.0
        return l1, usual_l2 if self.l2 is None else self.l2

    @property
    def thread_count(self) -> int:
        return machine.thread_count(self.threads)

    @property
    def sparsity(self) -> Sparsity:
        return self.sparse if isinstance(self.sparse, Sparsity) else Sparsity(self.sparse, self.sparse)


def whole_number(name: str, value: object, least: int) -> int:
    """An argument from a program."""
    if not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number, and at least {least}")
    return int(value)


def _bytes_in(size: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])(I?)B?", size.upper())
    if not match:
        raise OptionError(f"--memory must be a size such as 600M, 4G or 1.5GiB, not {size!r}")
    number, prefix, is_binary = match.groups()
    return int(float(number) * (1024 if is_binary else 1000) ** (2 + "MGT".index(prefix)))


def option_name(field_name: str) -> str:
    return "--iter" if field_name == "iterations" else "--" + field_name.replace("_", "-")
