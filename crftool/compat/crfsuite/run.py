"""Training on a trainer's instances, with what CRFsuite tells of each pass."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crftool.base.settings import Settings
from crftool.compat.crfsuite.items import Instances
from crftool.compat.crfsuite.log import Iteration, held_out_scores
from crftool.corpus.labels.label_set import LabelSet
from crftool.learning.data.task import task_of_given
from crftool.learning.learners.convergence import default_tolerance
from crftool.learning.run import Training
from crftool.tagging.decoder import Decoder

LOOSEST_TOLERANCE = 1e-4  # CRFsuite trains closer to the optimum than CRF++ does.


class Run:
    """A training run, which yields CRFsuite's record of each pass.

    As in CRFsuite, held-out data is only scored: it neither stops the run nor picks a pass.
    """

    def __init__(self, instances: Instances, settings: Settings, holdout: int) -> None:
        data, self._held_out = instances.split(holdout)
        if settings.learner == "auto" and settings.tolerance is None:
            settings = replace(settings, tolerance=min(default_tolerance(data, settings), LOOSEST_TOLERANCE))
        task = task_of_given(instances.attributes, LabelSet.plain(list(instances.labels)), data)
        self.training = Training(task, settings)

    def __iter__(self) -> Iterator[Iteration]:
        seconds = 0.0
        for step in self.training:
            weights = self.training.weights
            yield {
                "num": step.number,
                "loss": step.objective,
                "feature_norm": float(np.sqrt(np.einsum("i,i", weights, weights))),
                "active_features": int(np.count_nonzero(weights != 0)),
                "time": step.seconds - seconds,
                **self._scores(),
            }
            seconds = step.seconds

    def _scores(self) -> Iteration:
        if self._held_out is None:
            return {"scores": {}}
        model = self.training.model(prune=False)
        data = self._held_out
        guessed = Decoder(model).best_labels(data)
        return held_out_scores(model.labels.names, data.targets.codes, guessed, data.offsets)
