"""Opening and saving models. To add a format, name it below and in settings.MODEL_FORMATS."""

import gzip
import io
import logging
import os
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from crftool.base import limits
from crftool.base.errors import CrftoolError, InputError, ModelError, OptionError
from crftool.base.files import (
    GZIP_MAGIC,
    HEAD_BYTES,
    PathLike,
    atomic_write,
    atomic_write_packed,
    check_output,
    head_of,
    is_gzip_name,
    is_stream,
)
from crftool.base.machine import format_bytes, free_memory
from crftool.base.settings import CRFPP, CRFPP_TEXT, CRFSUITE, NATIVE
from crftool.model.files import crfpp, crfpp_models, crfsuite, crfsuite_models, native, wapiti
from crftool.model.files.checks import DamageError, damage_if
from crftool.model.model import Model

log = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 22  # A pipe or a gzipped file is read this much at a time.


class ModelReader(NamedTuple):
    """A format of model file: its name in messages, a test of a file's first bytes, and its reader."""

    name: str
    recognise: Callable[[bytes], bool]
    read: Callable[[BinaryIO, str], Model]


READERS = (
    ModelReader("crftool", native.recognise, native.read),
    ModelReader("CRF++", crfpp.is_binary, crfpp_models.read_binary),
    ModelReader("CRF++ text", crfpp.is_text, crfpp_models.read_text),
    ModelReader("Wapiti", wapiti.recognise, wapiti.read),
    ModelReader("CRFsuite", crfsuite.recognise, crfsuite_models.read),
)
WRITERS: dict[str, Callable[[Model, BinaryIO, str | None], None]] = {
    NATIVE: lambda model, file, _: native.write(model, file),
    CRFPP: crfpp_models.write_binary,
    CRFPP_TEXT: crfpp_models.write_text,
    CRFSUITE: crfsuite_models.write,
}


def load_model(path: PathLike, encoding: str = "utf-8") -> Model:
    """Open a model of any format, gzipped or not. The encoding is that of a foreign model's text."""
    with open_model_file(path) as file:
        return _read(file, encoding, path)


@contextmanager
def open_model_file(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a model's file, and refuse what was read if the file was written meanwhile.

    Other tools' formats have no checksum, so halves of two models could pass for one.
    """
    with Path(path).open("rb") as file:
        before = os.fstat(file.fileno())
        try:
            yield file
        finally:
            after = os.fstat(file.fileno())
            has_changed = (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns)
            if has_changed and stat.S_ISREG(after.st_mode):
                raise ModelError(f"{path}: was written to while it was being opened; open it again") from None


def model_of_bytes(data: bytes, encoding: str = "utf-8", source: str = "<bytes>") -> Model:
    file = io.BytesIO(data)
    return _read(io.BufferedReader(file) if data.startswith(GZIP_MAGIC) else file, encoding, source)


def _read(opened: BinaryIO, encoding: str, source: PathLike) -> Model:
    """Return the model in an open file of any format. `source` is the file's name in errors."""
    name = "gzipped"
    try:
        with damage_if(gzip.BadGzipFile, EOFError, zlib.error):
            file = _unpacked(opened) if isinstance(opened, io.BufferedReader) else opened
        head = file.read(HEAD_BYTES)
        file.seek(0)
        for name, recognise, read in READERS:  # noqa: B007
            if recognise(head):
                return read(file, encoding)
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from None
    except (DamageError, InputError) as error:  # An InputError comes from the model's template.
        raise ModelError(
            f"{source}: this {name} model is damaged or cut short ({error}); copy or train it again"
        ) from None
    raise ModelError(f"{source}: is not a crftool, CRF++, Wapiti or CRFsuite model, or its start is damaged")


def _unpacked(file: io.BufferedReader) -> BinaryIO:
    """Return a seekable file of the contents, reading a pipe or a gzipped file into memory."""
    is_packed = file.peek(2).startswith(GZIP_MAGIC)
    if file.seekable() and not is_packed:
        return file
    source = gzip.GzipFile(fileobj=file) if is_packed else file
    whole = io.BytesIO()
    limit = min(limits.PACKED_MODEL_BYTES, free_memory() // 4)
    while block := source.read(BLOCK_BYTES):
        whole.write(block)
        is_first = whole.tell() == len(block)
        if is_first and not _starts_a_model(block):
            break
        if whole.tell() > limit:
            raise ModelError(f"unpacks to more than {format_bytes(limit)}; unpack it to a file first")
    whole.seek(0)
    return whole


def _starts_a_model(head: bytes) -> bool:
    return any(reader.recognise(head[:HEAD_BYTES]) for reader in READERS)


def is_model_file(path: PathLike) -> bool:
    """Whether the path is a file that starts like a model, in any form that `load_model` opens."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file, suppress(gzip.BadGzipFile, EOFError, zlib.error):
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
        return _starts_a_model(source.read(HEAD_BYTES))
    return False


def check_model_output(path: PathLike, others: Iterable[PathLike] = ()) -> None:
    """Refuse an output that would replace anything but a model, so that a slip cannot destroy a corpus."""
    check_output(path, others)
    if head_of(path) and not is_model_file(path):
        raise CrftoolError(f"{path}: exists and is not a model; choose another name, or delete it first")


def save_model(
    model: Model,
    path: PathLike,
    form: str | None = None,
    encoding: str | None = None,
    like: PathLike | None = None,
) -> None:
    """Save a model, with the permissions of the file `like` if given. Without a format, the name decides."""
    form = form or _format_for(model, path)
    if form not in WRITERS:
        raise OptionError(f"the format must be one of {', '.join(WRITERS)}")
    check_model_output(path)
    write = atomic_write_packed if is_gzip_name(path) else atomic_write  # No other kind would open again.
    with write(path, like) as file:
        if is_stream(path) or is_gzip_name(path):  # A writer may seek, which these cannot.
            file.write(model_bytes(model, form, encoding))
        else:
            WRITERS[form](model.in_hash_order(), file, encoding)


def _format_for(model: Model, path: PathLike) -> str:
    """Return CRFsuite's format for a name that ends in .crfsuite, if the model fits it, or else our own."""
    if not os.fspath(path).lower().removesuffix(".gz").endswith(".crfsuite"):
        return NATIVE
    if obstacle := crfsuite_models.obstacle_to_export(model):
        log.warning("%s: is saved in crftool's format, which CRFsuite cannot open: %s.", path, obstacle)
        return NATIVE
    return CRFSUITE


def model_bytes(model: Model, form: str = NATIVE, encoding: str | None = None) -> bytes:
    file = io.BytesIO()
    WRITERS[form](model.in_hash_order(), file, encoding)
    return file.getvalue()
