"""Checks that a file's spans match their texts, and that people made them."""

from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto

from crftool.base.safe_text import quoted
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Document, Span, Status
from crftool.corpus.spans.offsets import extends_previous, in_code_points
from crftool.corpus.text.characters import UNSPACED_RUN

# A fault in under this share of the spans is a slip. In all but this share, it is how the file was written.
SLIP_SHARE = 0.1
# Offsets are taken to be shifted if more than this share of the spans have both edges within words.
# Published files have up to 1%, and one with shifted offsets had 35%.
SHIFTED_SHARE = 0.2
FEWEST_ALIKE = 3  # spans that must share a fault before it is taken for the file's


def fits(span: Span, text: str) -> bool:
    """Whether the span lies within the text, and covers what the tool quotes for it."""
    if not 0 <= span.start <= span.end <= len(text):
        return False
    marked = text[span.start : span.end]
    return span.text in (None, marked) or _without_spaces(span.text or "") == _without_spaces(marked)


def _without_spaces(text: str) -> str:
    return "".join(text.replace("\\n", "\n").split())  # Label Studio quotes a line break as \n.


def is_within_word(text: str, offset: int) -> bool:
    """Whether a cut there would part a letter from its accent, or split a word of a script with spaces."""
    if not 0 < offset < len(text):
        return False
    before, after = text[offset - 1], text[offset]
    if " " in (before, after):
        return False
    if extends_previous(after):
        return True
    if before.isdecimal() and after.isalpha():  # A number's unit is a token of its own.
        return False
    is_spaced_script = not UNSPACED_RUN.search(before + after)
    return after.isalnum() and (before.isalnum() or extends_previous(before)) and is_spaced_script


def check_spans_fit(documents: Iterable[Document], unit: str) -> None:
    """Refuse the first span that does not fit its text. The documents' offsets are in that unit."""
    first_cause = None
    total = bad = 0
    for document in documents:
        total += len(document.spans)
        for number, span in enumerate(in_code_points(document.spans, document.text, unit)):
            if not fits(span, document.text):
                bad += 1
                first_cause = first_cause or (
                    document.place_of(number),
                    _describe_misfit(document, number, span),
                )
    if not first_cause:
        return
    place, cause = first_cause
    if bad <= SLIP_SHARE * total:
        way_out = f"correct it, or leave out such spans ({bad:,} of {total:,}) with --skip-bad-spans"
    else:
        way_out = f"{bad:,} of {total:,} spans do not fit; was the text changed after it was labelled?"
    raise place.error(f"{cause}; {way_out}")


def _describe_misfit(document: Document, number: int, span: Span) -> str:
    given, text = document.spans[number], document.text
    named = f"the span from {given.start} to {given.end}"
    if span.text is None or not 0 <= span.start <= span.end <= len(text):
        return f"{named} is not within the text, which has {len(text):,} characters"
    return f"{named} is {quoted(text[span.start : span.end])}, and should be {quoted(span.text)}"


def check_spans_are_on_words(documents: Iterable[Document], unit: str) -> None:
    """Refuse a file whose spans regularly cut through words, as they do if its offsets are all wrong."""
    counts = Counter[_Edges]()
    firsts: dict[_Edges, tuple[Place, str, Span]] = {}
    for document in documents:
        text = document.text
        for number, span in enumerate(in_code_points(document.spans, text, unit)):
            edges = _edges_of(span, text)
            counts[edges] += 1
            if edges not in firsts:
                firsts[edges] = document.place_of(number), text, span

    short, shifted = counts[_Edges.ONE_SHORT], counts[_Edges.WITHIN_WORDS]
    if short >= FEWEST_ALIKE and counts[_Edges.AT_WORD_END] <= SLIP_SHARE * short:
        place, text, span = firsts[_Edges.ONE_SHORT]
        example = f"{quoted(text[span.start : span.end])} does of {quoted(text[span.start : span.end + 1])}"
        raise place.error(
            f"the spans end one character short, as {example}, so the ends are inclusive; add 1 to each"
            " or, if parts of words are meant, use --tokeniser characters"
        )
    if shifted >= FEWEST_ALIKE and shifted > SHIFTED_SHARE * counts.total():
        place, text, span = firsts[_Edges.WITHIN_WORDS]
        example = quoted(text[span.start : span.end])
        raise place.error(
            f"{shifted:,} of {counts.total():,} spans start and end within words, as {example} does; was the"
            " text changed after it was labelled? If parts of words are meant, use --tokeniser characters"
        )


class _Edges(Enum):
    """Where a span starts and ends among the words."""

    AT_WORD_END = auto()
    ONE_SHORT = auto()  # It ends one character before a word does.
    WITHIN_WORDS = auto()  # Both edges cut words. One may, where words take prefixes or particles.
    OTHER = auto()


def _edges_of(span: Span, text: str) -> _Edges:
    start, end = span.start, span.end
    if not fits(span, text):
        return _Edges.OTHER
    if not is_within_word(text, end):
        ends_word = text[end - 1 : end].isalnum() and not text[end : end + 1].isalnum()
        return _Edges.AT_WORD_END if ends_word else _Edges.OTHER
    if is_within_word(text, start):
        return _Edges.WITHIN_WORDS
    return _Edges.OTHER if is_within_word(text, end + 1) else _Edges.ONE_SHORT


def check_is_corrected(documents: Iterable[Document]) -> None:
    """Refuse a model's own output as gold labels, unless some record has been worked on since."""
    first = None
    for document in documents:
        if document.status is Status.PREDICTED:
            first = first or document.place
        elif document.spans or document.status is Status.ANNOTATED:
            return
    if first:
        raise first.error(
            "these spans are a model's predictions, and no record shows a correction; correct them first or,"
            " if they are right as they are, use --trust-predictions"
        )
