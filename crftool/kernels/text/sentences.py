"""The rules that group tokens into sentences."""

from typing import NamedTuple

from crftool.base.arrays import Bytes, Flags, Offsets
from crftool.kernels.runtime.access import item, set_item, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel
from crftool.kernels.text.characters import (
    CLOSER,
    CONTINUES,
    STOP,
    UPPER,
    WIDE_STOP,
    Lexicon,
    Text,
    code_at,
    has,
    is_listed,
    is_upper,
)

# These say where a sentence may start at a token. A long text is cut at the higher kind first.
NO_BREAK, WITHIN_LINE, BETWEEN_LINES = range(3)
LONGEST_ABBREVIATION = 3  # in characters, for one such as Mrs that has no stop inside
POINT, QUOTE, NEWLINE, SPACE, TAB, RETURN, PARAGRAPH_SEPARATOR = map(ord, '."\n \t\r\u2029')


class SentenceRules(NamedTuple):
    """The settings of a `Tokeniser` that decide where sentences start."""

    whole_up_to: int
    runs_on: Lexicon
    is_segmenter: bool
    counts_quotes: bool  # All quotes are straight, so only counting tells which of them open.


class TokenArrays(NamedTuple):
    """The places of N tokens in a text, and what the rules find out about them."""

    starts: Offsets  # [N] in code points
    ends: Offsets  # [N]
    is_spaced: Flags  # [N] whether a gap comes before each token
    breaks: Bytes  # [N] the kind of break that may come before each token


@inlined
def _length(tokens: TokenArrays, token: int) -> int:
    return item(tokens.ends, token) - item(tokens.starts, token)


@inlined
def _is_character(text: Text, tokens: TokenArrays, token: int, code: int) -> bool:
    return code_at(text, item(tokens.starts, token)) == code and _length(tokens, token) == 1


@inlined
def _is_stop(text: Text, tokens: TokenArrays, token: int) -> bool:
    at = item(tokens.starts, token)
    while has(text, at, STOP):
        at += 1
        if at == item(tokens.ends, token):
            return True
    return False


@inlined
def _is_closer(text: Text, tokens: TokenArrays, token: int) -> bool:
    """Whether the token is a closing quote or bracket that touches the token before it."""
    is_touching = not item(tokens.is_spaced, token)
    return is_touching and _length(tokens, token) == 1 and has(text, item(tokens.starts, token), CLOSER)


@inlined
def _may_be_abbreviation(text: Text, tokens: TokenArrays, word: int, following: int) -> bool:
    """Whether a word before a stop may be an abbreviation, as Dr and J are.

    An acronym such as USA is not one, unless the following word is in capitals too.
    """
    start, end = item(tokens.starts, word), item(tokens.ends, word)
    for at in range(start, end):
        if code_at(text, at) == POINT:
            return True
    if end - start == 1:
        return True
    if end - start > LONGEST_ABBREVIATION or not has(text, start, UPPER):
        return False
    if not is_upper(text, start, end):
        return True
    after = item(tokens.starts, following)
    return _length(tokens, following) > 1 and is_upper(text, after, item(tokens.ends, following))


@inlined
def _ends_sentence(
    text: Text, runs_on: Lexicon, tokens: TokenArrays, before: int, stop: int, after: int
) -> bool:
    """Whether a stop ends a sentence, given the tokens before and after it."""
    if has(text, item(tokens.ends, stop) - 1, WIDE_STOP):
        return True
    if not item(tokens.is_spaced, after) or has(text, item(tokens.starts, after), CONTINUES):
        return False
    touches_word = _is_character(text, tokens, stop, variable(POINT)) and not item(tokens.is_spaced, stop)
    if touches_word and _may_be_abbreviation(text, tokens, before, after):
        return False
    return not is_listed(runs_on, text, item(tokens.starts, before), item(tokens.ends, before), False)


@light_kernel(lambda count, **_: count)
def mark_stops(text: Text, runs_on: Lexicon, tokens: TokenArrays, count: int) -> None:
    """Fill `tokens.breaks` with WITHIN_LINE for each token that follows a sentence's end, or else NO_BREAK.

    No token may be empty. A stop after a word in `runs_on` ends no sentence, unless it is a full-width one.
    Nor does a stop that opens the text.
    """
    tokens.breaks[:count] = NO_BREAK
    for stop in range(1, count - 1):
        if not _is_stop(text, tokens, stop):
            continue
        before, after = stop - 1, stop + 1
        while after < count and _is_closer(text, tokens, after):
            after += 1
        is_last_stop = after < count and not _is_stop(text, tokens, after)
        if is_last_stop and _ends_sentence(text, runs_on, tokens, before, stop, after):
            set_item(tokens.breaks, after, WITHIN_LINE)


