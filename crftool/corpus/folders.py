"""The files that a folder stands for."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from crftool.base.errors import InputError
from crftool.base.settings import BRAT
from crftool.corpus.guesses.file_format import SEQ_NAMES
from crftool.corpus.guesses.prose import starts_as_prose
from crftool.corpus.open_file import Expectation, OpenFile
from crftool.corpus.reading import Reading, Source
from crftool.corpus.text.decoding import TextFile

log = logging.getLogger(__name__)

# Such files come with corpora, or from crftool, and hold no sentences.
NO_CORPUS = re.compile(
    r"(?i)(readme|licen[cs]e|copying|contents|changelog)(\..*)?|.*\.(md|conf|crf|template)"
)
TEXTS_JUDGED = 20
NAMES_SHOWN = 5


def _visible_files(folder: str) -> list[Path]:
    """Return the files in a folder and its subfolders, in order, without hidden or empty ones."""
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    shown = [
        x for x in paths if not any(part.startswith((".", "__")) for part in x.relative_to(folder).parts)
    ]
    return [path for path in shown if path.stat().st_size]


def files_in(folder: str) -> list[Path]:
    """Return the files of a corpus in a folder and its subfolders, in order."""
    filled = [path for path in _visible_files(folder) if not NO_CORPUS.fullmatch(path.name)]
    # Beside seq.in, the other files hold its labels.
    return [x for x in filled if x.name == SEQ_NAMES[0] or not x.with_name(SEQ_NAMES[0]).exists()]


def is_brat_folder(folder: str, reading: Reading, expected: Expectation) -> bool:
    """Whether a folder has brat's annotations, or only .txt files of running text to tag."""
    if reading.input_format:
        return reading.input_format == BRAT
    if any(Path(folder).rglob("*.ann")):
        return True
    texts = files_in(folder)
    if any(path.suffix != ".txt" for path in texts):
        return False
    files = (OpenFile(TextFile(str(path), reading.encoding), reading, expected) for path in texts)
    return expected.purpose.writes_back and any(map(starts_as_prose, islice(files, TEXTS_JUDGED)))


def expanded(sources: Sequence[Source], reading: Reading, expected: Expectation) -> Iterator[Source]:
    """Yield the sources, with its files in place of each folder. One of brat's is read as a whole."""
    for source in sources:
        if not (isinstance(source, str) and Path(source).is_dir()) or is_brat_folder(
            source, reading, expected
        ):
            yield source
        elif paths := files_in(source):
            if left_out := sorted({x.name for x in _visible_files(source) if NO_CORPUS.fullmatch(x.name)}):
                more = f" and {len(left_out) - NAMES_SHOWN:,} more" if left_out[NAMES_SHOWN:] else ""
                names = ", ".join(left_out[:NAMES_SHOWN]) + more
                log.info("%s: left out %s; to read such a file, give its name.", source, names)
            yield from map(str, paths)
        else:
            raise InputError("is a folder, and has no files to read; give the name of a file", source)
