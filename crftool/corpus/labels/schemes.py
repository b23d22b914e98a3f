"""The chunking schemes: which pairs of labels each forbids, and which of those a corpus uses all the same.

A *breach* is an occurrence of a forbidden pair. Matrices here are [L + 1, L + 1], previous label major. The
last index stands for a sentence's edge.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Flags, Ids, Offsets
from crftool.corpus.labels.chunks import Chunking, Spelling

# What a scheme forbids is a slip, and is banned, only while the corpus has it seldom by both measures.
REGULAR_COUNT = 5
REGULAR_SHARE = 0.005  # This is a share of the occurrences of the pair's rarer label.
EXEMPT_SHARE = 0.1  # A label that breaks the scheme more often than this is not bound by it at all.
MOST_BREACHES = 0.3  # A corpus with more breaches than this for each chunk does not follow the scheme.

Pair = tuple[str | None, str | None]  # two neighbouring labels, where None is a sentence's edge


class Scheme(NamedTuple):
    """A scheme's roles, and a function that gives the matrix of the pairs of labels that it forbids."""

    roles: str
    forbidden: Callable[[Chunking], Flags]


SCHEMES = {
    "iob2": Scheme("BI", lambda c: c.has_role("I") & ~c.joins),
    "iob1": Scheme("BI", lambda c: c.has_role("B") & ~c.same_type),
    "ioe2": Scheme("IE", lambda c: c.has_role("I")[:, None] & ~c.joins),
    "ioe1": Scheme("IE", lambda c: c.has_role("E")[:, None] & ~c.same_type),
    "iobes": Scheme("BIES", lambda c: (c.has_role("BI")[:, None] | c.has_role("IE")) & ~c.joins),
}

PLACES = "IEBS"  # a token's place in its chunk, indexed by 2 * opens + closes
# In each scheme, a token with a given role may be in these places.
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
    """Return the scheme that a corpus is nearest to, if any, and the forbidden pairs that it uses regularly.

    A negative number in `gold` is an unknown label, which is evidence of nothing.
    """
    if not may_have_one(labels, outside):
        return None, set()
    return nearest_scheme(labels, count_pairs(gold, offsets, len(labels)), outside, among)


def may_have_one(labels: Sequence[str], outside: str | None) -> bool:
    """Whether the labels may follow a scheme: they mark chunks, and are few enough for a chain."""
    return len(labels) <= limits.CHAIN_LABELS and Chunking(labels, outside).marks_chunks


def nearest_scheme(
    labels: Sequence[str], pairs: Offsets, outside: str | None, among: Iterable[str]
) -> tuple[str | None, set[Pair]]:
    """Return the nearest scheme and its regular breaches, from the matrix that `count_pairs` gives."""
    chunking = Chunking(labels, outside)
    breaches = {
        name: pairs * SCHEMES[name].forbidden(chunking)
        for name in among
        if (chunking.has_role(SCHEMES[name].roles) == chunking.is_marked).all()
    }
    name = min(breaches, key=lambda name: breaches[name].sum(), default=None)
    chunks = pairs[chunking.inside & ~chunking.joins].sum()
    if name is None or breaches[name].sum() > MOST_BREACHES * chunks:
        return None, set()
    regular = _regular(breaches[name], pairs) & SCHEMES[name].forbidden(chunking)
    names = [*labels, None]
    return name, {(names[before], names[after]) for before, after in np.argwhere(regular).tolist()}


def count_pairs(gold: Ids, offsets: Offsets, labels: int) -> Offsets:
    """Return the matrix of how often each label follows each other.

    Pairs with an unknown label are left out.
    """
    framed = np.insert(gold.astype(np.int64), offsets, labels)
    before, after = framed[:-1], framed[1:]
    cells = (before * (labels + 1) + after)[(before >= 0) & (after >= 0)]
    return np.bincount(cells, minlength=(labels + 1) ** 2).reshape(labels + 1, labels + 1)


def _regular(breaches: Offsets, pairs: Offsets) -> Flags:
    """Return the pairs whose breaches are too common to be slips, and all the pairs of exempt labels."""
    leaving, entering = pairs.sum(axis=1), pairs.sum(axis=0)
    rarer = np.minimum.outer(leaving, entering)
    regular: Flags = (breaches >= REGULAR_COUNT) | (breaches > REGULAR_SHARE * rarer)
    regular[breaches.sum(axis=1) > EXEMPT_SHARE * leaving] = True
    regular[:, breaches.sum(axis=0) > EXEMPT_SHARE * entering] = True
    return regular


def iobes_states(
    labels: Sequence[str], gold: Ids, offsets: Offsets, scheme: str, outside: str | None = None
) -> tuple[list[tuple[str, str]], Ids]:
    """Return IOBES states as (state, user's label) pairs, and [N] the number of each token's state.

    A state marks a token's place in its chunk. Places that the corpus happens to lack get a state too, so
    that no legal sequence is lost. An unknown label keeps its negative number.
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
        state = Spelling().join(PLACES[place], chunking.types[number])
        pairs.append((state if chunking.inside[number] else labels[number], labels[number]))
    return pairs, np.where(is_known, np.searchsorted(combinations, seen), gold).astype(np.int32)
