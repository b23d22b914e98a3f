"""The options of a training run, and the choices and defaults of other options.

The choices are here, rather than beside the code that acts on them, so that --help need not import numpy.
"""

import re
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Annotated, Any

from crftool.base import limits, machine
from crftool.base.errors import OptionError
from crftool.base.option import LEARNING, MODEL, PA_AND_AROW, RUNNING, Option, Range, options_of

TYPES = ("crf", "cnf", "neural", "wsabie")
LEARNERS = ("auto", "dual", "lbfgs", "sgd", "mira", "pa", "arow", "perceptron", "warp")
WHOLE_LATTICES, PRUNED = ("scaled", "logsumexp"), "pruned"
LATTICES = (*WHOLE_LATTICES, PRUNED)
MANY_LABELS = 100  # From this many labels on, the default lattice and the automatic template differ.
SCHEMES = ("iobes", "none")
PRUNE_BELOW = 0.0085  # by default, pruning drops smaller weights than this
# By default, redaction masks a token that is this likely to be inside a span. docs/spans.md says why.
REDACT_FROM = 0.05
TUNING_FOLDS, REVIEW_FOLDS = 5, 10
SHOWN = 50  # how many disputes or suggestions are given, by default
DISAGREEMENTS = 5  # how many sentences on which models differ are given, by default

# These name the formats of files, and the ways to read them.
COLUMNS, CSV, CONLLU, WORD_TAG, SEGMENTED, TEXT = "columns", "csv", "conllu", "word-tag", "segmented", "text"
TOKENS, DOCCANO, PRODIGY, LABEL_STUDIO, BRAT = "tokens", "doccano", "prodigy", "label-studio", "brat"
CRFSUITE, PAIRS, SPACY, STRINGS, PARQUET = "crfsuite", "spacy-pairs", "spacy", "strings", "parquet"
XML, ENAMEX, PUBTATOR, SENTENCE_ROWS, SEQ = "xml", "enamex", "pubtator", "sentence-rows", "seq"
FORMATS = (
    *(COLUMNS, CSV, CONLLU, CRFSUITE, WORD_TAG, SENTENCE_ROWS, SEQ, SEGMENTED, TEXT, PARQUET),
    *(TOKENS, DOCCANO, PRODIGY, LABEL_STUDIO, PAIRS, STRINGS, BRAT, SPACY, XML, ENAMEX, PUBTATOR),
)
SUGGESTION_FORMATS = (DOCCANO, PRODIGY, LABEL_STUDIO, COLUMNS)  # in which suggestions are written
SAME, JSONL, HTML = "same", "jsonl", "html"
OUTPUT_FORMATS = (SAME, COLUMNS, JSONL, HTML)  # of tag
NATIVE, CRFPP, CRFPP_TEXT = "native", "crfpp", "crfpp-text"
MODEL_FORMATS = (NATIVE, CRFPP, CRFPP_TEXT, CRFSUITE)  # in which models are saved
TOKENISERS = BY_WORDS, BY_SPACES, BY_CHARACTERS = "words", "spaces", "characters"
SENTENCE_RULES = CUT, WHOLE = "cut", "whole"
OFFSETS = ("code-points", "utf-16", "code-points-lf", "utf-16-lf", "graphemes")
UNLABELLED = AS_OUTSIDE, SKIP = "outside", "skip"
OVERLAPS = ("longest", "shortest")

_COUNT = Range(int, 1)
_UNITS = Range(int, 1, limits.UNITS)
_COEFFICIENT = Range(float, 0, 1e12)


def type_with_encoder(given: str) -> str:
    """Return the type of model that a run with an encoder trains, where the options give that type."""
    if given not in ("crf", "neural"):
        raise OptionError(
            f"--encoder trains a neural model, so it does not suit --type {given}; leave that out"
        )
    return "neural"


def _parse_size(size: object) -> object:
    """Return the bytes in a size such as "4G". Anything other than text is returned as it is."""
    if not isinstance(size, str):
        return size
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])(I?)B?", size.upper())
    if not match:
        raise OptionError(f"--memory must be a size such as 600M, 4G or 1.5GiB, not {size!r}")
    number, prefix, is_binary = match.groups()
    kilo = 1024 if is_binary else 1000
    return int(float(number) * kilo ** {"M": 2, "G": 3, "T": 4}[prefix])


@dataclass(frozen=True)
class Sparsity:
    """The rule for which combinations of an attribute with a label, or a label pair, get a weight."""

    nodes: bool = True  # only those that training saw
    edges: bool = True
    min_total: float = 0.0  # seen or not, only those where the attribute's values add up to this much


