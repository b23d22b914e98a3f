"""The options that say which labels to choose, and what to print."""

from dataclasses import dataclass

from crftool.base import limits
from crftool.base.errors import OptionError
from crftool.base.option import Range
from crftool.base.settings import HTML, JSONL, SAME

BULKY_TOP = 10  # More labels than this for each token make the output bulky.


def checked_threshold(threshold: float) -> float:
    return Range(float, limits.LOWEST_THRESHOLD, 1).checked("--threshold", threshold)


@dataclass(frozen=True)
class Request:
    """The options of tagging, which say what to report of each sentence."""

    verbose: int = 0
    paths: int = 0  # how many of the best paths to give
    top: int | None = None  # how many of each token's best labels to give
    posterior: bool = False
    constrain: bool = False
    format: str = SAME  # one of OUTPUT_FORMATS
    threshold: float | None = None  # the least probability of a span, or of a masked token
    redact: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.paths <= limits.BEST_PATHS:
            raise OptionError(f"-n must be from 0 to {limits.BEST_PATHS:,}, not {self.paths}")
        choosers = [option for option in (self.paths, self.top, self.posterior) if option]
        if len(choosers) > 1:
            raise OptionError("-n, --top and --posterior each choose the labels; give one of them")
        if self.threshold is not None:
            checked_threshold(self.threshold)
        if self.format == HTML and (self.paths or self.top or self.verbose):
            raise OptionError(
                "--format html shows spans with their probabilities; leave out -v, -n and --top"
            )
        if self.redact and (choosers or self.verbose or self.format != SAME):
            raise OptionError(
                "--redact writes only the text; leave out -v, -n, --top, --posterior and --format"
            )

    @property
    def needs_probabilities(self) -> str | None:
        """The name of a given option that needs probabilities, or None if none does."""
        options = {
            "-v": self.verbose > 0,
            "-n": self.paths > 0,
            "--posterior": self.posterior,
            "--threshold": self.threshold is not None,
            "--redact": self.redact,
            "--format jsonl": self.format == JSONL,
            "--constrain with --top": self.constrain and self.top is not None,
        }
        return next((name for name, is_given in options.items() if is_given), None)

    @property
    def ranks(self) -> int:
        """How many of the best paths or labels are asked for."""
        return self.top or self.paths

    @property
    def is_bulky(self) -> bool:
        """Whether the output may be many times the size of the input."""
        return self.verbose > 1 or self.paths > 1 or (self.top is not None and self.top > BULKY_TOP)
