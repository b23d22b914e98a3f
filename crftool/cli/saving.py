"""Saving a run's model, so that no signal or failure loses the work."""

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from crftool.cli import signals
from crftool.cli.following import follow
from crftool.errors import OutageError
from crftool.settings import NATIVE
from crftool.system.files import is_stream

if TYPE_CHECKING:
    from crftool.models.model import Model
    from crftool.training.run import Training

log = logging.getLogger(__name__)


@contextmanager
def keeping_the_work(
    training: "Training", path: str, save: Callable[[], None], form: str = NATIVE
) -> Iterator[None]:
    """Call `save` at the end, whatever signal comes meanwhile. After an earlier one, save the last pass.

    Likewise if a disk or a cluster fails.
    """
    from crftool.model_files.catalogue import save_model

    is_saved = False
    try:
        yield
        with signals.put_off():
            save()
            is_saved = True
    except (KeyboardInterrupt, OutageError):
        if training.kept and not is_saved:
            with signals.put_off():
                save_model(training.model(), f"{path}.interrupted", form, like=path)
                log.warning("interrupted; saved pass %d as %s.interrupted", training.kept.number, path)
        raise


def train_and_save(training: "Training", path: str, log_path: str | None = None) -> "Model":
    """Showing each pass, and with a checkpoint beside the model until that is safe."""
    from crftool.model_files.catalogue import save_model
    from crftool.training.checkpoint import Checkpoint

    checkpoint = None if is_stream(path) else Checkpoint(f"{path}.checkpoint", model=path)
    if checkpoint:
        training.use_checkpoint(checkpoint)
    trained = functools.cache(training.model)
    with keeping_the_work(training, path, lambda: save_model(trained(), path)):
        follow(training, log_path)
    if checkpoint:
        checkpoint.discard()
    return trained()
