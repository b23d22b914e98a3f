"""Giving a template its word vectors, and the lines that read their clusters."""

from dataclasses import replace

import numpy as np

from crftool.base.errors import InputError
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.normalisation import normalised_column
from crftool.features.template import Template
from crftool.features.vectors.table import WordVectors
from crftool.kernels.text.strings import ABSENT

# For each number of clusters, this says how many rows away that clustering is read.
# Far words tell little, so coarse clusters are enough for them.
REACH = {64: 3, 128: 5, 256: 2, 512: 3, 1024: 2, 2048: 1}
LINE_NAME = "Ucluster"
USUAL_COVERAGE = 0.5  # If a smaller share of the tokens has a vector, the user is warned.


def with_vectors(
    template: Template, vectors: WordVectors | None, word_column: int, in_context: bool
) -> Template:
    """Return the template with these vectors, and with %cluster lines added unless it has its own."""
    if vectors is None:
        if template.vector_column is not None:
            raise InputError("%cluster needs word vectors; give them with --vectors", template.source)
        return template
    lines = template.lines
    if template.vector_column is None:
        added = enumerate(cluster_lines(word_column, in_context), lines[-1].number + 1)
        lines += Template.of(list(added), template.source).lines
    return replace(template, lines=lines, vectors=vectors.normalised() if template.normalises else vectors)


def cluster_lines(column: int, in_context: bool) -> list[str]:
    """Return the template lines that read a word's clusters and, if `in_context`, those of its neighbours."""
    return [
        f"{LINE_NAME}{count}{row:+}:%cluster[{row},{column},{count}]"
        for count, reach in REACH.items()
        for row in (range(-reach, reach + 1) if in_context else [0])
    ]


def coverage(template: Template, corpus: Sentences) -> tuple[Note, ...]:
    """Return a note on the share of tokens that have a vector, or raise an error if none has.

    With the vectors of another language, a model would only be larger.
    """
    if template.vectors is None or template.vector_column is None:
        return ()
    column = corpus.columns[template.vector_column]
    column = normalised_column(column) if template.normalises else column
    share = float(np.mean(template.vectors.rows_of_column(column) != ABSENT))
    doubt = "are they of the same language, and cut into the same tokens?"
    if not share:
        raise corpus.error(f"the vectors have no word of column {template.vector_column}; {doubt}")
    if share < USUAL_COVERAGE:
        return (Note(f"only {share:.1%} of the tokens have a vector; {doubt}", is_warning=True),)
    return (Note(f"{share:.1%} of the tokens have a vector."),)
