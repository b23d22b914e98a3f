"""Tagged sentences as text: in their own format, as crf_test's columns, or as JSON Lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from crftool import limits
from crftool.arrays import Ids
from crftool.corpus.column import Column
from crftool.corpus.guesses.tokens import holds_characters
from crftool.corpus.original import Table, Tagging
from crftool.corpus.sentences import Sentences
from crftool.corpus.spelling import as_in_file
from crftool.corpus.strings import to_bytes
from crftool.errors import OptionError
from crftool.safe_text import json_text
from crftool.settings import BY_CHARACTERS
from crftool.tagging.labeller import Labeller, ranking
from crftool.tagging.sentence import ScoredSentence

PART_CHARACTERS = 1 << 22


@dataclass(frozen=True)
class Request:
    """What to say of each sentence."""

    verbose: int = 0
    paths: int = 0  # n-best
    top: int = 0
    posterior: bool = False
    constrain: bool = False
    format: str = "same"  # as the input's; or "columns" or "jsonl"

    def __post_init__(self) -> None:
        if not 0 <= self.paths <= limits.BEST_PATHS:
            raise OptionError(f"-n must be from 0 to {limits.BEST_PATHS:,}, not {self.paths}")
        if bool(self.paths) + bool(self.top) + self.posterior > 1:
            raise OptionError("-n, --top and --posterior each choose the labels; give one of them")

    @property
    def needs_probabilities(self) -> str | None:
        """An option that does."""
        options = {"-v": self.verbose, "-n": self.paths, "--posterior": self.posterior}
        options["--format jsonl"] = self.format == "jsonl"
        options["--constrain with --top"] = self.constrain and self.top
        return next((name for name, is_given in options.items() if is_given), None)

    @property
    def is_bulky(self) -> bool:
        """Its answer may be many times the size of the input."""
        return self.verbose > 1 or self.paths > 1 or self.top > 10


class Writer:
    def __init__(self, labeller: Labeller, request: Request) -> None:
        if option := request.needs_probabilities:
            labeller.need_probabilities(option)
        self.labeller, self.request = labeller, request
        self.names, self.name_of_state = labeller.model.labels.names, labeller.model.labels.name_of_state

    def is_always_utf8(self, sentences: Sentences) -> bool:
        is_json = self.request.format == "same" and sentences.original and sentences.original.is_always_utf8
        return bool(is_json) or self.request.format == "jsonl"

    def render(self, sentences: Sentences) -> Iterator[bytes]:
        """The answer for a batch, in parts."""
        request, original = self.request, sentences.original or sentences.as_table()
        if request.format == "jsonl":
            yield from _in_parts(self._json_lines(sentences))
            return
        if request.format == "columns" and not original.is_columns:
            original = sentences.as_table()
        names = as_in_file(self.names, sentences.layout)
        if not (request.verbose or request.paths or request.top):
            labels, chunks = self._tagging(sentences, original.takes_chunks)
            yield original.write(Tagging(Column.of_numbers(names, labels.codes), chunks))
        elif not isinstance(original, Table):
            raise sentences.error("this format has no place for -v, -n or --top; use --format jsonl")
        elif request.verbose or request.paths or not sentences.tokens:
            yield from _in_parts(self._with_probabilities(sentences, original.heads(), names))
        else:
            ranked = self.labeller.top_labels(sentences, request.top, request.constrain)
            yield original.with_columns([Column.of_numbers(names, rank) for rank in ranked.T])

    def _tagging(self, sentences: Sentences, with_chunks: bool) -> Tagging:
        return self.labeller.tagging(sentences, with_chunks, self.request.constrain, self.request.posterior)

    def _path(self, sentence: ScoredSentence) -> Ids:
        return sentence.posterior_path() if self.request.posterior else sentence.best_path

    def _each(self, sentences: Sentences) -> Iterator[tuple[slice, ScoredSentence]]:
        """Each sentence's tokens, and its scores."""
        scored = self.labeller.scored(sentences, self.request.constrain) if sentences.tokens else iter(())
        for start, sentence in zip(sentences.offsets.tolist(), scored, strict=False):
            yield slice(start, start + sentence.length), sentence

    def _with_probabilities(self, sentences: Sentences, heads: list[str], names: list[str]) -> Iterator[str]:
        request = self.request
        every_label = "".join(f"\t{name.replace('%', '%%')}/%.6f" for name in names)
        for tokens, sentence in self._each(sentences):
            tails = [""] * sentence.length
            if request.verbose > 1:
                tails = [every_label % tuple(row.tolist()) for row in sentence.marginals]
            paths = sentence.best_paths(request.paths) if request.paths else [self._path(sentence)]
            for rank, path in enumerate(paths):
                yield f"# {f'{rank} ' if request.paths else ''}{sentence.probability(path):.6f}\n"
                labels = (
                    ranking(sentence.marginals, request.top)
                    if request.top
                    else self.name_of_state[path, None]
                )
                shown = np.take_along_axis(sentence.marginals, labels, axis=1).tolist()
                for head, own, probabilities, tail in zip(
                    heads[tokens], labels.tolist(), shown, tails, strict=True
                ):
                    pairs = zip(own, probabilities, strict=True)
                    cells = (
                        f"\t{names[k]}/{p:.6f}" if request.verbose else f"\t{names[k]}" for k, p in pairs
                    )
                    yield f"{head}{''.join(cells)}{tail}\n"
                yield "\n"
        yield heads[-1]

    def _json_lines(self, sentences: Sentences) -> Iterator[str]:
        request, names, words = self.request, self.names, sentences.words.texts()
        for (tokens, sentence), chunks in zip(
            self._each(sentences), self._chunks(sentences, words), strict=True
        ):
            path = self._path(sentence)
            record: dict[str, Any] = {"tokens": words[tokens], **_described(sentence, path)}
            record["confidences"] = sentence.marginals[
                np.arange(len(path)), self.name_of_state[path]
            ].tolist()
            record["chunks"] = chunks
            if request.paths:
                record["paths"] = [_described(sentence, each) for each in sentence.best_paths(request.paths)]
            if request.top:
                record["top"] = [
                    [names[k] for k in row] for row in ranking(sentence.marginals, request.top).tolist()
                ]
            if request.verbose > 1:
                record["marginals"] = sentence.named_marginals()
            yield json_text(record) + "\n"

    def _chunks(self, sentences: Sentences, words: list[str]) -> list[list[dict[str, Any]]]:
        """For each sentence; `end` is the token after a chunk's last."""
        model, found = self.labeller.model, [list[dict[str, Any]]() for _ in range(len(sentences))]
        if not model.labels.chunking.marks_chunks or model.rows.are_examples or not sentences.tokens:
            return found
        chunks = self._tagging(sentences, with_chunks=True).chunks
        assert chunks and chunks.probabilities is not None
        tokeniser, offsets = model.rows.tokeniser, sentences.offsets.tolist()
        by_characters = tokeniser.unit == BY_CHARACTERS if tokeniser else holds_characters(sentences.words)
        owners = np.searchsorted(sentences.offsets, chunks.firsts, side="right") - 1
        numbers = (each.tolist() for each in (owners, chunks.firsts, chunks.lasts + 1, chunks.probabilities))
        for owner, first, end, probability, kind in zip(*numbers, chunks.kinds, strict=True):
            text = ("" if by_characters else " ").join(words[first:end])
            extent = {"start": first - offsets[owner], "end": end - offsets[owner]}
            found[owner].append({"type": kind, **extent, "text": text, "probability": probability})
        return found


def _described(sentence: ScoredSentence, path: Ids) -> dict[str, Any]:
    return {"labels": sentence.named(path), "probability": sentence.probability(path)}


def _in_parts(texts: Iterator[str]) -> Iterator[bytes]:
    part: list[str] = []
    size = 0
    for text in texts:
        part.append(text)
        size += len(text)
        if size > PART_CHARACTERS:
            yield to_bytes("".join(part))
            part, size = [], 0
    yield to_bytes("".join(part))
