"""Scoring labelled files, by a model or by the predictions that they hold."""

from collections.abc import Callable, Sequence

from crftool.corpus.notes import Note
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reader import Reader
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.evaluation.counting import Evaluation
from crftool.safe_text import quoted
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller

Evaluated = tuple[Evaluation, list[Note]]  # and what there is to say of the files


def evaluate_model(
    labeller: Labeller,
    sources: Sequence[Source],
    reading: Reading,
    unit: str | None,
    top: int | None = None,
    on_batch: Callable[[Sentences], None] = lambda _: None,
) -> Evaluated:
    evaluation = Evaluation.of(labeller.model, unit, reading.outside)
    expected = expectation_of(labeller.model, Purpose.SCORE)
    readers = [Reader(source, reading, expected) for source in sources]
    for reader in readers:
        for batch in filter(len, reader):
            evaluation.add_tagging(labeller, batch, top)
            on_batch(batch)
    return _with_notes(evaluation, readers)


def evaluate_tagged(path: str, reading: Reading, unit: str | None) -> Evaluated:
    """Of a file whose last column is the prediction."""
    evaluation = Evaluation(unit, reading.outside)
    reader = Reader(path, reading, Expectation(Purpose.COMPARE))
    for batch in filter(len, reader):
        evaluation.add_tagged(batch)
    return _with_notes(evaluation, [reader])


def _with_notes(evaluation: Evaluation, readers: Sequence[Reader]) -> Evaluated:
    if not evaluation.tokens:
        raise readers[-1].file.error("holds no rows or labelled records to score")
    notes = [note for reader in readers for note in reader.notes()]
    for label, place in evaluation.strays().items():
        cause = f"the label {quoted(label)} has no role such as B or I, so each run of it counts as a chunk"
        notes.append(Note(f"{place}: {cause}", is_warning=True))
    return evaluation, notes
