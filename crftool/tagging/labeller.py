"""The way in to tagging, for the commands and for `crftool.Tagger`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from crftool.base.arrays import Ids
from crftool.base.errors import OptionError
from crftool.base.forking import importing
from crftool.base.lazy import cached_property
from crftool.base.safe_text import quoted
from crftool.corpus.guesses.unknown import unknown_markers
from crftool.corpus.labels.chunks import NO_CHUNKS
from crftool.corpus.labels.retyping import RetypedLabels, Retyping
from crftool.corpus.original import Tagging
from crftool.corpus.reading import Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.tokeniser import Tokens
from crftool.features.dataset import Dataset
from crftool.model.model import Model
from crftool.tagging.decoder import Constraints, Decoder
from crftool.tagging.fit import check_attributes, fitted
from crftool.tagging.scored import ScoredSentence
from crftool.tagging.scorer import Input, rows_of

if TYPE_CHECKING:
    from crftool.tagging.redaction import Redactor


class Labeller:
    """A model that is ready to tag `Sentences`. It is thread-safe.

    It fits the sentences to the model's columns, numbers their attributes and decodes them.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.decoder = Decoder(model)

    def encode(self, sentences: Sentences) -> Dataset:
        """Return the numbers of the sentences' attributes, after checking that they suit the model."""
        data = self.model.features.encode(fitted(self.model, sentences))
        check_attributes(self.model, sentences, data)
        return data

    def decoder_input(
        self, sentences: Sentences, constrain: bool = False
    ) -> tuple[Input, Constraints | None]:
        """Return the sentences in the form that is fastest to score, and their constraints if asked."""
        model = self.model
        data = self.encode(sentences) if sentences.attributes else rows_of(model, fitted(model, sentences))
        return data, _constraints(model, sentences) if constrain else None

    def retyped(self, reading: Reading) -> "Labeller":
        """Return a labeller whose types are renamed or left out as the user asks, if that is new."""
        model, retyping = self.model, Retyping(reading.types, reading.rename)
        if retyping in (Retyping(), Retyping(model.shape.types, model.shape.rename)):
            return self
        if model.shape.joined:
            raise OptionError("joined labels have no types; leave out --types and --rename")
        changed = model.with_each_head(
            lambda head: replace(head, labels=RetypedLabels.of(head.labels, retyping))
        )
        fuses = (changed.labels.chunking.joins & ~model.labels.chunking.joins).any()
        if fuses and model.labels.scheme in ("iob1", "ioe1"):
            cause = f"under {model.labels.scheme}, neighbouring chunks of merged types would become one"
            raise OptionError(f"{cause}; give --rename to learn instead")
        renamed = dict(model.shape.completed(reading).rename)
        if absent := [name for name in reading.types if renamed.get(name, name) not in changed.chunk_types]:
            own = ", ".join(filter(None, model.chunk_types))
            raise OptionError(f"--types names {quoted(absent[0])}, and the model's types are {own}")
        return Labeller(changed)

    @cached_property
    def redactor(self) -> "Redactor":
        with importing:
            from crftool.tagging.redaction import Redactor

        return Redactor(self.decoder)

    def redacted(
        self,
        sentences: Sentences,
        texts: Sequence[str],
        tokens: Tokens,
        threshold: float | None,
        constrain: bool = False,
    ) -> list[str]:
        """Return the texts that the sentences were cut from, with [TYPE] for what may be in a span."""
        if not sentences.tokens:
            return list(texts)
        inside = self.redactor.inside(*self.decoder_input(sentences, constrain))
        return self.redactor.redacted(
            texts, (tokens.starts, tokens.ends, tokens.text_offsets), inside, threshold
        )

    def top_labels(self, sentences: Sentences, count: int, constrain: bool = False) -> Ids:
        """Return [N, count or fewer] the numbers of each token's best labels, the best first."""
        return self.decoder.top_labels(*self.decoder_input(sentences, constrain), count)

    def scored(self, sentences: Sentences, constrain: bool = False) -> Iterator[ScoredSentence]:
        return self.decoder.sentences(*self.decoder_input(sentences, constrain))

    def tagging(
        self,
        sentences: Sentences,
        with_chunks: bool = False,
        constrain: bool = False,
        posterior: bool = False,
        threshold: float | None = None,
    ) -> Tagging:
        """Return each token's label and, if they are asked for, the chunks."""
        labels = self.model.labels
        chunks = None
        if not sentences.tokens:
            states = np.zeros(0, np.int32)
            chunks = NO_CHUNKS
        elif with_chunks:
            states, chunks = self.decoder.chunks(
                *self.decoder_input(sentences, constrain), posterior, threshold
            )
        else:
            states = self.decoder.states(*self.decoder_input(sentences, constrain), posterior)
        return Tagging(Column.of_numbers(labels.names, labels.name_of_state[states]), chunks)


def _constraints(model: Model, sentences: Sentences) -> Constraints:
    """Return the constraints that the sentences' own labels make."""
    blank, markers = sentences.reading.blank, unknown_markers(sentences, model.labels.names)

    def with_blanks(labels: Column) -> Column:
        return labels.mapped(lambda label: blank if label in markers else label)

    nested = sentences.inner and with_blanks(sentences.inner)
    return Constraints.of(model, with_blanks(sentences.labels), blank, sentences.error, nested)
