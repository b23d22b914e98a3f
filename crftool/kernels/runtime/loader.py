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
from crftool.kernels.runtime.machine_code import MachineCode, Processor, link, own_processor

Types = tuple[Any, ...]
Linked = Callable[[tuple[Any, ...]], Any]

FRONT_END = "crftool.kernels.runtime.compiler.front_end:translate"

log = logging.getLogger(__name__)


def _environment() -> dict[str, str]:
    """Return the compiler's environment, without numba's switches except the one that the cache knows of."""
    ours = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    return ours | {"NUMBA_BOUNDSCHECK": str(int(cache.checks_bounds()))}


# Training has a compiler of its own, so that no other thread's tagging waits behind it.
_for_training, _for_tagging = Child(_environment), Child(_environment)


def load(kernel: str, types: Types) -> Linked | None:
    """Return a kernel's machine code for these types if it is compiled already and can be linked."""
    try:
        code = cache.load(kernel, types, own_processor())
        return link(code) if code else None
    except Exception:  # `load_or_compile` meets the same fault, and reports it.
        return None


def load_or_compile(kernel: str, types: Types, is_training: bool, is_awaited: bool) -> Linked | None:
    """Return a kernel's machine code for these types, or None if numba is switched off and ours failed."""
    if linked := load(kernel, types):
        return linked
    compiler = _for_training if is_training else _for_tagging
    waiting = waiting_for(f"Compiling {kernel.removeprefix('crftool.kernels.').replace(':', '.')}")
    try:
        with waiting if is_awaited else nullcontext(lambda _: None) as show, compiler.lock:
            if linked := load(kernel, types):  # Another thread may have compiled it meanwhile.
                return linked
            _announce(cache.is_writable())
            code = compiler.call(FRONT_END, kernel, types, own_processor(), on_progress=show)
            cache.save(kernel, types, own_processor(), code, cache.folder())
            return link(code)
    except Exception as error:
        from crftool.kernels.runtime.compiler.dispatchers import public_entry

        log.debug("The compiler failed on %s.", kernel, exc_info=True)
        _warn_of_fallback(str(error).strip().rpartition("\n")[2] or type(error).__name__)
        return public_entry(kernel)


def translate(kernel: str, types: Types, processor: Processor) -> MachineCode:
    """Compile a kernel for any processor of this architecture."""
    code: MachineCode = _for_training.call(FRONT_END, kernel, types, processor)
    return code


@functools.cache
def _announce(is_kept: bool) -> None:
    again = "later runs reuse it" if is_kept else "set NUMBA_CACHE_DIR to keep the result"
    log.info("Compiling for this CPU, which takes some seconds; %s.", again)


@functools.cache
def _warn_of_fallback(cause: str) -> None:
    log.warning("numba must compile anew in each run, which can take a minute, because of this: %s", cause)
