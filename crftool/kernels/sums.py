"""A kernel that sums each token's weights, from a cache of the sums for n-grams that it has met before.

features/ngrams.py explains the patterns. For each n-gram of a pattern, the cache has consecutive rows, one
for each of the pattern's terms. So a token costs a look-up for each pattern and a row for each term, and
only a new n-gram has its attributes spelled and looked up in the model.
"""

from typing import NamedTuple

from crftool.base.arrays import LANES, Bytes, Floats, Ids, Offsets
from crftool.kernels.lattices.scoring import Bags, Placement, gather, gather_token, prefetch_row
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
_MULTIPLIER = 0x2545F4914F6CDD1D


class Patterns(NamedTuple):
    """Template lines, grouped into terms and those into patterns."""

    reads: Offsets  # [any, READ_FIELDS] Their rows count from the n-gram's place.
    keys: Offsets  # each pattern's first read among those that identify its n-gram
    terms: Offsets  # each pattern's first term
    shifts: Offsets  # [terms] Token t takes the term of the n-gram at t + shift. They rise within a pattern.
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
    """The summed rows of the n-grams that have been met, and the scratch that a call needs."""

    slots: Offsets  # [any, 2] an open-addressing table: a key, and pattern << 32 | first row + 1; or zeros
    rows: Floats  # They end in LANES spare floats.
    placement: Placement  # the dense placement of `rows`
    used: Offsets  # [2] how many rows are in use, and how many slots
    bags: Bags  # each token's rows, one for each term
    keys: Offsets  # the keys of one pattern along one sentence
    text: Bytes  # the new attributes, spelled
    bounds: Offsets  # where each of those starts, and where the last ends
    new: Bags  # the same attributes, in a bag for each new row


@inlined
def _resolve(reads: Offsets, read: int, tables: Tables, tokens: int, sentence: range, place: int) -> int:
    """Return the number of the fragment, or of the whole cell, that a read gives the n-gram at that place.

    The cell at distance d before the sentence has the number 2 * (d - 1), and the one after it the next.
    """
    at = read * READ_FIELDS
    column, view, row = item(reads, at + COLUMN), item(reads, at + VIEW), item(reads, at + ROW)
    if column == LITERAL:
        return view
    source = place + row
    if item(reads, at + IS_ABSOLUTE):
        source = sentence.stop + row if row < 0 else sentence.start + row - 1
    if source < sentence.start:
        cell = 2 * (sentence.start - source - 1)
    elif source >= sentence.stop:
        cell = 2 * (source - sentence.stop) + 1
    else:
        cell = item(tables.codes, column * tokens + source)
    return cell if view == WHOLE_CELL else item(tables.views, cell * view_count(tables) + view)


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
    for read in range(item(patterns.elements, line), item(patterns.elements, line + 1)):
        fragment = _resolve(patterns.reads, read, tables, tokens, sentence, place)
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
def _fill_new_rows(weights: Weights, cache: Cache, count: int) -> None:
    """Look up the attributes of the last `count` rows, and sum their weights into those rows."""
    new, kept = cache.new, variable(0)
    ids, one, adds = new.ids[: item(new.starts, count)], variable(1), variable(False)
    find_spans(weights.attributes, cache.text, cache.bounds, cache.bounds[1:], one, adds, kept, ids)
    first = 0
    for row in range(1, count + 1):
        for number in ids[first : item(new.starts, row)]:
            if number != ABSENT and len(weights.rows):
                number = item(weights.rows, number)
            if number != ABSENT:
                prefetch_row(number, weights.placement, weights.storage)
                set_item(ids, kept, number)
                kept += 1
        first = item(new.starts, row)
        set_item(new.starts, row, kept)
    # The rows are not padded, so each sum spills into the next row, which is written after it.
    for row in range(count):
        out = tail(cache.rows, (item(cache.used, 0) - count + row) * cache.placement.width)
        gather_token(new, row, weights.placement, weights.storage, None, out)


@light_kernel(lambda patterns, offsets, **_: 40 * offsets[-1] * len(patterns.elements))
def sum_weights(
    patterns: Patterns, weights: Weights, tables: Tables, cache: Cache, offsets: Offsets, sums: Floats
) -> bool:
    """Set each row of `sums` to the sum of a token's weights, for sentences whose cells are in `tables`.

    Return False if the cache had no room, after which it must be emptied.
    """
    tokens, term_count = item(offsets, len(offsets) - 1), len(patterns.shifts)
    most_rows = (len(cache.rows) - LANES) // cache.placement.width
    new_rows = spelled = variable(0)  # These count what waits for `_fill_new_rows`.
    for number in range(len(offsets) - 1):
        sentence = range(item(offsets, number), item(offsets, number + 1))
        for pattern in range(len(patterns.terms) - 1):
            terms = range(item(patterns.terms, pattern), item(patterns.terms, pattern + 1))
            key_reads = range(item(patterns.keys, pattern), item(patterns.keys, pattern + 1))
            first = sentence.start + item(patterns.shifts, terms.start)
            places = range(first, sentence.stop + item(patterns.shifts, terms.stop - 1))

            # All the keys come first, so that their cache misses overlap.
            for place in places:
                key = 0
                for read in key_reads:
                    key = key << KEY_BITS | _resolve(patterns.reads, read, tables, tokens, sentence, place)
                    key &= KEY_MASK
                set_item(cache.keys, place - first, key)
                prefetch(cache.slots, _home(cache, pattern, key))

            for place in places:
                key = item(cache.keys, place - first)
                slot = _slot_of(cache, pattern, key)
                row = (item(cache.slots, slot + 1) & NUMBER_MASK) - 1
                if row < 0:
                    row = item(cache.used, 0)
                    if row + len(terms) > most_rows or 3 * item(cache.used, 1) > len(cache.slots):
                        return False
                    if len(key_reads) <= MOST_KEY_READS:
                        set_item(cache.slots, slot, key)
                        set_item(cache.slots, slot + 1, pattern << 32 | row + 1)
                        cache.used[1] += 1
                    cache.used[0] += len(terms)
                    for term in terms:
                        for line in range(item(patterns.lines, term), item(patterns.lines, term + 1)):
                            at = item(cache.bounds, spelled)
                            at = _spell(patterns, line, tables, tokens, sentence, place, cache.text, at)
                            if at < 0:
                                return False
                            spelled += 1
                            set_item(cache.bounds, spelled, at)
                        new_rows += 1
                        set_item(cache.new.starts, new_rows, spelled)
                    if spelled >= SPELLED_AT_ONCE or 2 * item(cache.bounds, spelled) > len(cache.text):
                        _fill_new_rows(weights, cache, new_rows)
                        new_rows = spelled = variable(0)

                for term in terms:
                    t = place - item(patterns.shifts, term)
                    if sentence.start <= t < sentence.stop:
                        set_item(cache.bags.ids, t * term_count + term, row + term - terms.start)

    if new_rows:
        _fill_new_rows(weights, cache, new_rows)
    bags = Bags(cache.bags.starts[: tokens + 1], cache.bags.ids, cache.bags.values)
    gather(bags, variable(0), tokens, cache.placement, cache.rows, sums)
    return True
