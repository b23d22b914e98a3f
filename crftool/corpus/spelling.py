"""Between a file's way of writing labels and a model's: as numbers or names, and as B-LOC or LOC_B."""

from dataclasses import replace

from crftool.corpus.chunks import Chunking
from crftool.corpus.column import Column
from crftool.corpus.guesses.roles import chunking_of
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.sentences import Sentences
from crftool.safe_text import quoted


def with_spelling(sentences: Sentences, file: OpenFile, earlier: Layout | None) -> Sentences:
    """The batch with its labels as the model writes them, and a layout that says how the file does."""
    layout, known = sentences.layout, file.expected.labels
    if layout.label is None or not sentences.tokens:
        return sentences
    names = file.reading.label_names or layout.label_names or (earlier.label_names if earlier else ())
    if not names and file.expected.shape.label_names and sentences.labels.share(str.isdecimal) > 0.9:
        names = file.expected.shape.label_names
    labels = _named(sentences, names) if names and file.purpose is not Purpose.TAG else sentences.labels

    spelling = (earlier or layout).spelling
    if spelling is None and (chunking := chunking_of(labels)):
        spelling = chunking.spelling
    if spelling and known and known.chunking.marks_chunks and known.chunking.spelling != spelling:
        labels = labels.mapped(lambda label: spelling.respell(label, known.chunking.spelling))
    if file.purpose is Purpose.COMPARE:  # the predictions take after the gold labels
        predicted = sentences.columns[-1].mapped(
            lambda x: names[int(x)] if x in map(str, range(len(names))) else x
        )
        if spelling and (own := chunking_of(predicted)):
            predicted = predicted.mapped(lambda label: own.spelling.respell(label, spelling))
        sentences = replace(sentences, columns=(*sentences.columns[:-1], predicted))
    return replace(
        sentences.with_labels(labels), layout=replace(layout, spelling=spelling, label_names=names)
    )


def _named(sentences: Sentences, names: tuple[str, ...]) -> Column:
    by_number = {str(number): name for number, name in enumerate(names)}
    is_nameless = sentences.labels.where(
        lambda label: label.lstrip("-").isdecimal() and label not in by_number
    )
    if is_nameless.any():
        token = int(is_nameless.argmax())
        cause = f"the label {quoted(sentences.labels[token])} has no name"
        raise sentences.error(f"{cause}: --label-names gives those of 0 to {len(names) - 1}", token)
    return sentences.labels.mapped(lambda label: by_number.get(label, label))


def as_in_file(labels: list[str], layout: Layout) -> list[str]:
    """A model's labels, each as a file of this layout would write it."""
    if layout.spelling:
        own = Chunking(labels)
        labels = [own.spelling.respell(x, layout.spelling) if x in own.parts else x for x in labels]
    numbers = {name: str(number) for number, name in enumerate(layout.label_names)}
    return [numbers.get(label, label) for label in labels]
