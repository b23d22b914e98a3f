"""The formats that crftool does not read, so that a refusal can say what a file is and what to do with it."""

from collections.abc import Callable
from typing import Any, NamedTuple

UNPACK = "unpack it first"
AS_JSON = "export it as JSON Lines"
AS_SPANS = 'convert it to JSON Lines such as {"text": "Oslo is cold", "label": [[0, 4, "LOC"]]}'
AS_COLUMNS = "convert it to a token and a label such as B-LOC on each line"
INCLUSIVE = f"{AS_SPANS}, adding 1 to every end"
NAMED = "give the path of a file whose name ends in"


class Foreign(NamedTuple):
    """A format, the way to a file that can be read, and whichever of four marks it is known by."""

    name: str
    way_out: str
    suffixes: tuple[str, ...] = ()  # of a file that is not text
    magic: bytes = b""  # the first bytes of such a file
    start: str = ""  # a pattern for the start of a text
    has_record: Callable[[dict[str, Any]], bool] | None = None  # a test of the first JSON record

    @property
    def refusal(self) -> str:
        return f"this is {self.name}, which crftool does not read; {self.way_out}"


def _is_cluener(record: dict[str, Any]) -> bool:
    label = record.get("label")
    return "text" in record and isinstance(label, dict) and any(isinstance(x, dict) for x in label.values())


FOREIGN = (
    Foreign("an Excel workbook", "save it as CSV", (".xlsx", ".xls")),
    Foreign("an OpenDocument spreadsheet", "save it as CSV", (".ods",)),
    Foreign("a Word document", "save it as plain text", (".docx",)),
    Foreign("a PDF document", "save its text as plain text", magic=b"%PDF"),
    Foreign("an Arrow file", "save it as Parquet", (".arrow", ".feather"), b"ARROW1"),
    Foreign("a Python pickle", AS_JSON, (".pkl", ".pickle")),
    Foreign("an SQLite database", AS_JSON, magic=b"SQLite format 3"),
    Foreign("a tar archive", UNPACK, (".tar", ".tgz")),
    Foreign("a ZIP archive", UNPACK, magic=b"PK\x03\x04"),
    Foreign("a 7-Zip archive", UNPACK, magic=b"7z\xbc\xaf"),
    Foreign("a RAR archive", UNPACK, magic=b"Rar!"),
    Foreign("compressed with Zstandard", UNPACK, magic=b"\x28\xb5\x2f\xfd"),
    # These are read, but not from a pipe or under another name.
    Foreign("compressed with gzip", f"{NAMED} .gz", magic=b"\x1f\x8b"),
    Foreign("compressed with bzip2", f"{NAMED} .bz2", magic=b"BZh"),
    Foreign("compressed with xz", f"{NAMED} .xz", magic=b"\xfd7zXZ"),
    Foreign("a Parquet file", f"{NAMED} .parquet, unpacked", magic=b"PAR1"),
    Foreign(
        "WebAnno TSV",
        "export the project as CoNLL 2002 or CoNLL-U",
        start=r"#FORMAT=WebAnno TSV(?!(?s:.*)\tB-)",
    ),
    Foreign("CoNLL-2012's bracket notation", AS_COLUMNS, start=r"# ?begin document "),
    Foreign("MeCab's output", AS_COLUMNS, start=r"(?:[^\t\n]+\t[^\t\n,]*,[^\t\n]*\n)+EOS\n"),
    Foreign("HTML", "save its text as plain text", start=r"(?i)(<\?xml[^>]*>\s*)?<(!DOCTYPE )?html\b"),
    Foreign("TEI's XML", AS_SPANS, start=r"(?i)(<[?!][^<>]*>\s*)*<tei(Corpus)?\b"),
    Foreign("BioC's XML", "export it as PubTator", start=r"(<[?!][^<>]*>\s*)*<collection>\s*<source\b"),
    Foreign("Rasa's YAML", AS_SPANS, start=r"(?:version: .*\s+)?nlu:\s"),
    Foreign(
        "Label Studio's CSV",
        "export JSON instead",
        start=r'(?=.*\bannotation_id"?,)(?=.*\bannotator\b)[\w",]+\n',
    ),
    Foreign("Rasa's JSON", AS_SPANS, has_record=lambda record: "rasa_nlu_data" in record),
    Foreign("Dataturks' JSON", INCLUSIVE, has_record=lambda record: {"content", "annotation"} <= set(record)),
    Foreign("CLUENER's JSON", INCLUSIVE, has_record=_is_cluener),
)


def binary_format(head: bytes, suffix: str) -> str | None:
    """Say what a file that failed to decode is, and what to do with it, if its suffix or first bytes tell."""
    for each in FOREIGN:
        if suffix in each.suffixes or (each.magic and head.startswith(each.magic)):
            return f"is {each.name}, not text; {each.way_out}"
    return None
