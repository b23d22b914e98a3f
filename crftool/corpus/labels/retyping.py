"""Renaming the types of chunks and keeping only some, as --rename and --types ask."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Flags, Offsets
from crftool.base.lazy import cached_property
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.text.column import Column


class Retyping(NamedTuple):
    """The user's changes to the types. A label that has no role, such as a POS tag, is its own type."""

    types: tuple[str, ...] = ()  # the types to keep, by their old or their new names; or none for all
    rename: tuple[tuple[str, str], ...] = ()  # pairs of an old name and a new one

    @property
    def names(self) -> list[str]:
        """The types that the user expects to exist before any is renamed."""
        renamed = dict(self.rename)
        return [*renamed, *(name for name in self.types if name not in (*renamed, *renamed.values()))]

    def new_type(self, old: str) -> str | None:
        """Return a type's new name, or None if it is not kept."""
        renamed = dict(self.rename)
        new = renamed.get(old, old)
        return new if not self.types or new in (renamed.get(name, name) for name in self.types) else None

    def new_label(self, label: str, chunking: Chunking) -> str:
        """Return what a label becomes. `chunking` is that of all the labels."""
        parts = chunking.parts.get(label)
        if label == chunking.outside:
            return label
        new = self.new_type(parts.type if parts else label)
        if new is None or new == chunking.outside:
            return chunking.outside
        return chunking.spelling.join(parts.letter, new) if parts else new

    def then(self, later: "Retyping") -> "Retyping":
        """Return these changes followed by later ones, whose types to keep replace these if it has any."""
        renamed = dict(later.rename)
        rename = renamed | {old: renamed.get(new, new) for old, new in self.rename}
        return self if later == self else Retyping(later.types or self.types, tuple(rename.items()))

    def applied(
        self, labels: Column, offsets: Offsets, chunking: Chunking, blanks: Collection[str]
    ) -> Column:
        """Return a column of labels with their types changed. The marks of unknown labels stay."""
        changed = labels.mapped(lambda label: label if label in blanks else self.new_label(label, chunking))
        if not (self.rename and chunking.marks_chunks):
            return changed
        # Under IOB1 and IOE1, neighbours whose types have merged need a mark between them.
        opened, opens = (
            Chunking(each.values.as_texts(), chunking.outside).boundaries(each.codes, offsets)[0]
            for each in (labels, changed)
        )
        fused = np.flatnonzero(opened & ~opens & changed.where(lambda label: label != chunking.outside))
        return _with_boundaries(changed, fused.tolist(), chunking) if len(fused) else changed


def _with_boundaries(labels: Column, firsts: Iterable[int], chunking: Chunking) -> Column:
    """Mark that a chunk starts at each of these tokens: by an E before it under IOE1, or else by a B."""
    texts = labels.texts()
    has_ends = chunking.has_role("E").any() and not chunking.has_role("B").any()
    for first in firsts:
        token = first - 1 if has_ends else first
        if parts := chunking.spelling.split(texts[token]):
            texts[token] = chunking.spelling.join("E" if has_ends else "B", parts.type)
    return Column.of(texts)


@dataclass(frozen=True)
class RetypedLabels(LabelSet):
    """A trained model's states under other labels. The pairs of states that it bans stay the same."""

    original: LabelSet = field(default_factory=lambda: LabelSet((), ()))

    @classmethod
    def of(cls, labels: LabelSet, retyping: Retyping) -> "RetypedLabels":
        outputs = tuple(retyping.new_label(label, labels.chunking) for label in labels.outputs)
        return cls(labels.states, outputs, labels.scheme, (), labels.chunking.outside, labels.parts, labels)

    @cached_property
    def banned(self) -> Flags | None:
        return self.original.banned
