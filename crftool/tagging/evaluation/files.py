"""Scoring labelled files, by a model or by the predictions that they hold."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from crftool.base.errors import OptionError
from crftool.base.safe_text import quoted
from crftool.base.threads import pipeline
from crftool.corpus.notes import Note
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reader import Reader, readers_of
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.tagging.evaluation.counting import Evaluation, Prediction
from crftool.tagging.evaluation.scores import CHUNK, TOKEN
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller

Evaluated = tuple[Evaluation, list[Note]]  # an evaluation, and the notes on the files that were read
OnBatch = Callable[[Evaluation, Sentences], None]  # It is called once each batch has been counted.


class LabelledCorpus(NamedTuple):
    """A corpus to score models on."""

    sources: Sequence[Source]
    reading: Reading
    unit: str | None  # what F1 counts: CHUNK, TOKEN, or None for whichever the labels suggest


class Measures(NamedTuple):
    """What an evaluation counts, other than the model's usual output."""

    top: int | None = None  # how many of each token's best labels are also checked
    threshold: float | None = None  # The chunks that are scored are all that are this likely.
    lowest_threshold: float | None = None  # `Evaluation.by_threshold` will be asked about none below this.
    has_probabilities: bool = False  # The predicted chunks come with their probabilities.


def evaluate_model(
    labeller: Labeller,
    corpus: LabelledCorpus,
    threads: int,
    measures: Measures = Measures(),  # noqa: B008
    on_batch: OnBatch = lambda *_: None,
) -> Evaluated:
    """Score a model. Batches are tagged on that many threads, and counted in order."""
    sources, reading, unit = corpus
    top, threshold, lowest, has_probabilities = measures
    if (threshold or lowest) and unit == TOKEN:
        raise OptionError("a threshold chooses chunks, so it does not suit --by token")
    labeller = labeller.retyped(reading)
    decoder, name_of_state = labeller.decoder, labeller.model.labels.name_of_state
    evaluation = Evaluation.of(labeller.model, CHUNK if threshold or lowest else unit, reading.outside)
    expected = expectation_of(labeller.model, Purpose.SCORE)

    def predict(batch: Sentences) -> Prediction:
        data, _ = labeller.decoder_input(batch)
        if threshold or decoder.inner or has_probabilities:
            states, found = decoder.chunks(data, None, False, threshold)
        else:
            states, found = decoder.best_states(data), None
        ranked = decoder.top_labels(data, None, top) if top else None
        candidates = decoder.chunks(data, None, False, lowest)[1] if lowest else None
        return Prediction(batch, name_of_state[states], ranked, found, candidates)

    def count(prediction: Prediction) -> None:
        evaluation.add_prediction(labeller.model, prediction)
        on_batch(evaluation, prediction.sentences)

    notes: list[Note] = []
    for reader in readers_of(sources, reading, expected):
        pipeline(filter(len, reader), predict, count, threads, Sentences.is_small)
        notes += reader.notes()
    _check_scored(evaluation, reader)
    return evaluation, [*notes, *_stray_label_notes(evaluation)]


def evaluate_tagged(corpus: LabelledCorpus, on_batch: OnBatch = lambda *_: None) -> Evaluated:
    """Score a file whose last column is the prediction."""
    sources, reading, unit = corpus
    evaluation = Evaluation(unit, reading.outside)
    notes: list[Note] = []
    for reader in readers_of(sources, reading, Expectation(Purpose.COMPARE)):
        for batch in filter(len, reader):
            evaluation.add_tagged(batch)
            on_batch(evaluation, batch)
        notes += reader.notes()
    _check_scored(evaluation, reader)
    return evaluation, [*notes, *_stray_label_notes(evaluation)]


def _check_scored(evaluation: Evaluation, last: Reader) -> None:
    if not evaluation.tokens:
        raise last.file.error("holds no rows or labelled records to score")


def _stray_label_notes(evaluation: Evaluation) -> Iterator[Note]:
    """Yield a warning for each gold label that is probably a slip, since it lacks a role such as B or I."""
    for label, place in evaluation.strays().items():
        cause = f"the label {quoted(label)} has no role such as B or I, so each run of it counts as a chunk"
        yield Note(f"{place}: {cause}", is_warning=True)
