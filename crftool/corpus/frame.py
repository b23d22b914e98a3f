"""Tables that are not text: pandas DataFrames, Hugging Face datasets and Arrow's tables, seen in one way.

None of those libraries is imported here. Whoever has such an object has imported its own already.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from crftool.base.errors import InputError

BATCH_ROWS = 10_000
MISSING_WORD = "a word is missing; pandas takes NA and null for missing, unless keep_default_na=False"

Cells = Mapping[str, list[Any]]  # some rows, as each column's plain values, with None for a missing one


@dataclass(frozen=True, eq=False)
class Frame:
    """A table with named columns, whose rows can be read any number of times."""

    batches: Callable[[], Iterable[Cells]]
    class_names: Mapping[str, list[str]] = field(default_factory=dict)  # what a column's numbers stand for


def frame_of(given: Any) -> Frame | None:
    """Return a program's object as a frame, or None if it is no table."""
    classes = {f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in type(given).__mro__}
    if "pandas.DataFrame" in classes:
        return Frame(lambda: _of_pandas(given))
    if classes & {"datasets.DatasetDict", "datasets.IterableDatasetDict"}:
        raise InputError(f"this dataset has several splits; give one, such as dataset[{next(iter(given))!r}]")
    if classes & {"datasets.Dataset", "datasets.IterableDataset"}:
        features = given.features.to_dict() if given.features else {}
        return Frame(lambda: given.with_format(None).iter(BATCH_ROWS), _class_names(features))
    if classes & {"pyarrow.Table", "polars.DataFrame"}:
        table = given.to_arrow() if "polars.DataFrame" in classes else given
        return of_arrow(table.schema, lambda: table.to_batches(BATCH_ROWS))
    return None


def of_arrow(schema: Any, batches: Callable[[], Iterable[Any]]) -> Frame:
    """Return the frame of Arrow's record batches, with any class names that are in their schema."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
    except (LookupError, TypeError, ValueError):
        features = {}
    return Frame(lambda: (batch.to_pydict() for batch in batches()), _class_names(features))


def _class_names(features: Any) -> dict[str, list[str]]:
    """Return the names of each column that is a ClassLabel, or a list of them, in Hugging Face's features."""
    found = {}
    for column, feature in features.items() if isinstance(features, dict) else ():
        member = feature[0] if isinstance(feature, list) and feature else feature
        member = member.get("feature", member) if isinstance(member, dict) else None
        if isinstance(member, dict) and isinstance(member.get("names"), list):
            found[column] = list(map(str, member["names"]))
    return found


def _of_pandas(table: Any) -> Iterator[Cells]:
    levels = [name for name in table.index.names if name is not None and name not in table.columns]
    table = table.reset_index(levels) if levels else table
    if len(set(map(str, table.columns))) < len(table.columns):
        raise InputError("two columns of the DataFrame have the same name; rename one")
    for first in range(0, len(table), BATCH_ROWS):
        rows = table.iloc[first : first + BATCH_ROWS].astype(object)
        yield {str(name): list(map(_plain, cells.where(cells.notna(), None))) for name, cells in rows.items()}


def _plain(cell: Any) -> Any:
    """Return a cell with lists in place of numpy's arrays and of tuples."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, list | tuple) and set(map(type, cell)) <= {str, int}:
        return list(cell)
    if isinstance(cell, list | tuple) and str in map(type, cell) and any(x is None or x != x for x in cell):
        raise InputError(MISSING_WORD)
    if isinstance(cell, dict):
        return {key: _plain(value) for key, value in cell.items()}
    return list(map(_plain, cell)) if isinstance(cell, list | tuple) else cell
