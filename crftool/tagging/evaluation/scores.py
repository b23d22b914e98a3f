"""The results of scoring a model."""

from dataclasses import astuple, dataclass, field

from crftool.base.pickles import public

CHUNK, TOKEN = "chunk", "token"  # the units that F1 can count


@public("crftool")
@dataclass(frozen=True)
class Counts:
    """The numbers of chunks or tokens that the gold labels have, that were found, and that are correct."""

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
    """A model's scores on a corpus, as fractions from 0 to 1.

    Where F1 would count every token it would only repeat the accuracy, so `overall` is None, and so are
    precision, recall and F1.
    """

    sentences: int
    tokens: int  # the tokens that were scored
    unknown: int  # the tokens that were not scored, as they have no gold label
    accuracy: float
    unit: str  # CHUNK or TOKEN
    overall: Counts | None
    types: dict[str, Counts] = field(repr=False)  # the counts of each type of chunk, or of each label

    @property
    def precision(self) -> float | None:
        return self.overall.precision if self.overall else None

    @property
    def recall(self) -> float | None:
        return self.overall.recall if self.overall else None

    @property
    def f1(self) -> float | None:
        return self.overall.f1 if self.overall else None

    def as_table(self) -> str:
        """Return the scores as a table in HTML."""
        from crftool.tagging.output import page

        counts = [*self.types.items(), *([("overall", self.overall)] if self.overall else [])]
        rows = [
            [name, *(f"{100 * x:.2f}" for x in (own.precision, own.recall, own.f1)), *map(str, astuple(own))]
            for name, own in counts
        ]
        headings = [self.unit, "precision", "recall", "F1", "gold", "found", "correct"]
        return page.table(
            headings, rows, f"{self.accuracy:.2%} of {self.tokens:,} tokens have the right label."
        )

    def _repr_html_(self) -> str:
        from crftool.tagging.output import page

        return page.in_notebook(self.as_table())


def merit(f1: float | None, accuracy: float) -> tuple[float, float]:
    """Return the key by which models are ranked: F1 first, and then accuracy."""
    return (0.0 if f1 is None else f1), accuracy
