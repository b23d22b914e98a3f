"""The report of a finished pass, and the reasons for which a run stops."""

from dataclasses import dataclass, replace

from crftool.tagging.evaluation.scores import Scores, merit

# A run stops for one of these reasons, unless its learner gives another.
INTERRUPTED = "interrupted"
OUT_OF_PASSES = "it reached the limit on passes"
OUT_OF_PATIENCE = "the held-out score has not improved for {} passes"


@dataclass(frozen=True)
class Step:
    """The report of one pass. --log has the same keys, except that it calls the number `passes`."""

    number: int
    learner: str
    objective: float
    seconds: float  # since the first pass began
    error: float | None = None  # the share of tokens that were wrong as the pass met them
    dev_f1: float | None = None
    dev_accuracy: float | None = None

    def with_scores(self, held_out: Scores) -> "Step":
        return replace(self, dev_f1=held_out.f1, dev_accuracy=held_out.accuracy)

    def beats(self, earlier: "Step | None") -> bool:
        """Whether this pass scores higher on held-out data. Without such data, the later pass always wins."""
        if earlier is None or earlier.dev_accuracy is None or self.dev_accuracy is None:
            return True
        return merit(self.dev_f1, self.dev_accuracy) > merit(earlier.dev_f1, earlier.dev_accuracy)
