"""Kernels that turn a model's chunks and labels into parts of the raw text: spans, or words.

No cut parts an accent from its letter, or an emoji in two. Such a cut moves on to the next token.
"""

from typing import NamedTuple

from crftool.base.arrays import Flags, Ids, Offsets
from crftool.kernels.runtime.access import item, set_item, variable
from crftool.kernels.runtime.jit import inlined, light_kernel
from crftool.kernels.text.characters import BLANK, MARK, WHITE_SPACE, Text, has, traits_at

ZERO_WIDTH_JOINER = 0x200D  # It makes one emoji of two.
SPACE = ord(" ")
NO_SPAN = -1  # the start of a chunk that holds only marks


class CutTexts(NamedTuple):
    """Texts that are joined by newlines, with the places of their N tokens."""

    text: Text
    text_starts: Offsets  # [texts + 1] where each text starts, and where another would
    text_offsets: Offsets  # [texts + 1] each text's first token
    starts: Offsets  # [N] in code points, each within its own text
    ends: Offsets  # [N]


class JoinedWords(NamedTuple):
    """The W words of some texts, with a space after each."""

    codes: Ids
    bounds: Offsets  # [W + 1] where each word starts in `codes`
    text_offsets: Offsets  # [texts + 1] each text's first word


@inlined
def _is_attached(cut: CutTexts, base: int, token: int) -> bool:
    """Whether a token is one accent or emoji with the token before it, in the text that starts at `base`."""
    start, previous_end = item(cut.starts, token), item(cut.ends, token - 1)
    if start != previous_end:
        return start < previous_end  # They overlap if both come from one character.
    traits = traits_at(cut.text, base + start) if start < item(cut.ends, token) else 0
    # A token starts at a control code only if it is a mark that normalisation changed together with that.
    is_mark = traits & MARK != 0 or traits & (BLANK | WHITE_SPACE) == BLANK
    follows_text = item(cut.starts, token - 1) < start
    return is_mark or (follows_text and item(cut.text.codes, base + start - 1) == ZERO_WIDTH_JOINER)


@light_kernel(lambda attached, **_: 2 * len(attached))
def mark_attached(cut: CutTexts, attached: Flags) -> None:
    """Fill `attached` [N] with whether each token is one accent or emoji with the token before it."""
    for k in range(len(cut.text_offsets) - 1):
        first = item(cut.text_offsets, k)
        for token in range(first, item(cut.text_offsets, k + 1)):
            set_item(attached, token, token > first and _is_attached(cut, item(cut.text_starts, k), token))


@inlined
def _past_marks(cut: CutTexts, k: int, token: int) -> int:
    """Return the first token from this one on before which text k may be cut."""
    first, end = item(cut.text_offsets, k), item(cut.text_offsets, k + 1)
    while first < token < end and _is_attached(cut, item(cut.text_starts, k), token):
        token += 1
    return token


@light_kernel(lambda count, **_: 6 * count)
def locate_chunks(
    cut: CutTexts, firsts: Offsets, lasts: Offsets, starts: Offsets, ends: Offsets, count: int
) -> None:
    """Fill `starts` and `ends` with the range of characters that each of `count` chunks, in order, covers."""
    k = variable(0)
    for chunk in range(count):
        while item(cut.text_offsets, k + 1) <= item(firsts, chunk):
            k += 1
        first = _past_marks(cut, k, variable(item(firsts, chunk)))
        after = _past_marks(cut, k, max(item(lasts, chunk) + 1, first))
        set_item(starts, chunk, item(cut.starts, first) if first < after else NO_SPAN)
        set_item(ends, chunk, item(cut.ends, after - 1))


@inlined
def _add_word(text: Text, start: int, end: int, out: JoinedWords, count: int) -> int:
    """Add the characters in [start, end), stripped, as a word if any are left. Return the new count."""
    while start < end and has(text, start, WHITE_SPACE):
        start += 1
    while start < end and has(text, end - 1, WHITE_SPACE):
        end -= 1
    if start == end:
        return count
    size = item(out.bounds, count)
    for at in range(start, end):
        set_item(out.codes, size, item(text.codes, at))
        size += 1
    set_item(out.codes, size, SPACE)
    set_item(out.bounds, count + 1, size + 1)
    return count + 1


@light_kernel(lambda cut, **_: 4 * cut.text_starts[-1])
def join_words(cut: CutTexts, opens_sentence: Flags, path: Ids, joins: Flags, out: JoinedWords) -> int:
    """Write the texts' words to `out`, each followed by a space, and return the size of all that.

    A word goes on from label a to label b of the path if joins[a, b], unless a sentence starts between them.
    """
    count = variable(0)
    set_item(out.bounds, 0, 0)
    set_item(out.text_offsets, 0, 0)
    for k in range(len(cut.text_offsets) - 1):
        start = base = item(cut.text_starts, k)
        has_ended = False
        for token in range(item(cut.text_offsets, k) + 1, item(cut.text_offsets, k + 1)):
            pair = item(path, token - 1) * len(joins) + item(path, token)
            has_ended |= item(opens_sentence, token) | (not item(joins, pair))
            if has_ended and not _is_attached(cut, base, token):
                end = base + item(cut.starts, token)
                count = _add_word(cut.text, start, end, out, count)
                start, has_ended = end, False
        count = _add_word(cut.text, start, item(cut.text_starts, k + 1) - 1, out, count)
        set_item(out.text_offsets, k + 1, count)
    return item(out.bounds, count)
