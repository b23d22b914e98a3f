"""Saving a long run's progress in a file, from which the same run carries on after its process has died.

The file is a ZIP archive of one JSON header and raw arrays: the last pass's weights, the best pass's if they
differ, the learner's own state and that in its store.
"""

import functools
import json
import logging
import os
import shutil
import time
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

from crftool.base.arrays import Array, Floats, zeros
from crftool.base.errors import CrftoolError
from crftool.base.files import PathLike, check_output, create, head_of
from crftool.base.machine import format_bytes
from crftool.learning.learners.interface import Job, LearnerState
from crftool.learning.learners.store import Store, read_into
from crftool.learning.step import Step
from crftool.model.files.archive import first_member_is

log = logging.getLogger(__name__)

HEADER = "crftool-checkpoint.json"
INTERVAL = 180.0  # seconds between saves
MAX_SAVING_SHARE = 0.15  # The interval grows if saving would take a larger share of it than this.


class Snapshot(NamedTuple):
    """A finished pass, and the weights that it left."""

    step: Step
    weights: Floats


class Checkpoint:
    """The checkpoint file of one run. It gets the permissions of the file `model`, if that exists."""

    def __init__(self, path: PathLike, model: PathLike | None = None) -> None:
        self.path = Path(path)
        self._model = model
        # The name is fixed, so that killed runs cannot pile up such files.
        self._unfinished = Path(f"{path}.unfinished")
        self._due = time.monotonic() + INTERVAL
        self._is_ours = False  # whether this run has written the file, or carried on from it
        self._signature: Callable[[], str] = str
        self._header: dict[str, Any] = {}
        if self.path.exists():
            check_output(path)
            if not first_member_is(head_of(path), HEADER):
                raise CrftoolError(f"{path}: exists and is not a checkpoint; move it, or choose another name")

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def open(self, signature: Callable[[], str], learners: Collection[str | None]) -> Step | None:
        """Tie the checkpoint to a run. Return the pass to carry on from, if that run has saved one.

        The run's signature is computed only if there is a file to read or to write.
        """
        self._signature = functools.cache(signature)
        if not self.path.exists():
            return None
        with self._member(HEADER) as member:
            self._header = dict(json.load(member))
        if self._header["signature"] != self._signature():
            log.warning("%s is of other data or options; a long run will replace it", self.path)
            return None
        last = Step(**self._header["last"])
        if last.learner not in learners:
            raise CrftoolError(
                f"{self.path}: needs the learner {last.learner}, which this run would not use;"
                " give it the memory that it had, or delete the file to start again"
            )
        log.info("Carrying on from pass %d, in %s.", last.number, self.path)
        return last

    def save(self, last: Snapshot, best: Snapshot, job: Job, store: Store | None) -> None:
        """Save the last and the best pass, and the learner's state. A failure is only warned of."""
        header = {
            "signature": self._signature(),
            "last": asdict(last.step),
            "best": asdict(best.step),
            "random": job.random.bit_generator.state,
        }
        arrays = {"last": last.weights}
        arrays |= {f"learner/{name}": array for name, array in job.state.arrays.items()}
        if best.step is not last.step:
            arrays["best"] = best.weights
        began = time.monotonic()
        kept_bytes = store.extent.bytes_of(store.state_spec) if store else 0
        try:
            self._unfinished.unlink(missing_ok=True)
            self._check_space(kept_bytes + sum(array.nbytes for array in arrays.values()))
            with create(self._unfinished, self._model, self.path) as file:
                _write(header, arrays, store, file)
                file.flush()
                os.fsync(file.fileno())
            self._unfinished.replace(self.path)
            self._is_ours = True
        except OSError as error:
            log.warning("%s: no checkpoint was saved (%s); training goes on", self.path, error.strerror)
        finally:
            with suppress(OSError):
                self._unfinished.unlink()
        ended = time.monotonic()
        self._due = ended + max(INTERVAL, (ended - began) / MAX_SAVING_SHARE)

    def snapshots(self, size: int) -> tuple[Snapshot, Snapshot]:
        """Return the last and the best pass that were saved, each with its own `size` weights."""
        last, best = (Snapshot(Step(**self._header[name]), zeros(size)) for name in ("last", "best"))
        self._read("last", last.weights)
        self._read("last" if best.step == last.step else "best", best.weights)
        return last, best

    def restore(self, job: Job, store: Store | None) -> Job:
        """Refill the store, and return the job with the learner's saved state and random generator."""
        job.random.bit_generator.state = self._header["random"]
        if store:
            for name in store.state_spec:
                with self._member(f"store/{name}") as member:
                    store.restore(name, member)
        return replace(job, state=LearnerState(lambda name, array: self._read(f"learner/{name}", array)))

    def discard(self) -> None:
        """Delete the checkpoint once the model is saved, unless it belongs to another run."""
        if self._is_ours:
            self.path.unlink(missing_ok=True)
        with suppress(OSError):
            self._unfinished.unlink()

    def _read(self, name: str, array: Array) -> None:
        with self._member(name) as member:
            read_into(array, member)
        self._is_ours = True

    def _check_space(self, size: int) -> None:
        if size > shutil.disk_usage(self.path.absolute().parent).free:
            raise OSError(0, f"it needs {format_bytes(size)}, which is not free")

    @contextmanager
    def _member(self, name: str) -> Iterator[IO[bytes]]:
        """Open a member of the archive, which the caller must read to its end."""
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(name) as member:
                yield member
                if member.read(1):  # Reading past the end also checks the CRC.
                    raise EOFError
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError):
            raise CrftoolError(f"{self.path}: this checkpoint is damaged; delete it to start again") from None


def _write(
    header: Mapping[str, Any], arrays: Mapping[str, Array], store: Store | None, file: IO[bytes]
) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(HEADER, json.dumps(header))
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.write(array.reshape(-1).data)
        if store:
            for name in store.state_spec:
                with archive.open(f"store/{name}", "w", force_zip64=True) as member:
                    store.save(name, member)
