"""The choice among the formats of records, which is made once enough of a file has shown its fields."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from crftool.base import settings
from crftool.base.safe_text import json_excerpt, quoted
from crftool.corpus.backlog import Backlog
from crftool.corpus.formats import pairs, token_lists
from crftool.corpus.formats.mentions import Mentions
from crftool.corpus.formats.new_records import TOOLS
from crftool.corpus.formats.records import Batch, read_records
from crftool.corpus.guesses.fields import format_of_records, shows_its_labels, text_advice
from crftool.corpus.guesses.foreign import check_json_is_ours
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences

# Each reader gets one batch from which to choose the fields, and then all the batches.
READERS: dict[str, Callable[[OpenFile, Batch, Iterable[Batch]], Iterator[Sentences]]] = {
    settings.TOKENS: token_lists.read,
    settings.PAIRS: pairs.Pairs.read,
    settings.STRINGS: Mentions.read,
    **{name: tool.read for name, tool in TOOLS.items()},
}


def read(file: OpenFile) -> Iterator[Sentences]:
    return of_batches(file, read_records(file))


def of_program(file: OpenFile, records: Sequence[Any]) -> Iterator[Sentences]:
    places = [Place(file.name, number) for number in range(1, len(records) + 1)]
    return of_batches(file, iter([Batch(records, places)]))


def of_batches(file: OpenFile, batches: Iterator[Batch]) -> Iterator[Sentences]:
    """Yield the sentences of records, reading ahead until a batch shows where the labels are."""
    if not (first := next(batches, None)):
        return
    name = file.reading.input_format if file.reading.input_format in READERS else None
    batches = itertools.chain([first], batches)
    if name == settings.PAIRS or (not name and first.records and pairs.holds_pairs(first.records[0])):
        name, batches = settings.PAIRS, map(pairs.as_records, batches)
    elif first.records and not name:
        check_json_is_ours(file, first.records[0], first.places[0])
    batches = map(_of_objects, batches)

    seen = Backlog[Batch]()
    sample = None  # the batch from which the format and the fields are settled
    for batch in batches:
        seen.append(batch)
        if file.is_written_back or shows_its_labels(file, batch.records):
            sample = batch
            break
        sample = sample or batch
    assert sample
    if not (name := name or format_of_records(file, sample.records)):
        wanted = quoted(file.reading.word_column) if file.reading.word_column else "text or tokens"
        raise sample.places[0].error(f"this JSON has no field {wanted}; {text_advice(sample.records)}")
    yield from READERS[name](file, sample, itertools.chain(seen, batches))


def _of_objects(batch: Batch) -> Batch:
    """Return a batch, after checking that no pair stands among its objects."""
    for record, place in batch.placed():
        if not isinstance(record, dict):
            raise place.error(f"expected a JSON object, and found {json_excerpt(record)}")
    return batch
