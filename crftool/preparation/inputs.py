"""What a user names for a run: the corpus, and all that goes with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from crftool.corpus.reading import Reading, Source
from crftool.errors import OptionError
from crftool.features.template import Template
from crftool.models.model import Model
from crftool.vectors.table import WordVectors


@dataclass(frozen=True, eq=False)
class Inputs:
    corpus: Sequence[Source]
    reading: Reading = field(default_factory=Reading)
    template: Template | None = None
    held_out: Sequence[Source] | None = None
    initial: Model | None = None
    vectors: Callable[[], WordVectors] | None = None  # read last, so that a fault in the corpus need not wait

    def __post_init__(self) -> None:
        if self.initial and self.vectors:
            raise OptionError("--init brings its own template and vectors; leave out --vectors")

    @property
    def sources(self) -> list[Source]:
        """All that is learned from: the corpus, and then what is only partly annotated."""
        return [*self.corpus, *(source for source in self.reading.partial if source not in self.corpus)]

    def read_vectors(self) -> WordVectors | None:
        return self.vectors() if self.vectors else None
