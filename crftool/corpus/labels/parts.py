"""Guessing the parts that labels are made of, such as NOUN and Case=Acc in NOUN+Case=Acc|Number=Sing."""

import re
from collections import Counter
from dataclasses import replace

from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.labels.label_set import LabelSet

SEPARATOR = re.compile(r"[+|]")  # + lies between joined columns, and | between CoNLL-U's features.


def with_parts(labels: LabelSet, always: bool) -> LabelSet:
    """Return the labels with the parts of each state, leaving out those that no other state has.

    Unless `always`, there are parts only if most states have a separator. Parts gained nothing where just
    the odd state had one, as the tag of a contraction might, or where they were chunks' roles and types.
    """
    chunking = Chunking(labels.states, labels.outside)
    split = [_parts_of(state, chunking) for state in labels.states]
    counts = Counter(part for parts in split for part in parts)
    shared = [sorted(part for part in parts if counts[part] > 1) for parts in split]
    are_wanted = always or 2 * sum(bool(SEPARATOR.search(state)) for state in labels.states) > len(labels)
    return replace(labels, parts=tuple(map(tuple, shared)) if are_wanted and any(shared) else ())


def _parts_of(state: str, chunking: Chunking) -> set[str]:
    if state in chunking.parts:
        letter, chunk_type = chunking.parts[state]
        return {f"{letter}-", *SEPARATOR.split(chunk_type)}
    return set(SEPARATOR.split(state))
