"""Loading of templates as people write them, with comments and mistakes, and of their word tables."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path

from crftool.base import limits
from crftool.base.errors import InputError
from crftool.base.safe_text import quoted
from crftool.corpus.text.decoding import read_lines
from crftool.corpus.text.normalisation import normalised
from crftool.corpus.text.strings import to_text
from crftool.features.pattern_checks import pattern_fault
from crftool.features.tables import Entries, indexed
from crftool.features.template import Template

log = logging.getLogger(__name__)

HAS_MACRO = re.compile(r"%[A-Za-z]+\[")
# This matches the text before a comment. A # within quotes starts no comment.
BEFORE_COMMENT = re.compile(r'((?:[^"]|"(?:\\.|[^"\\])*")*?)[ \t]#')
NAME_ALONE = re.compile(r"[^ \t]+[ \t]*|[^ \t:]*:.*")  # a line without macros that is not prose
SWAPPED = "this looks like a corpus: are the template and the corpus swapped?"
TOO_LONG = f"too long for a template; {SWAPPED}"


def bundled_names() -> list[str]:
    files = resources.files("crftool.templates").iterdir()
    return sorted(file.name for file in files if not file.name.startswith("_"))


def bundled_text(name: str) -> str:
    if name not in bundled_names():
        raise InputError(
            f"no such file, and no bundled template: there are {', '.join(bundled_names())}", name
        )
    return (resources.files("crftool.templates") / name).read_text("utf-8")


def load_template(name: str, encoding: str = "utf-8") -> Template:
    """Load the file at that path or, if there is none, the bundled template of that name."""
    if not Path(name).exists() or Path(name).is_dir():
        return replace(parse_template(bundled_text(name).split("\n"), name), is_portable=True)
    lines = read_lines(name, encoding, limits.TEMPLATE_BYTES, TOO_LONG)
    return parse_template(lines, name, Path(name).parent, encoding)


def load_as_crfpp(path: str) -> Template:
    """Load only the lines that CRF++ would use: those whose very first byte is U or B."""
    with Path(path).open("rb") as file:  # A byte-order mark stays, since it makes CRF++ skip the line.
        content = file.read(limits.TEMPLATE_BYTES + 1)
    if len(content) > limits.TEMPLATE_BYTES:
        raise InputError(TOO_LONG, path)
    lines = list(enumerate(map(to_text, content.splitlines()), 1))
    kept = [(number, text) for number, text in lines if text.startswith(("U", "B"))]
    skipped = [
        (number, text) for number, text in lines if not _is_blank_or_comment(text) and text[0] not in "UB"
    ]
    return _build(kept, skipped, path)


def _is_blank_or_comment(text: str) -> bool:
    return text.lstrip(" \t\ufeff")[:1] in ("", "#")


def parse_template(
    lines: Sequence[str], source: str, folder: Path = Path(), encoding: str = "utf-8"
) -> Template:
    """Parse a template for a new model, which will normalise text. Word tables are sought in `folder`."""
    kept, skipped = [], []
    for number, line in enumerate(lines, 1):
        text = _without_comment(line.lstrip())
        if not text or text.startswith("#"):
            continue
        if text[0] not in "UuBb*" or not (HAS_MACRO.search(text) or NAME_ALONE.fullmatch(text)):
            skipped.append((number, text))
        elif text[0] == "*":  # It becomes two lines, which CRF++ can read too.
            kept += [(number, "U" + text), (number, "B" + text)]
        else:
            kept.append((number, text[0].upper() + text[1:]))
    template = _build(kept, skipped, source)
    _check_patterns(template)
    looked_up = {view.argument for view in template.views if view.name == "lookup"}
    tables = {
        name: indexed(_read_table(folder / name, encoding, name in looked_up), template.index_kinds(name))
        for name in template.table_names
    }
    return replace(template, tables=tables, normalises=True)


def _check_patterns(template: Template) -> None:
    """Raise InputError if a pattern could not match as its writer meant."""
    for line in template.lines:
        for macro in line.macros:
            if macro.view.has_pattern and (fault := pattern_fault(macro.view)):
                raise InputError(f"position {macro.position}: {fault}", template.source, line.number)


def _without_comment(text: str) -> str:
    """Return a line without its trailing comment.

    A blank and # start a comment, as in Wapiti, unless a macro follows them in a line that CRF++ would use.
    """
    match = BEFORE_COMMENT.match(text)
    if not match or (text.startswith(("U", "B")) and HAS_MACRO.search(text, match.end())):
        return text
    return match[1].rstrip(" \t")


def _build(kept: list[tuple[int, str]], skipped: list[tuple[int, str]], source: str) -> Template:
    """Parse the numbered lines that were kept, and warn of the others."""
    if len(skipped) > max(len(kept), 1) and not any(HAS_MACRO.search(text) for _, text in kept + skipped):
        raise InputError(f"not a template line; {SWAPPED}", source, skipped[0][0])
    if not kept:
        line = skipped[0][0] if skipped else None
        raise InputError("no template lines; write some, such as U00:%x[0,0] and B", source, line)
    template = Template.of(kept, source)
    for number, text in skipped:
        log.warning("%s:%d: skipped %s, which is not a U or B line", source, number, quoted(text))
    first_with_name: dict[str, int] = {}
    for parsed in template.lines:
        first = first_with_name.setdefault(parsed.name, parsed.number)
        if first != parsed.number:
            log.warning("%s:%d: has the name of line %d, so they share weights", source, parsed.number, first)
    return template


def _read_table(path: Path, encoding: str, has_values: bool) -> Entries:
    """Read a word table with an entry on each line, in normal form.

    A value follows a tab or, if values are needed and no line has a tab, a space.
    """
    too_long = f"a word table may hold at most {limits.WORD_TABLE_BYTES >> 20} MiB"
    lines = read_lines(str(path), encoding, limits.WORD_TABLE_BYTES, too_long)
    lines = [normalised(line).strip(" \t") for line in lines]
    separator = " " if has_values and not any("\t" in line for line in lines) else "\t"
    table: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        word, _, value = line.partition(separator)
        if line and has_values and not value:
            raise InputError(f"{quoted(word)} has no value, which %lookup needs; add one", str(path), number)
        if line:
            table.setdefault(word.strip(" "), value.strip(" \t"))
    return table
