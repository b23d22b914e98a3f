"""Recognising formats that crftool does not read, so that an error can say what a file is."""

import re

from crftool.base.safe_text import quoted
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Record
from crftool.corpus.text.foreign_formats import AS_SPANS, FOREIGN, Foreign
from crftool.corpus.text.strings import to_text

LINES_JUDGED = 200
# This matches [LOC]Oslo[/LOC], <LOC>Oslo</LOC>, {{LOC:Oslo}}, [Oslo](LOC) and [LOC : Oslo].
INLINE_MARKUP = re.compile(
    r"\[(\w+)\].{1,200}?\[/\1\]|<(\w+)(?: [^<>]{0,200})?>.{1,200}?</\2>|\{\{\w+:[^{}]{1,200}\}\}"
    r"|\[[^][]{1,200}\]\(\w+\)|\[\w+ : [^][]{1,200}\]|<START:\w+> .{1,200}? <END>"
)
MARKED_LINE_SHARE = 0.1  # If more lines have markup, it is the file's labelling and not a part of its text.


def _first_lines(file: OpenFile) -> list[str]:
    return [to_text(line) for line in file.sample.split(b"\n", LINES_JUDGED)[:LINES_JUDGED]]


def check_text_is_ours(file: OpenFile) -> None:
    """Refuse a text file whose start shows that it is in another format."""
    start = "\n".join(_first_lines(file)).lstrip()
    for each in FOREIGN:
        if each.start and re.match(each.start, start):
            raise file.error(each.refusal)


def check_has_no_markup(file: OpenFile) -> None:
    """Refuse lines whose labels are marked up within the text, in a way that is not read."""
    if file.purpose.writes_back:
        return
    lines = _first_lines(file)
    marked = [(number, match[0]) for number, match in enumerate(map(INLINE_MARKUP.search, lines), 1) if match]
    if len(marked) > MARKED_LINE_SHARE * sum(map(bool, lines)):
        number, example = marked[0]
        markup = Foreign(f"text with inline markup such as {quoted(example)}", AS_SPANS)
        raise file.error(markup.refusal, number)


def check_json_is_ours(file: OpenFile, record: Record, place: Place) -> None:
    """Refuse records in another tool's shape, unless the user has said where to look in them."""
    if file.reading.label_column or (file.purpose.writes_back and file.reading.word_column):
        return
    for each in FOREIGN:
        if each.has_record and each.has_record(record):
            raise place.error(each.refusal)
