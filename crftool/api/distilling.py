"""The command `distill` as a Python function."""

from dataclasses import replace
from typing import Any, NamedTuple

from crftool.api.sources import Corpus, sources_of
from crftool.api.tagger import Tagger, labeller_of
from crftool.api.training import program_inputs, reading_and_settings
from crftool.api.vectors import Vectors, vectors_loader
from crftool.base.files import PathLike
from crftool.base.pickles import public
from crftool.learning.data.pool import Pool
from crftool.learning.distillation import Distiller
from crftool.learning.hub_teacher import load_hub_teacher, names_hub_model
from crftool.learning.starting import training_on
from crftool.tagging.evaluation.scores import Scores


@public("crftool")
class Distillation(NamedTuple):
    """The result of `distill`: the student, and how it compares with its teacher."""

    tagger: Tagger
    agreement: Scores  # the student's scores on held-out pool text, with the teacher's labels as gold
    teacher_speed: float  # in tokens a second
    student_speed: float


def distill(
    teacher: Tagger | PathLike,
    pool: Corpus,
    template: PathLike | None = None,
    *,
    corpus: Corpus | None = None,
    text: bool = False,
    dev: Corpus | None = None,
    partial: Corpus | None = None,
    vectors: Vectors | PathLike | None = None,
    **options: Any,
) -> Distillation:
    """Train a model on the teacher's labels for the pool, and on the labelled `corpus`, if any.

    The teacher may also be the name or folder of a Hugging Face token-classification model.
    With `text`, the pool's files have a raw text on each line. Give a program's texts as {"text": ...}.
    Other arguments are as for `train`.
    """
    reading, settings = reading_and_settings(options, partial)
    labelled = [] if corpus is None else corpus
    inputs = program_inputs(labelled, template, reading, vectors_loader(vectors, settings.threads), dev)
    inputs = replace(inputs, corpus=tuple(filter(None, inputs.corpus)))  # An empty list is no source.
    if not isinstance(teacher, Tagger) and names_hub_model(teacher):
        teacher = Tagger(load_hub_teacher(teacher))
    labeller = labeller_of(teacher, reading.encoding)
    distiller = Distiller(labeller, Pool(sources_of(pool), text), inputs, settings)
    with training_on(distiller.label_pool(), distiller.settings) as training:
        student = training.finish().in_hash_order()
    return Distillation(Tagger(student), *distiller.report(student))
