"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from crftool.errors import CrftoolError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, others: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that the run also uses."""
    target = Path(path)
    if target.is_dir():
        raise CrftoolError(f"{path}: is a folder; give the name of a file")
    if _is_stream(target):
        return
    for other in map(Path, others):
        both_exist = target.exists() and other.exists()
        if target.samefile(other) if both_exist else target.resolve() == other.resolve():
            raise CrftoolError(f"{path}: this run also uses that file; choose another name for the output")
    if target.exists() and not os.access(target, os.W_OK):
        raise CrftoolError(f"{path}: cannot be written (it is read-only); choose another name")
    probe = _temporary_beside(target.resolve())
    try:
        probe.touch(exist_ok=False)
    except OSError as error:
        raise CrftoolError(f"{path}: cannot be written ({error.strerror}); choose another place") from None
    probe.unlink()


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write to a temporary file, which takes the name only once it is safely on disk."""
    if _is_stream(Path(path)):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    temporary = _temporary_beside(target)
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Fill a temporary folder, which takes the name once it is complete. It replaces only an empty one."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise CrftoolError(f"{path}: exists and is not an empty folder; choose another name")
    temporary = _temporary_beside(path.resolve())
    temporary.mkdir()
    try:
        yield temporary
        temporary.replace(path.resolve())
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _is_stream(path: Path) -> bool:
    """Devices, pipes and names of open descriptors are written through, never replaced."""
    return path.exists() and (not path.is_file() or str(path).startswith(("/dev/std", "/dev/fd/")))


def _temporary_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
