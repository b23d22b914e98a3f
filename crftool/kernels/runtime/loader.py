"""Where a kernel's machine code comes from: the cache, or else our compiler, or else numba's own.

Our compiler runs in a child process, because it alters private parts of numba. If any of that fails, numba
compiles in this process through its public interface, which is slower and keeps nothing.
"""

import functools
import logging
import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from crftool.base.child import Child
from crftool.base.progress import waiting_for
from crftool.kernels.runtime import cache
from crftool.kernels.runtime.machine_code import MachineCode, Processor, link, llvm_lock, own_processor

Arguments = tuple[Any, ...]
FRONT_END = "crftool.kernels.runtime.compiler.front_end:translate"

log = logging.getLogger(__name__)


def _environment() -> dict[str, str]:
    """Return the compiler's environment, without numba's switches except the one that the cache knows of."""
    ours = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    return ours | {"NUMBA_BOUNDSCHECK": str(int(cache.checks_bounds()))}


# Each purpose has a compiler of its own, so that no thread's tagging waits behind other work.
_compilers = {purpose: Child(_environment) for purpose in ("training", "tagging", "background")}
_in_this_process = llvm_lock()


def load(kernel: str, types: object) -> Callable[[Arguments], Any] | None:
    """Return a kernel's machine code for these types if it is compiled already and can be linked."""
    try:
        code = cache.load(kernel, types, own_processor())
        return link(code) if code else None
    except Exception:  # `load_or_compile` meets the same fault, and reports it.
        return None


def load_or_compile(
    kernel: str, types: object, arguments: Arguments, purpose: str
) -> Callable[[Arguments], Any] | None:
    """Return a kernel's machine code for such arguments, or None if ours failed and numba is switched off."""
    if linked := load(kernel, types):
        return linked
    waiting = waiting_for(f"Compiling {kernel.removeprefix('crftool.kernels.').replace(':', '.')}")
    with nullcontext(lambda _: None) if purpose == "background" else waiting as show:
        try:
            with _compilers[purpose].lock:
                if linked := load(kernel, types):  # Another thread may have compiled it meanwhile.
                    return linked
                _announce(cache.is_writable())
                code = translate(kernel, types, own_processor(), purpose, show)
                cache.save(kernel, types, own_processor(), code, cache.folder())
            return link(code)
        except Exception as error:
            log.debug("The compiler failed on %s.", kernel, exc_info=True)
            _warn_of_fallback(str(error).strip().rpartition("\n")[2] or type(error).__name__)
    with _in_this_process:
        from crftool.kernels.runtime.compiler.dispatchers import compile_here

        return compile_here(kernel, arguments)


def translate(
    kernel: str,
    types: object,
    processor: Processor,
    purpose: str = "training",
    show: Callable[[float], None] | None = None,
) -> MachineCode:
    """Compile a kernel for any processor of this architecture."""
    request = kernel, types, processor, cache.version()
    code: MachineCode = _compilers[purpose].call(FRONT_END, *request, on_progress=show)
    return code


@functools.cache
def _announce(is_kept: bool) -> None:
    again = (
        "later runs reuse it" if is_kept else "to keep it, set NUMBA_CACHE_DIR to a folder only you can write"
    )
    log.info("Compiling for this CPU, which takes some seconds; %s.", again)


@functools.cache
def _warn_of_fallback(cause: str) -> None:
    log.warning(
        "numba must compile anew in this process, which can take a minute, because of this: %s", cause
    )
