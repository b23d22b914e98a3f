"""Tagged sentences as text: crf_test's columns, CoNLL-U, or JSON Lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from crftool import limits
from crftool.arrays import Ids, offsets_of
from crftool.corpus import conllu
from crftool.corpus.sentences import Sentences
from crftool.corpus.strings import Strings, to_bytes
from crftool.errors import OptionError
from crftool.safe_text import json_text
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
    format: str = "columns"  # or "jsonl"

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
        self.sentence_end = "" if labeller.model.rows.are_examples else "\n"
        self.label_pieces = Strings.of([*self.names, *(name + self.sentence_end for name in self.names)])

    def render(self, sentences: Sentences) -> Iterator[bytes]:
        """The answer for a batch, in parts."""
        request = self.request
        if request.format == "jsonl":
            yield from _in_parts(self._json_lines(sentences))
        elif sentences.is_conllu:
            if request.verbose or request.paths or request.top:
                raise sentences.error("CoNLL-U has no place for -v, -n or --top; use --format jsonl")
            labels = [self.names[number] for number in self._labels(sentences)[:, 0].tolist()]
            yield conllu.with_labels(sentences, self.labeller.label_column(sentences), labels)
        elif request.verbose or request.paths:
            yield from _in_parts(self._with_probabilities(sentences))
        else:
            yield self._columns(sentences, self._labels(sentences))

    def _labels(self, sentences: Sentences) -> Ids:
        """[N, 1], or [N, top]"""
        labeller, request = self.labeller, self.request
        if request.top:
            return labeller.top_labels(sentences, request.top, request.constrain)
        if not (request.posterior or request.constrain):
            return labeller.best_labels(sentences)[:, None]
        paths = [self._path(each) for each in labeller.scored(sentences, request.constrain)]
        return self.name_of_state[np.concatenate(paths), None]

    def _path(self, sentence: ScoredSentence) -> Ids:
        return sentence.posterior_path() if self.request.posterior else sentence.best_path

    def _columns(self, sentences: Sentences, labels: Ids) -> bytes:
        parts = [*(column.values for column in sentences.columns), self.label_pieces]
        firsts, width = offsets_of([len(part) for part in parts]), len(sentences.columns)
        picks = np.empty((sentences.tokens, width + labels.shape[1]), np.int32)
        for k, column in enumerate(sentences.columns):
            picks[:, k] = column.codes + int(firsts[k])
        picks[:, width:] = labels + int(firsts[width])
        picks[sentences.offsets[1:] - 1, -1] += len(self.names)
        return (
            Strings.chain(parts).take(picks.ravel(), b"\t" * (picks.shape[1] - 1) + b"\n").content.tobytes()
        )

    def _each(self, sentences: Sentences) -> Iterator[tuple[list[tuple[str, ...]], ScoredSentence]]:
        rows, scored = sentences.rows(), self.labeller.scored(sentences, self.request.constrain)
        for start, sentence in zip(sentences.offsets.tolist(), scored, strict=False):
            yield rows[start : start + sentence.length], sentence

    def _with_probabilities(self, sentences: Sentences) -> Iterator[str]:
        request = self.request
        every_label = "".join(f"\t{name.replace('%', '%%')}/%.6f" for name in self.names)
        for rows, sentence in self._each(sentences):
            heads = ["\t".join(row) for row in rows]
            tails = [""] * len(rows)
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
                for head, own, probabilities, tail in zip(heads, labels.tolist(), shown, tails, strict=True):
                    pairs = zip(own, probabilities, strict=True)
                    cells = (
                        f"\t{self.names[k]}/{p:.6f}" if request.verbose else f"\t{self.names[k]}"
                        for k, p in pairs
                    )
                    yield f"{head}{''.join(cells)}{tail}\n"
                yield "\n"

    def _json_lines(self, sentences: Sentences) -> Iterator[str]:
        request, names = self.request, self.names
        for rows, sentence in self._each(sentences):
            path, tokens = self._path(sentence), [row[0] for row in rows]
            record: dict[str, Any] = {"tokens": tokens, **_described(sentence, path)}
            record["confidences"] = sentence.marginals[
                np.arange(len(path)), self.name_of_state[path]
            ].tolist()
            record["chunks"] = self.labeller.chunks(sentence, path, tokens)
            if request.paths:
                record["paths"] = [_described(sentence, each) for each in sentence.best_paths(request.paths)]
            if request.top:
                record["top"] = [
                    [names[k] for k in row] for row in ranking(sentence.marginals, request.top).tolist()
                ]
            if request.verbose > 1:
                record["marginals"] = sentence.named_marginals()
            yield json_text(record) + "\n"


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
