"""The layout of a file: how it is split into rows and columns, and what each column means."""

from dataclasses import dataclass

from crftool.base.settings import COLUMNS, CRFSUITE
from crftool.corpus.labels.chunks import Spelling
from crftool.corpus.reading import BLANKS
from crftool.corpus.text.tokeniser import Tokeniser

END_OF_SENTENCE = "EndOfSentence"


@dataclass(frozen=True)
class Layout:
    """The format of one file, and the roles of its columns.

    Columns keep the numbers that they have in the file. A format without columns has words, then labels.
    """

    format: str = COLUMNS
    width: int = 1
    separator: str = BLANKS
    names: tuple[str, ...] = ()  # the columns' names, if a header or the format gives them
    header_line: int | None = None
    lines_above: tuple[int, ...] = ()  # the numbers of the header's line, and of any other that is no row
    is_ragged: bool = False  # Rows have any number of unread columns before their last.

    word: int = 0
    label: int | None = None
    # If the label joins several columns, these are their numbers and names, or numbers again for want of
    # names. `label` is the first of them, and in `Sentences` that column holds the whole label.
    joined: tuple[int, ...] = ()
    joined_names: tuple[str, ...] = ()
    numbering: tuple[int, ...] = ()  # columns that count or name tokens, sentences and documents
    sentence_ids: tuple[int, ...] = ()  # the numbering columns whose change ends a sentence
    token_counter: int | None = None  # the numbering column that starts again with each sentence
    end_marks: int | None = None  # the column in which EndOfSentence marks a sentence's last token
    unused: tuple[int, ...] = ()  # notes, placeholders and other labels, which new text will not have
    leaks: tuple[int, ...] = ()  # the unused columns that give the label away
    may_quote: bool = False  # A cell that holds a quote or a comma may be in quotes, as Excel saves it.

    spelling: Spelling | None = None  # how the labels are written, if they mark chunks
    label_names: tuple[str, ...] = ()  # the names for which the labels 0, 1, ... stand
    tokeniser: Tokeniser | None = None  # the tokeniser that cut the text, if the file did not come in tokens
    offsets: str | None = None  # what the offsets of its spans count, if that made a difference

    @property
    def label_columns(self) -> tuple[int, ...]:
        """The columns that the label comes from."""
        return self.joined or (() if self.label is None else (self.label,))

    @property
    def inputs(self) -> tuple[int, ...]:
        """The columns that describe a token, the word's first."""
        others = (k for k in range(self.width) if k not in (self.word, *self.label_columns, *self.numbering))
        return (self.word, *others)

    @property
    def useful_inputs(self) -> tuple[int, ...]:
        """The inputs that are worth learning from."""
        return tuple(k for k in self.inputs if k not in self.unused)

    @property
    def ends_at_blank_lines(self) -> bool:
        return not self.sentence_ids and self.token_counter is None

    @property
    def has_quoting(self) -> bool:
        """Whether cells are quoted by the rules of CSV."""
        return self.separator not in (BLANKS, "\t")

    def column_named(self, name: str) -> int | None:
        return next((k for k, own in enumerate(self.names) if own.lower() == name.lower()), None)

    def name_of(self, column: int) -> str | None:
        return self.names[column] if column < len(self.names) else None


ATTRIBUTES_LAYOUT = Layout(CRFSUITE, width=2, label=1)  # the layout of tokens that come with attributes
