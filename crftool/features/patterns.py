"""Wapiti's regular expressions, matched in time linear in both the pattern and the token.

The syntax is `. ^ $ * ?` and the classes \\a \\d \\l \\p \\s \\u \\w, whose capitals are their complements.
As in Wapiti, the leftmost match wins, `?` takes a character if it can, and `*` takes as few as it can.

Sets of positions are the bits of an integer: in a token of n characters, position p is bit n - p.
"""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import partial

from crftool.corpus.text.memo import translation_table

CLASSES: dict[str, Callable[[str], bool]] = {
    "a": str.isalpha,
    "d": str.isdecimal,
    "l": str.islower,
    "p": lambda c: c in string.punctuation or unicodedata.category(c)[0] in "PS",
    "s": lambda c: c.isspace() and c not in "\x1c\x1d\x1e\x1f",
    "u": str.isupper,
    "w": str.isalnum,
}
END_OF_STRING = "\0"  # In a match, it ends the whole attribute, as it does a string in C.
ATOM = re.compile(r"(?s)(\\.|[^\\*?])([*?]?)")


def _membership(atom: str, ascii_only: bool, character: str) -> str:
    """Return "1" if the atom matches the character, and "0" if not."""
    letter = atom[-1]
    if len(atom) == 2 and letter.lower() in CLASSES:
        belongs = CLASSES[letter.lower()](character) and (character.isascii() or not ascii_only)
        matches = belongs == letter.islower()
    else:
        matches = atom == "." or character == letter
    return "1" if matches else "0"


class Pattern:
    """A compiled pattern: a list of steps, each of which is an atom with an optional * or ?.

    With `as_in_wapiti`, only ASCII has classes, and a match may be too long; see `_excess_lengths`.
    """

    def __init__(self, source: str, as_in_wapiti: bool) -> None:
        self.as_in_wapiti = as_in_wapiti
        self.from_start = source.startswith("^")
        body = source.removeprefix("^")
        atoms = ATOM.findall(body)
        if "".join(atom + repeat for atom, repeat in atoms) != body:
            raise ValueError(
                "a * or ? in the pattern has nothing to repeat; drop it, or write \\* or \\? for the sign"
            )
        self.to_end = atoms[-1:] == [("$", "")]
        if self.to_end:
            atoms.pop()
        tables = {atom: translation_table(partial(_membership, atom, as_in_wapiti)) for atom, _ in atoms}
        self.steps = [(tables[atom], repeat) for atom, repeat in atoms]

    def search(self, text: str) -> str | None:
        """Return the text of the first match, or None."""
        # Going backwards, viable[k] is the set of positions from which the last k steps can match.
        viable = [1 if self.to_end else (2 << len(text)) - 1]
        accepted = []
        for table, repeat in reversed(self.steps):
            accepts = int(text.translate(table) + "0", 2)
            once = viable[-1] << 1 & accepts
            if repeat == "*":  # The carry of an addition passes through a whole run of accepted characters.
                once |= (accepts + once ^ accepts) & accepts
            viable.append(once | viable[-1] if repeat else once)
            accepted.append(accepts)
        start = bit = viable.pop().bit_length() - 1
        if start < 0 or (self.from_start and start != len(text)):
            return None
        # Going forwards from the leftmost start, each step moves to a position that is still viable.
        abandoned = []  # (step, position) after each ? that could take a character, and had to leave it
        for step, (_, repeat) in enumerate(self.steps):
            after, accepts = viable.pop(), accepted.pop()
            if repeat == "*":
                bit = (after & (2 << bit) - 1).bit_length() - 1
            elif not repeat or (accepts & after << 1) >> bit & 1:
                bit -= 1
            elif accepts >> bit & 1:
                abandoned.append((step + 1, len(text) - bit + 1))
        first, end = len(text) - start, len(text) - bit
        if self.as_in_wapiti and abandoned:
            excess = self._excess_lengths(text)
            end += sum(excess[step][at] for step, at in abandoned)
            return (text + END_OF_STRING)[first:end]
        return text[first:end]

    def _excess_lengths(self, text: str) -> list[list[int]]:
        """Return, by step and position, what Wapiti adds to a match's length when it fails from there.

        Wapiti does not subtract that when it backtracks over a ?, so its match is that much longer, up to and
        including the string's end mark.
        """
        counts = [[0] * (len(text) + 1)]
        for table, repeat in reversed(self.steps):
            accepts = text.translate(table) + "0"
            later = counts[-1]
            own = [0] * (len(text) + 1)
            for at in range(len(text), -1, -1):
                taking = (own if repeat == "*" else later)[at + 1] if accepts[at] == "1" else 0
                own[at] = min(taking + (later[at] if repeat == "?" else 1), len(text) + 1)
            counts.append(own)
        return counts[::-1]
