import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.corpus.text import sorted_table
from crftool.corpus.text.sorted_table import SortedTable

ENTRIES = st.lists(st.tuples(st.text("a\x01é", max_size=3), st.text("a\tb", max_size=2)), max_size=20)


@settings(max_examples=1000)
@given(ENTRIES, st.text("a\x01é\t\n", max_size=3), st.integers(1, 4))
def test_a_search_finds_what_reading_every_entry_does(entries, wanted, block_entries):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorted_table, "BLOCK_ENTRIES", block_entries)
        table = SortedTable.of(entries)
    values = [value for key, value in entries if key == wanted]
    assert table.search(wanted) == (
        values,
        any(key != wanted and key.startswith(wanted) for key, _ in entries),
    )
    assert len(table) == len(entries) and sorted(table.entries()) == sorted(entries)


def test_its_repr_tells_tables_apart():
    first, same, other = (repr(SortedTable.of([("a", value)])) for value in "xxy")
    assert first == same != other
