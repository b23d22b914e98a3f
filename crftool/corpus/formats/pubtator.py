"""PubTator, as in the NCBI disease corpus and BC5CDR: a title, an abstract, and a line for each mention.

ID|t|Title
ID|a|Abstract
ID <tab> start <tab> end <tab> text <tab> type <tab> concept

Offsets count into the title and the abstract, with one character between them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from crftool.base import limits
from crftool.base.safe_text import quoted
from crftool.base.settings import PUBTATOR
from crftool.corpus.formats.documents import DocumentBatch, sentences_of
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Span, Status
from crftool.corpus.spans.offsets import CODE_POINTS, in_unit
from crftool.corpus.text.strings import to_bytes, to_text

PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
MENTION = re.compile(r"[^\t]+\t(\d{1,12})\t(\d{1,12})\t([^\t]*)\t([^\t]+)(?:\t.*)?")
RELATION = re.compile(r"[^\t]+\t[^\t\d][^\t]*\t.*")
NO_CONCEPT = "-"


@dataclass
class _Article:
    """One article's lines, as far as they have been read."""

    id: str
    place: Place
    passages: list[re.Match[str]] = field(default_factory=list)
    mentions: list[tuple[re.Match[str], Place]] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(passage[3] for passage in self.passages)

    def document(self) -> Document:
        text = self.text
        spans = []
        for start, end, given, label in (mention.groups() for mention, _ in self.mentions):
            # The NCBI corpus quotes a mention with spaces in place of its double quotes.
            is_alike = text[int(start) : int(end)].replace('"', " ") == given
            spans.append(Span(int(start), int(end), label, None if is_alike else given))
        places = [place for _, place in self.mentions]
        return Document(self.place, text, spans, span_places=places, status=Status.ANNOTATED)

    def written(self, spans: list[Span], unit: str) -> str:
        """Return the lines with other mentions. One that was there already keeps its concept."""
        known = {(int(x[1]), int(x[2]), x[4]): x[0] for x, _ in self.mentions}
        lines = [passage[0] for passage in self.passages]
        for start, end, label, text, _ in in_unit(spans, self.text, unit):
            cells = self.id, str(start), str(end), str(text).replace("\t", " "), label or NO_CONCEPT
            lines.append(known.get((start, end, label)) or "\t".join([*cells, NO_CONCEPT]))
        return "\n".join([*lines, *self.relations, "", ""])


def read(file: OpenFile) -> Iterator[Sentences]:
    unit = file.reading.offsets or CODE_POINTS
    batches = (
        DocumentBatch([article.document() for article in articles], partial(_written, articles, unit))
        for articles in _articles(file)
    )
    return sentences_of(file, Layout(PUBTATOR), batches, unit=unit)


def _articles(file: OpenFile) -> Iterator[list[_Article]]:
    """Yield the articles in lists. Each ends at a blank line, or at the next title."""
    article, size = None, 0
    for first_line, block in file.text.blocks(limits.RECORD_BYTES):
        finished = []
        for number, line in enumerate(to_text(block).split("\n")[:-1], first_line):
            place, passage = Place(file.name, number), PASSAGE.fullmatch(line)
            if article and (not line.strip() or (passage and passage[2] == "t")):
                finished.append(article)
                article, size = None, 0
            if passage:
                article = article or _Article(passage[1], place)
                article.passages.append(passage)
            elif article and line.strip() and not line.startswith(f"{article.id}\t"):
                raise place.error(f"expected the id {quoted(article.id)} and a tab, as in the title above")
            elif article and (mention := MENTION.fullmatch(line)):
                article.mentions.append((mention, place))
            elif article and RELATION.fullmatch(line):
                article.relations.append(line)
            elif line.strip():
                raise place.error("expected ID|t|title, or after it ID, start, end, text and type with tabs")
            if (size := size + len(line)) > limits.RECORD_BYTES:
                raise place.error(f"the article is longer than {limits.RECORD_BYTES >> 20} MiB; split it")
        yield finished
    yield [article] if article else []


def _written(articles: list[_Article], unit: str, found: list[list[Span]]) -> bytes:
    return to_bytes("".join(each.written(spans, unit) for each, spans in zip(articles, found, strict=True)))
