"""Guessing the roles of a table's columns: the word, the label, numbering and notes."""

from dataclasses import replace

from crftool.base.safe_text import quoted
from crftool.base.settings import option_name
from crftool.corpus.guesses import headings, joined_columns, label_column
from crftool.corpus.guesses.contents import is_blank, is_note, label_the_same_types
from crftool.corpus.guesses.leaks import gives_label_away
from crftool.corpus.guesses.numbering import numbering_among, with_sentence_ends
from crftool.corpus.labels.chunks import in_every_spelling
from crftool.corpus.labels.joining import JOINER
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
    label_columns = _named_label_columns(sample, reading.label_column)
    sentence = column_number(sample, "sentence_column", reading.sentence_column)
    if word in label_columns:
        raise sample.error(f"--word-column and --label-column both name column {word}")
    free = [k for k in range(sample.layout.width) if k not in (word, sentence)]
    inputs_to_find = expected.inputs_needed if word is None else expected.inputs_needed - 1
    if reading.label_column is None and not sample.layout.is_ragged:
        if expected.purpose is Purpose.COMPARE:
            label_columns = joined_columns.of_gold(sample)
        elif expected.shape.joined:
            label_columns = joined_columns.of_model(sample, free, len(free) - inputs_to_find, expected)
    free = [k for k in free if k not in label_columns]
    label = label_columns[0] if label_columns else None
    joined = label_columns if len(label_columns) > 1 else ()

    if expected.purpose is Purpose.COMPARE and joined:
        free, labels = _without_predictions(sample, free, joined), []
    elif expected.purpose is Purpose.COMPARE and free:
        labels = sample.columns[free.pop()].values.as_texts()
    else:
        labels = expected.labels.names if expected.labels else []
    known = in_every_spelling(labels)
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
    if joined:
        names = tuple(layout.name_of(k) or str(k) for k in joined)
        layout = replace(layout, joined=joined, joined_names=names)
        _check_joined(replace(sample, layout=layout), reading, expected)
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


def _named_label_columns(sample: Sentences, given: str | None) -> tuple[int, ...]:
    """Return the columns that --label-column gives. A heading that holds a + names one column."""
    if given is None or given == NONE or JOINER not in given or sample.layout.column_named(given) is not None:
        column = column_number(sample, "label_column", given)
        return () if column is None else (column,)
    if sample.layout.is_ragged:
        raise sample.error("--label-column cannot join the columns of ragged rows; give all rows one width")
    columns: list[int] = []
    for name in given.split(JOINER):
        column = column_number(sample, "label_column", name) if name else None
        if column is None:
            raise sample.error(f"--label-column {quoted(given)} needs a column on each side of every +")
        if column in columns:
            raise sample.error(f"--label-column names column {column} twice; name it once")
        columns.append(column)
    return tuple(columns)


def _without_predictions(sample: Sentences, free: list[int], joined: tuple[int, ...]) -> list[int]:
    """Return the free columns but for the last ones, which hold a prediction for each joined column."""
    first = sample.layout.width - len(joined)
    if max(joined) >= first:
        cause = f"expected {len(joined)} columns of predictions after column {max(joined)}"
        raise sample.error(f"{cause}; tag the file first, or leave out --tagged")
    return [k for k in free if k < first]


def _check_joined(sample: Sentences, reading: Reading, expected: Expectation) -> None:
    """Refuse joined columns that do not suit the model, or that seem to include the words."""
    layout = sample.layout
    joined_columns.check_model_splits(sample, len(layout.joined), expected)
    if layout.word in layout.joined:
        raise sample.error("--label-column leaves no column for the words; leave theirs out of it")
    if expected.purpose is not Purpose.LEARN or expected.labels or reading.word_column:
        return
    for k in layout.joined:
        if k < layout.word and len(sample.columns[k].values) > len(sample.words.values):
            cause = f"--label-column names column {k}, which seems to hold the words"
            raise sample.error(f"{cause}; leave it out, or use --word-column {layout.word}")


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
    if was_given and shape.word in free and layout.width + (len(shape.joined) or 1) >= (shape.columns or 0):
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
    leaks = tuple(k for k in others if _leaks(sample, layout, k))
    unused = tuple(k for k in others if k in (*leaks, layout.end_marks) or _is_unused(sample, layout, k))
    return replace(layout, unused=unused, leaks=leaks)


def _leaks(sample: Sentences, layout: Layout, k: int) -> bool:
    """Whether column k gives away the label, or any of the columns that it joins."""
    if layout.joined and gives_label_away(replace(sample, layout=layout).with_joined_labels(), layout, k):
        return True
    return any(gives_label_away(sample, replace(layout, label=label), k) for label in layout.label_columns)


def _is_unused(sample: Sentences, layout: Layout, k: int) -> bool:
    """Whether column k is blank, or holds a whole text, notes or a second layer of labels."""
    column = sample.columns[k]
    if is_blank(column) or headings.headed(layout, headings.TEXT, [k]):
        return True
    if layout.label is None:
        return False
    follows_label = k > layout.label > layout.word
    return (follows_label and is_note(column)) or label_the_same_types(column, sample.columns[layout.label])
