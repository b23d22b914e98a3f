"""What the columns of a table mean: which is the word, which the label, and which only count or annotate."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from crftool import limits
from crftool.corpus.chunks import Chunking
from crftool.corpus.column import Column
from crftool.corpus.guesses.numbering import find_numbering
from crftool.corpus.guesses.table import LABEL_HEADING, WORD_HEADING
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reading import BLANK, NONE, Reading
from crftool.corpus.sentences import Sentences
from crftool.safe_text import quoted
from crftool.settings import option_name

PLACEHOLDERS = ("", "_", "-", "-X-")


def with_roles(sample: Sentences, reading: Reading, expected: Expectation) -> Layout:
    word, label, sentence = (
        column_number(sample, option, getattr(reading, option))
        for option in ("word_column", "label_column", "sentence_column")
    )
    if word is not None and word == label:
        raise sample.error(f"--word-column and --label-column both name column {word}")
    free = [k for k in range(sample.layout.width) if k not in (word, label, sentence)]
    if expected.purpose is Purpose.COMPARE and free:  # the last column is the model that is judged
        known: Collection[str] = _in_any_spelling(sample.columns[free.pop()].values.as_texts())
    else:
        known = _in_any_spelling(expected.labels.names) if expected.labels else ()

    # Of the free columns, these many are needed for other things than numbering.
    reserved = (
        expected.inputs_needed - (word is not None) + (label is None and not expected.purpose.writes_back)
    )
    numbering, sentence = find_numbering(sample, free, len(free) - reserved, sentence, known, expected)
    if reading.sentence_column == NONE:
        sentence = None
    if word is None and _model_reads_numbering(sample, numbering, expected):
        numbering, sentence = (), None
    free = [k for k in free if k not in numbering]
    may_have_labels = reading.label_column != NONE
    if (
        label is None
        and may_have_labels
        and free
        and (len(free) + (word is not None) > 1 or expected.purpose is Purpose.COMPARE)
    ):
        needed = 0 if expected.purpose is Purpose.COMPARE else expected.inputs_needed - (word is not None)
        label = (
            _known_label(sample, free, needed, known, expected)
            if known
            else _new_label(sample, free, expected)
        )
    if word is None:
        word = _word(sample, [k for k in free if k != label], expected)
    layout = replace(sample.layout, word=word, label=label, sentence=sentence, numbering=numbering)
    return (
        replace(layout, unused=_unused(sample.columns, layout))
        if expected.purpose is Purpose.LEARN
        else layout
    )


def column_number(sample: Sentences, option: str, given: str | None) -> int | None:
    """Of a column that an option gives by its number or its name."""
    names, width = [name.lower() for name in sample.layout.names], sample.layout.width
    if given is None or (given == NONE and given not in names):
        return None
    if given.isdecimal() and len(given) < 10 and int(given) < width:
        return int(given)
    if given.lower() in names:
        return names.index(given.lower())
    choices = f"columns 0 to {width - 1}" + (
        f": {', '.join(sample.layout.names)}" if names else ", without names"
    )
    raise sample.error(f"{option_name(option)} {quoted(given)} does not exist: there are {choices}")


def chunking_of(column: Column) -> Chunking | None:
    """If nearly all of the column is chunk labels, placeholders aside."""
    if len(column.values) > limits.CHAIN_LABELS or (len(column.values) > 50 and not _has_few_values(column)):
        return None
    chunking = Chunking([value for value in column.values.as_texts() if value not in PLACEHOLDERS])
    regular = {*chunking.parts, chunking.outside, *PLACEHOLDERS}
    return chunking if chunking.marks_chunks and column.share(regular.__contains__) > 0.6 else None


def _has_few_values(column: Column) -> bool:
    return 10 * len(column.values) < len(column.codes) or column.counts().max() > len(column.codes) / 3


def _in_any_spelling(labels: Sequence[str]) -> set[str]:
    return Chunking(labels).in_every_spelling() | set(labels)


def _model_reads_numbering(sample: Sentences, numbering: tuple[int, ...], expected: Expectation) -> bool:
    """A model from another tool or an earlier release does not say whether its column 0 is the word."""
    shape, read = expected.shape, expected.columns_read or frozenset()
    if not expected.labels or shape.inputs or 0 not in numbering or 0 not in read or len(read) == 1:
        return False
    if shape.columns:
        return sample.layout.width in (shape.columns, shape.columns - 1)
    raise sample.error(
        "column 0 holds numbers, and the model does not say whether it reads those or words there;"
        f" use --word-column 0 if it was trained on such files, or else --word-column {max(numbering) + 1}"
    )


def _known_label(
    sample: Sentences, free: list[int], inputs_needed: int, known: Collection[str], expected: Expectation
) -> int | None:
    """The column that holds a model's labels, or is left blank for them."""
    layout, shape = sample.layout, expected.shape
    if shape.label_name in layout.names and layout.names.index(shape.label_name) in free:
        return layout.names.index(shape.label_name)
    if len(free) <= inputs_needed:
        return None
    few_valued = [k for k in free if len(sample.columns[k].values) <= 2 * len(known) + 20]
    holding = [k for k in few_valued if _holds_labels(sample.columns[k], known)]
    is_as_trained = layout.width == shape.columns and shape.label in free
    if is_as_trained and (shape.label in holding or not holding):
        is_words = shape.label == free[0] and len(sample.columns[free[0]].values) > 2
        if shape.label in holding or not (is_words and shape.inputs):
            return shape.label
    # Words and tags may look like labels too, so the later of two columns wins, unless it is all O.
    varied = [k for k in holding if len(sample.columns[k].values) > 1]
    candidates = (holding if expected.purpose is Purpose.COMPARE else varied) or holding
    is_tagged = len(varied) > 1 and varied[-2:] == free[-2:] and len(free) - 2 >= inputs_needed
    if is_tagged and expected.purpose is Purpose.SCORE:
        raise sample.error("the last two columns both hold labels; use --tagged, or --label-column")
    return candidates[-1] if candidates else free[-1]


