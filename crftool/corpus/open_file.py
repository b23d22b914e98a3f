"""A file that is being read: its text, what is known about it beforehand, and what there is to say after."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from crftool.base.errors import InputError
from crftool.base.lazy import cached_property
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.notes import Note
from crftool.corpus.reading import Reading
from crftool.corpus.shape import RowShape
from crftool.corpus.text.decoding import SAMPLE_BYTES, TextFile

BLANK_LINE = re.compile(rb"[^\n]\n[ \t,;]*\n")
EXAMPLES_SHOWN = 10


class Purpose(Enum):
    LEARN = auto()
    SCORE = auto()  # against the file's labels
    COMPARE = auto()  # those with the predictions in its last column
    TAG = auto()
    COMPLETE = auto()  # keep the labels that it has, and fill in the others

    @property
    def writes_back(self) -> bool:
        return self in (Purpose.TAG, Purpose.COMPLETE)


@dataclass(frozen=True)
class Expectation:
    """Why a file is read, and what a model or a template already knows of files like it."""

    purpose: Purpose = Purpose.LEARN
    labels: LabelSet | None = None
    shape: RowShape = field(default_factory=RowShape)
    columns_read: frozenset[int] | None = None  # None if the template will be made to fit the file
    skips_untouched: bool = False  # a project's tasks that nobody has labelled, or been offered

    @property
    def inputs_needed(self) -> int:
        """By a model. A template alone does not tell which of the columns that it reads are inputs."""
        return self.shape.inputs_needed(self.columns_read or ()) if self.labels else 1


@dataclass
class Remarks:
    """What happened in reading that the user should know."""

    choices: list[str] = field(default_factory=list)  # that were made, or were open
    counts: Counter[str] = field(default_factory=Counter)  # of things that were passed over
    trouble_counts: Counter[str] = field(default_factory=Counter)
    troubles: dict[str, list[str]] = field(default_factory=dict)  # the first examples of each

    def choose(self, choice: str) -> None:
        if choice not in self.choices:
            self.choices.append(choice)

    def trouble(self, kind: str, example: str) -> None:
        self.trouble_counts[kind] += 1
        if self.trouble_counts[kind] <= EXAMPLES_SHOWN:
            self.troubles.setdefault(kind, []).append(example)

    def warnings(self, name: str) -> Iterator[Note]:
        for kind, examples in self.troubles.items():
            count = self.trouble_counts[kind]
            more = [f"and {count - len(examples):,} more"] if count > len(examples) else []
            yield Note(f"{name}: {kind}: {count:,} ({'; '.join(examples + more)})", is_warning=True)


@dataclass(frozen=True, eq=False)
class OpenFile:
    text: TextFile
    reading: Reading
    expected: Expectation
    is_partial: bool = False  # its spans say nothing of the text between them
    remarks: Remarks = field(default_factory=Remarks)

    @property
    def name(self) -> str:
        return self.text.name

    @property
    def purpose(self) -> Purpose:
        return self.expected.purpose

    @property
    def is_written_back(self) -> bool:
        """Whether every record must be answered, in its place and as soon as it arrives."""
        return self.purpose.writes_back and not self.expected.skips_untouched

    @cached_property
    def sample(self) -> bytes:
        """The first lines. Whoever sends a sentence to be tagged may be waiting, so that one is enough."""
        is_enough = BLANK_LINE.search if self.purpose.writes_back else lambda _: None
        start = self.text.peek(is_enough)
        may_go_on = len(start) >= SAMPLE_BYTES or is_enough(start)
        end = start.rfind(b"\n", 0, SAMPLE_BYTES) + 1
        return start[:end] if end and may_go_on else start[:SAMPLE_BYTES] + b"\n"

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, self.name, line)
