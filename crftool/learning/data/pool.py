"""Reading the files of a distillation, and fitting them all to the teacher's columns.

The *pool* is the unlabelled text that the teacher will label.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import grouped
from crftool.base.errors import InputError
from crftool.base.settings import COLUMNS, TEXT
from crftool.corpus.guesses.unknown import unknown_markers
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import Purpose
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import NONE, RARE_BLANK, Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.whole import joined, read_parts
from crftool.learning.data.teacher_labels import check_types
from crftool.model.model import Model
from crftool.tagging.fit import check_gold, expectation_of, fitted

FEWEST_SENTENCES = 2  # one to learn from, and one to hold out


class Pool(NamedTuple):
    """The sources of the unlabelled text."""

    sources: Sequence[Source]
    is_text: bool = False  # They have a raw text on each line.


def split_reading(reading: Reading, pool: Pool, has_labelled: bool) -> tuple[Reading, Reading]:
    """Return the options for reading the labelled files, and those for reading the pool.

    Raw text can only be the pool. A label column that is named is that of the labelled files, if any.
    """
    for_labelled = replace(
        reading,
        input_format=None if reading.input_format == TEXT else reading.input_format,
        label_column=None if reading.label_column == NONE else reading.label_column,
    )
    for_pool = replace(
        reading,
        input_format=TEXT if pool.is_text else reading.input_format,
        label_column=None if has_labelled and for_labelled.label_column else reading.label_column,
        partial=(),
    )
    return for_labelled, for_pool


def read_labelled(teacher: Model, sources: Sequence[Source], reading: Reading) -> list[Sentences]:
    """Return the labelled files in the teacher's columns, after checking that they have its types."""
    parts = []
    # The pool's labels from a flat teacher would teach the student that nothing nests.
    expected = replace(expectation_of(teacher, Purpose.LEARN), takes_overlaps=teacher.inner is not None)
    for part in read_parts(sources, reading, expected):
        check_gold(teacher, part)
        moved = _in_teachers_columns(teacher, part).with_labels(_with_rare_blanks(teacher, part))
        inner = part.inner and _with_rare_blanks(teacher, part.innermost())
        parts.append(replace(moved, notes=part.notes, inner=inner))
        check_types(teacher, parts[-1])
    return parts


def read_pool(
    teacher: Model, sources: Sequence[Source], reading: Reading, labelled: Iterable[Sentences]
) -> tuple[Sentences, int]:
    """Return the pool's new sentences in the teacher's columns, and the number of the others.

    A sentence is new unless it is among the labelled ones, or came earlier in the pool. A classifier's
    examples may repeat, since their frequencies are much of what it learns.
    """
    seen = {key for part in labelled for key in _keys(part)}
    parts = []
    repeats = 0
    for batch in filter(len, read_batches(sources, reading, expectation_of(teacher, Purpose.TAG))):
        part = _in_teachers_columns(teacher, batch)
        new = []
        for number, key in enumerate(_keys(part)):
            if key not in seen:
                new.append(number)
                if not teacher.shape.are_examples:
                    seen.add(key)
        repeats += len(part) - len(new)
        if new:
            parts.append(part.subset(np.array(new)))
    if (count := sum(map(len, parts))) < FEWEST_SENTENCES:
        cause = f"the pool needs at least {FEWEST_SENTENCES} different sentences that no labelled file has"
        raise InputError(f"{cause}, and it has {count}; add more text")
    return joined(parts), repeats


def columns_for_student(teacher: Model) -> frozenset[int]:
    """Return the columns that a student may read, so that it can tag whatever the teacher can."""
    return teacher.features.template.columns_read | {teacher.shape.word}


def _in_teachers_columns(teacher: Model, sentences: Sentences) -> Sentences:
    """Return the sentences laid out as the teacher's corpus was, with every label unknown.

    All files get the same layout and options, so they can be joined, and training guesses nothing of them.
    """
    shape, read = teacher.shape, columns_for_student(teacher)
    width = shape.columns or max(read) + 2
    label = width - 1 if shape.label is None else shape.label
    arranged = fitted(teacher, sentences)
    # The words also fill the columns that nothing reads.
    columns = [arranged.columns[k] if k in read - {shape.word} else sentences.words for k in range(width)]
    columns[label] = Column.of_numbers([RARE_BLANK], np.zeros(sentences.tokens, np.int32))
    layout = Layout(
        shape.format or COLUMNS,
        width,
        word=shape.word,
        label=label,
        joined=shape.joined,
        joined_names=shape.joined_names,
        numbering=shape.numbering,
        unused=tuple(k for k in range(width) if k not in read),
        label_names=shape.label_names,
    )
    outside = sentences.reading.outside or teacher.labels.outside
    reading = Reading(label_column=str(label), outside=outside, unknown=NONE)
    places, attributes = sentences.places, sentences.attributes
    return Sentences(
        tuple(columns), sentences.offsets, layout, places, reading=reading, attributes=attributes
    )


def _with_rare_blanks(teacher: Model, sentences: Sentences) -> Column:
    """Return the labels, with RARE_BLANK in place of the file's own marks for an unknown label."""
    markers = unknown_markers(sentences, teacher.labels.names)
    return sentences.labels.mapped(lambda label: RARE_BLANK if label in markers else label)


def _keys(sentences: Sentences) -> Iterable[Hashable]:
    """Return a key for each sentence, which is the same for those that a model cannot tell apart."""
    if attributes := sentences.attributes:
        pairs = list(zip(attributes.names.texts(), attributes.values.tolist(), strict=True))
        return map(tuple, grouped(pairs, attributes.starts[sentences.offsets].tolist()))
    return zip(*map(sentences.unspaced, sentences.layout.useful_inputs), strict=True)
