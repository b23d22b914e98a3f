"""Lists of results that a notebook shows as highlighted text."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, islice
from typing import Any, TypeVar

from crftool.corpus.spans.document import Span
from crftool.tagging.chunks import Chunk
from crftool.tagging.output import page

Item = TypeVar("Item")

MOST_SHOWN = 100  # texts in one cell of a notebook


class Shown(list[Item]):
    """A list that a notebook shows as `draw(self, source)`. It is pickled and copied as a plain one."""

    __slots__ = ("draw", "source")
    draw: Callable[[Any, Any], str]
    source: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def _repr_html_(self) -> str:
        return page.in_notebook(self.draw(self, self.source))


def shown(items: Iterable[Item], draw: Callable[[Any, Any], str], source: Any = None) -> list[Item]:
    result = Shown(items)
    result.draw, result.source = draw, source
    return result


def draw_spans(spans: Iterable[Span], text: str) -> str:
    return page.marked(text, spans)


def draw_texts(batch: Sequence[Iterable[Span]], texts: Sequence[str]) -> str:
    sections = (page.section(page.marked(*each)) for each in zip(texts, batch, strict=False))
    more = f"<p>And {len(batch) - MOST_SHOWN:,} more.</p>" if len(batch) > MOST_SHOWN else ""
    return "".join([*islice(sections, MOST_SHOWN), more])


def draw_chunks(chunks: Iterable[Chunk], words: Sequence[str], joiner: str) -> str:
    starts = [0, *accumulate(len(word) + len(joiner) for word in words)]
    spans = [Span(starts[x.start], starts[x.end] - len(joiner), x.type, None, x.probability) for x in chunks]
    return draw_spans(spans, joiner.join(words))
