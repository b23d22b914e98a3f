"""Characters that an encoding can write in more than one way, as cp932 and Big5 can.

Decoding merges the ways, and encoding picks one, so without care a file would come back changed.
"""

import codecs
import functools
import itertools
import re
from collections import defaultdict, deque
from collections.abc import Callable

PIECE_BYTES = 256
MOST_FORMS = 64  # of one string


@functools.cache
def twins_of(encoding: str) -> dict[str, list[bytes]]:
    """Each such character's forms, the encoder's own first."""
    if encoding.startswith("utf") or len(bytes(range(0x81, 0xFF)).decode(encoding, "replace")) == 0xFF - 0x81:
        return {}  # Unicode, and encodings of one byte, have none
    pairs = [bytes(pair) for pair in itertools.product(range(0x81, 0xFF), range(0x40, 0xFF))]
    twins: dict[str, list[bytes]] = {}
    for form in pairs + [b"\x8f" + pair for pair in pairs if "euc" in encoding]:
        character = form.decode(encoding, "replace")
        usual = character.encode(encoding, "ignore")
        if len(character) == 1 and usual not in (form, b""):
            twins.setdefault(character, [usual]).append(form)
    return twins


@functools.cache
def _any_twin(encoding: str) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(map(re.escape, twins_of(encoding)))})")


def every_form(data: bytes, encoding: str) -> list[bytes]:
    """The ways of writing the same text, the encoder's own first."""
    twins = twins_of(encoding)
    pieces = _any_twin(encoding).split(data.decode(encoding, "surrogateescape")) if twins else []
    if len(pieces) < 2:
        return [data]
    choices = [twins.get(piece) or [piece.encode(encoding, "surrogateescape")] for piece in pieces]
    return [b"".join(forms) for forms in itertools.islice(itertools.product(*choices), MOST_FORMS)]


class Echo:
    """Notes the form of each twin that is read, so that text written back has the same ones in turn."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self._twins = twins_of(encoding)
        self._decoder = codecs.getincrementaldecoder(encoding)("ignore")
        self._forms: defaultdict[str, deque[bytes]] = defaultdict(deque)
        self._last = {character: forms[0] for character, forms in self._twins.items()}

    def note(self, raw: bytes) -> None:
        if not self._twins:
            return
        for start in range(0, len(raw), PIECE_BYTES):
            piece = raw[start : start + PIECE_BYTES]
            state = self._decoder.getstate()
            if _any_twin(self._encoding).search(self._decoder.decode(piece)):
                self._decoder.setstate(state)
                self._note_each_character(piece)

    def _note_each_character(self, piece: bytes) -> None:
        for byte in (piece[k : k + 1] for k in range(len(piece))):
            form = self._decoder.getstate()[0] + byte
            if (character := self._decoder.decode(byte)) in self._twins:
                self._forms[character].append(form)

    def encode(self, text: str, encode_plainly: Callable[[str], bytes]) -> bytes:
        pieces = _any_twin(self._encoding).split(text) if self._twins else [text]
        return b"".join(self._next_form(x) if x in self._twins else encode_plainly(x) for x in pieces)

    def _next_form(self, character: str) -> bytes:
        if self._forms[character]:
            self._last[character] = self._forms[character].popleft()
        return self._last[character]
