"""Checks on a new template's patterns, above all for syntax that Wapiti's would take for plain signs.

A sign that no regular expression could use where it stands, such as a lone bracket, is left alone.
"""

import re

from crftool.corpus.text.normalisation import INVISIBLE
from crftool.features.patterns import CLASSES
from crftool.features.template import View

# An ordinary character or an escape comes last, so that the search never starts within an escape.
SYNTAX = re.compile(
    r"""(?sx)
      \[ (?:\\.|[^\\\]])+ \]
    | \( (?:\\.|[^\\)])+ \)
    | (?P<atom> \\.|[^\\] ) (?:
          \+
        | \{ (?=,?[0-9]) [0-9]{0,3} ,? [0-9]{0,3} \}
        | \| (?!\$?$)
        | (?<=\\[pP]) \{ [A-Za-z_=]+ \}
      )?
    """
)
CLASS_NAMES = " ".join(f"\\{letter}" for letter in CLASSES)
REGEX_MACROS = {"t": "re", "m": "find"}  # the macro that does the same with Python's syntax


def pattern_fault(view: View) -> str | None:
    """Return what is wrong with a view's pattern and what to write instead, or None."""
    pattern = view.argument
    if hidden := set(pattern) & set(INVISIBLE):
        return f"the pattern holds U+{ord(min(hidden)):04X}, an invisible mark that models ignore; delete it"
    if view.name not in REGEX_MACROS:
        return None
    advice = f"use %{REGEX_MACROS[view.name]} for Python's syntax"
    for match in SYNTAX.finditer(pattern.removeprefix("^")):
        atom = match["atom"] or ""
        if re.fullmatch(r"\\[A-Za-z0-9]", atom) and atom[1].lower() not in CLASSES:
            return f"Wapiti's patterns have no {atom}, but only the classes {CLASS_NAMES}; {advice}"
        if match[0] != atom:
            escaped = f"{atom}\\{match[0].removeprefix(atom)}"
            return f"Wapiti's patterns lack {match[0]}; {advice}, or write {escaped} to match the sign itself"
    return None
