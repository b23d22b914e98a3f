"""Distillation: training a fast model, the student, on the labels that a slow one, the teacher, gives."""

import functools
import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Flags, cut
from crftool.base.errors import InputError
from crftool.base.settings import Settings
from crftool.corpus.notes import announce
from crftool.corpus.open_file import Purpose
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.decoding import can_be_read_again
from crftool.corpus.whole import read_corpus
from crftool.features.placing import placed
from crftool.features.template import Template
from crftool.kernels.runtime.jit import link_eagerly
from crftool.learning.data.loading import Inputs, ReadCorpus
from crftool.learning.data.pool import Pool, columns_for_student, read_labelled, read_pool, split_reading
from crftool.learning.data.teacher_labels import check_options, in_scheme_of
from crftool.learning.pairing import check_request
from crftool.model.model import Model
from crftool.tagging.evaluation.counting import Evaluation
from crftool.tagging.evaluation.scores import Scores
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller

log = logging.getLogger(__name__)

BATCH_TOKENS = 10_000  # A batch is small enough for a slow teacher to show its progress.
HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 500  # sentences

ShowProgress = Callable[[int, int], None]  # It takes the number of tokens done, and their total.


class Report(NamedTuple):
    """How a student compares with its teacher."""

    agreement: Scores  # the student's scores on the held-out sentences, with the teacher's labels as gold
    teacher_speed: float  # in tokens a second
    student_speed: float


class Distiller:
    """One distillation, in three steps.

    Creating it reads and checks the inputs, so that a mistake shows before the teacher's slow work.
    `label_pool` runs the teacher, and gives the inputs to train on with `settings`. `report` judges the
    student that was trained.
    """

    def __init__(self, teacher: Labeller, pool: Pool, inputs: Inputs, settings: Settings) -> None:
        teacher = teacher.retyped(inputs.reading)
        model = teacher.model
        self.settings = replace(settings, classify=settings.classify or model.shape.are_examples)
        check_request(self.settings, has_held_out=inputs.held_out is not None)
        check_options(model.labels, settings, inputs.reading.outside)
        link_eagerly()  # Otherwise the teacher might be timed while its kernels are still interpreted.
        reading, pool_reading = split_reading(inputs.reading, pool, has_labelled=bool(inputs.sources))
        self._teacher = teacher
        self._labelled = read_labelled(model, inputs.sources, reading)
        self._pool, repeats = read_pool(model, pool.sources, pool_reading, self._labelled)
        self._is_held_out = _choose_held_out(len(self._pool), settings.seed)
        self._teacher_speed = math.nan
        if inputs.template:
            _check_template(inputs.template, model, self._pool)
        for source in inputs.held_out or ():
            if not isinstance(source, str) or can_be_read_again(source):
                read_corpus([source], reading.without_columns(), expectation_of(model, Purpose.SCORE))
        vectors = functools.cache(inputs.vectors) if inputs.vectors else None
        self._inputs = replace(inputs, reading=reading, vectors=vectors)
        self._inputs.read_vectors()
        announce(note for part in self._labelled for note in part.notes)
        sizes = f"{len(self._pool):,} sentences and {self._pool.tokens:,} tokens"
        left_out = f", besides {repeats:,} sentences that are repeated or already labelled" if repeats else ""
        log.info("The pool has %s for the teacher to label%s.", sizes, left_out)

    def label_pool(self, show: ShowProgress | None = None) -> Inputs:
        """Have the teacher label each sentence once, and return the inputs of the student's training."""
        self._pool, self._teacher_speed = _timed_labelling(self._teacher, self._pool, show)
        taught = self._pool.subset(np.flatnonzero(~self._is_held_out))
        labelled = in_scheme_of(self._pool, self._labelled, self._teacher.model.labels)
        parts = [replace(part, notes=()) for part in labelled]  # The notes have been announced.
        parts += [taught.between(*extent) for extent in cut(taught.offsets, BATCH_TOKENS)]
        shape = self._teacher.model.shape
        reading = shape.completed(self._inputs.reading)
        shape = replace(
            shape,
            comments=reading.comments,
            overlaps=reading.overlaps or shape.overlaps,
            unknown=reading.unknown,
            types=reading.types,
            rename=reading.rename,
        )
        return replace(self._inputs, already_read=ReadCorpus(parts, shape))

    def report(self, student: Model) -> Report:
        """Score the student against the teacher on the held-out sentences, and time it on the whole pool."""
        pool = self._pool
        labelled, speed = _timed_labelling(Labeller(student), pool)
        held_out = np.flatnonzero(self._is_held_out)
        gold, predicted = pool.subset(held_out), labelled.subset(held_out)
        evaluation = Evaluation.of(self._teacher.model)
        evaluation.add(gold.labels, predicted.labels, gold.offsets)
        return Report(evaluation.scores(), self._teacher_speed, speed)


def _timed_labelling(
    labeller: Labeller, sentences: Sentences, show: ShowProgress | None = None
) -> tuple[Sentences, float]:
    """Return two or more sentences with a model's labels, and its speed in tokens a second.

    The first sentence is a batch of its own and is not timed, since the model loads what it needs then.
    """
    offsets = sentences.offsets
    extents = [(0, 1), *((first + 1, last + 1) for first, last in cut(offsets[1:], BATCH_TOKENS))]
    heads = [head for head, _ in labeller.decoder.heads()]
    found = []
    seconds = []
    for first, last in extents:
        batch = sentences.between(first, last)
        start = time.perf_counter()
        data, _ = labeller.decoder_input(batch.as_examples() if labeller.model.shape.are_examples else batch)
        found.append([head.best_labels(data) for head in heads])
        seconds.append(time.perf_counter() - start)
        if show:
            show(int(offsets[last]), sentences.tokens)
    outer, *inner = (
        Column.of_numbers(head.model.labels.names, np.concatenate(paths))
        for head, paths in zip(heads, zip(*found, strict=True), strict=True)
    )
    labelled = replace(sentences.with_labels(outer), inner=inner[0] if inner else None)
    return labelled, (sentences.tokens - int(offsets[1])) / sum(seconds[1:])


def _choose_held_out(sentences: int, seed: int) -> Flags:
    """Return [S] whether each sentence is held out. At least one is."""
    count = min(math.ceil(HELD_OUT_SHARE * sentences), MOST_HELD_OUT)
    return np.random.default_rng(seed).permutation(sentences) < count


def _check_template(template: Template, teacher: Model, pool: Sentences) -> None:
    """Refuse a template that reads a column which the teacher does not."""
    if extra := placed(template, pool).columns_read - columns_for_student(teacher):
        cause = f"this reads column {min(extra)}, which the teacher does not"
        raise InputError(f"{cause}; leave out those lines, or leave out -t", template.source)
