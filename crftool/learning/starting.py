"""Turning what a user asks for into a training run that is ready for its first pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crftool.base.settings import Settings
from crftool.corpus.notes import announce
from crftool.learning.data.loading import Inputs, load_task
from crftool.learning.data.task import with_copies
from crftool.learning.large.cluster import connected
from crftool.learning.nested import training_of
from crftool.learning.pairing import check_initial, for_cluster
from crftool.learning.run import Training


@contextmanager
def training_on(inputs: Inputs, settings: Settings, cluster: Any = None) -> Iterator[Training]:
    """Load the inputs, and yield a run on them.

    `cluster` is passed to `connected`, and stays connected until the `with` block ends.
    """
    if cluster is not None:
        settings = for_cluster(settings)
    if inputs.initial:
        check_initial(inputs.initial, settings)
    with connected(cluster, settings.thread_count) as workers:
        task, held_out = load_task(inputs, settings, workers)
        training = training_of(with_copies(task), settings, inputs.initial, held_out)
        announce(training.task.notes)
        yield training
