"""Scoring labelled files, by a model or by the predictions that they hold."""

from collections.abc import Callable, Iterator, Sequence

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
    notes: list[Note] = []
    for source in sources:
        reader = Reader(source, reading, expected)
        for batch in filter(len, reader):
            evaluation.add_tagging(labeller, batch, top)
            on_batch(batch)
        notes += reader.notes()
    _check_scored(evaluation, reader)
    return evaluation, [*notes, *_strays(evaluation)]


def evaluate_tagged(path: str, reading: Reading, unit: str | None) -> Evaluated:
    """Of a file whose last column is the prediction."""
    evaluation = Evaluation(unit, reading.outside)
    reader = Reader(path, reading, Expectation(Purpose.COMPARE))
    for batch in filter(len, reader):
        evaluation.add_tagged(batch)
    _check_scored(evaluation, reader)
    return evaluation, [*reader.notes(), *_strays(evaluation)]


def _check_scored(evaluation: Evaluation, last: Reader) -> None:
    if not evaluation.tokens:
        raise last.file.error("holds no rows or labelled records to score")


def _strays(evaluation: Evaluation) -> Iterator[Note]:
    for label, place in evaluation.strays().items():
        cause = f"the label {quoted(label)} has no role such as B or I, so each run of it counts as a chunk"
        yield Note(f"{place}: {cause}", is_warning=True)
