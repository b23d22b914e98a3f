"""Names for files that are not text, so that a refusal can say what the file is."""

UNPACK = "unpack it first"
AS_JSON = "export it as JSON Lines"
# Each entry has the bytes that a format starts with, its name, and the way to a file that can be read.
BY_START = (
    (b"PK\x03\x04", "a ZIP archive", UNPACK),
    (b"\x1f\x8b", "compressed with gzip", "give it a name that ends in .gz, or unpack it first"),
    (b"BZh", "compressed with bzip2", UNPACK),
    (b"\xfd7zXZ", "compressed with xz", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed with Zstandard", UNPACK),
    (b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (b"Rar!", "a RAR archive", UNPACK),
    (b"PAR1", "a Parquet file", AS_JSON),
    (b"ARROW1", "an Arrow file", AS_JSON),
    (b"SQLite format 3", "an SQLite database", AS_JSON),
    (b"%PDF", "a PDF document", "save its text as plain text"),
)
# These are ZIP archives inside, or start with nothing distinctive.
BY_SUFFIX = {
    ".xlsx": ("an Excel workbook", "save it as CSV"),
    ".xls": ("an Excel workbook", "save it as CSV"),
    ".ods": ("an OpenDocument spreadsheet", "save it as CSV"),
    ".docx": ("a Word document", "save it as plain text"),
    ".spacy": ("a spaCy DocBin", "export its texts and spans as JSON Lines"),
    ".arrow": ("an Arrow file", AS_JSON),
    ".pkl": ("a Python pickle", AS_JSON),
    ".pickle": ("a Python pickle", AS_JSON),
    ".tar": ("a tar archive", UNPACK),
}


def binary_format(head: bytes, suffix: str) -> str | None:
    """Say what a file that failed to decode is, and what to do with it, if its suffix or first bytes tell."""
    by_start = ((name, way_out) for start, name, way_out in BY_START if head.startswith(start))
    found = BY_SUFFIX.get(suffix) or next(by_start, None)
    if found is None:
        return None
    name, way_out = found
    return f"is {name}, not text; {way_out}"
