"""The options that say which labels to choose, and what to print."""

from dataclasses import dataclass

from crftool.base import limits
from crftool.base.errors import OptionError
from crftool.base.settings import JSONL, SAME


@dataclass(frozen=True)
class Request:
    """What to say of each sentence."""

    verbose: int = 0
    paths: int = 0  # n-best
    top: int | None = None
    posterior: bool = False
    constrain: bool = False
    format: str = SAME  # of OUTPUT_FORMATS

    def __post_init__(self) -> None:
        if not 0 <= self.paths <= limits.BEST_PATHS:
            raise OptionError(f"-n must be from 0 to {limits.BEST_PATHS:,}, not {self.paths}")
        choosers = [option for option in (self.paths, self.top, self.posterior) if option]
        if len(choosers) > 1:
            raise OptionError("-n, --top and --posterior each choose the labels; give one of them")

    @property
    def needs_probabilities(self) -> str | None:
        """An option that does."""
        options = {
            "-v": self.verbose > 0,
            "-n": self.paths > 0,
            "--posterior": self.posterior,
            "--format jsonl": self.format == JSONL,
            "--constrain with --top": self.constrain and self.top is not None,
        }
        return next((name for name, is_given in options.items() if is_given), None)

    @property
    def is_bulky(self) -> bool:
        """Its answer may be many times the size of the input."""
        return self.verbose > 1 or self.paths > 1 or (self.top is not None and self.top > 10)
