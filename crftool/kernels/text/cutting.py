"""Kernels that cut raw text into tokens and sentences, and spell the tokens in UTF-8."""

from typing import NamedTuple

from crftool.base.arrays import Bytes, Flags, Ids, Offsets
from crftool.kernels.runtime.access import item, set_item, variable
from crftool.kernels.runtime.jit import inlined, light_kernel
from crftool.kernels.text.characters import UNKNOWN, UNSPACED, UNSTABLE, Text, has, traits_in
from crftool.kernels.text.sentences import SentenceRules, TokenArrays, find_sentences
from crftool.kernels.text.tokens import TokenRules, find_tokens

MOST_BYTES = 4  # of one character in UTF-8
NO_LIMIT = -1
# These are the results of `cut_one` for a text that it does not cut.
UNCHECKED, LACKS_SPACES = -1, -2


class Rules(NamedTuple):
    """A `Tokeniser` as kernels take it."""

    tokens: TokenRules
    sentences: SentenceRules
    longest_word: int  # or NO_LIMIT


class Cut(NamedTuple):
    """The arrays that cutting fills, with room for one token for each character."""

    tokens: TokenArrays  # The offsets count from the start of each token's own text.
    opens_sentence: Flags  # [N]
    text_offsets: Offsets  # [texts + 1] each text's first token
    data: Bytes  # the tokens in UTF-8, end to end
    bounds: Offsets  # [N + 1] the tokens' bounds in `data`


@inlined
def _encode(codes: Ids, start: int, end: int, data: Bytes, size: int) -> int:
    """Write codes[start:end] in UTF-8 to data[size:], and return the new size."""
    for at in range(start, end):
        code = item(codes, at)
        if code < 0x80:
            set_item(data, size, code)
            size += 1
            continue
        if code < 0x800:
            set_item(data, size, 0xC0 | code >> 6)
            size += 2
        elif code < 0x10000:
            set_item(data, size, 0xE0 | code >> 12)
            set_item(data, size + 1, 0x80 | code >> 6 & 0x3F)
            size += 3
        else:
            set_item(data, size, 0xF0 | code >> 18)
            set_item(data, size + 1, 0x80 | code >> 12 & 0x3F)
            set_item(data, size + 2, 0x80 | code >> 6 & 0x3F)
            size += 4
        set_item(data, size - 1, 0x80 | code & 0x3F)
    return size


@light_kernel(lambda text_starts, **_: 4 * text_starts[-1])
def cut_texts(rules: Rules, text: Text, text_starts: Offsets, out: Cut) -> int:
    """Cut texts that are joined by newlines, and return the number of tokens.

    `text_starts` [texts + 1] has where each text starts, and where another would.
    """
    starts, ends = out.tokens.starts, out.tokens.ends
    count = find_tokens(rules.tokens, text, item(text_starts, len(text_starts) - 1) - 1, starts, ends)
    first = variable(0)
    for k in range(len(text_starts)):
        while first < count and item(starts, first) < item(text_starts, k):
            first += 1
        set_item(out.text_offsets, k, first)
    find_sentences(rules.sentences, text, out.tokens, out.text_offsets, out.opens_sentence)

    size = variable(0)
    set_item(out.bounds, 0, 0)
    for k in range(len(text_starts) - 1):
        base = item(text_starts, k)
        for token in range(item(out.text_offsets, k), item(out.text_offsets, k + 1)):
            start, end = item(starts, token), item(ends, token)
            size = _encode(text.codes, start, end, out.data, size)
            set_item(out.bounds, token + 1, size)
            set_item(starts, token, start - base)
            set_item(ends, token, end - base)
    return count


@light_kernel(lambda count, **_: 3 * count)
def lacks_spaces(text: Text, starts: Offsets, ends: Offsets, count: int, longest_word: int) -> bool:
    """Whether most characters of unspaced scripts are in tokens with more than `longest_word` of them."""
    in_all = in_phrases = variable(0)
    for token in range(count):
        length = variable(0)
        for at in range(item(starts, token), item(ends, token)):
            length += has(text, at, UNSPACED)
        in_all += length
        in_phrases += length if length > longest_word else 0
    return 2 * in_phrases > in_all


@light_kernel(lambda size, **_: 4 * size)
def cut_one(
    rules: Rules, text: Text, text_starts: Offsets, out: Cut, offsets: Offsets, size: int, is_checked: bool
) -> int:
    """Cut one text of `size` characters, fill its sentences' `offsets`, and return the number of sentences.

    The result is UNCHECKED if a character is UNKNOWN or UNSTABLE, unless the caller has checked the text.
    """
    if not is_checked and traits_in(text, variable(0), size) & (UNKNOWN | UNSTABLE):
        return UNCHECKED
    set_item(text_starts, 1, size + 1)
    count = cut_texts(rules, text, text_starts, out)
    starts, ends = out.tokens.starts, out.tokens.ends
    if rules.longest_word != NO_LIMIT and lacks_spaces(text, starts, ends, count, rules.longest_word):
        return LACKS_SPACES
    sentences = variable(0)
    for token in range(count):
        set_item(offsets, sentences, token)
        sentences += item(out.opens_sentence, token)
    set_item(offsets, sentences, count)
    return sentences
