"""Word lists and tables, indexed for the macros that read them. A model stores only these indexes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from crftool.corpus.text.sorted_table import SortedTable

Entries = Mapping[str, str]  # each word or phrase of a file with its value, which is empty if it has none
WordTable = Mapping[str, SortedTable]  # the indexes of one file, by the names of their kinds


class IndexKind(NamedTuple):
    """The way in which a macro looks entries up, each of which needs its own index."""

    of_phrases: bool
    ignores_case: bool

    @property
    def name(self) -> str:
        return ("phrases" if self.of_phrases else "words") + ("-lower" if self.ignores_case else "")


def indexed(entries: Entries, kinds: Iterable[IndexKind]) -> WordTable:
    """Return an index of the entries for each of the kinds."""
    return {kind.name: SortedTable.of(_index_items(entries, kind)) for kind in kinds}


def _index_items(entries: Entries, kind: IndexKind) -> Iterator[tuple[str, str]]:
    """Yield an index's keys and values.

    A phrase's key has no spaces, so the phrase as written is stored before its value, with a tab between.
    """
    for entry, value in entries.items():
        text = entry.lower() if kind.ignores_case else entry
        yield (without_spaces(text), f"{text}\t{value}") if kind.of_phrases else (text, value)


def without_spaces(text: str) -> str:
    return "".join(text.split())


def entry_count(table: WordTable) -> int:
    """Return the number of entries in the table's largest index."""
    return max(map(len, table.values()))
