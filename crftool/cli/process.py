"""Running a command as a process: errors become one line, and signals an exit status."""

import contextlib
import errno
import gc
import logging
import os
import sys
from collections import Counter
from collections.abc import Sequence
from typing import NoReturn

import click

from crftool.cli import signals
from crftool.errors import CrftoolError
from crftool.safe_text import printable

BROKEN_PIPE = 141


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        _say(prefix + printable(record.getMessage()))


def _say(line: str) -> None:
    with contextlib.suppress(OSError):  # if nobody listens, the work goes on
        print(line, file=sys.stderr)


def run(command: click.Command, arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    logger = logging.getLogger("crftool")
    handler = _Messages()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        _check_repeats(command, list(arguments))
        with command.make_context(command.name, list(arguments) or _help_if_group(command)) as context:
            command.invoke(context)
        sys.stdout.flush()
        return 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except KeyboardInterrupt as interrupt:
        return signals.exit_status(interrupt)
    except BrokenPipeError:
        return BROKEN_PIPE
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else command.name
        message = f"{error.format_message()} See {path} --help."
        status = error.exit_code
    except CrftoolError as error:
        message = str(error)
        status = 1
    except OSError as error:
        cause = (
            "standard input or output is closed"
            if error.errno == errno.EBADF
            else error.strerror or str(error)
        )
        message = f"{error.filename}: {cause}" if error.filename else cause
        status = 1
    except MemoryError:
        message, status = "out of memory; use shorter sentences, a smaller model or less data", 1
    finally:
        logger.removeHandler(handler)
    _say(f"{command.name}: error: {printable(message)}")
    return status


def run_and_exit(command: click.Command) -> NoReturn:
    # Importing numba makes a great many objects and no garbage; and BLAS threads would only compete.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signals.treat_all_like_ctrl_c()
    _fill_closed_streams()
    status = run(command, sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    # An orderly exit would wait for threads that are still in a kernel, and take numba apart piece by piece.
    os._exit(status)


def _fill_closed_streams() -> None:
    """Otherwise the next file to be opened would take a stream's number, and get what is meant for that.

    Input and output stay unusable, so that using them is an error; messages go nowhere.
    """
    for name, mode, access in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def _check_repeats(command: click.Command, arguments: list[str]) -> None:
    """click would drop all but an option's last value. So does CRF++, whose commands therefore only warn."""
    context = click.Context(
        command, info_name=command.name, resilient_parsing=True, **command.context_settings
    )
    chosen = (
        command.get_command(context, arguments[0]) if isinstance(command, click.Group) and arguments else None
    )
    if chosen:
        context = click.Context(chosen, context, chosen.name, resilient_parsing=True)
    _, _, given = context.command.make_parser(context).parse_args(arguments[1:] if chosen else arguments[:])
    for option, count in Counter(given).items():
        if count > 1 and isinstance(option, click.Option) and not option.multiple:
            if option.is_flag and not {*option.secondary_opts} & {*arguments}:
                continue
            if chosen:
                raise click.UsageError(
                    f"{' / '.join(option.opts)} is given {count} times; give it once.", context
                )
            logging.getLogger(__name__).warning(
                "%s is given %d times; the last counts", option.opts[0], count
            )


def _help_if_group(command: click.Command) -> list[str]:
    return ["--help"] if isinstance(command, click.Group) else []
