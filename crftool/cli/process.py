"""The running of a command as a process, in which an error becomes one line and an exit status."""

import contextlib
import errno
import gc
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from typing import NoReturn

import click

from crftool.base import mapped_file
from crftool.base.errors import CrftoolError
from crftool.base.safe_text import printable
from crftool.cli import signals

BROKEN_PIPE = 141  # the status that a shell reports after SIGPIPE
GC_THRESHOLD = 200_000  # allocations between garbage collections


class _MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        _say(prefix + printable(record.getMessage()))


def _say(line: str) -> None:
    with contextlib.suppress(OSError):  # If nobody reads the messages, the work goes on.
        print(line, file=sys.stderr)


def run(command: click.Command, arguments: Sequence[str]) -> int:
    """Run a command with its messages on standard error, and return the exit status."""
    logger = logging.getLogger("crftool")
    handler = _MessageHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    if not arguments and isinstance(command, click.Group):
        arguments = ["--help"]
    try:
        _check_repeats(command, list(arguments))
        with command.make_context(command.name, list(arguments)) as context:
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
        cause = error.strerror or str(error)
        if error.errno == errno.EBADF:
            cause = "standard input or output is closed"
        message = f"{error.filename}: {cause}" if error.filename else cause
        status = 1
    except MemoryError:
        message, status = "out of memory; use shorter sentences, a smaller model or less data", 1
    finally:
        logger.removeHandler(handler)
    _say(f"{command.name}: error: {printable(message)}")
    return status


def run_and_exit(command: click.Command) -> NoReturn:
    """Run a command with this process's arguments, and exit without Python's usual clean-up."""
    # Reading a corpus makes a great many objects and no garbage; and BLAS threads would only compete.
    gc.set_threshold(GC_THRESHOLD)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signals.treat_all_like_ctrl_c()
    _fill_closed_streams()
    status = run(command, sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    mapped_file.release_all()
    # An orderly exit would wait for threads that are still in a kernel, and free every object in turn.
    os._exit(status)


def _fill_closed_streams() -> None:
    """Open the null device in place of each standard stream that is closed.

    Otherwise the next file to be opened would take the stream's number, and get what is meant for it. Input
    and output are opened the wrong way round, so that using them is still an error. Messages go nowhere.
    """
    for name, mode, access in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def _check_repeats(command: click.Command, arguments: list[str]) -> None:
    """Refuse an option that is given twice, since click would drop all but its last value.

    CRF++ drops them too, so its commands only warn.
    """
    context = click.Context(command, info_name=command.name, **command.context_settings)
    subcommand = None
    if isinstance(command, click.Group):
        subcommand = command.get_command(context, arguments[0])
    if subcommand:
        context = click.Context(subcommand, context, subcommand.name)
    for option, count in _repeats(context.command, arguments[1:] if subcommand else arguments):
        if subcommand:
            raise click.UsageError(
                f"{' / '.join(option.opts)} is given {count} times; give it once.", context
            )
        logging.getLogger(__name__).warning("%s is given %d times; the last counts", option.opts[0], count)


def _repeats(command: click.Command, arguments: list[str]) -> Iterator[tuple[click.Option, int]]:
    """Yield each option whose repetition loses a value, and how often it is given."""
    options = [each for each in command.params if isinstance(each, click.Option)]
    # The arguments are parsed by a copy of the command, whose options keep all their values.
    counters: list[click.Parameter] = []
    for k, option in enumerate(options):
        if option.is_flag:
            counters.append(click.Option([*option.opts, f"given{k}"], count=True))
        else:
            counters.append(click.Option([*option.opts, f"given{k}"], multiple=True))
        if option.secondary_opts:
            counters.append(click.Option([*option.secondary_opts, f"negated{k}"], count=True))
    copy = click.Command(command.name, params=counters, add_help_option=False)
    values = copy.make_context(command.name, list(arguments), resilient_parsing=True).params
    for k, option in enumerate(options):
        given, negated = values[f"given{k}"], values.get(f"negated{k}")
        if option.is_flag and given and negated:
            yield option, given + negated
        elif not option.is_flag and not option.multiple and len(given or ()) > 1:
            yield option, len(given)
