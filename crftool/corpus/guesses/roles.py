"""Guessing the roles of a table's columns: the word, the label, numbering and notes."""

from dataclasses import replace

from crftool.base.safe_text import quoted
from crftool.base.settings import option_name
from crftool.corpus.guesses import headings, label_column
from crftool.corpus.guesses.contents import is_blank, is_note, label_the_same_types
from crftool.corpus.guesses.leaks import gives_label_away
from crftool.corpus.guesses.numbering import numbering_among, with_sentence_ends
from crftool.corpus.labels.chunks import in_every_spelling
from crftool.corpus.layout import END_OF_SENTENCE, Layout
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reading import NONE, Reading
from crftool.corpus.sentences import Sentences

MOST_COLUMN_DIGITS = 9  # A longer string of digits is not taken for a column's number.


def with_roles(sample: Sentences, reading: Reading, expected: Expectation) -> Layout:
    """Return the sample's layout with a role for each column.

    Roles are given out in turn: those that the user named, then numbering, the label, and the word.
    """
    word = column_number(sample, "word_column", reading.word_column)
    label = column_number(sample, "label_column", reading.label_column)
    sentence = column_number(sample, "sentence_column", reading.sentence_column)
    if word is not None and word == label:
        raise sample.error(f"--word-column and --label-column both name column {word}")
    free = [k for k in range(sample.layout.width) if k not in (word, label, sentence)]

    if expected.purpose is Purpose.COMPARE and free:
        labels = sample.columns[free.pop()].values.as_texts()
    else:
        labels = expected.labels.names if expected.labels else []
    known = in_every_spelling(labels)
    inputs_to_find = expected.inputs_needed if word is None else expected.inputs_needed - 1
    must_find_label = label is None and not expected.purpose.writes_back

    spare_columns = len(free) - inputs_to_find - int(must_find_label)
    numbering = numbering_among(sample, free, known, expected)[: max(spare_columns, 0)]
    if word is None and _model_reads_numbering(sample, numbering, expected):
        numbering = []
    free = [k for k in free if k not in numbering]
    numbering += [] if sentence is None else [sentence]
    sample = replace(sample, layout=replace(sample.layout, numbering=tuple(sorted(numbering))))

    if label is None and reading.label_column != NONE and free:
        label = _label(sample, free, len(free) - inputs_to_find, known, expected)
    if word is None:
        word = _word(sample, [k for k in free if k != label], expected)
    layout = replace(sample.layout, word=word, label=label)
    layout = replace(layout, end_marks=_end_marks(sample, layout))
    if expected.purpose is Purpose.LEARN:
        layout = _with_unused(sample, layout)
    if sentence is not None:
        return replace(layout, sentence_ids=(sentence,))
    return layout if reading.sentence_column == NONE else with_sentence_ends(layout, sample)


def column_number(sample: Sentences, option: str, given: str | None) -> int | None:
    """Return the number of the column that an option gives by number or by name, if it gives one."""
    layout = sample.layout
    if given is None:
        return None
    if given.isdecimal() and len(given) <= MOST_COLUMN_DIGITS and int(given) < layout.width:
        return int(given)
    if (column := layout.column_named(given)) is not None or given == NONE:
        return column
    names = f": {', '.join(layout.names)}" if layout.names else ", without names"
    choices = f"there are columns 0 to {layout.width - 1}{names}"
    raise sample.error(f"{option_name(option)} {quoted(given)} does not exist: {choices}")


def _model_reads_numbering(sample: Sentences, numbering: list[int], expected: Expectation) -> bool:
    """Whether the model was trained with the numbers in column 0 as an input.

    A model from another tool or an earlier release does not say whether its column 0 is the word. The file's
    width decides if the model's is known, and otherwise the user is asked.
    """
    shape = expected.shape
    read = expected.columns_read or frozenset()
    is_in_doubt = expected.labels is not None and shape.inputs is None and 0 in read and len(read) > 1
    if not (is_in_doubt and 0 in numbering):
        return False
    if shape.columns:
        return sample.layout.width in (shape.columns, shape.columns - 1)
    raise sample.error(
        "column 0 holds numbers, and the model does not say whether it reads those or words there;"
        f" use --word-column 0 if it was trained on such files, or else --word-column {max(numbering) + 1}"
    )


def _label(
    sample: Sentences, free: list[int], spare: int, known: set[str], expected: Expectation
) -> int | None:
    """Choose the label column by the rule that suits the purpose. All but `spare` columns are inputs."""
    if expected.purpose is Purpose.COMPARE:
        return label_column.of_gold(sample, free, known)
    if known:
        return label_column.of_model(sample, free, spare, known, expected)
    return label_column.to_learn(sample, free, expected.columns_read or ()) if spare > 0 else None


def _word(sample: Sentences, free: list[int], expected: Expectation) -> int:
    """Choose the word column: by its name, or else by its place in training, or else the first free one."""
    layout, shape = sample.layout, expected.shape
    named = [k for k in free if layout.names and layout.name_of(k) == shape.word_name]
    named += headings.headed(layout, headings.WORD, free) + headings.headed(layout, headings.TEXT, free)
    if named:
        return named[0]
    was_given = any(k < shape.word for k in shape.inputs or ())  # Training used --word-column.
    if was_given and shape.word in free and layout.width + 1 >= (shape.columns or 0):
        return shape.word
    return free[0] if free else 0


def _end_marks(sample: Sentences, layout: Layout) -> int | None:
    """Return the column that may say EndOfSentence, as MISC does in the HIPE corpora."""
    last = layout.inputs[-1]
    has_marks = (
        last != layout.word and END_OF_SENTENCE.encode() in sample.columns[last].values.content.tobytes()
    )
    return last if has_marks else None


def _with_unused(sample: Sentences, layout: Layout) -> Layout:
    """Mark the columns that the automatic template must not read."""
    others = layout.inputs[1:]
    leaks = tuple(k for k in others if layout.label is not None and gives_label_away(sample, layout, k))
    unused = tuple(k for k in others if k in (*leaks, layout.end_marks) or _is_unused(sample, layout, k))
    return replace(layout, unused=unused, leaks=leaks)


def _is_unused(sample: Sentences, layout: Layout, k: int) -> bool:
    """Whether column k is blank, or holds a whole text, notes or a second layer of labels."""
    column = sample.columns[k]
    if is_blank(column) or headings.headed(layout, headings.TEXT, [k]):
        return True
    if layout.label is None:
        return False
    follows_label = k > layout.label > layout.word
    return (follows_label and is_note(column)) or label_the_same_types(column, sample.columns[layout.label])
