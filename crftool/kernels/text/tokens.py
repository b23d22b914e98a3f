"""The rules that cut text into tokens.

Text is first cut into *fragments*: at white space, and around each character of a script that is written
without spaces. A fragment that is not all letters is then cut further, by its *outline*. That has a for each
letter, 0 for each digit and m for each mark that attaches; any other character stands for itself.
"""

from typing import NamedTuple

from crftool.base.arrays import Ids, Offsets
from crftool.kernels.runtime.access import item, set_item, variable
from crftool.kernels.runtime.jit import inlined, inner
from crftool.kernels.text.characters import (
    APOSTROPHE,
    BLANK,
    INITIAL,
    LETTER,
    MARK,
    NUMBER,
    UNSPACED,
    Lexicon,
    Text,
    code_at,
    has,
    is_listed,
    is_upper,
    straight_code_at,
    traits_at,
)

A_LETTER, A_DIGIT, A_MARK = b"a0m"
POINT, COMMA, COLON, SLASH, HYPHEN = b".,:/-"
RULING = tuple(b"=*_~")  # Three or more of one of these are a single token.
NOTHING = -1  # the outline beyond a fragment's end


class TokenRules(NamedTuple):
    """The settings of a `Tokeniser` that decide where tokens start and end."""

    by_characters: bool
    by_words: bool
    fragment_enders: int  # the traits of the characters that end a fragment
    joiners: Ids
    leaders: Ids
    kept: Lexicon
    keeps_initials: bool
    keeps_units: bool


@inlined
def _is_among(codes: Ids, code: int) -> bool:
    found = False
    for k in range(len(codes)):
        found |= item(codes, k) == code
    return found


@inlined
def _outline(text: Text, at: int, end: int) -> int:
    if at >= end:
        return NOTHING
    traits = traits_at(text, at)
    if traits & (LETTER | NUMBER | MARK):
        return A_LETTER if traits & LETTER else A_DIGIT if traits & NUMBER else A_MARK
    return straight_code_at(text, at)


@inlined
def _after_run(text: Text, at: int, end: int, traits: int) -> int:
    """Return the end of the run of characters from `at` that each have one of these traits."""
    while at < end and has(text, at, variable(traits)):
        at += 1
    return at


@inlined
def _starts_word(text: Text, at: int, end: int) -> bool:
    return at < end and has(text, at, LETTER | NUMBER)


@inlined
def _after_number(text: Text, at: int, end: int) -> int:
    """Return the end of a number such as 1,250.5 that starts at `at`."""
    at = _after_run(text, at, end, NUMBER)
    while _outline(text, at, end) in (COMMA, POINT) and _outline(text, at + 1, end) == A_DIGIT:
        at = _after_run(text, at + 1, end, NUMBER)
    return at


@inlined
def _after_joiner(joiners: Ids, text: Text, at: int, end: int) -> int:
    """Return where a word goes on after the punctuation at `at`, or `at` itself if the word ends there."""
    mark, following = _outline(text, at, end), _outline(text, at + 1, end)
    is_in_number = mark in (COMMA, COLON, POINT) and following == A_DIGIT and has(text, at - 1, NUMBER)
    if is_in_number or (_starts_word(text, at + 1, end) and _is_among(joiners, mark)):
        return at + 1
    is_in_address = mark == COLON and following == SLASH and _outline(text, at + 2, end) == SLASH
    if is_in_address and _starts_word(text, at + 3, end) and _is_among(joiners, variable(SLASH)):
        return at + 3
    return at


@inlined
def _after_word(joiners: Ids, text: Text, at: int, end: int) -> int:
    """Return the end of the word that starts at `at`, with any punctuation that stays inside it."""
    while True:
        stop = _after_run(text, at, end, LETTER | NUMBER | MARK)
        at = _after_joiner(joiners, text, stop, end)
        if at == stop:
            return stop


@inlined
def _after_punctuation(text: Text, at: int, end: int) -> int:
    """Return the end of a run such as ... or ===, or else of one character with its marks."""
    mark = _outline(text, at, end)
    if mark in (POINT, HYPHEN) or mark in RULING:
        stop = at + 1
        while _outline(text, stop, end) == mark:
            stop += 1
        if stop - at >= (3 if mark in RULING else 2):
            return stop
    return _after_run(text, at + 1, end, MARK)


