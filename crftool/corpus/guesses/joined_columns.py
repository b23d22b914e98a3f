"""Finding the columns that are joined into one label, and checking that they suit the model."""

from collections.abc import Collection, Sequence

from crftool.base.safe_text import quoted
from crftool.base.settings import CONLLU
from crftool.corpus.guesses.contents import holds_labels, is_blank
from crftool.corpus.labels.joining import JOINER, first_misfit, values_by_column
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.original import ADDED_PREFIX
from crftool.corpus.reading import BLANK
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column


def of_model(sample: Sentences, free: list[int], spare: int, expected: Expectation) -> tuple[int, ...]:
    """Return the columns of a table that hold the cells of a model's labels or are left blank for them.

    They are found by name, or else by their place in training, or else by their values. `spare` is how many
    of the free columns the model does not need as inputs.
    """
    layout, shape = sample.layout, expected.shape
    count = len(shape.joined)
    named = tuple(k for name in shape.joined_names if (k := layout.column_named(name)) in free)
    if len(named) == count:
        return named
    if spare < count:
        return ()
    known = known_values(expected)
    if layout.width == shape.columns and shape.format != CONLLU and set(shape.joined) <= set(free):
        in_place = [sample.columns[k] for k in shape.joined]
        if any(map(holds_labels, in_place, known)) or all(map(is_blank, in_place)):
            return shape.joined

    found = tuple(free[k] for k in holding([sample.columns[k] for k in free], known, or_blank=True))
    may_be_tagged = found and max(found) < layout.width - count and expected.purpose is Purpose.SCORE
    if may_be_tagged and all(map(holds_labels, sample.columns[-count:], known)):
        gold = JOINER.join(map(str, found))
        raise sample.error(f"the last {count} columns hold labels too; use --tagged --label-column {gold}")
    return found


def of_gold(sample: Sentences) -> tuple[int, ...]:
    """Return the gold columns of a table whose header ends in the columns that tagging added for them."""
    layout = sample.layout
    added = [name.removeprefix(ADDED_PREFIX) for name in layout.names if name.startswith(ADDED_PREFIX)]
    gold = tuple(k for name in added if (k := layout.column_named(name)) is not None)
    are_last = all(name.startswith(ADDED_PREFIX) for name in layout.names[-len(added) :])
    return gold if are_last and len(gold) == len(added) > 1 else ()


def known_values(expected: Expectation) -> list[set[str]]:
    """Return the values other than _ that a model's labels have in each joined column."""
    labels = expected.labels.names if expected.labels else ()
    return [values - {BLANK} for values in values_by_column(labels)]


def holding(columns: Sequence[Column], known: Sequence[Collection[str]], or_blank: bool = False) -> list[int]:
    """Return a different column for each set of known values: the first that holds them.

    The result is empty if any set has none.
    """
    blank = [k for k, column in enumerate(columns) if or_blank and is_blank(column)]
    found: list[int] = []
    for values in known:
        fitting = [k for k, column in enumerate(columns) if holds_labels(column, values)]
        unused = [k for k in (*fitting, *blank) if k not in found]
        if not unused:
            return []
        found.append(unused[0])
    return found


def check_model_splits(sample: Sentences, count: int, expected: Expectation) -> None:
    """Refuse to read or write a model's labels as `count` columns, unless they all have so many cells."""
    if expected.labels and (label := first_misfit(expected.labels.names, count)) is not None:
        cause = f"the model's label {quoted(label)} is not made of {count} columns"
        raise sample.error(f"{cause}; leave out --label-column")


def check_columns_match(sentences: Sentences, expected: Expectation) -> None:
    """Refuse the model's joined columns in another order and, to continue it on a treebank, any others."""
    shape, layout = expected.shape, sentences.layout
    ours, theirs = ([name.lower() for name in each.joined_names] for each in (shape, layout))
    if not (ours and theirs) or ours == theirs or all(map(str.isdecimal, ours)):
        return
    is_continued = expected.purpose is Purpose.LEARN and shape.format == layout.format == CONLLU
    if is_continued or sorted(ours) == sorted(theirs):
        cause = f"the model's labels join the columns {JOINER.join(shape.joined_names)}"
        raise sentences.error(f"{cause}; leave out --label-column")


def check_labels_are_whole(sentences: Sentences, expected: Expectation) -> None:
    """Refuse gold labels in one column if the model's are joined, unless they are whole joined labels."""
    shape, layout = expected.shape, sentences.layout
    if not shape.joined or layout.joined or layout.label is None or expected.purpose.writes_back:
        return
    labels = (x for x in sentences.labels.values.as_texts() if x not in (BLANK, sentences.reading.blank))
    if (label := first_misfit(labels, len(shape.joined))) is not None:
        cause = f"the model's labels join the columns {JOINER.join(shape.joined_names)}"
        raise sentences.error(
            f"{cause}, and {quoted(label)} does not; add those columns, or name them all with --label-column",
            int(sentences.labels.where(label.__eq__).argmax()),
        )
