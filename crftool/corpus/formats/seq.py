"""A sentence on each line of seq.in, and its tags on the same line of seq.out, as in ATIS and SNIPS."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from crftool.base import limits
from crftool.corpus.cells import CELL
from crftool.corpus.formats import token_lists
from crftool.corpus.formats.records import Batch
from crftool.corpus.guesses.file_format import SEQ_NAMES
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Record
from crftool.corpus.text.decoding import TextFile
from crftool.corpus.text.strings import to_bytes, to_text
from crftool.corpus.text.style import TextStyle

WORDS, TAGS = SEQ_NAMES
BATCH_LINES = 2_000


@dataclass(frozen=True)
class _Lines(Batch):
    """A record for each of some lines. They are written back as the lines of seq.out."""

    def written(self, records: Sequence[Record]) -> bytes:
        return to_bytes("".join(" ".join(record[TAGS]) + "\n" for record in records))


def read(file: OpenFile) -> Iterator[Sentences]:
    return token_lists.read_named(file, WORDS, TAGS, _batches(file))


def _batches(file: OpenFile) -> Iterator[Batch]:
    words_path, tags_path = (Path(file.text.path).with_name(name) for name in (WORDS, TAGS))
    has_tags = file.purpose is not Purpose.TAG
    if has_tags and not tags_path.exists():
        raise file.error(f"has no {TAGS} beside it; add the tags")
    tag_lines = _lines(tags_path, file) if has_tags else iter(())
    numbered = enumerate(zip_longest(_lines(words_path, file), tag_lines), 1)
    while batch := list(islice(numbered, BATCH_LINES)):
        records = [{WORDS: words or [], TAGS: tags or []} for _, (words, tags) in batch]
        yield _Lines(records, [Place(str(words_path), n) for n, _ in batch], style=TextStyle())


def _lines(path: Path, file: OpenFile) -> Iterator[list[str]]:
    for _, block in TextFile(str(path), file.reading.encoding).blocks(limits.RECORD_BYTES):
        yield from map(CELL.findall, to_text(block).split("\n")[:-1])
