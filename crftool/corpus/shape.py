"""What a model remembers of its corpus's layout, and how other layouts are fitted to that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from crftool.base.errors import InputError
from crftool.base.settings import COLUMNS, CONLLU, CRFSUITE
from crftool.corpus.labels.joining import JOINER
from crftool.corpus.labels.retyping import Retyping
from crftool.corpus.layout import ATTRIBUTES_LAYOUT, Layout
from crftool.corpus.reading import LITERAL, Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.tokeniser import Tokeniser

Sources = dict[int, int]  # for each column that a template reads, its number in another file


@dataclass(frozen=True)
class RowShape:
    """The layout of a model's training corpus, as the model stores it.

    Most fields are as in `Layout`. None means unknown, and an imported model knows nothing.
    """

    format: str | None = None
    columns: int | None = None
    names: tuple[str, ...] = ()
    label_column: int | None = None  # the label's column, if it was not simply the last
    joined: tuple[int, ...] = ()
    joined_names: tuple[str, ...] = ()
    inputs: tuple[int, ...] | None = None
    numbering: tuple[int, ...] = ()
    is_ragged: bool = False
    label_names: tuple[str, ...] = ()
    tokeniser: Tokeniser | None = None
    are_examples: bool = False  # Each row was an example by itself, not part of a sentence.
    labels_in_features: tuple[str, ...] | None = None  # labels that were also values of the last column read
    resembles_prose: bool | None = None  # The rows had more words after the word, such as lemmas.
    offsets: str | None = None
    # These are the options of the same names, which hold for other files too.
    comments: str | None = None
    overlaps: str | None = None
    unknown: str | None = None
    types: tuple[str, ...] = ()
    rename: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, layout: Layout) -> "RowShape":
        is_last = layout.label == layout.width - 1 and layout.format != CONLLU and not layout.joined
        return cls(
            format=layout.format,
            columns=layout.width,
            names=layout.names,
            label_column=None if is_last else layout.label,
            joined=layout.joined,
            joined_names=layout.joined_names,
            inputs=layout.inputs,
            numbering=layout.numbering,
            is_ragged=layout.is_ragged,
            label_names=layout.label_names,
            tokeniser=layout.tokeniser,
            offsets=layout.offsets,
        )

    def completed(self, reading: Reading) -> Reading:
        """Return the user's options, with the model's own in place of those that are not given."""
        if reading.input_format == LITERAL:
            return reading
        retyping = Retyping(self.types, self.rename).then(Retyping(reading.types, reading.rename))
        return replace(
            reading,
            comments=reading.comments or self.comments,
            types=retyping.types,
            rename=retyping.rename,
            unknown=self.unknown if reading.unknown is None else reading.unknown,
        )

    @property
    def word(self) -> int:
        """The number of the word's column in training."""
        return self.inputs[0] if self.inputs else 0

    @property
    def label(self) -> int | None:
        """The number of the label's column in training, if it is known."""
        return self.columns - 1 if self.label_column is None and self.columns else self.label_column

    @property
    def word_name(self) -> str | None:
        return self._name_of(self.word)

    @property
    def label_name(self) -> str | None:
        return self._name_of(self.label)

    def _name_of(self, column: int | None) -> str | None:
        return self.names[column] if column is not None and column < len(self.names) else None

    def inputs_needed(self, read: Collection[int]) -> int:
        """Return how many input columns a file must have for a template that reads these columns."""
        inputs = self.inputs or [k for k in range(max(read, default=0) + 1) if k != self.label_column]
        return max((rank for rank, column in enumerate(inputs) if column in read), default=0) + 1

    def arranged(self, sentences: Sentences, read: Collection[int]) -> Sentences:
        """Return the sentences with the columns that a template reads moved to where training had them."""
        sources = self._sources(sentences, read)
        if all(ours == theirs for ours, theirs in sources.items()):
            return sentences
        width = max(*sources, self.word) + 1
        unread = sentences.words  # Any column will do where the template reads nothing.
        columns = tuple(sentences.columns[sources[k]] if k in sources else unread for k in range(width))
        return replace(sentences, columns=columns, layout=Layout(width=width, word=self.word))

    def conformed(self, sentences: Sentences, read: Collection[int], exactly: bool) -> Sentences:
        """Return labelled sentences with the columns that a template reads where training had them.

        If any column moves, or if `exactly` is set, the result also has training's width and label column.
        """
        arranged = self.arranged(sentences, read)
        layout = sentences.layout
        width = self.columns or max(read, default=0) + 2
        label = width - 1 if self.label is None else self.label
        is_in_place = arranged is sentences
        if layout.label is None or (is_in_place and any(k in read for k in layout.label_columns)):
            cause = f"expected {width} columns, as in training, found {layout.width}"
            raise sentences.error(f"{cause}; add the labels, or the column that is missing")
        is_exact = (layout.width, layout.word, layout.label_columns) == (
            width,
            self.word,
            self.joined or (label,),
        )
        if is_in_place and (is_exact or not exactly):
            return sentences
        columns = [arranged.columns[k] if k in read else sentences.words for k in range(width)]
        columns[label] = sentences.labels
        layout = Layout(
            self.format or COLUMNS,
            width,
            word=self.word,
            label=label,
            joined=self.joined,
            joined_names=self.joined_names,
            numbering=self.numbering,
            label_names=layout.label_names,
        )
        return replace(sentences, columns=tuple(columns), layout=layout)

    def _sources(self, sentences: Sentences, read: Collection[int]) -> Sources:
        """Return the column of the sentences that supplies each column that the template reads."""
        layout = sentences.layout
        if self.format == CRFSUITE and not sentences.attributes:
            raise sentences.error("the model has no template; give it attributes, in CRFsuite's data format")
        if self.format != CRFSUITE and sentences.attributes:
            raise sentences.error("this lists attributes, but the model makes its own; give it rows or text")
        if set(read) <= {self.word}:
            return dict.fromkeys(read, layout.word)
        if (self.format == CONLLU) != (layout.format == CONLLU):
            wanted = "CoNLL-U" if self.format == CONLLU else "plain columns"
            raise sentences.error(f"the model reads more than the word, from {wanted}; give it {wanted}")
        if layout.tokeniser:
            raise sentences.error(
                f"the model reads {self.inputs_needed(read)} columns for each token, and raw text gives only"
                " the word; give it columns, or train it with a template of words alone, such as ner"
            )
        if self.inputs is None:  # Such a model's column 0 is the word, if it reads that column.
            if layout.word > 0 and 0 in read:
                return self._by_order(sentences, read, range(max(read) + 1))
            return self._in_place(sentences, read)
        if self.format == CONLLU or not set(read) <= set(self.inputs):
            return self._in_place(sentences, read)
        if self.names and layout.names:
            return self._by_name(sentences, read, self.inputs)
        return self._by_order(sentences, read, self.inputs)

    def _by_name(self, sentences: Sentences, read: Collection[int], inputs: Sequence[int]) -> Sources:
        """Match the file's columns to training's by their names."""
        layout = sentences.layout
        sources = {}
        for column in read:
            source = layout.word if column == self.word else layout.column_named(self._name_of(column) or "")
            if source is None and len(layout.inputs) == len(inputs):  # Only the names differ.
                return self._by_order(sentences, read, inputs)
            if source is None:
                raise sentences.error(f"the model reads a column named {self._name_of(column)}; add it")
            sources[column] = source
        return sources

    def _by_order(self, sentences: Sentences, read: Collection[int], inputs: Sequence[int]) -> Sources:
        """Match the file's input columns to training's in order: first to first, and so on."""
        needed = self.inputs_needed(read)
        theirs = sentences.layout.inputs
        if len(theirs) < needed:
            besides = "" if sentences.layout.label is None else " besides the labels"
            raise _too_few(sentences, needed, f"{len(theirs)}{besides}")
        return {column: theirs[inputs.index(column)] for column in read}

    def _in_place(self, sentences: Sentences, read: Collection[int]) -> Sources:
        """Match each column to the one with the same number, after checking that this is safe."""
        needed = max(read) + 1
        found = len(sentences.columns)
        if found < needed:
            raise _too_few(sentences, needed, str(found))
        label = min(self.joined, default=self.label_column)
        if label is not None and label < needed and found < (self.columns or 0):
            kept = JOINER.join(map(str, self.joined or [label]))
            advice = f"keep column {kept}, the label's, and fill it with _"
            raise sentences.error(f"expected {self.columns} columns, found {found}; {advice}")
        if self.inputs and self.word != sentences.layout.word:
            cause = f"the model reads token numbers too, and has words in column {self.word}"
            raise sentences.error(f"{cause}; give it the columns that training had")
        return {column: column for column in read}


ATTRIBUTES_SHAPE = RowShape.of(ATTRIBUTES_LAYOUT)  # the shape of tokens that come with attributes


def _too_few(sentences: Sentences, needed: int, found: str) -> InputError:
    return sentences.error(f"expected at least {needed} columns, found {found}; add those that training had")
