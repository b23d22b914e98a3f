"""Recognising formats that crftool does not read, so that an error can say what a file is."""

import re
from collections.abc import Callable

from crftool.base.safe_text import quoted
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Record
from crftool.corpus.text.strings import to_text

AS_SPANS = 'convert it to JSON Lines such as {"text": "Oslo is cold", "label": [[0, 4, "LOC"]]}'
AS_COLUMNS = "convert it to a token and a label such as B-LOC on each line"
INCLUSIVE = f"{AS_SPANS}, adding 1 to every end"
SPACY_PAIRS = 'spaCy\'s pairs of a text and {"entities": ...}'
LINES_JUDGED = 200

# Each entry has a pattern for the start of a file, the format's name, and advice on converting it.
TEXT_FORMATS = (
    (r"#FORMAT=WebAnno TSV(?!(?s:.*)\tB-)", "WebAnno TSV", "export the project as CoNLL 2002 or CoNLL-U"),
    (r"# ?begin document ", "CoNLL-2012's bracket notation", AS_COLUMNS),
    (r"<\?xml |<!DOCTYPE |<(\w+)(?: \w+=.*)?>\s*<\w+[ >](?s:.*)</\w+>", "XML", AS_SPANS),
    (r"(\w+)\|t\|.*\n\1\|a\|", "PubTator", AS_SPANS),
    (r"(?:[^\t\n]+\t[^\t\n,]*,[^\t\n]*\n)+EOS\n", "MeCab's output", AS_COLUMNS),
    (r"(?:version: .*\s+)?nlu:\s", "Rasa's YAML", AS_SPANS),
    (r'(?=.*\bannotation_id"?,)(?=.*\bannotator\b)[\w",]+\n', "Label Studio's CSV", "export JSON instead"),
)
# This matches [LOC]Oslo[/LOC], <LOC>Oslo</LOC>, {{LOC:Oslo}}, [Oslo](LOC) and [LOC : Oslo].
INLINE_MARKUP = re.compile(
    r"\[(\w+)\].{1,200}?\[/\1\]|<(\w+)(?: [^<>]{0,200})?>.{1,200}?</\2>|\{\{\w+:[^{}]{1,200}\}\}"
    r"|\[[^][]{1,200}\]\(\w+\)|\[\w+ : [^][]{1,200}\]|<START:\w+> .{1,200}? <END>"
)
MARKED_LINE_SHARE = 0.1  # If more lines have markup, it is the file's labelling and not a part of its text.


def _has_pairs(record: Record) -> bool:
    """Whether some field is a list of spaCy's [text, annotations] pairs."""
    firsts = [value[0] for value in record.values() if isinstance(value, list) and value]
    return any(isinstance(first, list) and list(map(type, first)) == [str, dict] for first in firsts)


# Each entry has a test of the first record, the format's name, and advice on converting it.
JSON_FORMATS: tuple[tuple[Callable[[Record], bool], str, str], ...] = (
    (lambda record: "rasa_nlu_data" in record, "Rasa's JSON", AS_SPANS),
    (lambda record: {"content", "annotation"} <= record.keys(), "Dataturks' JSON", INCLUSIVE),
    (lambda record: "text" in record and _is_nested(record.get("label")), "CLUENER's JSON", INCLUSIVE),
    (_has_pairs, SPACY_PAIRS, AS_SPANS),
)


def _is_nested(value: object) -> bool:
    return isinstance(value, dict) and any(isinstance(member, dict) for member in value.values())


def refusal(name: str, way_out: str = AS_SPANS) -> str:
    """Return the error message for a format that is not read."""
    return f"this is {name}, which crftool does not read; {way_out}"


def check_text_is_ours(file: OpenFile) -> None:
    """Refuse a file of lines that is plainly in another format."""
    lines = [to_text(line) for line in file.sample.split(b"\n", LINES_JUDGED)[:LINES_JUDGED]]
    start = "\n".join(lines).lstrip()
    for pattern, name, way_out in TEXT_FORMATS:
        if re.match(pattern, start):
            raise file.error(refusal(name, way_out))
    if file.purpose.writes_back:
        return
    marked = [(number, match[0]) for number, match in enumerate(map(INLINE_MARKUP.search, lines), 1) if match]
    if len(marked) > MARKED_LINE_SHARE * sum(map(bool, lines)):
        number, example = marked[0]
        raise file.error(refusal(f"text with inline markup such as {quoted(example)}"), number)


def check_json_is_ours(file: OpenFile, record: Record, place: Place) -> None:
    """Refuse records in another tool's shape, unless the user has said where to look in them."""
    if file.reading.label_column or (file.purpose.writes_back and file.reading.word_column):
        return
    for is_such, name, way_out in JSON_FORMATS:
        if is_such(record):
            raise place.error(refusal(name, way_out))
