"""A file that is being read: its text, what is expected of it, and what to tell the user afterwards."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from crftool.base.errors import InputError
from crftool.base.lazy import cached_property
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.labels.retyping import Retyping
from crftool.corpus.notes import Note
from crftool.corpus.reading import Reading
from crftool.corpus.shape import RowShape
from crftool.corpus.text.decoding import SAMPLE_BYTES, TextFile

BLANK_LINE = re.compile(rb"[^\n]\n[ \t,;]*\n")
EXAMPLES_SHOWN = 10


class Purpose(Enum):
    """The reason why a file is read."""

    LEARN = auto()  # Train on the file's labels.
    SCORE = auto()  # Score a model against the file's labels.
    COMPARE = auto()  # Compare the file's labels with the predictions in its last column.
    TAG = auto()  # Label every token.
    COMPLETE = auto()  # Keep the labels that the file has, and fill in the others.

    @property
    def writes_back(self) -> bool:
        """Whether the file's contents are written out again, with a model's labels."""
        return self in (Purpose.TAG, Purpose.COMPLETE)


@dataclass(frozen=True)
class Expectation:
    """Why a file is read, and what a model or a template already knows of files like it."""

    purpose: Purpose = Purpose.LEARN
    labels: LabelSet | None = None
    shape: RowShape = field(default_factory=RowShape)
    columns_read: frozenset[int] | None = None  # None if the template will be made to fit the file
    skips_untouched: bool = False  # Leave out a project's tasks that nobody has labelled or been offered.
    takes_overlaps: bool = True  # Spans that overlap may be read as two layers of labels.

    @property
    def inputs_needed(self) -> int:
        """The number of input columns that the model needs, or 1 without a model.

        A template alone does not tell which of the columns that it reads are inputs.
        """
        return self.shape.inputs_needed(self.columns_read or ()) if self.labels else 1


@dataclass
class Remarks:
    """The events of reading a file that the user should be told about."""

    choices: list[str] = field(default_factory=list)  # guesses that were made, and other options
    counts: Counter[str] = field(default_factory=Counter)  # how many things were left out, by reason
    problem_counts: Counter[str] = field(default_factory=Counter)  # how often each problem occurred
    problem_examples: dict[str, list[str]] = field(default_factory=dict)  # the first few of each problem
    types: set[str] = field(default_factory=set)  # those that were met, if any is to be renamed or left out

    def choose(self, choice: str) -> None:
        """Record a choice that was made for the user, once."""
        if choice not in self.choices:
            self.choices.append(choice)

    def add_problem(self, kind: str, example: str) -> None:
        self.problem_counts[kind] += 1
        if self.problem_counts[kind] <= EXAMPLES_SHOWN:
            self.problem_examples.setdefault(kind, []).append(example)

    def warnings(self, name: str) -> Iterator[Note]:
        """Yield one warning for each problem, with its count and its first examples."""
        for kind, examples in self.problem_examples.items():
            count = self.problem_counts[kind]
            more = [f"and {count - len(examples):,} more"] if count > len(examples) else []
            yield Note(f"{name}: {kind}: {count:,} ({'; '.join(examples + more)})", is_warning=True)


@dataclass(frozen=True, eq=False)
class OpenFile:
    """A file's text, with the user's options and all else that a format's reader needs."""

    text: TextFile
    reading: Reading
    expected: Expectation
    is_partial: bool = False  # Its spans say nothing of the text between them.
    remarks: Remarks = field(default_factory=Remarks)

    @property
    def name(self) -> str:
        return self.text.name

    @property
    def purpose(self) -> Purpose:
        return self.expected.purpose

    @property
    def retyping(self) -> Retyping | None:
        """The changes that the user or the model asks for in the types of the file's labels, if any."""
        types, rename = self.reading.types, self.reading.rename
        return Retyping(types, rename) if (types or rename) and self.purpose is not Purpose.TAG else None

    @property
    def is_written_back(self) -> bool:
        """Whether every record must be answered, in its place and as soon as it arrives."""
        return self.purpose.writes_back and not self.expected.skips_untouched

    @cached_property
    def sample(self) -> bytes:
        """The file's first lines, from which its format and layout are guessed.

        When tagging, one sentence is enough, because whoever sent it may be waiting for the answer.
        """
        is_enough = BLANK_LINE.search if self.purpose.writes_back else lambda _: None
        start = self.text.peek(is_enough)
        may_go_on = len(start) >= SAMPLE_BYTES or is_enough(start)
        end = start.rfind(b"\n", 0, SAMPLE_BYTES) + 1
        return start[:end] if end and may_go_on else start[:SAMPLE_BYTES] + b"\n"

    def with_offsets(self, unit: str) -> "OpenFile":
        """Return the file as one whose offsets are known to count this unit, whatever the options say."""
        return replace(self, reading=replace(self.reading, offsets=unit))

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, self.name, line)
