"""A kernel that sums each token's weights, from a cache of what the n-grams that it has met come to.

features/ngrams.py explains the patterns. For each n-gram of a pattern, the cache has consecutive *entries*,
one for each of the pattern's terms. So a token costs a look-up for each pattern and an entry for each term,
and only a new n-gram has its attributes spelled and looked up in the model.

An entry is the sum of its term's rows of weights. Wide rows would soon fill the cache, so for them each line
is a term by itself, and an entry is only the number of its row in the model.
"""

from typing import NamedTuple

from crftool.base.arrays import CACHE_LINE, LANES, Bytes, Floats, Ids, Offsets
from crftool.kernels.lattices.scoring import Bags, Placement, gather_token, prefetch_row, stride_of
from crftool.kernels.runtime.access import item, prefetch, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel
from crftool.kernels.text.lexicon import Tables, view_count
from crftool.kernels.text.strings import ABSENT, NUMBER_MASK, SLACK, Index, copy_bytes, find_spans

# A *read* has these fields. A literal has no column, and its fragment in place of a view.
READ_FIELDS = 4
COLUMN, VIEW, ROW, IS_ABSOLUTE = range(READ_FIELDS)
LITERAL = -1  # as a column
WHOLE_CELL = -1  # as a view

KEY_BITS, MOST_KEY_READS = 21, 3  # A key packs up to three numbers. A longer n-gram is never found again.
KEY_MASK = (1 << KEY_BITS * MOST_KEY_READS) - 1
MOST_SPREAD = 8  # The shifts of a pattern's terms differ by less than this.
SPELLED_AT_ONCE = 256  # New attributes are looked up in groups of about this many.
FLOATS_IN_LINE = CACHE_LINE // 4
_MULTIPLIER = 0x2545F4914F6CDD1D


class Patterns(NamedTuple):
    """Template lines, grouped into terms and those into patterns."""

    reads: Offsets  # [any, READ_FIELDS] Their rows count from the n-gram's place.
    keys: Offsets  # each pattern's first read among those that identify its n-gram
    terms: Offsets  # each pattern's first term
    shifts: (
        Offsets  # [terms] Token t takes the term of the n-gram at t + shift. In a pattern they are sorted.
    )
    lines: Offsets  # each term's first line
    elements: Offsets  # each line's first read among those that spell it
    ends_at_zero: bool  # whether a zero byte ends an attribute, as in Wapiti


class Weights(NamedTuple):
    """A table of weights, and the attributes that own its rows."""

    attributes: Index
    rows: Ids  # each attribute's row or ABSENT; or empty, if its row is its number
    placement: Placement
    storage: Floats


class Cache(NamedTuple):
    """The entries of the n-grams that have been met. Of `sums` and `numbers`, one is empty."""

    slots: Offsets  # [any, 2] an open-addressing table: a key, and pattern << 32 | first entry + 1; or zeros
    sums: Floats  # [any, width] and then LANES spare floats
    numbers: Ids  # [any] each a row of the model, or ABSENT
    used: Offsets  # [2] how many entries are in use, and how many slots


class Scratch(NamedTuple):
    """The arrays that `sum_weights` works in."""

    keys: Offsets  # the key at each place of each pattern in one sentence, and later its first entry
    bags: Bags  # each token's entries, one for each term
    text: Bytes  # the new attributes, spelled
    bounds: Offsets  # where each of those starts, and where the last ends
    new: Bags  # the same attributes, in a bag for each new entry


@inlined
def _read(patterns: Patterns, number: int) -> tuple[int, int, int, int]:
    at, reads = number * READ_FIELDS, patterns.reads
    return (
        item(reads, at + COLUMN),
        item(reads, at + VIEW),
        item(reads, at + ROW),
        item(reads, at + IS_ABSOLUTE),
    )


@inlined
def _resolve(
    read: tuple[int, int, int, int], tables: Tables, tokens: int, sentence: range, place: int
) -> int:
    """Return the number of the fragment, or of the whole cell, that a read gives the n-gram at that place.

    The cell at distance d before the sentence has the number 2 * (d - 1), and the one after it the next.
    """
    column, view, row, is_absolute = read
    if column == LITERAL:
        return view
    source = place + row
    if is_absolute:
        source = sentence.stop + row if row < 0 else sentence.start + row - 1
    if source < sentence.start:
        cell = 2 * (sentence.start - source - 1)
    elif source >= sentence.stop:
        cell = 2 * (source - sentence.stop) + 1
    else:
        cell = item(tables.codes, column * tokens + source)
    return cell if view == WHOLE_CELL else item(tables.views, cell * view_count(tables) + view)


@inlined
def _members(offsets: Offsets, number: int) -> range:
    return range(item(offsets, number), item(offsets, number + 1))


