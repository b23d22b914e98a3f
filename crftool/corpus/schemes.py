"""Which sequences of chunk labels each scheme forbids, and which of those a corpus uses all the same.

Matrices here are [L + 1, L + 1], previous label major. The last index stands for a sentence's edge.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crftool import limits
from crftool.arrays import Flags, Ids, Offsets
from crftool.corpus.chunks import ROLES, Chunking, Chunks, Spelling
from crftool.corpus.column import Column
from crftool.lazy import cached_property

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


@dataclass(frozen=True)
class LabelSet:
    """The states that a model tells apart, and the user's label for each.

    They are the same unless the model was trained on richer labels than the user's.
    """

    states: tuple[str, ...]
    outputs: tuple[str, ...]
    scheme: str | None = None  # of the outputs; None bans nothing
    allowed: tuple[Pair, ...] = ()  # although the scheme forbids them
    outside: str | None = None  # the label of tokens in no chunk, if the user named it

    @classmethod
    def plain(cls, labels: Sequence[str]) -> "LabelSet":
        return cls(tuple(labels), tuple(labels))

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def names(self) -> list[str]:
        """The user's labels, each once."""
        return list(dict.fromkeys(self.outputs))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def name_of_state(self) -> Ids:
        return np.array([self.numbers[output] for output in self.outputs], np.int32)

    @property
    def is_enriched(self) -> bool:
        return self.states != self.outputs

    @cached_property
    def chunking(self) -> Chunking:
        """Of the states, as the user's labels mark chunks."""
        return Chunking(self.outputs, self.outside)

    @cached_property
    def banned(self) -> Flags | None:
        """The pairs of states that tagging never outputs."""
        if self.scheme is None:
            return None
        candidates = [SCHEMES[self.scheme][1](self.chunking) & ~self._allowed_states()]
        if self.is_enriched:
            own = Chunking(self.states, self.chunking.outside)
            mismatched = SCHEMES["iobes"][1](own) | (own.joins != self.chunking.joins)
            candidates.insert(0, candidates[0] | mismatched)
        for banned in candidates:
            # Some label must be able to fill a sentence of any length, or a sentence could have no path.
            if banned.any() and (~banned[-1] & ~banned.diagonal() & ~banned[:, -1])[:-1].any():
                return banned
        return None

    def _allowed_states(self) -> Flags:
        numbers: dict[str | None, int] = {name: k for k, name in enumerate([*self.names, None])}
        allowed = np.zeros((len(numbers), len(numbers)), bool)
        for before, after in self.allowed:
            allowed[numbers[before], numbers[after]] = True
        name_of_state = np.append(self.name_of_state, numbers[None])
        of_states: Flags = allowed[np.ix_(name_of_state, name_of_state)]
        return of_states


def iobes_states(
    labels: Sequence[str], gold: Ids, offsets: Offsets, scheme: str, outside: str | None = None
) -> tuple[list[tuple[str, str]], Ids]:
    """Mark each token's place in its chunk. Returns the (state, user's label) pairs, and each token's.

    Places that the corpus happens to lack get a state too, so that no legal sequence is lost.
    """
    chunking = Chunking(labels, outside)
    opens, closes = chunking.boundaries(gold, offsets)
    seen, is_known = gold * len(PLACES) + opens * 2 + closes, gold >= 0
    possible = [
        number * len(PLACES) + PLACES.index(place)
        for number in np.unique(gold[is_known]).tolist()
        for place in PLACES_OF_ROLE[scheme].get(chunking.roles[number], "")
    ]
    combinations, pairs = np.union1d(seen[is_known], np.array(possible, np.int64)), []
    for combination in combinations.tolist():
        number, place = divmod(combination, len(PLACES))
        state = Spelling().join(PLACES[place], chunking.kinds[number])
        pairs.append((state if chunking.inside[number] else labels[number], labels[number]))
    return pairs, np.where(is_known, np.searchsorted(combinations, seen), gold).astype(np.int32)


def labels_of_chunks(chunks: Chunks, tokens: int, like: LabelSet, between: str | None = None) -> Column:
    """Labels that mark these chunks, in the scheme, letters and spelling of a model's own.

    Other tokens get `between`, or else the outside label.
    """
    chunking = like.chunking
    letters = {ROLES[parts.letter]: parts.letter for parts in sorted(chunking.parts.values())}
    scheme = like.scheme or ("iobes" if {"B", "E"} <= letters.keys() else "iob2")
    labels = [between or chunking.outside] * tokens
    spans = list(zip(chunks.firsts.tolist(), chunks.lasts.tolist(), chunks.kinds, strict=True))
    starts, ends = {(first, kind) for first, _, kind in spans}, {(last, kind) for _, last, kind in spans}
    for first, last, kind in spans:
        roles = ["I"] * (last + 1 - first)
        if scheme in ("iob2", "iobes") or (scheme == "iob1" and (first - 1, kind) in ends):
            roles[0] = "B"
        if scheme in ("ioe2", "iobes") or (scheme == "ioe1" and (last + 1, kind) in starts):
            roles[-1] = "S" if scheme == "iobes" and first == last else "E"
        if kind == chunking.outside or (
            kind in like.numbers and kind not in chunking.parts
        ):  # it has no roles
            labels[first : last + 1] = [kind] * len(roles)
        else:
            labels[first : last + 1] = [chunking.spelling.join(letters.get(x, x), kind) for x in roles]
    return Column.of(labels)
