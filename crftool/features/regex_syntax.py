"""Detection of regular-expression syntax that Wapiti's patterns lack, and would take for plain characters.

A sign that no regular expression could use where it stands, such as a lone bracket, is left alone.
"""

import re

from crftool.corpus.text.normalisation import INVISIBLE
from crftool.features.patterns import CLASSES

# An ordinary character or an escape comes last, so that the search never starts within an escape.
SYNTAX = re.compile(
    r"""(?sx)
      (?P<set> \[ (?:\\.|[^\\\]])+ \] )
    | (?P<group> \( (?:\\.|[^\\)])+ \) )
    | (?P<atom> \\.|[^\\] ) (?:
          (?P<plus> \+ )
        | (?P<count> \{ (?=,?[0-9]) (?P<least>[0-9]{0,3}) (?P<comma>,?) (?P<most>[0-9]{0,3}) \} )
        | (?P<bar> \| (?!\$?$) )
        | (?P<property> (?<=\\[pP]) \{ [A-Za-z_=]+ \} )
      )?
    """
)
SETS = {"0-9": r"\d", "A-Z": r"\u", "a-z": r"\l", "A-Za-z": r"\a", "A-Za-z0-9": r"\w"}
SETS |= {"a-zA-Z": r"\a", "a-zA-Z0-9": r"\w"}
CLASS_NAMES = " ".join(f"\\{letter}" for letter in CLASSES)
ALTERNATIVES = "give each alternative a template line of its own, or list whole words in a file for %in"


def foreign_syntax(pattern: str, gives_match: bool) -> str | None:
    """Return what is wrong with a pattern and what to write instead, or None.

    `gives_match` is true for %m, which gives the matched text, and false for %t, which only tests.
    """
    if hidden := set(pattern) & set(INVISIBLE):
        return f"the pattern holds U+{ord(min(hidden)):04X}, an invisible mark that models ignore; delete it"
    for match in SYNTAX.finditer(pattern.removeprefix("^")):
        atom = match["atom"] or ""
        if re.fullmatch(r"\\[A-Za-z0-9]", atom) and atom[1].lower() not in CLASSES:
            return f"patterns have no {atom}; their classes are {CLASS_NAMES}, and {atom[1]} matches itself"
        if match[0] != atom:
            escaped = f"{atom}\\{match[0].removeprefix(atom)}"
            cause = f"patterns are Wapiti's, and lack the regular expression {match[0]}"
            return f"{cause}; {_equivalent(match, gives_match)}, or write {escaped} to match the sign itself"
    return None


def _equivalent(match: re.Match[str], gives_match: bool) -> str:
    """Return advice on how to write the matched syntax in Wapiti's patterns."""
    atom = match["atom"]
    if match["set"]:
        members = match["set"][1:-1]
        if name := SETS.get(members.removeprefix("^")):
            return f"write {name.upper() if members.startswith('^') else name}"
        return f"use one of the classes {CLASS_NAMES}, or give each character a template line of its own"
    if match["property"]:
        return f"use one of the classes {CLASS_NAMES}"
    if match["bar"] or "|" in (match["group"] or ""):
        return ALTERNATIVES
    if match["group"]:
        return "leave out the brackets, and write out whatever they repeat"
    if atom in "*?":
        return f"leave out the {match[0][1:]}"
    least = 1 if match["plus"] else int(match["least"] or 0)
    has_upper_bound = match["most"] or (match["count"] and not match["comma"])
    if has_upper_bound:
        optional = f"{atom}?" * (int(match["most"] or least) - least)
        return f"write {atom * least}{optional}"
    if gives_match:  # A * takes as few characters as it can, and so would cut the match short.
        return f"write {atom * least}{atom}?{atom}? with a further {atom}? for each that may follow"
    return f"write {atom * least}{atom}*"
