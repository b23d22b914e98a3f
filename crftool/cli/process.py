"""Running a command as a process: errors become one line, and signals an exit status."""

import contextlib
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from crftool.errors import CrftoolError
from crftool.safe_text import printable

INTERRUPTED, BROKEN_PIPE, TERMINATED = 130, 141, 143


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def run(command: click.Command, arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    logger, handler = logging.getLogger("crftool"), _Messages()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with command.make_context(command.name, list(arguments) or _help_if_group(command)) as context:
            command.invoke(context)
        sys.stdout.flush()
        return 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else command.name
        message, status = f"{error.format_message()} See {path} --help.", error.exit_code
    except CrftoolError as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = (
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error),
            1,
        )
    except MemoryError:
        message, status = "out of memory; use shorter sentences, a smaller model or less data", 1
    finally:
        logger.removeHandler(handler)
    print(f"{command.name}: error: {printable(message)}", file=sys.stderr)
    return status


def run_and_exit(command: click.Command) -> NoReturn:
    # Importing numba makes a great many objects and no garbage; and BLAS threads would only compete.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))  # so that temporary files are removed
    try:
        status = run(command, sys.argv[1:])
    except SystemExit:
        status = TERMINATED
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    # An orderly exit would wait for threads that are still in a kernel, and take numba apart piece by piece.
    os._exit(status)


def _help_if_group(command: click.Command) -> list[str]:
    return ["--help"] if isinstance(command, click.Group) else []
