"""What a run puts in its checkpoint, and how the same run carries on from there."""

import functools
import logging
from collections.abc import Callable
from dataclasses import asdict

from crftool.base.arrays import Floats, zeros
from crftool.base.errors import CrftoolError
from crftool.learning.checkpoint import Checkpoint
from crftool.learning.learners.interface import Journal, Pass
from crftool.learning.plan import Plan
from crftool.learning.relay import Leg, Relay
from crftool.learning.step import Step

log = logging.getLogger(__name__)


class Bookmark:
    """One run's use of a checkpoint."""

    def __init__(self, checkpoint: Checkpoint, plan: Plan, signature: Callable[[], str]) -> None:
        """The signature is asked for only if there is a file to read or to write."""
        self._checkpoint, self._plan = checkpoint, plan
        self._signature = functools.cache(signature)
        self._header = checkpoint.header()
        self.last: Step | None = None  # the pass to carry on from
        if self._header is None:
            return
        if self._header["signature"] != self._signature():
            log.warning("%s is of other data or options; a long run will replace it", checkpoint.path)
            return
        self.last = Step(**self._header["last"])
        if self.last.learner not in (plan.learner, plan.successor):
            raise CrftoolError(
                f"{checkpoint.path}: needs the learner {self.last.learner}, which this run would not use;"
                " give it the memory that it had, or delete the file to start again"
            )
        log.info("Carrying on from pass %d, in %s.", self.last.number, checkpoint.path)

    def save_if_due(self, leg: Leg, last: Step, finished: Pass, kept: tuple[Step, Floats]) -> None:
        if not self._checkpoint.is_due:
            return
        finished.pause()
        best, best_weights = kept
        header = {
            "signature": self._signature(),
            "last": asdict(last),
            "best": asdict(best),
            "random": leg.job.random.bit_generator.state,
        }
        arrays = {"last": finished.weights}
        arrays |= {f"journal/{name}": array for name, array in leg.job.journal.arrays.items()}
        if best is not last:
            arrays["best"] = best_weights
        self._checkpoint.save(header, arrays, leg.store)

    def resume(self, relay: Relay) -> tuple[Step, Floats]:
        """Begin a leg as it was after the last pass, and return the best pass with its weights."""
        checkpoint, header = self._checkpoint, self._header
        assert header and self.last
        journal = Journal(lambda name, array: checkpoint.restore(f"journal/{name}", array))
        relay.begin(self.last.learner, self._weights("last"), journal)
        relay.leg.job.random.bit_generator.state = header["random"]
        if relay.leg.store:
            checkpoint.restore_store(relay.leg.store)
        best = Step(**header["best"])
        return best, self._weights("last" if best == self.last else "best")

    def _weights(self, name: str) -> Floats:
        weights = zeros(self._plan.network.size)
        self._checkpoint.restore(name, weights)
        return weights
