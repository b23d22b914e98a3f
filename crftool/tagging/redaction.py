"""Redaction: masking every token that is fairly likely to be inside a span, on the best path or not."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Ids, Offsets
from crftool.base.errors import OptionError
from crftool.base.settings import REDACT_FROM
from crftool.corpus.spans.document import Span
from crftool.kernels.lattices.chunks import ROUNDING
from crftool.tagging.decoder import Constraints, Decoder
from crftool.tagging.scorer import Input

NO_TYPE = "REDACTED"  # It stands for the type of a chunk whose labels are bare roles, such as B and I.

TokenPlaces = tuple[Offsets, Offsets, Offsets]  # the tokens' starts and ends, and each text's first token


class Inside(NamedTuple):
    """How likely each of N tokens is to be inside a span, and of which type that would most likely be."""

    probabilities: Doubles  # [N]
    types: Ids  # [N] as indices into `Redactor.types`


class Redactor:
    """A chooser of the spans to mask, from a model's marginals. It is thread-safe."""

    def __init__(self, decoder: Decoder) -> None:
        decoder.need_probabilities("redaction")
        self._decoder = decoder
        label_sets = [head.model.labels for head, _ in decoder.heads()]
        if label_sets[0].chunking.inside[:-1].all() or decoder.model.shape.joined:
            cause = "this model has no label for what is outside the spans, so it would mask everything"
            raise OptionError(f"{cause}; name the types to mask with --types")
        self.types = decoder.model.chunk_types
        self._memberships = []  # for each head, [labels, types] whether a label is inside a span of a type
        for labels in label_sets:
            membership = np.zeros((len(labels.names), len(self.types)))
            types = list(map(self.types.index, labels.chunking.types[:-1]))
            membership[labels.name_of_state, types] = labels.chunking.inside[:-1]
            self._memberships.append(membership)

    def inside(self, data: Input, given: Constraints | None = None) -> Inside:
        heads = self._decoder.heads(given)
        return self.inside_of(
            [(batch.marginals for _, batch in head.batches(data, own)) for head, own in heads]
        )

    def inside_of(self, marginals: Sequence[Iterable[Doubles]]) -> Inside:
        """Sum each head's marginals [N, labels], given in batches. A token takes its highest head's sum."""
        outer, *others = (
            np.concatenate([batch @ membership for batch in batches])
            for batches, membership in zip(marginals, self._memberships, strict=True)
        )
        for inner in others:
            outer = np.where((inner.sum(axis=1) > outer.sum(axis=1))[:, None], inner, outer)
        return Inside(outer.sum(axis=1), outer.argmax(axis=1).astype(np.int32))

    def masks(
        self, texts: Sequence[str], tokens: TokenPlaces, inside: Inside, threshold: float
    ) -> list[list[Span]]:
        """Return each text's spans to mask.

        Neighbouring tokens of one type make one span with the space between them, unless a line ends there.
        """
        starts, ends, text_offsets = tokens
        masked = np.flatnonzero(inside.probabilities >= threshold * (1 - ROUNDING))
        owners = np.searchsorted(text_offsets, masked, side="right") - 1
        found: list[list[Span]] = [[] for _ in texts]
        previous = -1
        fields = masked, owners, starts[masked], ends[masked], inside.types[masked]
        for token, owner, start, end, number in zip(*(each.tolist() for each in fields), strict=True):
            spans, label = found[owner], self.types[number] or NO_TYPE
            follows = spans and token == previous + 1 and spans[-1].label == label
            if follows and _is_one_line(texts[owner][spans[-1].end : start]):
                start = spans.pop().start
            spans.append(Span(start, end, label))
            previous = token
        return found

    def redacted(
        self, texts: Sequence[str], tokens: TokenPlaces, inside: Inside, threshold: float | None
    ) -> list[str]:
        """Return the texts with [TYPE] in place of each span to mask."""
        return list(map(_masked, texts, self.masks(texts, tokens, inside, threshold or REDACT_FROM)))


def _is_one_line(gap: str) -> bool:
    return len(f"{gap}.".splitlines()) == 1


def _masked(text: str, spans: Iterable[Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end, label, _, _ in spans:
        parts += text[done:start], f"[{label}]"
        done = end
    return "".join([*parts, text[done:]])