@inlined
def _has_quote_after_wide_stop(text: Text, tokens: TokenArrays, count: int) -> bool:
    for at in range(item(tokens.starts, 0), item(tokens.ends, count - 1) - 1):
        if has(text, at, WIDE_STOP) and code_at(text, at + 1) == QUOTE:
            return True
    return False


@inlined
def _keep_opening_quotes(text: Text, tokens: TokenArrays, count: int) -> None:
    """Move each break that follows an opening quote to before the quote."""
    is_quoting = False
    for token in range(count - 1):
        if _is_character(text, tokens, token, variable(QUOTE)):
            is_quoting = not is_quoting
            if is_quoting and item(tokens.breaks, token + 1) and not item(tokens.is_spaced, token + 1):
                set_item(tokens.breaks, token, WITHIN_LINE)
                set_item(tokens.breaks, token + 1, NO_BREAK)


@inlined
def _mark_lines(text: Text, tokens: TokenArrays, count: int) -> None:
    """Make a break BETWEEN_LINES if it follows a line's end, and put such a break after each paragraph."""
    is_line_blank = False  # There have been only spaces since a newline.
    for token in range(1, count):
        # The scan starts at the last character of the token before, which may itself be a space.
        for at in range(item(tokens.ends, token - 1) - 1, item(tokens.starts, token)):
            code = item(text.codes, at)
            if code == NEWLINE:
                if is_line_blank or item(tokens.breaks, token):
                    set_item(tokens.breaks, token, BETWEEN_LINES)
                is_line_blank = not is_line_blank
            elif code == PARAGRAPH_SEPARATOR:
                set_item(tokens.breaks, token, BETWEEN_LINES)
                is_line_blank = False
            else:
                is_line_blank = is_line_blank and code in (SPACE, TAB, RETURN)


@inlined
def _cut_long_sentences(breaks: Bytes, least: int, whole_up_to: int, opens: Flags, count: int) -> None:
    """Cut each sentence of more than `whole_up_to` tokens at its breaks of the kind `least` or higher."""
    first = variable(0)
    for end in range(1, count + 1):
        if end == count or item(opens, end):
            if end - first > whole_up_to:
                for token in range(first + 1, end):
                    set_item(opens, token, item(breaks, token) >= least)
            first = end


@inlined
def _cut_text(rules: SentenceRules, text: Text, tokens: TokenArrays, opens: Flags, count: int) -> None:
    """Cut the tokens of one text into sentences. No other text has a say, so its batch does not matter."""
    mark_stops(text, rules.runs_on, tokens, count)
    if rules.counts_quotes and _has_quote_after_wide_stop(text, tokens, count):
        _keep_opening_quotes(text, tokens, count)
    _mark_lines(text, tokens, count)
    for least in (BETWEEN_LINES, WITHIN_LINE):
        _cut_long_sentences(tokens.breaks, least, rules.whole_up_to, opens, count)


@inner
def find_sentences(
    rules: SentenceRules, text: Text, tokens: TokenArrays, text_offsets: Offsets, opens: Flags
) -> None:
    """Fill `opens` with whether each token starts a sentence. `text_offsets` has each text's first token."""
    count = item(text_offsets, len(text_offsets) - 1)
    previous_end = variable(0)
    for token in range(count):
        is_spaced = item(tokens.starts, token) > previous_end
        set_item(tokens.is_spaced, token, is_spaced)
        set_item(opens, token, is_spaced and rules.is_segmenter)
        previous_end = item(tokens.ends, token)
    for k in range(len(text_offsets) - 1):
        first, end = item(text_offsets, k), item(text_offsets, k + 1)
        if end > first:
            set_item(opens, first, True)
        if end - first > rules.whole_up_to:
            starts, ends, are_spaced, breaks = tokens
            own = TokenArrays(starts[first:], ends[first:], are_spaced[first:], breaks[first:])
            _cut_text(rules, text, own, opens[first:], end - first)
