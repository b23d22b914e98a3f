"""Feature templates: U and B lines of literal text and macros."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from crftool.base import limits
from crftool.base.errors import InputError
from crftool.base.lazy import cached_property
from crftool.base.safe_text import quoted
from crftool.corpus.text.normalisation import normalised
from crftool.corpus.text.sorted_table import SortedTable
from crftool.features.macros import MACROS
from crftool.features.patterns import Pattern
from crftool.features.regex import TOO_LARGE, Regex
from crftool.features.tables import IndexKind, WordTable
from crftool.features.vectors.table import CLUSTER_COUNTS, WordVectors

if TYPE_CHECKING:
    from crftool.features.encoder.source import Encoder

OWN, WAPITI = "crftool", "wapiti"  # These are the dialects. CRF++'s is a subset of our own.
GIVEN = "given"  # This stands in for a dialect when a file or a program gives each token's attributes.
NODE, EDGE = "U", "B"

MACRO = re.compile(
    r"%(?P<name>[A-Za-z]+)\[\s*(?P<at>@?)\s*(?P<row>[-+]?[0-9]{1,9})\s*,\s*(?P<column>[0-9]{1,9})"
)
QUOTED = re.compile(r'(?s)\s*,\s*"((?:\\.|[^"\\])*)"')
# Each kind of argument has its syntax, and an example for error messages.
ARGUMENTS = {
    None: (re.compile("()"), ""),
    "length": (re.compile(r"\s*,\s*([1-9][0-9]{0,5})"), ",3"),
    "pattern": (QUOTED, ',"^\\u"'),
    "regex": (QUOTED, ',"^[A-Z]+$"'),
    "file": (QUOTED, ',"words.txt"'),
    "clusters": (re.compile(r"\s*,\s*([0-9]{1,9})"), ",256"),
}
# A macro ends with an optional number, which is its theta, and a bracket.
CLOSING = re.compile(r"\s*(?:,\s*([-+]?(?:[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9])?)\s*)?\]")


class View(NamedTuple):
    """A column as one macro sees it, whatever row the macro reads."""

    column: int
    name: str  # the macro's key in MACROS
    capital: bool  # whether the name starts with a capital, which asks for lower case
    argument: str  # what follows the row and column, or an empty string

    @property
    def is_plain(self) -> bool:
        """Whether the view gives each cell unchanged."""
        return self.name == "x" and not self.capital

    @property
    def has_pattern(self) -> bool:
        """Whether the argument is one of Wapiti's patterns, or a regular expression."""
        return MACROS[self.name].argument in ("pattern", "regex")

    @property
    def index_kind(self) -> IndexKind:
        """The way in which the macro looks entries up, if it reads a list or table."""
        return IndexKind(of_phrases=self.name == "phrase", ignores_case=self.capital)


@dataclass(frozen=True)
class Macro:
    """One macro in a template line, such as %x[-1,0]: a view, and the row at which it is read."""

    view: View
    row: int
    absolute: bool  # whether the row counts from the sentence's start or end
    theta: float  # the first value of its gate parameter
    position: int  # where it starts in its line, counting from 1


@dataclass(frozen=True)
class Line:
    """A template line, which expands to literals[0], macros[0], literals[1], ..., literals[-1]."""

    kind: str  # NODE or EDGE
    text: str
    number: int  # the line number in its file
    literals: tuple[str, ...]
    macros: tuple[Macro, ...]

    @property
    def name(self) -> str:
        """The text before the first macro, such as "U00:"."""
        return self.literals[0]


