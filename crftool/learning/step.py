"""A finished pass, as people see it."""

from dataclasses import dataclass, replace

from crftool.tagging.evaluation.scores import Scores, merit

# Why a run stopped, unless its learner says.
INTERRUPTED = "interrupted"
OUT_OF_PASSES = "it reached the limit on passes"
OUT_OF_PATIENCE = "the held-out score has not improved for {} passes"


@dataclass(frozen=True)
class Step:
    """--log has the same keys, but `passes` for the number."""

    number: int
    learner: str
    objective: float
    seconds: float  # since the first pass began
    error: float | None = None
    dev_f1: float | None = None
    dev_accuracy: float | None = None

    def with_scores(self, held_out: Scores) -> "Step":
        return replace(self, dev_f1=held_out.f1, dev_accuracy=held_out.accuracy)

    def beats(self, earlier: "Step | None") -> bool:
        """On held-out data. Without any, a later pass is the better."""
        if earlier is None or earlier.dev_accuracy is None or self.dev_accuracy is None:
            return True
        return merit(self.dev_f1, self.dev_accuracy) > merit(earlier.dev_f1, earlier.dev_accuracy)
