"""HTML that shows spans within their texts, as a whole page or in a notebook.

It has no script and fetches nothing. Colours are translucent, so that they suit light and dark alike.
"""

import zlib
from collections.abc import Collection, Iterable, Sequence
from html import escape

from crftool.corpus.spans.document import Span
from crftool.corpus.spans.markup import tags_of, with_tags
from crftool.corpus.text.characters import HALF_CHARACTER

HUES = 360
# A label is drawn by the style, so that copying a text gives only the text.
STYLE = """<style>
.crftool { font: 1rem/2.4 system-ui, sans-serif }
.crftool p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: plaintext }
.crftool section { padding: .7em 0; border-top: 1px solid #8885 }
.crftool header, .crftool dt { font-size: .8em; opacity: .75 }
.crftool dl { display: grid; grid-template-columns: 6em minmax(0, 1fr); align-items: baseline; margin: 0 }
.crftool dd { margin: 0 }
.crftool mark {
  color: inherit; background: hsl(var(--hue) 85% 55% / .28); border: 1px solid hsl(var(--hue) 70% 50%);
  border-radius: .35em; padding: .12em .25em; unicode-bidi: isolate;
}
.crftool mark:has(mark) { padding: .3em .25em }
.crftool mark:has(mark mark) { padding: .48em .25em }
.crftool mark::after {
  content: attr(data-label); font-size: .68em; font-weight: 600; white-space: nowrap;
  margin: 0 .15em; padding: 0 .3em; unicode-bidi: isolate;
}
.crftool mark.wrong { outline: 2px dashed #e5484d; outline-offset: 1px }
.crftool table { border-collapse: collapse; line-height: 1.6; margin-bottom: 1em }
.crftool caption { caption-side: bottom; text-align: start; padding: .3em .6em }
.crftool th, .crftool td { padding: 0 .6em; text-align: end }
.crftool tr > :first-child { text-align: start }
</style>
"""
OPENING = f"""<!DOCTYPE html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>crftool</title>
{STYLE}<main class="crftool" style="max-width: 60em; margin: 1em auto; padding: 0 1em">
"""
CLOSING = "</main>\n"


def marked(text: str, spans: Iterable[Span], wrong: Collection[Span] = ()) -> str:
    """Return a paragraph of the text, with the spans highlighted and labelled, and wrong ones outlined."""

    def tags_for(span: Span) -> tuple[str, str]:
        hue = zlib.crc32(span.label.encode(errors="replace")) % HUES
        label = span.label if span.probability is None else f"{span.label} {span.probability:.2f}"
        kind = ' class="wrong"' if span in wrong else ""
        return f'<mark{kind} style="--hue: {hue}" data-label="{escape(label)}">', "</mark>"

    return f'<p dir="auto">{with_tags(text, tags_of(spans, tags_for), escape)}</p>'


def section(content: str, heading: str = "") -> str:
    """Return some HTML as a section, under a heading of plain text."""
    header = f"<header><bdi>{escape(heading)}</bdi></header>" if heading else ""
    return f"<section>{header}{content}</section>\n"


def versions(paragraphs: dict[str, str]) -> str:
    """Return paragraphs one under the other, each beside its name."""
    return "".join(["<dl>", *(f"<dt>{escape(name)}<dd>{x}" for name, x in paragraphs.items()), "</dl>"])


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], caption: str) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "".join(["<tr>", *(f"<{tag}><bdi>{escape(cell)}</bdi>" for cell in cells), "\n"])

    body = (line("td", row) for row in rows)
    return "".join(
        [f"<table><caption>{escape(caption)}</caption>", line("th", headings), *body, "</table>\n"]
    )


def in_notebook(content: str) -> str:
    # Jupyter would typeset whatever stands between dollar signs, but for these classes.
    return f'{STYLE}<div class="crftool tex2jax_ignore mathjax_ignore">{_encodable(content)}</div>'


def as_bytes(content: str) -> bytes:
    return _encodable(content).encode()


def whole_page(content: str) -> bytes:
    return as_bytes(OPENING + content + CLOSING)


def _encodable(content: str) -> str:
    return HALF_CHARACTER.sub("\ufffd", content)
