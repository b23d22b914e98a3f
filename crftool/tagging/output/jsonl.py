"""--format jsonl: a line of JSON for each sentence. Each field is made for many sentences at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crftool.base.arrays import grouped, offsets_of
from crftool.base.safe_text import json_lines
from crftool.corpus.sentences import Sentences
from crftool.tagging.chunks import by_sentence, joiner_of
from crftool.tagging.labeller import Labeller
from crftool.tagging.request import Request
from crftool.tagging.scored import Paths, ScoredSentences, ranking


def json_records(labeller: Labeller, sentences: Sentences, request: Request) -> Iterator[bytes]:
    if not sentences.tokens:
        return
    model = labeller.model
    words = sentences.words.texts()
    has_chunks = model.labels.chunking.marks_chunks and not model.shape.are_examples
    joiner = joiner_of(model.shape, sentences.words) if has_chunks else None
    data, given = labeller.problem(sentences, request.constrain)
    for start, shard in labeller.decoder.shards(data, given, request.paths):
        fields = _fields(shard, request, words[start : start + shard.tokens], joiner)
        yield json_lines(
            dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)
        )


def _fields(
    shard: ScoredSentences, request: Request, words: list[str], joiner: str | None
) -> dict[str, list[Any]]:
    """Each has a value for each sentence. The joiner is None if there are no chunks."""
    states = shard.posterior_path() if request.posterior else shard.best_path
    offsets = shard.offsets.tolist()
    confidences = shard.marginals[np.arange(shard.tokens), shard.labels.name_of_state[states]]
    fields = {
        "tokens": grouped(words, offsets),
        "labels": grouped(shard.named(states), offsets),
        "probability": shard.as_paths(states).probabilities.tolist(),
        "confidences": grouped(confidences.tolist(), offsets),
        "chunks": [[]] * (len(offsets) - 1),
    }
    if joiner is not None:
        fields["chunks"] = [
            [
                {"type": kind, "start": start, "end": end, "text": text, "probability": probability}
                for start, end, kind, text, probability in chunks
            ]
            for chunks in by_sentence(shard.chunks(states), shard.offsets, words, joiner)
        ]
    if request.paths:
        fields["paths"] = _described(shard, shard.ranked_paths(request.paths))
    if request.top:
        names = np.array(shard.labels.names, object)
        fields["top"] = grouped(names[ranking(shard.marginals, request.top)].tolist(), offsets)
    if request.verbose > 1:
        fields["marginals"] = grouped(shard.named_marginals(), offsets)
    return fields


def _described(shard: ScoredSentences, paths: Paths) -> list[list[Any]]:
    each = zip(
        grouped(shard.named(paths.states), paths.offsets.tolist()), paths.probabilities.tolist(), strict=True
    )
    return grouped(
        [{"labels": labels, "probability": p} for labels, p in each], offsets_of(paths.counts).tolist()
    )
