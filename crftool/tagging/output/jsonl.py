"""The output of --format jsonl: a line of JSON for each sentence."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crftool.base.arrays import grouped, offsets_of
from crftool.base.safe_text import json_lines
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.kernels.lattices.nbest import Paths
from crftool.tagging.chunks import by_sentence
from crftool.tagging.labeller import Labeller
from crftool.tagging.request import Request
from crftool.tagging.scored import ScoredSentences, ranking


def json_records(labeller: Labeller, sentences: Sentences, request: Request) -> Iterator[bytes]:
    """Yield the sentences' lines of JSON, a batch at a time."""
    if not sentences.tokens:
        return
    model = labeller.model
    words = sentences.words.texts()
    has_chunks = model.labels.chunking.marks_chunks and not (model.shape.are_examples or model.shape.joined)
    shape = model.shape if has_chunks or request.threshold else None
    data, given = labeller.decoder_input(sentences, request.constrain)
    chunks = None  # Each batch finds those of its own paths.
    if labeller.decoder.inner or request.threshold:
        chunks = labeller.decoder.chunks(data, given, request.posterior, request.threshold)[1]
    for start, batch in labeller.decoder.batches(data, given, request.ranks):
        own = chunks and chunks.between(start, start + batch.tokens)
        fields = _fields(batch, request, words[start : start + batch.tokens], shape, own)
        yield json_lines(
            dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)
        )


def _fields(
    batch: ScoredSentences, request: Request, words: list[str], shape: RowShape | None, chunks: Chunks | None
) -> dict[str, list[Any]]:
    """Return each field's list of values, one for each sentence.

    A field is made for the whole batch at once. `shape` is None if the model marks no chunks.
    """
    states = batch.posterior_path() if request.posterior else batch.best_path
    offsets = batch.offsets.tolist()
    confidences = batch.marginals[np.arange(batch.tokens), batch.labels.name_of_state[states]]
    fields = {
        "tokens": grouped(words, offsets),
        "labels": grouped(batch.named(states), offsets),
        "probability": batch.as_paths(states).probabilities.tolist(),
        "confidences": grouped(confidences.tolist(), offsets),
        "chunks": [[]] * (len(offsets) - 1),
    }
    if shape:
        fields["chunks"] = [
            [
                {"type": chunk_type, "start": start, "end": end, "text": text, "probability": probability}
                for start, end, chunk_type, text, probability in own
            ]
            for own in by_sentence(chunks or batch.chunks(states), batch.offsets, words, shape)
        ]
    if request.paths:
        fields["paths"] = _path_records(batch, batch.ranked_paths(request.paths))
    if request.top:
        names = np.array(batch.labels.names, object)
        fields["top"] = grouped(names[ranking(batch.marginals, request.top)].tolist(), offsets)
    if request.verbose > 1:
        fields["marginals"] = grouped(batch.named_marginals(), offsets)
    return fields


def _path_records(batch: ScoredSentences, paths: Paths) -> list[list[Any]]:
    """Return each sentence's paths as JSON objects, with their labels and probabilities."""
    path_labels = grouped(batch.named(paths.states), paths.offsets.tolist())
    records = [
        {"labels": labels, "probability": probability}
        for labels, probability in zip(path_labels, paths.probabilities.tolist(), strict=True)
    ]
    return grouped(records, offsets_of(paths.counts).tolist())
