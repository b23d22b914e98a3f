"""What a model remembers of its corpus's layout, and how other layouts are fitted to that."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from crftool.corpus.layout import Layout
from crftool.corpus.sentences import Sentences
from crftool.corpus.tokeniser import Tokeniser
from crftool.settings import COLUMNS, CONLLU


@dataclass(frozen=True)
class RowShape:
    """None stands for what is not known. An imported model knows nothing."""

    columns: int | None = None
    label_column: int | None = None  # None: the last
    is_conllu: bool = False
    are_examples: bool = False  # each row stood by itself
    labels_in_features: tuple[str, ...] | None = None  # labels that were also values of the last column read
    inputs: tuple[int, ...] | None = None  # as in Layout
    numbering: tuple[int, ...] = ()
    is_ragged: bool = False
    label_name: str | None = None  # of the column, field or key
    label_names: tuple[str, ...] = ()
    resembles_prose: bool | None = None  # the rows had words after the word, such as lemmas
    tokeniser: Tokeniser | None = None

    @classmethod
    def of(cls, layout: Layout) -> "RowShape":
        is_last = layout.label == layout.width - 1 and layout.format != CONLLU
        return cls(
            columns=layout.width,
            label_column=None if is_last else layout.label,
            is_conllu=layout.format == CONLLU,
            inputs=layout.inputs,
            numbering=layout.numbering,
            is_ragged=layout.is_ragged,
            label_name=None if layout.label is None else layout.name_of(layout.label),
            label_names=layout.label_names,
            tokeniser=layout.tokeniser,
        )

    @property
    def word(self) -> int:
        return self.inputs[0] if self.inputs else 0

    @property
    def label(self) -> int | None:
        return self.columns - 1 if self.label_column is None and self.columns else self.label_column

    def inputs_needed(self, read: Collection[int]) -> int:
        """How many inputs a file must have for a template that reads these columns."""
        if self.inputs is None:
            return sum(column != self.label_column for column in range(max(read, default=0) + 1))
        return max((rank for rank, column in enumerate(self.inputs) if column in read), default=0) + 1

    def arranged(self, sentences: Sentences, read: Collection[int]) -> Sentences:
        """The sentences with the columns that a template reads where training had them."""
        sources = self._sources(sentences, read)
        if all(ours == theirs for ours, theirs in sources.items()):
            return sentences
        filler = sentences.words  # for the columns that nothing reads
        width = max(*sources, self.word) + 1
        columns = tuple(sentences.columns[sources[k]] if k in sources else filler for k in range(width))
        return replace(sentences, columns=columns, layout=Layout(width=width, word=self.word))

    def conformed(self, sentences: Sentences, read: Collection[int], exactly: bool) -> Sentences:
        """Likewise with their labels; and, if `exactly`, with as many columns as training had."""
        arranged, layout = self.arranged(sentences, read), sentences.layout
        width = self.columns or max(read, default=0) + 2
        label = width - 1 if self.label is None else self.label
        is_exact = (layout.width, layout.word, layout.label) == (width, self.word, label)
        if layout.label is None or (arranged is sentences and layout.label in read):
            cause = f"expected {width} columns, as in training, found {layout.width}"
            raise sentences.error(f"{cause}; add the labels, or the column that is missing")
        if arranged is sentences and (is_exact or not exactly):
            return sentences
        columns = [arranged.columns[k] if k in read else sentences.words for k in range(width)]
        columns[label] = sentences.labels
        kept = CONLLU if self.is_conllu else COLUMNS
        layout = Layout(kept, width, word=self.word, label=label, numbering=self.numbering)
        return replace(sentences, columns=tuple(columns), layout=layout)

    def _sources(self, sentences: Sentences, read: Collection[int]) -> dict[int, int]:
        """For each column that is read, its number in these sentences."""
        layout = sentences.layout
        if set(read) <= {self.word}:
            return dict.fromkeys(read, layout.word)
        if self.is_conllu != (layout.format == CONLLU):
            wanted = "CoNLL-U" if self.is_conllu else "plain columns"
            raise sentences.error(f"the model reads more than the word, from {wanted}; give it {wanted}")
        if layout.tokeniser:
            raise sentences.error(
                f"the model reads {self.inputs_needed(read)} columns for each token, and raw text gives only"
                " the word; give it columns, or train it with a template of words alone, such as ner"
            )
        ours = self.inputs
        if ours is None and layout.word and 0 in read:
            ours = tuple(range(max(read) + 1))
        if ours is None or self.is_conllu or not set(read) <= set(ours):
            return self._in_place(sentences, read)
        needed, theirs = self.inputs_needed(read), layout.inputs
        if len(theirs) < needed:
            found = f"found {len(theirs)}" + " besides the labels" * (layout.label is not None)
            raise sentences.error(f"expected at least {needed} columns, {found}; add those that training had")
        return {column: theirs[ours.index(column)] for column in read}

    def _in_place(self, sentences: Sentences, read: Collection[int]) -> dict[int, int]:
        needed, found = max(read) + 1, len(sentences.columns)
        if found < needed:
            cause = f"expected at least {needed} columns, found {found}; add those that training had"
            raise sentences.error(cause)
        if self.label_column is not None and self.label_column < needed and found < (self.columns or 0):
            advice = f"keep column {self.label_column}, the label's, and fill it with _"
            raise sentences.error(f"expected {self.columns} columns, found {found}; {advice}")
        if self.inputs and self.word != sentences.layout.word:
            cause = f"the model reads token numbers too, and has words in column {self.word}"
            raise sentences.error(f"{cause}; give it the columns that training had")
        return {column: column for column in read}
