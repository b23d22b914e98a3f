"""Writing spans as tags within their text, as XML and HTML have them."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from crftool.corpus.spans.document import Span

Tag = tuple[int, str]  # an offset in a text, and the markup that goes there


def tags_of(spans: Iterable[Span], pair_for: Callable[[Span], tuple[str, str]]) -> Iterator[Tag]:
    """Yield the spans' opening and closing tags in order, as `pair_for` spells them.

    Tags must nest. So where two spans cross, the later is closed with the earlier, and then opened again.
    """
    waiting = sorted((x for x in spans if x.start < x.end), key=lambda x: (x.start, -x.end), reverse=True)
    opened: list[Span] = []
    for at in sorted({edge for span in waiting for edge in span[:2]}):
        depth = next((k for k, span in enumerate(opened) if span.end == at), len(opened))
        yield from ((at, pair_for(span)[1]) for span in reversed(opened[depth:]))
        starting = [span for span in opened[depth:] if span.end > at]
        while waiting and waiting[-1].start == at:
            starting.append(waiting.pop())
        opened[depth:] = sorted(starting, key=lambda span: -span.end)
        yield from ((at, pair_for(span)[0]) for span in opened[depth:])


def with_tags(text: str, tags: Iterable[Tag], escape: Callable[[str], str]) -> str:
    """Return the text with the tags in their places, and all else escaped."""
    parts: list[str] = []
    done = 0
    for at, tag in tags:
        parts += escape(text[done:at]), tag
        done = at
    return "".join([*parts, escape(text[done:])])


def without_crossing(spans: Sequence[Span]) -> list[Span]:
    """Return the spans without the less likely of any two that overlap and do not nest."""
    kept: list[Span] = []
    edges: set[int] = set()
    for span in sorted(spans, key=lambda each: -(each.probability or 0)):
        start, end = span[:2]
        has_edge_within = not edges.isdisjoint(range(start + 1, end))
        if not has_edge_within or not any(a < start < b < end or start < a < end < b for a, b, *_ in kept):
            kept.append(span)
            edges.update((start, end))
    return kept
