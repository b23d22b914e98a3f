"""python-crfsuite's Tagger."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from crftool.base.errors import ModelError
from crftool.base.files import PathLike, check_output, writing
from crftool.base.lazy import cached_property
from crftool.base.settings import CRFSUITE
from crftool.compat.crfsuite.dump import ParsedDump
from crftool.compat.crfsuite.items import BadStateError, BadValueError
from crftool.corpus.attributes import Token, spell
from crftool.corpus.text.decoding import RAW
from crftool.corpus.text.strings import to_bytes
from crftool.features.dicts import DictCollector
from crftool.kernels.text.marshalled import Spelled
from crftool.model.files import crfsuite
from crftool.model.files.catalogue import (
    is_model_file,
    load_model,
    model_bytes,
    model_of_bytes,
    open_model_file,
)
from crftool.model.model import Model
from crftool.tagging.dicts import DictPredictor
from crftool.tagging.scored import ScoredSentence
from crftool.tagging.shapes import label_sequence_of, sentence_of

CLOSED = "the tagger has no model; open one first"


class _Sequence:
    """The one that was last given. What follows from it is computed when it is asked for."""

    def __init__(self, predictor: DictPredictor, spelled: Spelled) -> None:
        self._predictor = predictor
        self._spelled = spelled
        self.length = len(spelled.starts) - 1

    def labels(self) -> list[str]:
        if not self.length:
            return []
        return self._predictor.by_shortcut(self._spelled) or self.scored.named(self.scored.best_path)

    @cached_property
    def scored(self) -> ScoredSentence:
        collector = DictCollector(self._predictor.model.features.nodes, add=False)
        collector.append(self._spelled)
        return next(self._predictor.decoder.sentences(collector.dataset()))

    @cached_property
    def marginals(self) -> list[list[float]]:
        rows: list[list[float]] = self.scored.marginals.tolist()
        return rows


class Tagger:
    """Threads can share it as long as they call only `tag(xseq)`."""

    _predictor: DictPredictor | None = None
    _file: bytes | None = None  # if the model came in CRFsuite's format
    _sequence: _Sequence | None = None

    def open(self, name: PathLike | bytes) -> "closing[Tagger]":
        """Also opens crftool's own format, which processes share."""
        path = os.fsdecode(name)
        with open_model_file(path) as file:
            data = file.read() if crfsuite.recognise(file.peek()) else None
        return self._open(data, path)

    def open_inmemory(self, value: bytes) -> "closing[Tagger]":
        return self._open(bytes(value), "<bytes>")

    def _open(self, data: bytes | None, name: str) -> "closing[Tagger]":
        try:
            self.use(load_model(name, RAW) if data is None else model_of_bytes(data, RAW, name))
        except ModelError as error:
            raise BadValueError(str(error)) from None
        self._file = data if data and crfsuite.recognise(data) else None
        return closing(self)

    def use(self, model: Model) -> DictPredictor:
        """Open a model that is in memory already. python-crfsuite has no such method."""
        if not model.features.template.takes_attributes:
            raise BadValueError("this model makes its attributes by a template; open it with crftool.load")
        self._predictor = DictPredictor(model)
        self._file = None
        self._sequence = None
        return self._predictor

    def close(self) -> None:
        self._predictor = self._file = self._sequence = None

    def labels(self) -> list[str]:
        return list(self._opened().model.labels.names)

    def set(self, xseq: Iterable[Token]) -> None:
        """The sequence that `tag()`, `probability` and `marginal` are about."""
        self._sequence = _Sequence(self._opened(), spell(list(sentence_of(xseq))))

    def tag(self, xseq: Iterable[Token] | None = None) -> list[str]:
        if xseq is None:
            return self._current().labels()
        sequence = self._sequence = _Sequence(self._opened(), spell(list(sentence_of(xseq))))
        return sequence.labels()

    def probability(self, yseq: Sequence[str]) -> float:
        sequence = self._current()
        path = np.array([self._number_of(label) for label in label_sequence_of(yseq)], np.int32)
        if len(path) != sequence.length:
            raise BadValueError(f"the sequence has {sequence.length} items, but there are {len(path)} labels")
        if self._opened().model.labels.is_enriched:
            raise BadStateError("under --scheme iobes, labels are not states; use crftool.load(...).nbest")
        return sequence.scored.probability(path) if sequence.length else 0.0

    def marginal(self, y: str, pos: int) -> float:
        sequence = self._current()
        if not 0 <= pos < sequence.length:
            raise BadValueError(f"the sequence has {sequence.length} items, and so no position {pos}")
        return sequence.marginals[pos][self._number_of(y)]

    def info(self) -> ParsedDump:
        if not self._predictor:
            raise BadStateError(CLOSED)
        return ParsedDump.of(self._file or model_bytes(self._predictor.model, CRFSUITE))

    def dump(self, filename: PathLike | None = None) -> None:
        lines = self.info().lines()
        if filename is None:
            sys.stdout.writelines(lines)
            return
        check_output(filename)
        if is_model_file(filename):
            raise BadValueError(f"{filename}: is a model; choose another name for the dump")
        with writing(filename) as file:
            file.writelines(map(to_bytes, lines))

    def _opened(self) -> DictPredictor:
        if not self._predictor:
            raise BadValueError(CLOSED)
        return self._predictor

    def _current(self) -> _Sequence:
        return self._sequence or _Sequence(self._opened(), spell([]))

    def _number_of(self, label: str) -> int:
        number = self._opened().model.labels.numbers.get(label)
        if number is None:
            raise BadStateError(f"the model has no label {label!r}")
        return number
