"""Kernels that expand template lines into attribute numbers, a line at a time.

Every string that an attribute can be made of is a numbered *fragment*: a template's literal text, a distinct
value of a column, or the padding beyond a sentence's ends.

A line's `macros` are three numbers each: where its tokens' codes start in `codes`, the fragment that code 0
stands for, and its radix in the memo.
"""

from crftool.base.arrays import Bytes, Ids, Offsets
from crftool.kernels.runtime.access import item, set_item, tail, variable
from crftool.kernels.runtime.jit import light_kernel
from crftool.kernels.text.strings import ABSENT, copy_bytes


@light_kernel(lambda codes, **_: len(codes))
def shift(codes: Ids, offsets: Offsets, row: int, absolute: bool, values: int, out: Ids) -> None:
    """Set out[t] to the code `row` tokens from t or, if `absolute`, at that row of t's sentence.

    Absolute row 1 is the first, and -1 the last. The padding at distance d has the code values + 2 * (d - 1)
    before the sentence, and the next code after it.
    """
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        fixed = end + row if row < 0 else start + row - 1
        for t in range(start, end):
            source = fixed if absolute else t + row
            if source < start:
                set_item(out, t, values + 2 * (start - source - 1))
            elif source >= end:
                set_item(out, t, values + 2 * (source - end) + 1)
            else:
                set_item(out, t, item(codes, source))


@light_kernel(lambda keys, **_: 2 * len(keys))
def find_distinct(macros: Offsets, codes: Ids, skipped: Bytes, memo: Ids, keys: Ids, examples: Ids) -> int:
    """Number the combinations of codes that a line reads, so that each one's string is built only once.

    It fills keys[token], and examples[key] with a token that has the key, and returns how many keys there
    are. A skipped token's key is ABSENT. `memo` has an ABSENT cell for each combination. If it is empty,
    every token gets a key of its own.
    """
    has_memo = len(memo) > 0
    for t in range(len(keys)):
        set_item(keys, t, 0)
    if has_memo:
        for m in range(0, len(macros), 3):
            own_codes = tail(codes, macros[m])
            radix = macros[m + 2]
            for t in range(len(keys)):
                set_item(keys, t, item(keys, t) + item(own_codes, t) * radix)
    found = 0
    for t in range(len(keys)):
        if item(skipped, t):
            set_item(keys, t, ABSENT)
            continue
        # There is no branch on whether the key is new, because it would mispredict.
        known = item(memo, item(keys, t)) if has_memo else ABSENT
        key = found if known == ABSENT else known
        if has_memo:
            set_item(memo, item(keys, t), key)
        set_item(examples, found, t)
        set_item(keys, t, key)
        found += known == ABSENT
    return found


@light_kernel(lambda macros, tokens, **_: (2 + 2 * len(macros)) * len(tokens))
def spell(
    fragments: Bytes,
    bounds: Offsets,
    literal: int,
    macros: Offsets,
    codes: Ids,
    tokens: Ids,
    out: Bytes,
    ends: Offsets,
) -> None:
    """Write the string that a line gives each of `tokens` to `out`, and where each ends to `ends`.

    The line's literals are the fragments from number `literal` on.
    """
    size = variable(0)
    for i in range(len(tokens)):
        size = copy_bytes(fragments, item(bounds, literal), item(bounds, literal + 1), out, size)
        after = literal
        for m in range(0, len(macros), 3):
            value = item(macros, m + 1) + item(codes, item(macros, m) + item(tokens, i))
            after = after + 1
            size = copy_bytes(fragments, item(bounds, value), item(bounds, value + 1), out, size)
            size = copy_bytes(fragments, item(bounds, after), item(bounds, after + 1), out, size)
        set_item(ends, i, size)


@light_kernel(lambda keys, **_: len(keys))
def renumber(keys: Ids, numbers: Ids, out: Ids, step: int) -> None:
    """Set out[i * step] to numbers[keys[i]], or to ABSENT where the key is ABSENT."""
    for i in range(len(keys)):
        key = item(keys, i)
        set_item(out, i * step, item(numbers, key) if key >= 0 else ABSENT)


@light_kernel(lambda numbers, **_: len(numbers))
def compact(numbers: Ids, lines: int, starts: Offsets) -> None:
    """Close up the ABSENT entries of numbers [N, lines], and record where each token's entries start."""
    kept = 0
    for t in range(len(starts) - 1):
        for entry in range(t * lines, (t + 1) * lines):
            number = item(numbers, entry)
            set_item(numbers, kept, number)
            kept += number >= 0
        set_item(starts, t + 1, kept)


@light_kernel(lambda numbers, **_: len(numbers))
def count(numbers: Ids, counts: Offsets) -> None:
    """Add each number's occurrences to `counts`.

    Unlike np.bincount, it skips ABSENT and makes no 64-bit copy of its input.
    """
    for number in numbers:
        if number >= 0:
            set_item(counts, number, item(counts, number) + 1)