def _holds_labels(column: Column, known: Collection[str]) -> bool:
    return column.share(known.__contains__) > (1 - column.share(BLANK.__eq__)) / 2


def _new_label(sample: Sentences, free: list[int], expected: Expectation) -> int:
    """The last column, unless the labels are plainly elsewhere."""
    names, columns, read = sample.layout.names, sample.columns, expected.columns_read or frozenset()
    headed = [k for k in free if k < len(names) and LABEL_HEADING.fullmatch(names[k])]
    if headed:
        return headed[-1]
    chunked = {k: chunking for k in free if (chunking := chunking_of(columns[k]))}
    if list(chunked) == free[:1] and len(columns[free[-1]].values) > len(columns[free[0]].values):
        return free[0]
    before_notes = [k for k in free if k in chunked or not _is_note(columns[k])]
    label = before_notes[-1] if before_notes and before_notes[-1] in chunked else free[-1]
    for other in chunked.keys() - {label, free[0], *read}:
        if _repeats_labels(columns[other], columns[label]):
            first, second = sorted((other, label))
            raise sample.error(
                f"columns {first} and {second} both hold labels of the same types;"
                f" choose with --label-column {first} or --label-column {second}"
            )
    return label


def _is_note(column: Column) -> bool:
    return column.share(lambda value: value in ("", "-")) >= 0.5 or _is_blank(column)


def _is_blank(column: Column) -> bool:
    return len(column.values) <= len(PLACEHOLDERS) and all(
        x in PLACEHOLDERS for x in column.values.as_texts()
    )


def _repeats_labels(one: Column, other: Column) -> bool:
    """Whether two columns label the same types, as outer and inner entities do. One may have none so far."""
    columns = (one, other)
    if any(len(column.values) > limits.CHAIN_LABELS for column in columns):
        return False
    chunkings = [chunking_of(column) for column in columns]
    kinds = [{parts.kind for parts in each.parts.values()} for each in chunkings if each]
    if len(kinds) == 1:
        outside = next(each.outside for each in chunkings if each)
        return any(column.values.as_texts() == [outside] for column in columns)
    return len(kinds) == 2 and bool(kinds[0] & kinds[1] - {""})


def _word(sample: Sentences, free: list[int], expected: Expectation) -> int:
    names, shape = sample.layout.names, expected.shape
    headed = [k for k in free if k < len(names) and WORD_HEADING.fullmatch(names[k])]
    if headed:
        return headed[0]
    # The user once said where the words are, and nothing in this file says otherwise.
    was_given = any(k < shape.word for k in shape.inputs or ())
    if was_given and shape.word in free and sample.layout.width + 1 >= (shape.columns or 0):
        return shape.word
    return free[0] if free else 0


def _unused(columns: Sequence[Column], layout: Layout) -> tuple[int, ...]:
    def is_unused(k: int) -> bool:
        if _is_blank(columns[k]):
            return True
        if layout.label is None:
            return False
        is_note = k > layout.label > layout.word and _is_note(columns[k])
        return is_note or _repeats_labels(columns[k], columns[layout.label])

    return tuple(filter(is_unused, layout.inputs[1:]))
