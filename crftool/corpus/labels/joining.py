"""Joining the cells of several columns into one label, such as NOUN+Case=Nom, and splitting it again.

A + or % within a cell is percent-encoded, so every + in a joined label separates two cells.
"""

from collections.abc import Iterable, Sequence

from crftool.corpus.text.column import Column

JOINER = "+"


def join_cells(*cells: str) -> str:
    """Return the label that these cells make. It is empty if they all are."""
    escaped = (cell.replace("%", "%25").replace(JOINER, "%2B") for cell in cells)
    return JOINER.join(escaped) if any(cells) else ""


def split_label(label: str) -> list[str]:
    """Return the cells that a label was joined from."""
    return [cell.replace("%2B", JOINER).replace("%25", "%") for cell in label.split(JOINER)]


def join_columns(columns: Sequence[Column]) -> Column:
    """Return the labels that the columns make. A single column's values are labels as they are."""
    return columns[0] if len(columns) == 1 else Column.combined(columns, join_cells)


def split_column(labels: Column, count: int) -> list[Column]:
    """Return the `count` columns that the labels were joined from."""
    if count == 1:
        return [labels]
    cells = zip(*map(split_label, labels.values.as_texts()), strict=True)
    return [Column.of(values).take(labels.codes) for values in cells]


def values_by_column(labels: Iterable[str]) -> list[set[str]]:
    """Return the values that the labels have in each of their columns."""
    return [set(values) for values in zip(*map(split_label, labels), strict=False)]


def first_misfit(labels: Iterable[str], count: int) -> str | None:
    """Return the first label that is not made of `count` cells, if there is one."""
    return next((label for label in labels if label.count(JOINER) != count - 1), None)
