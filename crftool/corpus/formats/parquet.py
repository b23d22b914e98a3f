"""Parquet files, which pyarrow reads and writes a batch of rows at a time."""

import io
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from crftool.base.extras import need_extra
from crftool.base.safe_text import quoted
from crftool.corpus.formats import frames
from crftool.corpus.frame import BATCH_ROWS, of_arrow
from crftool.corpus.open_file import OpenFile
from crftool.corpus.sentences import Sentences


def read(file: OpenFile) -> Iterator[Sentences]:
    need_extra("parquet", f"{file.name}: a Parquet file", "pyarrow")
    batches = _batches_in(file)
    frame = of_arrow(next(batches), lambda: batches)
    return frames.read(file, frame, _Output(file, frame.class_names) if file.is_written_back else None)


def _batches_in(file: OpenFile) -> Iterator[Any]:
    """Yield the file's schema, and then its record batches."""
    import pyarrow
    from pyarrow import parquet

    # The file is opened here, since pyarrow would take a name such as s3://... for a place on the network.
    with Path(file.text.path).open("rb") as stream:
        try:
            table = parquet.ParquetFile(stream)
            yield table.schema_arrow
            for batch in table.iter_batches(BATCH_ROWS):
                batch.validate(full=True)
                yield batch
        except (pyarrow.ArrowException, OSError, UnicodeError):
            raise file.error("is not a Parquet file, or is damaged or cut short; save it again") from None


class _Output:
    """A copy of the file in the making, in which one column is new or has other cells."""

    def __init__(self, file: OpenFile, class_names: Mapping[str, list[str]]) -> None:
        self._file, self._class_names = file, class_names
        self._batches = _batches_in(file)
        self._waiting = next(self._batches).empty_table()  # the rows that have been read, and not written
        self._sink = _Sink()
        self._writer: Any = None

    def written(
        self, name: str, cells: list[Any], kind: frames.Kind, is_last: bool, emptied: Collection[str] = ()
    ) -> bytes:
        import pyarrow
        from pyarrow import parquet

        while len(self._waiting) < len(cells):
            more = pyarrow.Table.from_batches([next(self._batches)])
            self._waiting = pyarrow.concat_tables([self._waiting, more])
        rows, self._waiting = self._waiting.slice(0, len(cells)), self._waiting.slice(len(cells))
        changed = {other: pyarrow.nulls(len(rows), rows.schema.field(other).type) for other in emptied}
        changed[name] = self._column(name, cells, kind, rows.schema)
        for heading, column in changed.items():
            if heading in rows.column_names:
                rows = rows.set_column(rows.column_names.index(heading), heading, column)
            else:
                rows = rows.append_column(heading, column)
        self._writer = self._writer or parquet.ParquetWriter(self._sink, rows.schema)
        self._writer.write_table(rows)
        if is_last:
            self._writer.close()
        return self._sink.drained()

    def _column(self, name: str, cells: list[Any], kind: frames.Kind, schema: Any) -> Any:
        """Return the cells as an array of the type that the column has, or else should have."""
        import pyarrow

        if numbers := {label: k for k, label in enumerate(self._class_names.get(name, ()))}:
            if unnamed := {label for labels in cells for label in labels} - numbers.keys():
                cause = f"the ClassLabel of {quoted(name)} lacks the model's label {quoted(min(unnamed))}"
                raise self._file.error(f"{cause}; name a new column with --label-column")
            cells = [[numbers[label] for label in labels] for labels in cells]
        text, number = pyarrow.string(), pyarrow.int64()
        span = pyarrow.struct(
            {"start": number, "end": number, "label": text, "probability": pyarrow.float64()}
        )
        usual = {"text": text, "labels": pyarrow.list_(text), "spans": pyarrow.list_(span)}[kind]
        try:
            return pyarrow.array(cells, schema.field(name).type if name in schema.names else usual)
        except (pyarrow.ArrowException, TypeError):
            cause = f"the column {quoted(name)} cannot hold the model's labels"
            raise self._file.error(f"{cause}; name a new one with --label-column") from None


class _Sink(io.RawIOBase):
    """A stream that keeps what is written to it only until that is taken."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, block: Any) -> int:
        self._blocks.append(bytes(block))
        return len(self._blocks[-1])

    def drained(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)
