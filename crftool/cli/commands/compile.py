"""`crftool compile`, which fills the cache of compiled kernels."""

import logging

import click

from crftool.base import progress
from crftool.base.errors import CrftoolError
from crftool.cli import console, options

log = logging.getLogger(__name__)


@click.command("compile")
@click.option("--all", "every_learner", is_flag=True, help="Also every other learner and type of model.")
@options.quiet
def command(every_learner: bool) -> None:
    """Compile for this CPU now, so that no later run has to, and print the cache's folder.

    It covers all tagging, and learn with its default options.

    \b
    Example:
      NUMBA_CACHE_DIR=/opt/cache crftool compile
    """
    from crftool.api.warm_up import warm_up
    from crftool.kernels.runtime import cache

    if not cache.is_writable():
        raise CrftoolError("the cache has no folder that only you can write; name one with NUMBA_CACHE_DIR")
    log.info("Compiling whatever the cache lacks, which may take a minute.")
    progress.log.setLevel(log.getEffectiveLevel())
    console.be_quiet()  # The messages of the warm-up's training runs would only confuse.
    warm_up(every_learner)
    console.write_lines([str(cache.folder())])
