"""Safe output: a file is replaced whole or not at all, and a stream is never truncated."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from crftool.base.errors import CrftoolError

PathLike = str | os.PathLike[str]

DESCRIPTOR = re.compile(r"(?:/dev|/proc/\d+(?:/task/\d+)?)/fd/(\d+)")
MOST_LINKS = 40  # symbolic links that are followed, as in Linux
HEAD_BYTES = 64  # enough to recognise each of our formats
GZIP_MAGIC = b"\x1f\x8b"  # how a gzipped file begins
COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # the module for each suffix
GZIP_LEVEL = 6  # the default of the gzip program
LONGEST_STEM = 50  # characters of a name that its temporary file repeats, so that it is not too long


def check_output(path: PathLike, others: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that the run also uses."""
    target = Path(path)
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        mode = None
    except OSError as error:
        raise CrftoolError(f"{path}: cannot be written ({error.strerror}); choose another name") from None
    if mode is not None and stat.S_ISDIR(mode):
        raise CrftoolError(f"{path}: is a folder; give the name of a file")
    if mode is not None and not stat.S_ISREG(mode):
        return
    for other in map(Path, others):
        both_exist = mode is not None and other.exists()
        is_same = target.samefile(other) if both_exist else _real(target) == _real(other)
        if is_same:
            raise CrftoolError(f"{path}: this run also uses that file; choose another name for the output")
    if is_stream(path):
        return
    if mode is not None and not os.access(target, os.W_OK):
        raise CrftoolError(f"{path}: cannot be written (it is read-only); choose another name")
    probe = _temporary_beside(_real(target))
    try:
        probe.touch(exist_ok=False)
    except OSError as error:
        raise CrftoolError(f"{path}: cannot be written ({error.strerror}); choose another place") from None
    probe.unlink()


def is_stream(path: PathLike) -> bool:
    """Return whether a path names a device, pipe or open descriptor, which is written to and not replaced."""
    return Path(path).exists() and (not Path(path).is_file() or _descriptor_of(path) is not None)


def head_of(path: PathLike) -> bytes:
    """Return the first bytes of the file that writing to the path would replace, if there is one."""
    if not Path(path).is_file() or is_stream(path):
        return b""
    with Path(path).open("rb") as file:
        return file.read(HEAD_BYTES)


def open_in_place(path: PathLike) -> BinaryIO:
    """Open a path for writing, with no temporary file.

    A name such as /dev/stdout continues at its descriptor's position, since opening it would empty its file.
    """
    descriptor = _descriptor_of(path)
    return Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")


@contextmanager
def atomic_write(path: PathLike, like: PathLike | None = None) -> Iterator[BinaryIO]:
    """Write to a temporary file, which takes the name only once it is safely on disk.

    It has the permissions of the file `like` if that exists, or else of the file that it replaces.
    """
    if is_stream(path):
        with open_in_place(path) as stream:
            yield stream
        return
    target = _real(path)
    temporary = _temporary_beside(target)
    try:
        with create(temporary, like, target) as file:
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
def create(path: Path, *like: PathLike | None) -> Iterator[BinaryIO]:
    """Open a new file, with the permissions of the first of the files `like` that exists, if any does."""
    original = next((Path(each) for each in like if each and Path(each).is_file()), None)
    # It starts private, since whoever opened it before its mode was narrowed could go on reading it.
    mode = 0o600 if original else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if original:
            _copy_permissions(original, path)
        yield file


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy a file's mode and group. If the group cannot be copied, the target's own group gains nothing."""
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if status.st_gid != target.stat().st_gid:
        try:
            os.chown(target, -1, status.st_gid)
        except OSError:
            as_for_others = (mode & stat.S_IRWXO) << 3
            mode &= ~stat.S_IRWXG | as_for_others
    target.chmod(mode)


def is_gzip_name(path: PathLike) -> bool:
    return compressor_for(path) == "gzip"


def compressor_for(path: PathLike) -> str | None:
    """Return the name of the module that a file of this name is compressed with, if any."""
    return COMPRESSORS.get(Path(path).suffix.lower())


def unpacked_name(path: PathLike) -> str:
    """Return a file's name in lower case, without any suffix of compression."""
    return (Path(path).stem if compressor_for(path) else Path(path).name).lower()


@contextmanager
def atomic_write_packed(path: PathLike, like: PathLike | None = None) -> Iterator[BinaryIO]:
    """Write a file as `atomic_write` does, and compress it if its name ends in .gz, .bz2 or .xz."""
    name = compressor_for(path)
    with atomic_write(path, like) as file:
        if not name:
            yield file
            return
        module = import_module(name)
        # gzip would record the name and the time, so that equal contents would make different files.
        packer = module.GzipFile("", "wb", GZIP_LEVEL, file, 0) if name == "gzip" else module.open(file, "wb")
        with packer as packed:
            yield packed


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder, which takes the name once it is filled. It replaces only an empty folder."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise CrftoolError(f"{path}: exists and is not an empty folder; choose another name")
    target = _real(path)
    temporary = _temporary_beside(target)
    temporary.mkdir()
    try:
        if target.exists():
            _copy_permissions(target, temporary)
        yield temporary
        with suppress(FileNotFoundError):
            target.rmdir()  # Windows renames nothing onto a folder.
        temporary.rename(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _descriptor_of(path: PathLike) -> int | None:
    """Return the open descriptor that a path names, directly or through links, or else None."""
    link = Path(path)
    for _ in range(MOST_LINKS):
        link = _real(link.parent) / link.name
        if match := DESCRIPTOR.fullmatch(link.as_posix()):
            return int(match[1])
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(path))  # Unlike Path.resolve, this tolerates a loop of links.


def _temporary_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:LONGEST_STEM]}.{os.urandom(4).hex()}.tmp")