@dataclass(frozen=True)
class Settings:
    """The options of a training run. None means not given: the value then depends on the other options."""

    type: Annotated[str, Option(MODEL, choices=TYPES, show_default=True)] = "crf"
    learner: Annotated[str, Option(LEARNING, choices=LEARNERS, show_default=True)] = "auto"
    l1: Annotated[
        float | None, Option(MODEL, "The L1 penalty, which makes a small model.", range=_COEFFICIENT)
    ] = None
    l2: Annotated[
        float | None,
        Option(MODEL, "The L2 penalty, CRF++'s 1/C.  [default: 1, or 0 with --l1]", range=_COEFFICIENT),
    ] = None
    min_count: Annotated[
        int, Option(MODEL, "Drop attributes seen fewer times.", "N", range=_COUNT, short_flag="-f")
    ] = 1
    sparse: Annotated[
        bool | Sparsity,  # A program may give the rule in full.
        Option(MODEL, "Keep weights only for what occurs in training."),
    ] = False
    augment: Annotated[
        int | None,
        Option(
            LEARNING,
            "Add N copies of each sentence, with its names swapped.  [default: 0, or up to 3 with --encoder"
            " and in distill]",
            "N",
            range=Range(int, 0, limits.COPIES),
        ),
    ] = None
    iterations: Annotated[
        int | None, Option(LEARNING, "The most passes over the data.", "N", range=_COUNT)
    ] = None
    tolerance: Annotated[
        float | None,
        Option(LEARNING, "Stop when the objective settles to within this share.", range=Range(float, 0, 1)),
    ] = None
    patience: Annotated[
        int | None, Option(LEARNING, "Stop after N passes without a better --dev score.", "N", range=_COUNT)
    ] = None
    threads: Annotated[
        int | None, Option(RUNNING, "[default: the CPUs available]", "N", range=Range(int, 1, limits.THREADS))
    ] = None
    memory: Annotated[
        int | None,  # the bytes that the process may hold
        Option(
            RUNNING,
            "Such as 4G; what does not fit goes to disk.  [default: all that is free]",
            "SIZE",
            range=_COUNT,
            parse=_parse_size,
        ),
    ] = None
    seed: Annotated[int, Option(LEARNING, range=Range(int, 0), show_default=True)] = 0
    lattice: Annotated[
        str | None, Option(LEARNING, "[default: scaled, or pruned with many labels]", choices=LATTICES)
    ] = None
    parts: Annotated[
        bool | None,
        Option(MODEL, "Share weights among labels through their parts.  [default: on the pruned lattice]"),
    ] = None
    hidden: Annotated[
        int | None, Option(MODEL, "Units of --type neural.  [default: 32, 192 or 384]", "K", range=_UNITS)
    ] = None
    dim: Annotated[
        int | None, Option(MODEL, "Dimensions of --type wsabie.  [default: 64]", "D", range=_UNITS)
    ] = None
    classify: Annotated[bool, Option(MODEL, "Take every row as an example of its own.")] = False
    scheme: Annotated[
        str | None, Option(MODEL, "Train on richer chunk labels; or ban no sequence.", choices=SCHEMES)
    ] = None
    anchor: Annotated[
        bool | None,
        Option(
            MODEL,
            "Pull weights towards the --init model's, not towards zero.  [default: if the corpus is new]",
        ),
    ] = None
    # The next five are CRFsuite's options; see learning/learners/mistakes.py.
    pa_type: Annotated[
        int | None,
        Option(
            PA_AND_AROW,
            "pa's steps: whole, bounded or shortened.  [default: 1]",
            "0|1|2",
            range=Range(int, 0, 2),
        ),
    ] = None
    error_sensitive: Annotated[bool | None, Option(PA_AND_AROW, "pa's margin grows with errors.")] = None
    averaging: Annotated[bool | None, Option(PA_AND_AROW, "pa gives the mean of its weights.")] = None
    variance: Annotated[
        float | None,
        Option(PA_AND_AROW, "Of each of arow's weights, at the start.  [default: 1]", range=_COEFFICIENT),
    ] = None
    gamma: Annotated[
        float | None,
        Option(PA_AND_AROW, "What a change of weights costs arow.  [default: 1]", range=_COEFFICIENT),
    ] = None
    # This is crf_learn's -H. It selects CRF++'s MIRA: in file order, not averaged, skipping easy sentences.
    shrinking: Annotated[int | None, Option(range=_COUNT)] = None

    def __post_init__(self) -> None:
        options = options_of(Settings)
        for name, value in self.given().items():
            object.__setattr__(self, name, options[name].checked(option_name(name), value))

    def given(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        changed = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return {name: getattr(self, name) for name in changed}

    @property
    def penalties(self) -> tuple[float, float]:
        """The L1 and L2 coefficients. L2 defaults to 0 if there is an L1 penalty, and otherwise to 1."""
        l1 = 0.0 if self.l1 is None else self.l1
        default_l2 = 0.0 if l1 else 1.0
        return l1, default_l2 if self.l2 is None else self.l2

    @property
    def thread_count(self) -> int:
        return machine.thread_count(self.threads)

    @property
    def sparsity(self) -> Sparsity:
        return self.sparse if isinstance(self.sparse, Sparsity) else Sparsity(self.sparse, self.sparse)


def whole_number(name: str, value: object, least: int) -> int:
    """Return an argument of the Python API as an int, or raise an error that names it."""
    if not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number, and at least {least}")
    return int(value)


def option_name(field_name: str) -> str:
    """Return the command-line flag of a field of `Settings` or `Reading`."""
    return "--iter" if field_name == "iterations" else "--" + field_name.replace("_", "-")
