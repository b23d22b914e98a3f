"""Choosing a learner and a backend that fit in memory, before any of that memory is taken."""

import logging
from dataclasses import dataclass, field

from crftool.base.arrays import Floats
from crftool.base.errors import OptionError, OutageError, TooLargeError
from crftool.base.machine import format_bytes, memory_within
from crftool.base.safe_text import quoted
from crftool.base.settings import Settings
from crftool.base.threads import Workers
from crftool.learning.backends import Backend, InMemory, backend_of
from crftool.learning.data.task import SUSPICIOUS_LABELS, AnyTask
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.network import costs_by_line, make_network, renumbered
from crftool.learning.objective.loss import Loss
from crftool.learning.pairing import candidate_learners, check_labels
from crftool.model.model import Model
from crftool.model.types.linear import Linear

log = logging.getLogger(__name__)

HEADROOM = 150e6  # the bytes that are set aside for machine code, its linker, and threads
# These count the vectors, each as long as the weights, that a run holds besides its learner's.
RUN_VECTORS = 2  # the starting weights, and the final model's
INITIAL_VECTORS = 4  # the initial model's weights, and up to three sums with them
MAGNITUDE_VECTORS = 2  # the magnitudes and their roots
HELD_OUT_VECTORS = 1  # the best pass's weights
# The dual learner's state grows with the data times L * L. L-BFGS is faster once that state exceeds
# both of these sizes, and twice the memory that L-BFGS takes.
LARGE_STATE_BYTES = 1e9
LARGE_STATE_BYTES_PER_TOKEN = 1_000
LISTING_BYTES = 64  # for each sparse weight, while they are listed for the model
STRING_OVERHEAD_BYTES = 24  # for each attribute, besides its text


@dataclass(frozen=True, eq=False)
class Plan:
    """The layout, backend and learners of a training run, and the memory that it will take."""

    network: Linear
    backend: Backend
    workers: Workers
    magnitudes: Floats | None  # the magnitude of each weight's attribute
    learner: str
    successor: str | None  # the learner that takes over if the first is slow, if one fits
    initial: Floats | None  # the initial model's weights, in their new places
    peak_bytes: int  # the most that the run will take, besides its task

    @property
    def loss(self) -> Loss:
        return self.backend.loss


def make_plan(task: AnyTask, settings: Settings, initial: Model | None, has_held_out: bool = False) -> Plan:
    """Lay out the weights, and choose the fastest learner that fits. Raise a TooLargeError if none does."""
    check_labels(settings, task.data.sizes)
    initial_entries = renumbered(initial, task) if initial else None
    network = make_network(task, settings, initial_entries)
    workers = Workers(settings.thread_count)
    if not network.weight_count:
        raise OptionError("no feature gets a weight; give the tokens some, or lower min_freq")
    first_backend = backend_of(task.data, network, workers)
    vectors = RUN_VECTORS + network.spare_vectors
    if first_backend.magnitudes is not None:
        vectors += MAGNITUDE_VECTORS
    if initial:
        vectors += INITIAL_VECTORS
    if has_held_out:
        vectors += HELD_OUT_VECTORS
    budget = _Budget(available_bytes(settings), 4 * network.size * vectors, _saving_bytes(task, network))

    candidates = _fastest_first(candidate_learners(settings), first_backend, budget)
    backends = [first_backend]
    if isinstance(first_backend, InMemory) and not budget.allows(candidates[0], first_backend):
        backends += first_backend.on_disk_if_smaller(LEARNERS[candidates[0]], budget.left_by_vectors)
    if not (choice := _choose(candidates, backends, budget)):
        raise TooLargeError(_refusal(task, settings, network, backends, budget))

    learner, backend = choice
    peak_bytes = budget.need(learner, backend)
    successor = LEARNERS[learner].successor
    if successor and budget.allows(successor, backend):
        peak_bytes = max(peak_bytes, budget.need(successor, backend))
    else:
        successor = None
    weights = network.place(*initial_entries) if initial_entries else None
    magnitudes = None if backend.magnitudes is None else network.by_weight(backend.magnitudes)
    return Plan(network, backend, workers, magnitudes, learner, successor, weights, peak_bytes)


def available_bytes(settings: Settings) -> int:
    """Return the free bytes, within --memory."""
    return memory_within(settings.memory)


