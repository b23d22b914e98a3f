"""brat's standoff format: a text in NAME.txt, and its annotations in NAME.ann, one on each line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crftool.base import limits
from crftool.base.errors import InputError
from crftool.base.settings import BRAT
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Span, Status, spans_of
from crftool.corpus.spans.reader import DocumentReader
from crftool.corpus.text.decoding import STDIN, TextFile, read_lines
from crftool.corpus.text.strings import to_bytes
from crftool.corpus.text.tokeniser import Tokens

TEXT_BOUND = re.compile(r"T\S*[ \t]+(\S+) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)(?:\t(.*))?")
NUMBERED_ID = re.compile(r"[T#](\d{1,12})\s")
# brat breaks lines wherever str.splitlines does, and no piece of a span may cross a break.
LINE_OF_SPAN = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
MODEL_NOTE = "model-labelled"
TOO_LONG = f"a document may hold at most {limits.RECORD_BYTES >> 20} MiB; split it"


def texts_in(folder: str) -> list[Path]:
    texts = sorted(path for path in Path(folder).rglob("*.txt") if path.is_file())
    if not texts:
        raise InputError("is a folder, and has none of brat's .txt files; give the name of a file", folder)
    return texts


def type_name(label: str) -> str:
    """Return a label as brat can have it: without spaces or signs, and not empty."""
    return re.sub(r"[^\w-]", "_", label) or "Chunk"


def pair_of(path: str) -> tuple[Path, Path]:
    """The text and its annotations, given either."""
    text = Path(path).with_suffix(".txt") if path.endswith(".ann") else Path(path)
    return text, Path(path).with_suffix(".ann")


@dataclass(frozen=True, eq=False)
class _Annotations(Original):
    """One .ann file, to which a model's spans are added, each with a note that says so.

    Lines that are there stay, since relations and events refer to them. brat rejects spans that overlap
    unless it is configured for them, so a model's span gives way to one that is there.
    """

    takes_chunks = True

    lines: list[str]
    document: Document
    tokens: Tokens

    @property
    def stands_alone(self) -> bool:
        return True

    def source(self) -> tuple[Sequence[str], Tokens]:
        return [self.document.text], self.tokens

    def write(self, tagging: Tagging) -> bytes:
        assert tagging.chunks
        lines = list(self.lines)
        is_taken = np.zeros(len(self.document.text), bool)
        for own in self.document.spans:
            is_taken[own.start : own.end] = True
        number = max((int(match[1]) for line in lines if (match := NUMBERED_ID.match(line))), default=0)
        for span in spans_of(tagging.chunks, self.tokens, [self.document.text])[0]:
            if not is_taken[span.start : span.end].any():
                number += 1
                pieces = list(LINE_OF_SPAN.finditer(self.document.text, span.start, span.end))
                extents = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
                label = type_name(span.label)
                lines.append(f"T{number}\t{label} {extents}\t{' '.join(piece[0] for piece in pieces)}")
                odds = "" if span.probability is None else f", probability {span.probability:.3f}"
                lines.append(f"#{number}\tAnnotatorNotes T{number}\t{MODEL_NOTE}{odds}")
        return to_bytes("".join(line + "\n" for line in lines))


def read(file: OpenFile) -> Iterator[Sentences]:
    """The file is a folder of pairs, or either one of a pair."""
    path = Path(file.text.path)
    if file.text.path == STDIN:
        raise file.error("brat's annotations are read from a folder or a pair of files; name one")
    texts = texts_in(file.text.path) if path.is_dir() else [pair_of(file.text.path)[0]]
    reader = DocumentReader(file, Layout(BRAT))
    pairs = (_read_pair(file, text_path) for text_path in texts)
    if not file.is_written_back:
        yield from reader.read_whole(document for document, _ in pairs)
        return
    for document, lines in pairs:
        aligned = reader.read_batch([document])
        yield replace(aligned.sentences, original=_Annotations(lines, document, aligned.tokens))


def _read_pair(file: OpenFile, text_path: Path) -> tuple[Document, list[str]]:
    encoding = file.reading.encoding
    path = text_path.with_suffix(".ann")
    text = TextFile(str(text_path), encoding).verbatim(limits.RECORD_BYTES, TOO_LONG)
    place = Place(str(text_path), 1)
    if not path.exists():
        return Document(place, text, (), "texts without an .ann file", status=Status.UNTOUCHED), []
    lines = read_lines(str(path), encoding, limits.RECORD_BYTES, TOO_LONG)
    spans = []
    places = []
    for number, line in enumerate(lines, 1):
        if not line.startswith("T"):  # a relation, event, attribute or note
            continue
        if not (match := TEXT_BOUND.fullmatch(line.rstrip(" "))):
            raise Place(str(path), number).error("expected an id, a tab, a type, a start and an end")
        bounds = [int(bound) for bound in re.split("[ ;]", match[2])]
        extents = list(zip(bounds[::2], bounds[1::2], strict=True))
        if not any(text[end:start].strip() for end, start in zip(bounds[1::2], bounds[2::2], strict=False)):
            own = [Span(bounds[0], bounds[-1], match[1], match[3])]  # brat breaks a span at each line's end
        else:
            own = [Span(start, end, match[1]) for start, end in extents]
            file.remarks.choose("each part of a discontinuous span is a span")
        spans += own
        places += [Place(str(path), number)] * len(own)
    notes = sum(line.startswith("#") and f"\t{MODEL_NOTE}" in line for line in lines)
    status = Status.PREDICTED if 0 < notes == sum(line.startswith("T") for line in lines) else Status.UNSTATED
    return Document(place, text, spans, span_places=places, status=status), lines
