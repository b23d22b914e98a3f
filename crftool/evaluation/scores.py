"""What scoring gives."""

from dataclasses import dataclass, field
from typing import Any

CHUNK, TOKEN = "chunk", "token"  # the units that F1 can count


@dataclass(frozen=True)
class Tally:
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

    def as_dict(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **vars(self)}


@dataclass(frozen=True)
class Scores:
    """Shares are fractions. Where every token counts, F1 would only repeat the accuracy, so there is none."""

    sentences: int
    tokens: int  # that were scored
    unknown: int  # tokens that were not, as they have no gold label
    accuracy: float
    unit: str  # CHUNK or TOKEN
    overall: Tally | None
    types: dict[str, Tally] = field(repr=False)

    @property
    def precision(self) -> float | None:
        return self.overall.precision if self.overall else None

    @property
    def recall(self) -> float | None:
        return self.overall.recall if self.overall else None

    @property
    def f1(self) -> float | None:
        return self.overall.f1 if self.overall else None

    @property
    def merit(self) -> tuple[float, float]:
        """By which models are ranked."""
        return self.f1 or 0.0, self.accuracy
