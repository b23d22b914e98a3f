"""Inline XML, as parserator and anystyle have it: a list of like items, whose elements are their spans.

<dataset><sequence><author>Ada Rowe.</author> <title>Fjords.</title></sequence></dataset>
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from crftool.base import limits
from crftool.base.errors import InputError
from crftool.base.settings import XML
from crftool.corpus.formats.documents import DocumentBatch, Documents, sentences_of
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.checks import is_within_word
from crftool.corpus.spans.document import Document, Span
from crftool.corpus.spans.markup import tags_of, with_tags, without_crossing
from crftool.corpus.text.foreign_formats import AS_SPANS

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
ANY_LABEL = "span"  # <span type="..."> holds a label that cannot be the name of an element.
NOT_INLINE = f"so this XML is not a list of texts with their spans inline; {AS_SPANS}"


class _Items(Documents):
    @property
    def is_always_utf8(self) -> bool:
        return True

    @property
    def stands_alone(self) -> bool:
        return True


@dataclass
class _Item:
    """A child of the root element, as far as it has been read."""

    place: Place
    tags: tuple[str, str]  # its opening and its closing tag
    pieces: list[str] = field(default_factory=list)  # of its text
    length: int = 0
    spans: list[Span] = field(default_factory=list)
    opened: list[tuple[int, str]] = field(default_factory=list)  # the start and label of each open element

    def document(self) -> Document:
        spans = sorted(self.spans, key=lambda span: (span.start, -span.end))
        return Document(self.place, "".join(self.pieces), spans)


def read(file: OpenFile) -> Iterator[Sentences]:
    return sentences_of(file, Layout(XML), _Parser(file).batches(), _Items)


class _Parser:
    """An incremental parser. It refuses every declared entity, so none is ever fetched or expanded."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._expat = parser = expat.ParserCreate("utf-8")  # The text has been decoded, whatever it declares.
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._entity
        self._root: tuple[str, str] | None = None  # its tags
        self._item_name: str | None = None
        self._item: _Item | None = None
        self._finished: list[_Item] = []
        self._text: list[str] = []  # what has come since the last tag
        self._unfinished_bytes = 0

    def batches(self) -> Iterator[DocumentBatch]:
        opening = None  # what is written before the items, until it has been
        for block in itertools.chain(self._file.text.chunks(), [b""]):
            self._feed(block)
            items, self._finished = self._finished, []
            if self._root and (items or not block):
                opening = f"{DECLARATION}{self._root[0]}\n" if opening is None else ""
                around = opening, "" if block else f"{self._root[1]}\n"
                documents = [item.document() for item in items]
                yield DocumentBatch(documents, partial(_written, items, documents, *around))

    def _feed(self, block: bytes) -> None:
        try:
            self._expat.Parse(block, not block)
        except expat.ExpatError as error:
            cause = f"not valid XML ({expat.errors.messages[error.code]}); correct it"
            raise self._file.error(cause, error.lineno) from None
        self._unfinished_bytes = 0 if self._finished else self._unfinished_bytes + len(block)
        if self._unfinished_bytes > limits.RECORD_BYTES:
            raise self._error(f"an item is longer than {limits.RECORD_BYTES >> 20} MiB; split it")

    def _error(self, cause: str) -> InputError:
        return self._file.error(cause, self._expat.CurrentLineNumber)

    def _entity(self, name: str, *_: object) -> None:
        raise self._error(f"entities such as &{name[:20]}; are not expanded; write their text in their place")

    def _characters(self, text: str) -> None:
        if self._item:
            self._text.append(text)
        elif text.strip():
            raise self._error(f"there is text between the items, {NOT_INLINE}")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if item := self._item:
            if len(item.opened) >= limits.NESTING:
                raise self._error(f"the XML is nested more than {limits.NESTING} levels deep")
            self._take_text(item, is_at_end=False)
            item.opened.append((item.length, attributes.get("type", name) if name == ANY_LABEL else name))
            return
        listed = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        tags = f"<{name}{listed}>", f"</{name}>"
        if not self._root:
            self._root = tags
            return
        self._item_name = self._item_name or name
        if name != self._item_name:
            raise self._error(f"<{name}> stands beside <{self._item_name}>, {NOT_INLINE}")
        self._item = _Item(Place(self._file.name, self._expat.CurrentLineNumber), tags)

    def _end(self, _: str) -> None:
        if not (item := self._item):
            return
        self._take_text(item, is_at_end=not item.opened)
        if not item.opened:
            self._finished.append(item)
            self._item = None
            return
        start, label = item.opened.pop()
        if start < item.length:
            item.spans.append(Span(start, item.length, label))
        elif item.pieces and not item.pieces[-1][-1].isspace():
            self._text.append(" ")  # An empty element, such as <br/>, parts the words around it.

    def _take_text(self, item: _Item, is_at_end: bool) -> None:
        """Add the text since the last tag to the item. Indentation between elements counts as one space."""
        text, self._text = "".join(self._text), []
        if "\n" in text and not text.strip():
            text = "" if is_at_end or not item.length else " "
        # Fields that touch are separate words all the same.
        is_new_field = item.opened and item.spans and item.spans[-1].end == item.opened[-1][0] == item.length
        if is_new_field and is_within_word(item.pieces[-1][-1] + text[:1], 1):
            item.pieces.append(" ")
            item.length += 1
            item.opened[-1] = item.length, item.opened[-1][1]
        if text:
            item.pieces.append(text)
            item.length += len(text)


def _written(
    items: list[_Item], documents: list[Document], before: str, after: str, found: list[list[Span]]
) -> bytes:
    lines = [before]
    for item, document, spans in zip(items, documents, found, strict=True):
        content = with_tags(document.text, tags_of(without_crossing(spans), _tags_for), escape)
        lines.append(f"  {content.join(item.tags)}\n")
    return "".join([*lines, after]).encode()


def _tags_for(span: Span) -> tuple[str, str]:
    if NAME.fullmatch(span.label):
        return f"<{span.label}>", f"</{span.label}>"
    return f"<{ANY_LABEL} type={quoteattr(span.label)}>", f"</{ANY_LABEL}>"