@inlined
def _places(patterns: Patterns, pattern: int, sentence: range) -> range:
    """Return the places of a pattern's n-grams that any token of the sentence takes a term from."""
    terms = _members(patterns.terms, pattern)
    return range(
        sentence.start + item(patterns.shifts, terms.start),
        sentence.stop + item(patterns.shifts, terms.stop - 1),
    )


@inlined
def _home(cache: Cache, pattern: int, key: int) -> int:
    """Return where the search for a key begins in `slots`, whose length is a power of two."""
    mixed = (key + pattern * _MULTIPLIER) * _MULTIPLIER
    return ((mixed ^ (mixed >> 32) & NUMBER_MASK) * _MULTIPLIER >> 32) & (len(cache.slots) - 2)


@inlined
def _slot_of(cache: Cache, pattern: int, key: int) -> int:
    """Return where the n-gram is in `slots`, or the free place where it would be."""
    slot = _home(cache, pattern, key)
    while item(cache.slots, slot + 1):
        if item(cache.slots, slot) == key and item(cache.slots, slot + 1) >> 32 == pattern:
            break
        slot = (slot + 2) & (len(cache.slots) - 2)
    return slot


@inlined
def _spell(
    patterns: Patterns,
    line: int,
    tables: Tables,
    tokens: int,
    sentence: range,
    place: int,
    out: Bytes,
    at: int,
) -> int:
    """Write a line's attribute for the n-gram at that place to out[at:]. Return its end, or else -1."""
    fragments, begin = tables.fragments, at
    for read in _members(patterns.elements, line):
        fragment = _resolve(_read(patterns, read), tables, tokens, sentence, place)
        start, end = item(fragments.bounds, fragment), item(fragments.bounds, fragment + 1)
        if at + end - start + SLACK > len(out):
            return -1
        at = copy_bytes(fragments.data, start, end, out, at)
    if patterns.ends_at_zero:
        for k in range(begin, at):
            if item(out, k) == 0:
                return k
    return at


@inner
def _fill_new_entries(weights: Weights, cache: Cache, scratch: Scratch, count: int) -> None:
    """Look up the attributes of the last `count` entries, and fill those entries."""
    new, kept = scratch.new, variable(0)
    ids, one, adds = new.ids[: item(new.starts, count)], variable(1), variable(False)
    find_spans(weights.attributes, scratch.text, scratch.bounds, scratch.bounds[1:], one, adds, kept, ids)
    if len(weights.rows):
        for k in range(len(ids)):
            if item(ids, k) != ABSENT:
                set_item(ids, k, item(weights.rows, item(ids, k)))
    first_entry = item(cache.used, 0) - count
    if len(cache.numbers):
        for k in range(count):
            set_item(cache.numbers, first_entry + k, item(ids, k))
        return

    first = 0
    for k in range(1, count + 1):
        for number in ids[first : item(new.starts, k)]:
            if number != ABSENT:
                prefetch_row(number, weights.placement, weights.storage)
                set_item(ids, kept, number)
                kept += 1
        first = item(new.starts, k)
        set_item(new.starts, k, kept)
    # The entries are not padded, so each sum spills into the next entry, which is written after it.
    for k in range(count):
        out = tail(cache.sums, (first_entry + k) * weights.placement.width)
        gather_token(new, k, weights.placement, weights.storage, None, out)


@inlined
def _find_keys(
    patterns: Patterns, tables: Tables, cache: Cache, tokens: int, sentence: range, keys: Offsets
) -> None:
    """Fill `keys` for one sentence, and prefetch their slots, so that those cache misses overlap."""
    for pattern in range(len(patterns.terms) - 1):
        places = _places(patterns, pattern, sentence)
        count = places.stop - places.start
        for k in range(count):
            set_item(keys, k, 0)
        for number in _members(patterns.keys, pattern):
            read = _read(patterns, number)
            for k in range(count):
                part = _resolve(read, tables, tokens, sentence, places.start + k)
                set_item(keys, k, (item(keys, k) << KEY_BITS | part) & KEY_MASK)
        for k in range(count):
            prefetch(cache.slots, _home(cache, pattern, item(keys, k)))
        keys = tail(keys, count)


