"""brat's configuration files, without which it rejects the types in a folder of annotations."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from crftool.corpus.formats.brat import TEXT_BOUND
from crftool.corpus.text.strings import to_bytes, to_text

TYPES_FILE = "annotation.conf"
OTHER_FILES = ("visual.conf", "tools.conf", "kb_shortcuts.conf")
EMPTY_SECTIONS = "[entities]\n\n[relations]\n\n[events]\n\n[attributes]\n"
ENTITIES_HEADING = re.compile(r"(?m)^\[(?:entities|spans)\][ \t\r]*\n")
RELATIONS_HEADING = re.compile(r"(?m)^\[relations\][ \t\r]*\n")
OVERLAP_RULE = re.compile(r"(?m)^(?:<OVERLAP>|ENTITY-NESTING)\s")
ANY_OVERLAP = "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>\n"


def configure(source: Path, target: Path, may_overlap: bool) -> None:
    """Give a tagged copy of a folder the source's configuration, with every type that the copy uses."""
    for name in (TYPES_FILE, *OTHER_FILES):
        for path in source.rglob(name):
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    if not (target / TYPES_FILE).exists():  # brat looks for it in the folders above, too.
        inherited = [path for folder in source.resolve().parents if (path := folder / TYPES_FILE).is_file()]
        (target / TYPES_FILE).write_bytes(inherited[0].read_bytes() if inherited else EMPTY_SECTIONS.encode())
    for path in target.rglob(TYPES_FILE):
        configuration = _with_types(to_text(path.read_bytes()), _types_in(path.parent))
        path.write_bytes(to_bytes(_with_overlaps(configuration) if may_overlap else configuration))


def _types_in(folder: Path) -> list[str]:
    """Return the types that the .ann files in a folder and its subfolders use, in order."""
    lines = (line for path in folder.rglob("*.ann") for line in to_text(path.read_bytes()).split("\n"))
    return sorted({match[1] for match in map(TEXT_BOUND.fullmatch, lines) if match})


def _with_overlaps(configuration: str) -> str:
    """Allow spans to overlap, unless the configuration has its own rule for that."""
    if OVERLAP_RULE.search(configuration):
        return configuration
    if heading := RELATIONS_HEADING.search(configuration):
        return configuration[: heading.end()] + ANY_OVERLAP + configuration[heading.end() :]
    return f"{configuration}\n[relations]\n{ANY_OVERLAP}"


def _with_types(configuration: str, types: Iterable[str]) -> str:
    """Declare as entities the types that no line of the configuration starts with."""
    declared = {line.split()[0] for line in configuration.splitlines() if line.strip()}
    lines = "".join(f"{name}\n" for name in types if name not in declared)
    if heading := ENTITIES_HEADING.search(configuration):
        return configuration[: heading.end()] + lines + configuration[heading.end() :]
    return f"[entities]\n{lines}{configuration}"
