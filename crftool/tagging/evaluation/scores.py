"""What scoring gives."""

from dataclasses import dataclass, field

from crftool.base.pickles import public

CHUNK, TOKEN = "chunk", "token"  # the units that F1 can count


@public("crftool")
@dataclass(frozen=True)
class Counts:
    """How many chunks or tokens the gold labels have, how many were found, and how many of those rightly."""

    gold: int
    found: int
    correct: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.gold + self.found, 1)


@public("crftool")
@dataclass(frozen=True)
class Scores:
    """Shares are fractions. Where every token counts, F1 would only repeat the accuracy, so there is none."""

    sentences: int
    tokens: int  # that were scored
    unknown: int  # tokens that were not, as they have no gold label
    accuracy: float
    unit: str  # CHUNK or TOKEN
    overall: Counts | None
    types: dict[str, Counts] = field(repr=False)

    @property
    def precision(self) -> float | None:
        return self.overall.precision if self.overall else None

    @property
    def recall(self) -> float | None:
        return self.overall.recall if self.overall else None

    @property
    def f1(self) -> float | None:
        return self.overall.f1 if self.overall else None


def merit(f1: float | None, accuracy: float) -> tuple[float, float]:
    """By which models are ranked."""
    return 0.0 if f1 is None else f1, accuracy
