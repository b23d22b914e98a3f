"""Held-out data, on which a model is scored but not trained: the file of --dev, or a fold."""

from dataclasses import dataclass

from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.features.dataset import Dataset
from crftool.learning.data.task import AnyTask
from crftool.model.model import Model
from crftool.tagging.decoder import Decoder
from crftool.tagging.evaluation.counting import Evaluation
from crftool.tagging.evaluation.scores import Scores


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Held-out sentences as numbers, with their gold labels."""

    data: Dataset
    gold: Column  # A token whose code is UNKNOWN is not scored.
    inner: "HeldOut | None" = None  # the same with the innermost spans as gold, for an inner model

    @classmethod
    def of(cls, sentences: Sentences, task: AnyTask) -> "HeldOut":
        """Encode sentences for the task. They must have their columns where the task's corpus has them."""
        data = task.features.encode(sentences)
        inner = (
            cls(data, known_labels(sentences.innermost(), task.inner.labels.names)) if task.inner else None
        )
        return cls(data, known_labels(sentences, task.labels.names), inner)

    def evaluate(self, model: Model) -> Scores:
        predicted = Column.of_numbers(model.labels.names, Decoder(model).best_labels(self.data))
        evaluation = Evaluation.of(model)
        evaluation.add(self.gold, predicted, self.data.offsets)
        return evaluation.scores()
