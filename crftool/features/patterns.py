"""Wapiti's regular expressions, matched in time linear in both the pattern and the token.

The syntax is `. ^ $ * ?` and the classes \\a \\d \\l \\p \\s \\u \\w, whose capitals are their complements.
As in Wapiti, the leftmost match wins, `?` takes a character if it can, and `*` takes as few as it can.

Sets of positions are the bits of an integer: in a token of n characters, position p is bit n - p.
"""

import re
import string
import unicodedata
from collections.abc import Callable

CLASSES: dict[str, Callable[[str], bool]] = {
    "a": str.isalpha,
    "d": str.isdecimal,
    "l": str.islower,
    "p": lambda c: c in string.punctuation or unicodedata.category(c)[0] in "PS",
    "s": lambda c: c.isspace() and c not in "\x1c\x1d\x1e\x1f",
    "u": str.isupper,
    "w": str.isalnum,
}
ATOM = re.compile(r"(?s)(\\.|[^\\*?])([*?]?)")


class _Membership(dict[int, str]):
    """A table for str.translate that turns each character into "1" if an atom matches it, else "0"."""

    def __init__(self, atom: str, ascii_only: bool) -> None:
        self.atom, self.ascii_only = atom, ascii_only

    def __missing__(self, code: int) -> str:
        character, letter = chr(code), self.atom[-1]
        if len(self.atom) == 2 and letter.lower() in CLASSES:
            belongs = CLASSES[letter.lower()](character) and (code < 128 or not self.ascii_only)
            matches = belongs == letter.islower()
        else:
            matches = self.atom == "." or character == letter
        self[code] = "01"[matches]
        return self[code]


class Pattern:
    def __init__(self, source: str, ascii_only: bool) -> None:
        self.from_start = source.startswith("^")
        body = source.removeprefix("^")
        atoms = ATOM.findall(body)
        if "".join(atom + repeat for atom, repeat in atoms) != body:
            raise ValueError("a * or ? in the pattern has nothing to repeat; write \\* or \\? for the sign")
        self.to_end = atoms[-1:] == [("$", "")]
        tables = {atom: _Membership(atom, ascii_only) for atom, _ in atoms}
        self.steps = [(tables[atom], repeat) for atom, repeat in atoms[: len(atoms) - self.to_end]]

    def search(self, text: str) -> str | None:
        """The text of the first match."""
        # viable[k]: the positions from which steps k onwards can match.
        viable, accepted = [1 if self.to_end else (2 << len(text)) - 1], []
        for table, repeat in reversed(self.steps):
            accepts = int(text.translate(table) + "0", 2)
            once = viable[-1] << 1 & accepts
            if repeat == "*":  # the carry of an addition runs through a whole run of accepted characters
                once |= (accepts + once ^ accepts) & accepts
            viable.append(once | viable[-1] if repeat else once)
            accepted.append(accepts)
        start = bit = viable.pop().bit_length() - 1
        if start < 0 or (self.from_start and start != len(text)):
            return None
        for _, repeat in self.steps:
            after, accepts = viable.pop(), accepted.pop()
            if repeat == "*":
                bit = (after & (2 << bit) - 1).bit_length() - 1
            elif not repeat or (accepts & after << 1) >> bit & 1:
                bit -= 1
        return text[len(text) - start : len(text) - bit]
