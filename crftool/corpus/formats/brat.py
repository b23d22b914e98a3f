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
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Span, Status, spans_of
from crftool.corpus.spans.offsets import in_code_points, positions
from crftool.corpus.spans.reader import DocumentReader
from crftool.corpus.text.decoding import STDIN, TextFile, read_lines
from crftool.corpus.text.strings import to_bytes
from crftool.corpus.text.tokeniser import Tokens

# A text-bound annotation is an id, a type, pairs of offsets joined by semicolons, and perhaps the text.
TEXT_BOUND = re.compile(r"T\S*[ \t]+(\S+) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)(?:\t(.*))?")
NUMBERED_ID = re.compile(r"[T#](\d{1,12})\s")
# brat breaks lines wherever str.splitlines does, and no fragment of a span may cross a break.
LINE_OF_SPAN = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
MODEL_NOTE = "model-labelled"
DISCONTINUOUS_TO_LEARN = "each part of a discontinuous span is a span"
DISCONTINUOUS_TO_SCORE = "each discontinuous span counts as missed"
TOO_LONG = f"a document may hold at most {limits.RECORD_BYTES >> 20} MiB; split it"


def texts_in(folder: str) -> list[Path]:
    """Return the .txt files in a folder and its subfolders, in order. It is an error if there are none."""
    texts = sorted(path for path in Path(folder).rglob("*.txt") if path.is_file())
    if not texts:
        raise InputError("is a folder, and has none of brat's .txt files; give the name of a file", folder)
    return texts


def type_name(label: str) -> str:
    """Return a label as brat can have it: without spaces or signs, and not empty."""
    return re.sub(r"[^\w-]", "_", label) or "Chunk"


def pair_of(path: str) -> tuple[Path, Path]:
    """Return the paths of a text and of its annotations, given either one."""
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
    unit: str  # what the file's offsets count

    @property
    def stands_alone(self) -> bool:
        return True

    def source(self) -> tuple[Sequence[str], Tokens]:
        return [self.document.text], self.tokens

    def with_texts(self, texts: Sequence[str]) -> bytes:
        return to_bytes(texts[0])

    def write(self, tagging: Tagging) -> bytes:
        assert tagging.chunks
        lines, text = list(self.lines), self.document.text
        offsets = positions(text, self.unit)
        is_taken = np.zeros(len(text), bool)
        for existing in in_code_points(self.document.spans, text, self.unit):
            is_taken[existing.start : existing.end] = True
        number = max((int(match[1]) for line in lines if (match := NUMBERED_ID.match(line))), default=0)
        for span in spans_of(tagging.chunks, self.tokens, [text])[0]:
            if not is_taken[span.start : span.end].any():
                number += 1
                fragments = list(LINE_OF_SPAN.finditer(text, span.start, span.end))
                extents = ";".join(f"{offsets[each.start()]} {offsets[each.end()]}" for each in fragments)
                label = type_name(span.label)
                lines.append(
                    f"T{number}\t{label} {extents}\t{' '.join(fragment[0] for fragment in fragments)}"
                )
                probability = "" if span.probability is None else f", probability {span.probability:.3f}"
                lines.append(f"#{number}\tAnnotatorNotes T{number}\t{MODEL_NOTE}{probability}")
        return to_bytes("".join(line + "\n" for line in lines))


def read(file: OpenFile) -> Iterator[Sentences]:
    """Yield the sentences of a folder of pairs of files, or of one pair, named by either of its files."""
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
        yield replace(aligned.sentences, original=_Annotations(lines, document, aligned.tokens, reader.unit))


def _read_pair(file: OpenFile, text_path: Path) -> tuple[Document, list[str]]:
    """Return the document that a text and its .ann file make, and the lines of the .ann file."""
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
        if not line.startswith("T"):  # It is a relation, an event, an attribute or a note.
            continue
        if not (match := TEXT_BOUND.fullmatch(line.rstrip(" "))):
            raise Place(str(path), number).error("expected an id, a tab, a type, a start and an end")
        bounds = [int(bound) for bound in re.split("[ ;]", match[2])]
        extents = list(zip(bounds[::2], bounds[1::2], strict=True))
        gaps = (text[end:start] for end, start in zip(bounds[1::2], bounds[2::2], strict=False))
        if not any(gap.strip() for gap in gaps):  # It is one span, which brat has broken at line ends.
            line_spans = [Span(bounds[0], bounds[-1], match[1], match[3])]
        else:
            line_spans = [Span(start, end, match[1]) for start, end in extents]
            is_scored = file.purpose is Purpose.SCORE
            file.remarks.choose(DISCONTINUOUS_TO_SCORE if is_scored else DISCONTINUOUS_TO_LEARN)
        spans += line_spans
        places += [Place(str(path), number)] * len(line_spans)
    model_notes = sum(line.startswith("#") and f"\t{MODEL_NOTE}" in line for line in lines)
    annotations = sum(line.startswith("T") for line in lines)
    is_predicted = annotations > 0 and model_notes == annotations
    status = Status.PREDICTED if is_predicted else Status.UNSTATED
    return Document(place, text, spans, span_places=places, status=status), lines
