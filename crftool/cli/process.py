"""Running a command as a process: errors become one line, and signals an exit status."""

import contextlib
import errno
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from crftool.base import mapped_file
from crftool.base.errors import CrftoolError
from crftool.base.safe_text import printable

ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
INSISTENT = 3  # that many in a row end even what must not be interrupted


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


def exit_status(interrupt: KeyboardInterrupt) -> int:
    return 128 + (interrupt.number if isinstance(interrupt, Interrupted) else signal.SIGINT)


def _heeded() -> list[int]:
    """Less those that the parent told us to ignore, as nohup does."""
    return [number for number in ENDING if signal.getsignal(number) is not signal.SIG_IGN]


def treat_all_like_ctrl_c() -> None:
    def interrupt(number: int, _: Any) -> NoReturn:
        raise Interrupted(number)

    for number in _heeded():
        signal.signal(number, interrupt)


@contextmanager
def put_off() -> Iterator[None]:
    """A signal that arrives within takes effect at the end."""
    arrived: list[int] = []

    def note(number: int, _: Any) -> None:
        arrived.append(number)
        if len(arrived) >= INSISTENT:
            raise Interrupted(number)

    numbers = _heeded() if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if arrived:
        raise Interrupted(arrived[0])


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
        return exit_status(interrupt)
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
    treat_all_like_ctrl_c()
    _fill_closed_streams()
    status = run(command, sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    mapped_file.release_all()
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
    """Refuse an option that is given twice, since click would drop all but its last value.

    CRF++ drops them too, so its commands only warn.
    """
    context = click.Context(command, info_name=command.name, **command.context_settings)
    chosen = (
        command.get_command(context, arguments[0]) if isinstance(command, click.Group) and arguments else None
    )
    if chosen:
        context = click.Context(chosen, context, chosen.name)
    for option, count in _repeats(context.command, arguments[1:] if chosen else arguments):
        if chosen:
            raise click.UsageError(
                f"{' / '.join(option.opts)} is given {count} times; give it once.", context
            )
        logging.getLogger(__name__).warning("%s is given %d times; the last counts", option.opts[0], count)


def _repeats(command: click.Command, arguments: list[str]) -> Iterator[tuple[click.Option, int]]:
    """Yield each option whose repetition loses a value, and how often it is given."""
    options = [each for each in command.params if isinstance(each, click.Option)]
    # The arguments are parsed by a twin of the command, whose options keep all their values.
    twins: list[click.Parameter] = []
    for k, option in enumerate(options):
        if option.is_flag:
            twins.append(click.Option([*option.opts, f"given{k}"], count=True))
        else:
            twins.append(click.Option([*option.opts, f"given{k}"], multiple=True))
        if option.secondary_opts:
            twins.append(click.Option([*option.secondary_opts, f"negated{k}"], count=True))
    twin = click.Command(command.name, params=twins, add_help_option=False)
    values = twin.make_context(command.name, list(arguments), resilient_parsing=True).params
    for k, option in enumerate(options):
        given, negated = values[f"given{k}"], values.get(f"negated{k}")
        if option.is_flag and given and negated:
            yield option, given + negated
        elif not option.is_flag and not option.multiple and len(given or ()) > 1:
            yield option, len(given)


def _help_if_group(command: click.Command) -> list[str]:
    return ["--help"] if isinstance(command, click.Group) else []
