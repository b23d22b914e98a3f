"""Conversion between a file's labels and a model's: numbers or names, B-LOC or LOC_B, and their types."""

from collections.abc import Collection
from dataclasses import replace

from crftool.base.safe_text import quoted
from crftool.corpus.guesses.contents import MAJORITY, chunking_of
from crftool.corpus.guesses.unknown import IGNORED, unknown_markers
from crftool.corpus.labels.chunks import DASHES, OUTSIDE, Chunking, Spelling
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.reading import LITERAL
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column


def with_spelling(sentences: Sentences, file: OpenFile, earlier: Layout | None) -> Sentences:
    """Return the batch with its labels as the model writes them, and the file's way in its layout.

    `earlier` is the layout of the file's previous batch, whose choices still hold.
    """
    layout, known = sentences.layout, file.expected.labels
    if layout.label is None or layout.joined or not sentences.tokens:
        return sentences
    names = _label_names(sentences, file, earlier or layout)
    if names and file.purpose is not Purpose.TAG:
        _check_numbers(sentences, names)
    labels = _named(sentences.labels, names)
    spelling = (earlier or layout).spelling or _spelling_of(labels)
    if spelling and layout.format != LITERAL:
        labels = _with_one_dash(labels, spelling)
        if not file.purpose.writes_back:
            _check_for_misspelt_outside(sentences.with_labels(labels), known.names if known else ())
    if known and known.chunking.marks_chunks:
        labels = _respelled(labels, spelling, known.chunking.spelling)
    sentences = sentences.with_labels(labels)
    if file.purpose is Purpose.COMPARE:  # The predictions are respelled to match the gold labels.
        predicted = _named(sentences.columns[-1], names)
        predicted = _respelled(predicted, _spelling_of(predicted), spelling)
        sentences = replace(sentences, columns=(*sentences.columns[:-1], predicted))
    return replace(sentences, layout=replace(layout, spelling=spelling, label_names=names))


def with_new_types(sentences: Sentences, file: OpenFile) -> Sentences:
    """Return a batch of labelled tokens with its types renamed or left out, as the user or the model asks.

    Spans had that done before they became labels.
    """
    layout, retyping = sentences.layout, file.retyping
    if not retyping or layout.label is None or layout.tokeniser or not sentences.tokens:
        return sentences
    if layout.joined:
        raise sentences.error("joined labels have no types; leave out --types and --rename")
    known = file.expected.labels.names if file.expected.labels else []
    blanks = unknown_markers(sentences, known)
    columns = list(sentences.columns)
    for k in (layout.label, -1) if file.purpose is Purpose.COMPARE else (layout.label,):
        own = [label for label in columns[k].values.as_texts() if label not in blanks]
        chunking = Chunking([*own, *known], file.reading.outside)
        file.remarks.types.update(chunking.types[: len(own)])
        columns[k] = retyping.applied(columns[k], sentences.offsets, chunking, {*blanks, ""})
    return replace(sentences, columns=tuple(columns))


def as_in_file(labels: list[str], layout: Layout) -> list[str]:
    """Return a model's labels as a file of this layout would write them."""
    if layout.spelling:
        own = Chunking(labels)
        labels = [own.spelling.respell(x, layout.spelling) if x in own.parts else x for x in labels]
    numbers = {name: str(number) for number, name in enumerate(layout.label_names)}
    # Names and numbers are never mixed, as they would be if a renamed label had no number.
    return [numbers[label] for label in labels] if numbers.keys() >= {*labels} else labels


def _with_one_dash(labels: Column, spelling: Spelling) -> Column:
    """Respell labels whose dash a word processor has changed, so that they agree with the others."""
    if spelling.mark not in DASHES:
        return labels
    look_alikes = [spelling._replace(mark=dash) for dash in DASHES if dash != spelling.mark]

    def respelled(label: str) -> str:
        for other in look_alikes:
            if not spelling.split(label) and (parts := other.split(label)):
                return spelling.join(*parts)
        return label

    is_plain_ascii = spelling.mark == "-" and labels.values.content.max(initial=0) < 0x80
    return labels if is_plain_ascii else labels.mapped(respelled)


def _check_for_misspelt_outside(sentences: Sentences, models_labels: Collection[str]) -> None:
    """Ask about 0 or o beside O, which would otherwise be learned or scored as a type of chunk."""
    reading, labels = sentences.reading, sentences.labels
    present = set(labels.values.as_texts())
    if reading.outside or OUTSIDE not in (*present, *models_labels):
        return
    for stray in sorted(present & {"0", "o"} - {*models_labels, reading.blank}):
        if OUTSIDE in present:
            way_out = f"correct it or, if it is a label of its own, use --outside {OUTSIDE}"
        else:
            way_out = f"write {OUTSIDE} in its place, as the model does"
        cause = f"the label {quoted(stray)} looks like a slip for the letter {OUTSIDE}"
        raise sentences.error(f"{cause}; {way_out}", int(labels.where(stray.__eq__).argmax()))


def _label_names(sentences: Sentences, file: OpenFile, layout: Layout) -> tuple[str, ...]:
    """Return the names for which the file's labels stand, or none if its labels are not numbers."""
    names = file.reading.label_names or file.expected.shape.label_names
    if layout.label_names:
        return layout.label_names
    return names if names and sentences.labels.share(_is_number) > MAJORITY else ()


def _is_number(label: str) -> bool:
    return label.removeprefix("-").isdecimal()


def _check_numbers(sentences: Sentences, names: tuple[str, ...]) -> None:
    """Refuse a numeric label that has no name."""
    allowed = {*map(str, range(len(names))), *IGNORED, sentences.reading.blank}
    is_nameless = sentences.labels.where(lambda label: _is_number(label) and label not in allowed)
    if is_nameless.any():
        token = int(is_nameless.argmax())
        cause = f"the label {quoted(sentences.labels[token])} has no name"
        raise sentences.error(f"{cause}: --label-names gives those of 0 to {len(names) - 1}", token)


def _named(labels: Column, names: tuple[str, ...]) -> Column:
    """Return the labels with each number replaced by its name."""
    by_number = {str(number): name for number, name in enumerate(names)}
    return labels.mapped(lambda label: by_number.get(label, label)) if names else labels


def _spelling_of(labels: Column) -> Spelling | None:
    chunking = chunking_of(labels)
    return chunking.spelling if chunking else None


def _respelled(labels: Column, old: Spelling | None, new: Spelling | None) -> Column:
    return labels.mapped(lambda label: old.respell(label, new)) if old and new and old != new else labels
