"""The indexes of a template's word lists and tables, as members of an archive. See docs/model-format.md."""

from crftool.base.arrays import Array
from crftool.corpus.text.sorted_table import SortedTable
from crftool.features.tables import WordTable
from crftool.features.template import Template
from crftool.model.files.archive import Archive, read_strings, strings_arrays
from crftool.model.files.checks import require


def table_arrays(template: Template) -> dict[str, Array]:
    """Return the arrays that store the template's word tables, by their names in an archive."""
    arrays: dict[str, Array] = {}
    for number, name in enumerate(template.table_names):
        for kind in template.index_kinds(name):
            index = template.tables[name][kind.name]
            arrays |= strings_arrays(index.blocks, f"tables/{number}/{kind.name}/blocks")
            arrays |= strings_arrays(index.first_keys, f"tables/{number}/{kind.name}/keys")
    return arrays


def tables_in(archive: Archive, template: Template) -> dict[str, WordTable]:
    """Return the word tables that the template names, as an archive holds them."""
    return {
        name: {kind.name: _index(archive, f"tables/{k}/{kind.name}") for kind in template.index_kinds(name)}
        for k, name in enumerate(template.table_names)
    }


def _index(archive: Archive, folder: str) -> SortedTable:
    index = SortedTable(read_strings(archive, f"{folder}/blocks"), read_strings(archive, f"{folder}/keys"))
    require(len(index.blocks) == len(index.first_keys), "a word table's index is broken")
    return index