@dataclass(frozen=True)
class _Budget:
    """The bytes that are free, and those that a run needs with each learner and backend."""

    free: int
    vectors: int  # the bytes of the run's own vectors
    saving: int  # the bytes needed to write the model, once the learner's have been freed
    _needs: dict[tuple[str, Backend], int] = field(default_factory=dict)  # Each is estimated only once.

    @property
    def left_by_vectors(self) -> float:
        return self.free - HEADROOM - self.vectors

    def need(self, learner: str, backend: Backend) -> int:
        if (learner, backend) not in self._needs:
            self._needs[learner, backend] = backend.bytes_needed(LEARNERS[learner])
        return self.vectors + max(self._needs[learner, backend], self.saving)

    def allows(self, learner: str, backend: Backend) -> bool:
        return self.need(learner, backend) + HEADROOM <= self.free


def _saving_bytes(task: AnyTask, network: Linear) -> int:
    """Estimate the bytes needed to save the model, which copies attributes and weights in another order."""
    features, structure = task.features, network.structure
    strings = sum(
        len(each.strings.content) + STRING_OVERHEAD_BYTES * len(each)
        for each in (features.nodes, features.edges)
    )
    is_sparse = structure.nodes.is_sparse or structure.edges.is_sparse
    return 2 * strings + (LISTING_BYTES * network.weight_count if is_sparse else 4 * network.size)


def _fastest_first(candidates: list[str], backend: Backend, budget: _Budget) -> list[str]:
    """Return the candidates in order of speed, with L-BFGS first if the dual learner's state is large."""
    if candidates[:2] == ["dual", "lbfgs"]:
        extent = backend.extent
        state = extent.bytes_of(LEARNERS["dual"].state_spec(extent.chain))
        is_bulky = state > LARGE_STATE_BYTES_PER_TOKEN * extent.tokens
        if is_bulky and state > max(LARGE_STATE_BYTES, 2 * budget.need("lbfgs", backend)):
            return ["lbfgs", "dual"]
    return candidates


def _choose(candidates: list[str], backends: list[Backend], budget: _Budget) -> tuple[str, Backend] | None:
    """Return the first learner and backend that fit in memory and on disk, if any do.

    Every backend is tried before the next learner, as the fastest on disk is far faster than the next in
    memory.
    """
    fitting = [(name, backend) for name in candidates for backend in backends if budget.allows(name, backend)]
    for name, backend in fitting:
        try:
            backend.check_space(LEARNERS[name])
            return name, backend
        except OutageError as shortage:
            if (name, backend) == fitting[-1]:
                raise
            log.warning("%s; meanwhile, a slower learner will do", shortage)
    return None


def _refusal(
    task: AnyTask, settings: Settings, network: Linear, backends: list[Backend], budget: _Budget
) -> str:
    """Return the message for a run that does not fit: what it needs, why, and what to try."""
    needed = HEADROOM + min(
        budget.need(name, backend) for name in candidate_learners(settings) for backend in backends
    )
    free = format_bytes(budget.free) + (" of --memory" if settings.memory else "")
    clauses = [f"{network.weight_count:,} weights need about {format_bytes(needed)}, and {free} is free"]
    costliest = sorted(costs_by_line(task, network), key=lambda cost: -cost[2])[:3]
    if costliest:
        lines = (f"{quoted(line.text)} (line {line.number}, {weights:,})" for line, _, weights in costliest)
        clauses.append(f"the lines with the most are {', '.join(lines)}")

    remedies = []
    is_whole = network.structure.pruning is None  # A pruned model is sparse already, and has one learner.
    if is_whole and "sparse" in network.options and not settings.sparse:
        remedies.append("--sparse")
    remedies.append(f"-f {settings.min_count + 2}")
    learners = network.learners if is_whole else ()
    remedies += [f"--learner {name}" for name in learners if budget.allows(name, backends[-1])][:1]
    last = "U lines in place of B lines" if network.structure.chain.per_position else "fewer lines"
    clauses.append(f"try {', '.join(remedies)} or {last}")
    if len(task.labels) > SUSPICIOUS_LABELS:
        clauses.append(f"are the {len(task.labels):,} labels really labels?")
    return "; ".join(clauses)