@inner
def _find_entries(
    patterns: Patterns,
    weights: Weights,
    tables: Tables,
    cache: Cache,
    scratch: Scratch,
    tokens: int,
    sentence: range,
) -> bool:
    """Replace each of a sentence's keys by its first entry, making any new ones. Return whether they fit."""
    width, keys = weights.placement.width, scratch.keys
    capacity = len(cache.numbers) if len(cache.numbers) else (len(cache.sums) - LANES) // width
    waiting = spelled = variable(0)  # These count the entries and attributes for `_fill_new_entries`.
    for pattern in range(len(patterns.terms) - 1):
        terms, places = _members(patterns.terms, pattern), _places(patterns, pattern, sentence)
        term_count = terms.stop - terms.start
        for k in range(places.stop - places.start):
            slot = _slot_of(cache, pattern, item(keys, k))
            entry = (item(cache.slots, slot + 1) & NUMBER_MASK) - 1
            if entry < 0:
                entry = item(cache.used, 0)
                if entry + term_count > capacity or 3 * item(cache.used, 1) > len(cache.slots):
                    return False
                if len(_members(patterns.keys, pattern)) <= MOST_KEY_READS:
                    set_item(cache.slots, slot, item(keys, k))
                    set_item(cache.slots, slot + 1, pattern << 32 | entry + 1)
                    cache.used[1] += 1
                cache.used[0] += term_count
                for term in terms:
                    for line in _members(patterns.lines, term):
                        at = item(scratch.bounds, spelled)
                        at = _spell(
                            patterns, line, tables, tokens, sentence, places.start + k, scratch.text, at
                        )
                        if at < 0:
                            return False
                        spelled += 1
                        set_item(scratch.bounds, spelled, at)
                    waiting += 1
                    set_item(scratch.new.starts, waiting, spelled)
                if spelled >= SPELLED_AT_ONCE or 2 * item(scratch.bounds, spelled) > len(scratch.text):
                    _fill_new_entries(weights, cache, scratch, waiting)
                    waiting = spelled = variable(0)
            elif len(cache.numbers):
                prefetch(cache.numbers, entry)
            else:
                for at in range(entry * width, (entry + term_count) * width, FLOATS_IN_LINE):
                    prefetch(cache.sums, at)
                prefetch(cache.sums, (entry + term_count) * width - 1)
            set_item(keys, k, entry)
        keys = tail(keys, places.stop - places.start)
    if waiting:
        _fill_new_entries(weights, cache, scratch, waiting)
    return True


@inlined
def _fill_bags(patterns: Patterns, sentence: range, entries: Offsets, ids: Ids) -> None:
    """Fill ids [T, terms] with each token's entries, given the first entry at each place of each pattern."""
    for pattern in range(len(patterns.terms) - 1):
        terms, places = _members(patterns.terms, pattern), _places(patterns, pattern, sentence)
        for term in terms:
            shifted = tail(entries, sentence.start + item(patterns.shifts, term) - places.start)
            for t in range(sentence.stop - sentence.start):
                set_item(ids, t * len(patterns.shifts) + term, item(shifted, t) + term - terms.start)
        entries = tail(entries, places.stop - places.start)


@inner
def _sum_from_model(
    weights: Weights, numbers: Ids, bags: Bags, length: int, rows: Bags, sums: Floats
) -> None:
    """Sum the model's rows that a sentence's entries name. `rows` is scratch for one token's."""
    for t in range(length):
        kept = 0
        for k in _members(bags.starts, t):
            number = item(numbers, item(bags.ids, k))
            set_item(rows.ids, kept, number)
            kept += number != ABSENT
        set_item(rows.starts, 1, kept)
        for number in rows.ids[:kept]:
            prefetch_row(number, weights.placement, weights.storage)
        out = tail(sums, t * stride_of(weights.placement.width))
        gather_token(rows, variable(0), weights.placement, weights.storage, None, out)


@light_kernel(lambda patterns, offsets, **_: 40 * offsets[-1] * len(patterns.elements))
def sum_weights(
    patterns: Patterns,
    weights: Weights,
    tables: Tables,
    cache: Cache,
    scratch: Scratch,
    offsets: Offsets,
    sums: Floats,
) -> bool:
    """Set each row of `sums` to the sum of a token's weights, for sentences whose cells are in `tables`.

    Return False if the cache had no room, after which it must be emptied.
    """
    tokens, width = item(offsets, len(offsets) - 1), weights.placement.width
    # With slices that are plainly empty, the compiler drops the code for values and for sparse rows.
    bags = Bags(scratch.bags.starts, scratch.bags.ids, scratch.bags.values[:0])
    dense = Placement(width, weights.placement.starts[:0], weights.placement.cells[:0])
    for number in range(len(offsets) - 1):
        sentence = _members(offsets, number)
        _find_keys(patterns, tables, cache, tokens, sentence, scratch.keys)
        if not _find_entries(patterns, weights, tables, cache, scratch, tokens, sentence):
            return False
        _fill_bags(patterns, sentence, scratch.keys, bags.ids)
        length, own_sums = sentence.stop - sentence.start, tail(sums, sentence.start * stride_of(width))
        if len(cache.numbers):
            _sum_from_model(weights, cache.numbers, bags, length, scratch.new, own_sums)
        else:
            for t in range(length):
                gather_token(bags, t, dense, cache.sums, None, tail(own_sums, t * stride_of(width)))
    return True
