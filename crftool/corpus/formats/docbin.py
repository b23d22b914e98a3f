"""spaCy's .spacy files, which hold a DocBin. Their entities are read, or their spans, or their tags."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from crftool.base import limits
from crftool.base.extras import need_extra
from crftool.base.machine import format_bytes, free_memory
from crftool.base.safe_text import quoted
from crftool.base.settings import SPACY
from crftool.corpus.formats import token_lists
from crftool.corpus.formats.documents import DocumentBatch, Documents, sentences_of
from crftool.corpus.formats.records import Batch
from crftool.corpus.labels.chunks import OUTSIDE
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Record, Span
from crftool.corpus.spans.spacy_docs import add_entities, set_group
from crftool.corpus.text.decoding import raw_blocks

if TYPE_CHECKING:
    from spacy.tokens import Doc

ENTITIES, TAGS = "ents", ("tag", "pos")  # Any other name for the labels is that of a group of spans.
OWN_GROUP = "crftool"  # Beside new entities, it has their probabilities and any nested spans.
MEMORY_PER_BYTE = 8  # that the documents take, for each byte of the unpacked file


class _Docs(Documents):
    @property
    def is_binary(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class _TaggedDocs(Batch):
    """A record of tokens and tags for each document, which are written back into those."""

    is_binary = True

    docs: list["Doc"]
    field: str

    def written(self, records: Sequence[Record]) -> bytes:
        for doc, record in zip(self.docs, records, strict=True):
            for token, label in zip((x for x in doc if not x.is_space), record[self.field], strict=True):
                try:
                    setattr(token, f"{self.field}_", label)
                except (KeyError, ValueError):
                    cause = f"spaCy has no {self.field} {quoted(label)}; use --label-column tag"
                    raise self.places[0].error(cause) from None
        return _packed(self.docs)


def read(file: OpenFile) -> Iterator[Sentences]:
    docs = _docs_in(file)
    places = [Place(file.name, 1, number) for number in range(1, len(docs) + 1)]
    for doc, place in zip(docs, places, strict=True):
        _check_entities(doc, place)
    field = _field_of_labels(file, docs)
    if field in TAGS:
        batch = _TaggedDocs([_record(doc, field, file) for doc in docs], places, docs=docs, field=field)
        return token_lists.read_named(file, "tokens", field, [batch])
    documents = [_document(doc, field, place) for doc, place in zip(docs, places, strict=True)]
    layout = Layout(SPACY, names=("text", field))
    return sentences_of(file, layout, [DocumentBatch(documents, partial(_written, docs, field))], _Docs)


def _docs_in(file: OpenFile) -> list["Doc"]:
    need_extra("spacy", f"{file.name}: a spaCy DocBin", "spacy")
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    most = min(limits.CORPUS_BYTES, free_memory() // MEMORY_PER_BYTE)
    unpacker, blocks, size = zlib.decompressobj(), [], 0
    try:
        # spaCy would unpack any amount, so the size is checked first.
        for block in raw_blocks(file.text.path):
            blocks.append(block)
            size += max(len(unpacker.decompress(block, most - size + 1)), len(unpacker.unused_data))
            if size > most:
                raise file.error(f"holds more than {format_bytes(most)} once unpacked; split it")
        return list(DocBin(store_user_data=True).from_bytes(b"".join(blocks)).get_docs(Vocab()))
    except (zlib.error, ValueError, LookupError, TypeError, AssertionError, ArithmeticError):
        raise file.error("is not a spaCy DocBin, or is damaged; save it again with DocBin.to_disk") from None


def _check_entities(doc: "Doc", place: Place) -> None:
    """Refuse a document whose entities spaCy would fail to list."""
    try:
        _ = doc.ents
    except ValueError:
        raise place.error("an entity has no B tag, or no type; correct the document's entities") from None


def _field_of_labels(file: OpenFile, docs: list["Doc"]) -> str:
    """Return the user's choice; or else the model's, or the first that any document has labels in."""
    present = [ENTITIES] * any(doc.ents for doc in docs)
    present += dict.fromkeys(
        key for doc in docs for key, spans in doc.spans.items() if spans and key != OWN_GROUP
    )
    present += [name for name in TAGS if any(doc.has_annotation(name.upper()) for doc in docs)]
    given, known, learned = file.reading.label_column, file.expected.labels, file.expected.shape.label_name
    if given and (given in present or file.purpose.writes_back):
        return given
    if given or not (present or file.purpose.writes_back):
        choices = f"use --label-column {' or '.join(present)}" if present else "label them first"
        raise file.error(f"its documents have no {quoted(given) if given else 'labels'}; {choices}")
    if known and not known.chunking.has_spans:
        return "pos" if (learned or "").lower() in ("pos", "upos") else "tag"
    if known:
        return learned if learned in present and learned not in TAGS else ENTITIES
    if present[1:]:
        file.remarks.choose(f"for other labels, --label-column {' or '.join(present[1:])}")
    return present[0]


def _record(doc: "Doc", field: str, file: OpenFile) -> Record:
    tokens = [token for token in doc if not token.is_space]
    labels = [getattr(token, f"{field}_") or file.reading.blank for token in tokens]
    return {"tokens": [token.text for token in tokens], field: labels}


def _document(doc: "Doc", field: str, place: Place) -> Document:
    """Return a document's text and spans. Tokens that spaCy marks as missing are of unknown type."""
    found = doc.ents if field == ENTITIES else doc.spans.get(field, ())
    spans = sorted(Span(span.start_char, span.end_char, span.label_) for span in found)
    if field != ENTITIES or doc.has_annotation("ENT_IOB", require_complete=True):
        return Document(place, doc.text, spans)
    spans += [Span(x.idx, x.idx + len(x), OUTSIDE) for x in doc if x.ent_iob_ == OUTSIDE and not x.is_space]
    left_out_as = None if spans else "documents whose entities are not set"
    return Document(place, doc.text, sorted(spans), left_out_as, is_partial=True)


def _written(docs: list["Doc"], field: str, found: list[list[Span]]) -> bytes:
    """Return the file with the spans in that field. The documents keep their other labels."""
    for doc, spans in zip(docs, found, strict=True):
        set_group(doc, spans, OWN_GROUP if field == ENTITIES else field)
        if field == ENTITIES:
            doc.set_ents([])
            add_entities(doc, OWN_GROUP)
    return _packed(docs)


def _packed(docs: list["Doc"]) -> bytes:
    from spacy.tokens import DocBin

    content: bytes = DocBin(store_user_data=True, docs=docs).to_bytes()
    return content