@dataclass(frozen=True)
class Template:
    """A parsed template, with the word tables and vectors that its macros read."""

    lines: tuple[Line, ...]
    dialect: str = OWN
    tables: Mapping[str, WordTable] = field(default_factory=dict)  # word tables by the file name in macros
    source: str = "template"
    is_portable: bool = (
        False  # whether columns 0, 1, ... mean the word and the next inputs, wherever they are
    )
    vectors: WordVectors | None = None  # the vectors that %cluster reads
    encoder: "Encoder | None" = None  # a pretrained encoder, which reads one column beside the lines
    normalises: bool = False  # whether macros see cells in normal form; see corpus/text/normalisation.py
    # These are the corpus's ways of writing the characters that it did not always have in normal form.
    spellings: tuple[str, ...] = ()

    @classmethod
    def of(cls, texts: Sequence[tuple[int, str]], source: str, dialect: str = OWN) -> "Template":
        """Parse pairs of a line number and a text, each of which starts with U, B or *."""
        if len(texts) > limits.TEMPLATE_LINES:
            cause = f"more than {limits.TEMPLATE_LINES:,} template lines; split the work or drop some"
            raise InputError(cause, source, texts[limits.TEMPLATE_LINES][0])
        lines = []
        regex_sizes: dict[str, int] = {}
        for number, text in texts:
            kinds = {"U": NODE, "B": EDGE, "*": NODE + EDGE}.get(text[:1].upper())
            if kinds is None:
                raise InputError("a template line must start with U, B or *", source, number)
            literals, macros = _parse(text, source, number)
            if fault := _number_fault(kinds, macros) or _regex_fault(macros, regex_sizes):
                raise InputError(fault, source, number)
            lines += [Line(kind, text, number, literals, macros) for kind in kinds]
        return cls(tuple(lines), dialect, {}, source)

    @classmethod
    def of_given(cls) -> "Template":
        """Return the template for tokens that come with their attributes. It adds only the transitions."""
        return cls.of([(1, EDGE)], "<attributes>", GIVEN)

    @property
    def takes_attributes(self) -> bool:
        """Whether tokens come with their attributes, and not as rows for the template to expand."""
        return self.dialect == GIVEN

    @cached_property
    def number_lines(self) -> dict[int, Line]:
        """The lines of %number, by their places among the U lines."""
        lines = enumerate(self.of_kind(NODE))
        return {place: line for place, line in lines if line.macros and line.macros[0].view.name == "number"}

    @property
    def has_values(self) -> bool:
        """Whether an attribute can have a value other than 1."""
        return self.takes_attributes or bool(self.number_lines)

    @property
    def texts(self) -> list[str]:
        """The lines that `of` would make this template from."""
        return [line.text for line in self.lines if not (line.text[0] == "*" and line.kind == EDGE)]

    def of_kind(self, kind: str) -> list[Line]:
        return [line for line in self.lines if line.kind == kind]

    @property
    def views(self) -> list[View]:
        """The distinct views, in order of first use."""
        return list(dict.fromkeys(macro.view for line in self.lines for macro in line.macros))

    @property
    def table_views(self) -> list[View]:
        """The views that read a list or table."""
        return [view for view in self.views if MACROS[view.name].argument == "file"]

    @property
    def table_names(self) -> list[str]:
        return sorted({view.argument for view in self.table_views})

    def index_kinds(self, table_name: str) -> list[IndexKind]:
        """Return the kinds of index that the macros need of one table."""
        return sorted({view.index_kind for view in self.table_views if view.argument == table_name})

    def index_of(self, view: View) -> SortedTable:
        return self.tables[view.argument][view.index_kind.name]

    @cached_property
    def vector_column(self) -> int | None:
        """The column that the first %cluster reads, or None if there is no such macro."""
        return next((view.column for view in self.views if view.name == "cluster"), None)

    @cached_property
    def columns_read(self) -> frozenset[int]:
        columns = frozenset(view.column for view in self.views)
        return columns | {self.encoder.column} if self.encoder else columns

    @property
    def columns_needed(self) -> int:
        return max(self.columns_read, default=-1) + 1

    def renumbered(self, columns: Sequence[int]) -> "Template":
        """Return a template that reads columns[k] wherever this one reads column k."""

        def moved(macro: re.Match[str]) -> str:
            return macro[0][: macro.start("column") - macro.start()] + str(columns[int(macro["column"])])

        texts = {line.number: MACRO.sub(moved, line.text) for line in self.lines}
        lines = Template.of(list(texts.items()), self.source, self.dialect).lines
        return replace(self, lines=lines, is_portable=False)


def _number_fault(kinds: str, macros: Sequence[Macro]) -> str | None:
    """Return what is wrong with a line's use of %number, or None."""
    if any(macro.view.name == "number" for macro in macros) and (kinds != NODE or len(macros) > 1):
        return "%number must be the only macro of a U line; elsewhere, use %magnitude"
    return None


def _regex_fault(macros: Sequence[Macro], sizes: dict[str, int]) -> str | None:
    """Return what is wrong with a line's regular expressions, or None. Their sizes are added to `sizes`."""
    for macro in macros:
        source = macro.view.argument
        if MACROS[macro.view.name].argument == "regex" and source not in sizes:
            try:
                sizes[source] = max(Regex(form).size for form in {source, normalised(source)})
            except ValueError as error:
                return f"position {macro.position}: {error}"
            if sum(sizes.values()) > limits.REGEX_SIZE:
                return f"position {macro.position}: {TOO_LARGE}"
    return None


def _parse(text: str, source: str, number: int) -> tuple[tuple[str, ...], tuple[Macro, ...]]:
    """Split a line into its literals and the macros between them."""
    literals = []
    macros = []
    done = 0
    while (start := text.find("%", done)) >= 0:
        literals.append(text[done:start])
        try:
            macro, done = _parse_macro(text, start)
        except ValueError as error:
            raise InputError(f"position {start + 1}: {error}", source, number) from None
        macros.append(macro)
    return (*literals, text[done:]), tuple(macros)


def _parse_macro(text: str, start: int) -> tuple[Macro, int]:
    """Return the macro at `start` and where it ends, or raise ValueError."""
    head = MACRO.match(text, start)
    if not head:
        raise ValueError(f"malformed macro {quoted(text[start:], 20)}; write %x[row,column], as in %x[-1,0]")
    name = head["name"].lower()
    if name not in MACROS:
        raise ValueError(f"unknown macro {quoted('%' + head['name'])}; there are %{', %'.join(MACROS)}")
    syntax, example = ARGUMENTS[MACROS[name].argument]
    argument = syntax.match(text, head.end())
    closing = CLOSING.match(text, argument.end()) if argument else None
    if not argument or not closing:
        raise ValueError(f"malformed macro {quoted(text[start:], 20)}; write it like %{name}[-1,0{example}]")
    if abs(int(head["row"])) > limits.MACRO_OFFSET:
        raise ValueError(f"a macro may reach at most {limits.MACRO_OFFSET:,} rows away")
    if MACROS[name].argument == "pattern":
        Pattern(argument[1], as_in_wapiti=False)  # This raises ValueError if the pattern is malformed.
    if MACROS[name].argument == "clusters" and int(argument[1]) not in CLUSTER_COUNTS:
        raise ValueError(f"the number of clusters must be one of {', '.join(map(str, CLUSTER_COUNTS))}")
    view = View(int(head["column"]), name, head["name"][0].isupper(), argument[1])
    theta = float(closing[1] or 0)
    macro = Macro(view, int(head["row"]), absolute=bool(head["at"]), theta=theta, position=start + 1)
    return macro, closing.end()
