"""Which sequences of chunk labels each scheme forbids, and which of those a corpus uses all the same.

Matrices here are [L + 1, L + 1], previous label major. The last index stands for a sentence's edge.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Flags, Ids, Offsets
from crftool.corpus.labels.chunks import Chunking, Spelling

# What a scheme forbids is a slip, and is banned, only while the corpus has it seldom by both measures.
REGULAR_COUNT = 5
REGULAR_SHARE = 0.005  # of the occurrences of the pair's rarer label
EXEMPT_SHARE = 0.1  # a label that breaks the scheme this often is not bound by it at all
MOST_BREACHES = 0.3  # for each chunk; past this, a corpus does not follow the scheme

Pair = tuple[str | None, str | None]  # of labels; None is a sentence's edge

# Each scheme's roles, and the pairs that it forbids.
SCHEMES: dict[str, tuple[str, Callable[[Chunking], Flags]]] = {
    "iob2": ("BI", lambda c: c.has_role("I") & ~c.joins),
    "iob1": ("BI", lambda c: c.has_role("B") & ~c.same_kind),
    "ioe2": ("IE", lambda c: c.has_role("I")[:, None] & ~c.joins),
    "ioe1": ("IE", lambda c: c.has_role("E")[:, None] & ~c.same_kind),
    "iobes": ("BIES", lambda c: (c.has_role("BI")[:, None] | c.has_role("IE")) & ~c.joins),
}

PLACES = "IEBS"  # in a chunk, by 2 * opens + closes
PLACES_OF_ROLE = {
    "iob2": {"B": "BS", "I": "IE"},
    "iob1": {"B": "BS", "I": PLACES},
    "ioe2": {"E": "ES", "I": "BI"},
    "ioe1": {"E": "ES", "I": PLACES},
    "iobes": {place: place for place in PLACES},
}


def detect_scheme(
    labels: Sequence[str],
    gold: Ids,
    offsets: Offsets,
    outside: str | None = None,
    among: Iterable[str] = SCHEMES,
) -> tuple[str | None, set[Pair]]:
    """The scheme that a corpus is nearest to, if any, and the pairs that it uses regularly in spite of it.

    A negative number in `gold` is an unknown label, which is evidence of nothing.
    """
    if not may_have_one(labels, outside):
        return None, set()
    return nearest_scheme(labels, count_pairs(gold, offsets, len(labels)), outside, among)


def may_have_one(labels: Sequence[str], outside: str | None) -> bool:
    return len(labels) <= limits.CHAIN_LABELS and Chunking(labels, outside).marks_chunks


def nearest_scheme(
    labels: Sequence[str], pairs: Offsets, outside: str | None, among: Iterable[str]
) -> tuple[str | None, set[Pair]]:
    """As detect_scheme, from the counts of pairs."""
    chunking = Chunking(labels, outside)
    breaches = {
        name: pairs * SCHEMES[name][1](chunking)
        for name in among
        if (chunking.has_role(SCHEMES[name][0]) == chunking.is_marked).all()
    }
    name = min(breaches, key=lambda name: breaches[name].sum(), default=None)
    chunks = pairs[chunking.inside & ~chunking.joins].sum()
    if name is None or breaches[name].sum() > MOST_BREACHES * chunks:
        return None, set()
    regular = _regular(breaches[name], pairs) & SCHEMES[name][1](chunking)
    names = [*labels, None]
    return name, {(names[before], names[after]) for before, after in np.argwhere(regular).tolist()}


def count_pairs(gold: Ids, offsets: Offsets, labels: int) -> Offsets:
    framed = np.insert(gold.astype(np.int64), offsets, labels)
    before, after = framed[:-1], framed[1:]
    cells = (before * (labels + 1) + after)[(before >= 0) & (after >= 0)]
    return np.bincount(cells, minlength=(labels + 1) ** 2).reshape(labels + 1, labels + 1)


def _regular(breaches: Offsets, pairs: Offsets) -> Flags:
    leaving, entering = pairs.sum(axis=1), pairs.sum(axis=0)
    rarer = np.minimum.outer(leaving, entering)
    regular: Flags = (breaches >= REGULAR_COUNT) | (breaches > REGULAR_SHARE * rarer)
    regular[breaches.sum(axis=1) > EXEMPT_SHARE * leaving] = True
    regular[:, breaches.sum(axis=0) > EXEMPT_SHARE * entering] = True
    return regular


def iobes_states(
    labels: Sequence[str], gold: Ids, offsets: Offsets, scheme: str, outside: str | None = None
) -> tuple[list[tuple[str, str]], Ids]:
    """Mark each token's place in its chunk. Returns the (state, user's label) pairs, and each token's.

    Places that the corpus happens to lack get a state too, so that no legal sequence is lost.
    """
    chunking = Chunking(labels, outside)
    opens, closes = chunking.boundaries(gold, offsets)
    seen = gold * len(PLACES) + opens * 2 + closes
    is_known = gold >= 0
    possible = [
        number * len(PLACES) + PLACES.index(place)
        for number in np.unique(gold[is_known]).tolist()
        for place in PLACES_OF_ROLE[scheme].get(chunking.roles[number], "")
    ]
    combinations = np.union1d(seen[is_known], np.array(possible, np.int64))
    pairs = []
    for combination in combinations.tolist():
        number, place = divmod(combination, len(PLACES))
        state = Spelling().join(PLACES[place], chunking.kinds[number])
        pairs.append((state if chunking.inside[number] else labels[number], labels[number]))
    return pairs, np.where(is_known, np.searchsorted(combinations, seen), gold).astype(np.int32)
