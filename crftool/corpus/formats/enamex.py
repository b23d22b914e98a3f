"""Lines of text with MUC's tags, as in OntoNotes: <ENAMEX TYPE="GPE">Oslo</ENAMEX> is cold.

Any other tags, such as <DOC> and <s>, are no part of the text, and are written back where they were.
"""

import heapq
import html
import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from crftool.base import limits
from crftool.base.settings import ENAMEX
from crftool.corpus.formats.documents import DocumentBatch, sentences_of
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Span, Status
from crftool.corpus.spans.markup import Tag, tags_of, with_tags, without_crossing
from crftool.corpus.text.strings import to_bytes, to_text

TAG = re.compile(r"(<[/?!]?[A-Za-z][^<>]*>)")
ENTITY_TAG = re.compile(r"(?i)<(/?)(ENAMEX|TIMEX|NUMEX)\b")
TYPE = re.compile(r"""(?i)\sTYPE\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
REFERENCE = re.compile(r"&#?\w{1,32};")
NEEDS_ESCAPE = re.compile(r"[<>]|&(?!\w+;)")  # A reference that is still in the text is an unknown one.
USUAL_ELEMENT = "ENAMEX"


class _Line(NamedTuple):
    document: Document
    other_tags: list[Tag]
    is_escaped: bool  # It writes & as &amp;, which many files do not.


def read(file: OpenFile) -> Iterator[Sentences]:
    return sentences_of(file, Layout(ENAMEX), _batches(file))


def _batches(file: OpenFile) -> Iterator[DocumentBatch]:
    """Yield the file's lines. Those that an entity runs across count as one."""
    elements: dict[str, str] = {}  # the name of the element that the file has each type in
    joined: list[str] = []
    depth = size = 0
    for first_line, block in file.text.blocks(limits.RECORD_BYTES):
        lines = []
        for number, line in enumerate(to_text(block).split("\n")[:-1], first_line):
            joined.append(line)
            size += len(line) + 1
            depth += sum(-1 if is_closing else 1 for is_closing, _ in ENTITY_TAG.findall(line))
            if depth <= 0 or size > limits.RECORD_BYTES:
                lines.append(_parsed("\n".join(joined), Place(file.name, number + 1 - len(joined)), elements))
                joined, depth, size = [], 0, 0
        yield DocumentBatch([line.document for line in lines], partial(_written, lines, dict(elements)))
    if joined:
        raise file.error("an entity's tag is not closed; close it", number + 1 - len(joined))


def _parsed(line: str, place: Place, elements: dict[str, str]) -> _Line:
    """Take a line apart, and add the elements that it uses to `elements`."""
    parts = TAG.split(line)
    texts = [_unescaped(part) for part in parts[::2]]
    spans, opened, other_tags = [], [], []
    for at, tag in zip(accumulate(map(len, texts)), parts[1::2], strict=False):
        if not (entity := ENTITY_TAG.match(tag)):
            other_tags.append((at, tag))
        elif not entity[1]:
            if not (typed := TYPE.search(tag)) or not "".join(typed.groups("")).strip():
                raise place.error(f'a tag has no type; write it like <{entity[2]} TYPE="PERSON">')
            label = _unescaped("".join(typed.groups(""))).strip()
            elements.setdefault(label, entity[2])
            opened.append((at, label))
        elif opened:
            start, label = opened.pop()
            spans.append(Span(start, at, label))
        else:
            raise place.error(f"</{entity[2]}> closes no tag; delete it, or open one")
    if opened:
        raise place.error("an entity's tag is not closed; close it")
    spans.sort(key=lambda span: (span.start, -span.end))
    document = Document(place, "".join(texts), spans, status=Status.ANNOTATED)
    return _Line(document, other_tags, texts != parts[::2])


def _unescaped(text: str) -> str:
    return REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)


def _escaped(text: str) -> str:
    return NEEDS_ESCAPE.sub(lambda sign: escape(sign[0]), text)


def _written(lines: list[_Line], elements: dict[str, str], found: list[list[Span]]) -> bytes:
    def tags_for(span: Span) -> tuple[str, str]:
        name = elements.get(span.label, USUAL_ELEMENT)
        return f"<{name} TYPE={quoteattr(span.label)}>", f"</{name}>"

    written = []
    for (document, other_tags, is_escaped), spans in zip(lines, found, strict=True):
        tags = heapq.merge(tags_of(without_crossing(spans), tags_for), other_tags, key=_order)
        written.append(with_tags(document.text, tags, _escaped if is_escaped else str) + "\n")
    return to_bytes("".join(written))


def _order(tag: Tag) -> tuple[int, int]:
    """Return the key by which an entity is closed before any other tag at its offset, and opened after it."""
    at, markup = tag
    entity = ENTITY_TAG.match(markup)
    return at, 0 if not entity else -1 if entity[1] else 1