@inlined
def _after_piece(rules: TokenRules, text: Text, start: int, at: int, end: int) -> int:
    """Return the end of the number, word or punctuation at `at`, in the fragment [start, end)."""
    if not rules.keeps_units and has(text, at, NUMBER):
        unit = _after_number(text, at, end)
        if _outline(text, unit, end) == A_LETTER:
            return unit
    may_lead = at == start or not has(text, at - 1, LETTER | NUMBER | MARK)
    is_leader = may_lead and _is_among(rules.leaders, _outline(text, at, end))
    word = at + 1 if is_leader and _starts_word(text, at + 1, end) else at
    if _starts_word(text, word, end):
        return _after_word(rules.joiners, text, word, end)
    return _after_punctuation(text, at, end)


@inlined
def _are_initials(text: Text, start: int, end: int) -> bool:
    """Whether the characters in [start, end) are capitals that each have a point, such as U.S."""
    for at in range(start, end, 2):
        if at + 1 == end or code_at(text, at + 1) != POINT or not has(text, at, INITIAL):
            return False
    return is_upper(text, start, end)


@inner
def _is_kept(kept: Lexicon, keeps_initials: bool, text: Text, start: int, end: int) -> bool:
    """Whether the characters in [start, end) stay one token, as a kept word or as initials."""
    return is_listed(kept, text, start, end, True) or (keeps_initials and _are_initials(text, start, end))


@inlined
def _clitic_cut(rules: TokenRules, text: Text, start: int, end: int) -> int:
    """Return where a word is cut near its apostrophe so that one side is a kept token, or else `start`."""
    apostrophe = start
    while apostrophe < end and straight_code_at(text, apostrophe) != APOSTROPHE:
        apostrophe += 1
    if start < apostrophe < end - 1:
        for at in range(max(apostrophe - 1, start + 1), apostrophe + 1):  # These give "do n't" and "John 's".
            if _is_kept(rules.kept, rules.keeps_initials, text, at, end):
                return at
        if _is_kept(rules.kept, rules.keeps_initials, text, start, apostrophe + 1):  # This gives "l' eau".
            return apostrophe + 1
    return start


@inlined
def _add(starts: Offsets, ends: Offsets, count: int, start: int, end: int) -> int:
    set_item(starts, count, start)
    set_item(ends, count, end)
    return count + 1


@inlined
def _cut_fragment(
    rules: TokenRules, text: Text, start: int, end: int, starts: Offsets, ends: Offsets, count: int
) -> int:
    """Add the tokens of the fragment [start, end) to the `count` that there are, and return the new count."""
    at = start
    while at < end:
        stop = _after_piece(rules, text, start, at, end)
        if at > start and _is_kept(rules.kept, rules.keeps_initials, text, item(starts, count - 1), stop):
            set_item(ends, count - 1, stop)
        else:
            cut = _clitic_cut(rules, text, at, stop)
            if cut > at:
                count = _add(starts, ends, count, at, cut)
            count = _add(starts, ends, count, cut, stop)
        at = stop
    return count


@inner
def find_tokens(rules: TokenRules, text: Text, size: int, starts: Offsets, ends: Offsets) -> int:
    """Fill `starts` and `ends` with the tokens of the first `size` characters, and return their number."""
    count = variable(0)
    if rules.by_characters:
        for at in range(size):
            if not has(text, at, BLANK) or is_listed(rules.kept, text, at, at + 1, False):
                count = _add(starts, ends, count, at, at + 1)
        return count

    end = variable(0)
    while end < size:
        start, end = end, end + 1
        shared = traits_at(text, start)  # the traits that all the fragment's characters have
        if shared & BLANK:
            continue
        if not shared & rules.fragment_enders & UNSPACED:
            while end < size and not has(text, end, rules.fragment_enders):
                shared &= traits_at(text, end)
                end += 1
        if shared & LETTER or end == start + 1 or not rules.by_words:
            count = _add(starts, ends, count, start, end)
        else:
            count = _cut_fragment(rules, text, start, end, starts, ends, count)
    return count
