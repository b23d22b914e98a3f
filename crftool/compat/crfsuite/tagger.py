"""A stand-in for python-crfsuite's Tagger."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from crftool.base.errors import ModelError
from crftool.base.files import PathLike, atomic_write_packed, check_output
from crftool.base.lazy import cached_property
from crftool.base.pickles import public
from crftool.base.settings import CRFSUITE
from crftool.compat.crfsuite.dump import ParsedDump
from crftool.compat.crfsuite.items import BadStateError, BadValueError
from crftool.corpus.attributes import Token, spell
from crftool.corpus.text.decoding import RAW
from crftool.corpus.text.strings import to_bytes
from crftool.features.dicts import dataset_of
from crftool.model.files import crfsuite
from crftool.model.files.catalogue import (
    is_model_file,
    load_model,
    model_bytes,
    model_of_bytes,
    open_model_file,
)
from crftool.model.model import Model
from crftool.tagging.decoder import Decoder
from crftool.tagging.scored import ScoredSentence
from crftool.tagging.shortcut import Shortcut, SpelledScorer
from crftool.tagging.validation import label_sequence_of, sentence_of

CLOSED = "the tagger has no model; open one first"


class _Sequence:
    """The sequence that a tagger was last given. Its scores are computed when they are first asked for."""

    def __init__(self, decoder: Decoder, scorer: SpelledScorer | None, xseq: Iterable[Token]) -> None:
        self._decoder = decoder
        self._scorer = scorer
        self._spelled = spell(list(sentence_of(xseq)))
        self.length = len(self._spelled.starts) - 1

    def _decoded(self) -> Shortcut | None:
        """Return the shortcut, after decoding the sequence in it, or None if the sequence cannot take it."""
        if not (self._scorer and self._scorer.fill(self._spelled)):
            return None
        shortcut = self._scorer.shortcut
        shortcut.decode(1)
        return shortcut

    def labels(self) -> list[str]:
        if not self.length:
            return []
        shortcut = self._decoded()
        return shortcut.labels() if shortcut else self.scored.named(self.scored.best_path)

    @cached_property
    def scored(self) -> ScoredSentence:
        data = dataset_of([self._spelled], self._decoder.model.features.nodes)
        return next(self._decoder.sentences(data))

    @cached_property
    def marginals(self) -> list[list[float]]:
        shortcut = self._decoded()
        rows: list[list[float]] = (shortcut.marginals() if shortcut else self.scored.marginals).tolist()
        return rows


@public("crftool.pycrfsuite")
class Tagger:
    """A tagger of sequences of feature dicts. Threads can share it as long as they call only `tag(xseq)`."""

    _decoder: Decoder | None = None
    _scorer: SpelledScorer | None = None
    _file: bytes | None = None  # the file's content, if the model came in CRFsuite's format
    _sequence: _Sequence | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the open model as a model file, and leave out the current sequence."""
        file = self._decoder and (self._file or model_bytes(self._decoder.model))
        return vars(self) | {"_file": file, "_decoder": None, "_scorer": None, "_sequence": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._file:
            self.open_inmemory(self._file)

    def open(self, name: PathLike | bytes) -> "closing[Tagger]":
        """Open a model file in CRFsuite's format, or in crftool's own, whose memory processes share."""
        path = os.fsdecode(name)
        with open_model_file(path) as file:
            data = file.read() if crfsuite.recognise(file.peek()) else None
        return self._open(data, path)

    def open_inmemory(self, value: bytes) -> "closing[Tagger]":
        return self._open(bytes(value), "<bytes>")

    def _open(self, data: bytes | None, name: str) -> "closing[Tagger]":
        """Open a model from its file's content or, if `data` is None, from the file `name`."""
        try:
            self.use(load_model(name, RAW) if data is None else model_of_bytes(data, RAW, name))
        except ModelError as error:
            raise BadValueError(str(error)) from None
        self._file = data if data and crfsuite.recognise(data) else None
        return closing(self)

    def use(self, model: Model) -> None:
        """Open a model that is in memory already. python-crfsuite has no such method."""
        if not model.features.template.takes_attributes:
            raise BadValueError("this model makes its attributes by a template; open it with crftool.load")
        self._decoder = Decoder(model)
        self._scorer = SpelledScorer.of(self._decoder, Shortcut.of(self._decoder))
        self._file = None
        self._sequence = None

    def close(self) -> None:
        self._decoder = self._scorer = self._file = self._sequence = None

    def labels(self) -> list[str]:
        return list(self._opened().model.labels.names)

    def set(self, xseq: Iterable[Token]) -> None:
        """Set the current sequence, which `tag()`, `probability` and `marginal` work on."""
        self._sequence = _Sequence(self._opened(), self._scorer, xseq)

    def tag(self, xseq: Iterable[Token] | None = None) -> list[str]:
        """Return the best labels of the current sequence, which `xseq` replaces if it is given."""
        if xseq is None:
            return self._current().labels()
        sequence = self._sequence = _Sequence(self._opened(), self._scorer, xseq)
        return sequence.labels()

    def probability(self, yseq: Sequence[str]) -> float:
        """Return the probability that the current sequence has these labels."""
        sequence = self._current()
        path = np.array([self._number_of(label) for label in label_sequence_of(yseq)], np.int32)
        if len(path) != sequence.length:
            raise BadValueError(f"the sequence has {sequence.length} items, but there are {len(path)} labels")
        if self._opened().model.labels.is_enriched:
            raise BadStateError("under --scheme iobes, labels are not states; use crftool.load(...).nbest")
        return sequence.scored.probability(path) if sequence.length else 0.0

    def marginal(self, y: str, pos: int) -> float:
        """Return the probability of label y at a position of the current sequence."""
        sequence = self._current()
        if not 0 <= pos < sequence.length:
            raise BadValueError(f"the sequence has {sequence.length} items, and so no position {pos}")
        return sequence.marginals[pos][self._number_of(y)]

    def info(self) -> ParsedDump:
        """Return the model's labels, attributes and weights, as a CRFsuite file would hold them."""
        if not self._decoder:
            raise BadStateError(CLOSED)
        return ParsedDump.of(self._file or model_bytes(self._decoder.model, CRFSUITE))

    def dump(self, filename: PathLike | None = None) -> None:
        """Write the text of `crfsuite dump` to a file, or else to standard output."""
        lines = self.info().lines()
        if filename is None:
            sys.stdout.writelines(lines)
            return
        check_output(filename)
        if is_model_file(filename):
            raise BadValueError(f"{filename}: is a model; choose another name for the dump")
        with atomic_write_packed(filename) as file:
            file.writelines(map(to_bytes, lines))

    def _opened(self) -> Decoder:
        if not self._decoder:
            raise BadValueError(CLOSED)
        return self._decoder

    def _current(self) -> _Sequence:
        return self._sequence or _Sequence(self._opened(), None, [])

    def _number_of(self, label: str) -> int:
        number = self._opened().model.labels.numbers.get(label)
        if number is None:
            raise BadStateError(f"the model has no label {label!r}")
        return number
