"""Labelled sentences that judge a model without teaching it: the file of --dev, or a fold."""

from dataclasses import dataclass, replace

import numpy as np

from crftool.arrays import Offsets, offsets_of
from crftool.corpus.sentences import Column, Sentences
from crftool.evaluation import Evaluation
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.models.model import Model
from crftool.tagging.decoder import Decoder
from crftool.training.task import Task


@dataclass(frozen=True, eq=False)
class HeldOut:
    data: Dataset
    gold: Column  # a token whose code is UNKNOWN is not scored

    @classmethod
    def of(cls, sentences: Sentences, task: Task) -> "HeldOut":
        if len(sentences.columns) != task.rows.columns:
            raise sentences.error(
                f"expected {task.rows.columns} columns, as in training, found {len(sentences.columns)}"
            )
        sentences = sentences.as_examples() if task.rows.are_examples else sentences
        column = task.rows.label_column_in(sentences)
        sentences.check_filled(column)
        return cls(task.features.encode(sentences), sentences.columns[column])

    def evaluate(self, model: Model) -> Evaluation:
        predicted = Column.of_numbers(model.labels.names, Decoder(model).best_labels(self.data))
        evaluation = Evaluation(by_token=model.rows.are_examples)
        evaluation.add(*_known_only(self.gold, predicted, self.data.offsets))
        return evaluation


def _known_only(gold: Column, predicted: Column, offsets: Offsets) -> tuple[Column, Column, Offsets]:
    """Each run of known tokens stands as a sentence, so that no chunk reaches across a gap."""
    is_known = gold.codes != UNKNOWN
    cuts = np.concatenate([offsets, np.flatnonzero(~is_known)])
    return (
        replace(gold, codes=gold.codes[is_known]),
        replace(predicted, codes=predicted.codes[is_known]),
        np.unique(offsets_of(is_known)[cuts]),
    )
