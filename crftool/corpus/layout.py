"""The one description of a file: how it is cut up, and what each column means."""

from dataclasses import dataclass

from crftool.corpus.chunks import Spelling
from crftool.corpus.reading import BLANKS
from crftool.corpus.tokeniser import Tokeniser
from crftool.settings import COLUMNS


@dataclass(frozen=True)
class Layout:
    """Columns keep their numbers in the file. A format without columns has words, then labels."""

    format: str = COLUMNS
    width: int = 1
    separator: str = BLANKS
    names: tuple[str, ...] = ()  # of the columns, if a header or the format gives them
    has_header: bool = False
    is_ragged: bool = False  # rows have any number of unread columns before their last

    word: int = 0
    label: int | None = None
    sentence: int | None = None  # names each row's sentence, or numbers its tokens, in place of blank lines
    numbering: tuple[int, ...] = ()  # columns that count or name tokens, sentences and documents
    unused: tuple[int, ...] = ()  # notes, placeholders and other labels, which new text will not have

    spelling: Spelling | None = None  # of the labels, if they mark chunks
    label_names: tuple[str, ...] = ()  # for which the labels 0, 1, ... stand
    tokeniser: Tokeniser | None = None  # that cut the text, if the file did not come in tokens

    @property
    def inputs(self) -> tuple[int, ...]:
        """The columns that describe a token, the word's first."""
        others = (k for k in range(self.width) if k not in (self.word, self.label, *self.numbering))
        return (self.word, *others)

    @property
    def features(self) -> tuple[int, ...]:
        """The inputs that are worth learning from."""
        return tuple(k for k in self.inputs if k not in self.unused)

    def name_of(self, column: int) -> str | None:
        return self.names[column] if column < len(self.names) else None
