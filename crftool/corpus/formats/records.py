"""JSON objects in batches, whether a file has one on each line or one array of them all."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from crftool.base import limits
from crftool.base.safe_text import json_text
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import Original
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Record
from crftool.corpus.text.strings import to_text
from crftool.corpus.text.style import TextStyle

BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")  # Joined files keep their byte-order marks.
PAIR_START = re.compile(r'\[\s*"')  # This starts one of spaCy's pairs, ["text", {...}].
BLANK_END = re.compile(r"\s*\Z")
TOO_DEEP = f"the JSON is nested more than {limits.NESTING} levels deep"


@dataclass(frozen=True)
class Batch:
    """Consecutive records of one file, with the place of each.

    A format that is not JSON can make records too, in a subclass that writes them back in its own way.
    """

    records: Sequence[Any]  # JSON objects, or spaCy's pairs until formats/pairs.py has turned those into such
    places: Sequence[Place]
    is_array: bool = False  # The file is one JSON array, and not JSON Lines.
    is_first: bool = False  # This batch opens the array, if there is one.
    is_last: bool = False  # This batch closes it.
    style: TextStyle | None = None  # how the file is saved, if it is text and not JSON

    is_binary: ClassVar[bool] = False

    @property
    def stands_alone(self) -> bool:
        return self.is_array or self.is_binary

    def placed(self) -> Iterator[tuple[Record, Place]]:
        return zip(self.records, self.places, strict=True)

    def written(self, records: Sequence[Any]) -> bytes:
        """Return the bytes of other records in place of these, with any brackets and commas of the array."""
        lines = [json_text(record) for record in records]
        if not self.is_array:
            return "".join(line + "\n" for line in lines).encode()
        separator = ",\n" if lines else ""
        opening = "[\n" if self.is_first else separator
        closing = "\n]\n" if self.is_last else ""
        return (opening + ",\n".join(lines) + closing).encode()


@dataclass(frozen=True, eq=False)
class JsonOriginal(Original):
    """The base of the originals that write a batch of JSON records back."""

    redacts_to_json = True

    batch: Batch

    @property
    def stands_alone(self) -> bool:
        return self.batch.stands_alone

    @property
    def is_binary(self) -> bool:
        return self.batch.is_binary

    @property
    def is_always_utf8(self) -> bool:
        return self.batch.style is None

    def saved_style(self) -> TextStyle | None:
        return self.batch.style


def read_records(file: OpenFile) -> Iterator[Batch]:
    """Yield a file's records in batches, each record as soon as it has arrived."""
    scanner = _Scanner(file)
    is_first = True
    for block in file.text.chunks():
        records, places = scanner.feed(to_text(block))
        if records:
            yield Batch(records, places, scanner.is_array, is_first)
            is_first = False
    records, places = scanner.feed("", at_end=True)
    if records or scanner.is_array:
        yield Batch(records, places, scanner.is_array, is_first, is_last=True)


class _Scanner:
    """An incremental parser of JSON objects, in JSON Lines or in one array."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._decoder = json.JSONDecoder()
        self._text = ""  # the text that is not parsed yet
        self._line = 1  # the line on which that text starts
        self._count = 0  # the number of records before it
        self._retry_at = 0  # the length at which an unfinished record is worth parsing again
        self.is_array = False
        self._is_open = False  # An array has started, and has not ended yet.

    def feed(self, more: str, at_end: bool = False) -> tuple[list[Record], list[Place]]:
        """Take more of the text, and return the records that it completes, with their places."""
        self._text += more
        records = []
        places = []
        done = 0
        text = self._text
        while at_end or len(text) >= self._retry_at or more.endswith("\n"):
            start = BETWEEN_RECORDS.match(text, done).end()  # type: ignore[union-attr]
            self._line += text.count("\n", done, start)
            done = start
            if start == len(text):
                break
            if not at_end and text[start] == "[" and BLANK_END.match(text, start + 1):
                break  # It may open the array or a pair.
            if text[start] == ("]" if self._is_open else "[") and not PAIR_START.match(text, start):
                self.is_array = True
                self._is_open = not self._is_open
                done += 1
                continue
            place = Place(self._file.name, self._line, self._count + 1 if self.is_array else None)
            if (parsed := self._parse(start, place, at_end)) is None:
                break
            record, done = parsed
            records.append(record)
            places.append(place)
            self._line += text.count("\n", start, done)
            self._count += 1
        if done or len(text) >= self._retry_at:
            self._text = text[done:]
            self._retry_at = min(2 * len(self._text), limits.RECORD_BYTES + 1)
        if at_end and self._is_open:
            raise self._file.error("the JSON array is not closed; is the file cut short?", self._line)
        return records, places

    def _parse(self, start: int, place: Place, at_end: bool) -> tuple[Record, int] | None:
        """Return the record at `start` and the offset of its end, or None if the rest is still to come."""
        text = self._text
        if text[start] != "{" and not PAIR_START.match(text, start):
            raise place.error('expected a JSON object, such as {"text": ..., "label": [[0, 4, "LOC"]]}')
        try:
            record, end = self._decoder.raw_decode(text, start)
        except RecursionError:
            raise place.error(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            # No token of JSON spans lines, so more text cannot mend an error on a finished line.
            if at_end or text.find("\n", error.pos) >= 0:
                line = self._line + text.count("\n", start, error.pos)
                is_one_line = not self.is_array and not text.startswith("{\n", start)
                cause = f"not valid JSON ({error.msg.removesuffix(' at')}); correct it or delete the record"
                raise place._replace(line=place.line if is_one_line else line).error(cause) from None
            record = None
            end = len(text)
        except ValueError:
            raise place.error("not valid JSON (a number is too long)") from None
        if end - start > limits.RECORD_BYTES:
            raise place.error(f"the record is longer than {limits.RECORD_BYTES >> 20} MiB; split its text")
        if record is None:
            return None
        brackets = text.count("{", start, end) + text.count("[", start, end)
        if brackets > limits.NESTING and _is_too_deep(record):
            raise place.error(TOO_DEEP)
        return record, end


def _is_too_deep(record: Any) -> bool:
    level: list[Any] = [record]
    for _ in range(limits.NESTING):
        members = (x for each in level for x in (each.values() if isinstance(each, dict) else each))
        level = [member for member in members if isinstance(member, dict | list)]
        if not level:
            return False
    return True
