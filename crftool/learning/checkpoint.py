"""A long run's progress, in a file from which the same run carries on after its process has died.

It is a ZIP file of one JSON header and raw arrays: the last pass's weights, the best pass's if they are
others, the learner's journal and what its store state_spec.
"""

import json
import logging
import os
import shutil
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from crftool.base.arrays import Array
from crftool.base.errors import CrftoolError
from crftool.base.files import PathLike, check_output, create, head_of
from crftool.base.machine import format_bytes
from crftool.learning.learners.store import Store, read_into
from crftool.model.files.archive import first_member_is

log = logging.getLogger(__name__)

HEADER = "crftool-checkpoint.json"
INTERVAL = 180.0  # seconds
MOST_OF_THE_TIME = 0.15  # that saving may take; past it, the interval grows


class Checkpoint:
    def __init__(self, path: PathLike, model: PathLike | None = None) -> None:
        """Its files get the permissions of the file `model`, if that exists."""
        self.path = Path(path)
        self._model = model
        self._unfinished = Path(f"{path}.unfinished")  # a fixed name, so that kills cannot pile them up
        self._due = time.monotonic() + INTERVAL
        self._is_ours = False
        if self.path.exists():
            check_output(path)
            if not first_member_is(head_of(path), HEADER):
                raise CrftoolError(f"{path}: exists and is not a checkpoint; move it, or choose another name")

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, header: Mapping[str, Any], arrays: Mapping[str, Array], store: Store | None) -> None:
        """A failure costs the checkpoint, not the run."""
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
        self._due = ended + max(INTERVAL, (ended - began) / MOST_OF_THE_TIME)

    def header(self) -> dict[str, Any] | None:
        """None if there is no file."""
        if not self.path.exists():
            return None
        with self._member(HEADER) as member:
            return dict(json.load(member))

    def restore(self, name: str, array: Array) -> None:
        with self._member(name) as member:
            read_into(array, member)
        self._is_ours = True

    def restore_store(self, store: Store) -> None:
        for name in store.state_spec:
            with self._member(f"store/{name}") as member:
                store.restore(name, member)

    def discard(self) -> None:
        """Once the model is safe. Another run's stays."""
        if self._is_ours:
            self.path.unlink(missing_ok=True)
        with suppress(OSError):
            self._unfinished.unlink()

    def _check_space(self, size: int) -> None:
        if size > shutil.disk_usage(self.path.absolute().parent).free:
            raise OSError(0, f"it needs {format_bytes(size)}, which is not free")

    @contextmanager
    def _member(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(name) as member:
                yield member
                if member.read(1):  # which also checks its CRC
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
