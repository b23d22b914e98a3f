"""Twins: characters that an encoding can write in more than one way, as cp932 and Big5 can.

Each way is a *form*. Decoding merges the forms, and encoding picks one, so without care a file would come
back changed.
"""

import codecs
import functools
import itertools
import re
from collections import defaultdict, deque
from collections.abc import Callable

SCAN_BYTES = 256  # Input is searched for twins in blocks of this size, before any is decoded byte by byte.
MOST_FORMS = 64  # the most ways of writing one string that are listed
# A character of two bytes has its first and its second in these ranges.
LEAD_BYTES = range(0x81, 0xFF)
TRAIL_BYTES = range(0x40, 0xFF)
EUC_PREFIX = b"\x8f"  # In EUC, this byte and such a pair make a character of three bytes.


@functools.cache
def twins_of(encoding: str) -> dict[str, list[bytes]]:
    """Return the forms of each twin in an encoding, with the encoder's own first."""
    if encoding.startswith("utf") or len(bytes(LEAD_BYTES).decode(encoding, "replace")) == len(LEAD_BYTES):
        return {}  # Unicode and the encodings of one byte have no twins.
    pairs = [bytes(pair) for pair in itertools.product(LEAD_BYTES, TRAIL_BYTES)]
    twins: dict[str, list[bytes]] = {}
    for form in pairs + [EUC_PREFIX + pair for pair in pairs if "euc" in encoding]:
        character = form.decode(encoding, "replace")
        usual = character.encode(encoding, "ignore")
        if len(character) == 1 and usual not in (form, b""):
            twins.setdefault(character, [usual]).append(form)
    return twins


@functools.cache
def _any_twin(encoding: str) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(map(re.escape, twins_of(encoding)))})")


def every_form(data: bytes, encoding: str) -> list[bytes]:
    """Return up to MOST_FORMS ways of encoding the same text as `data`, with the encoder's own first."""
    twins = twins_of(encoding)
    fragments = _any_twin(encoding).split(data.decode(encoding, "surrogateescape")) if twins else []
    if len(fragments) < 2:
        return [data]
    choices = [
        twins.get(fragment) or [fragment.encode(encoding, "surrogateescape")] for fragment in fragments
    ]
    return [b"".join(forms) for forms in itertools.islice(itertools.product(*choices), MOST_FORMS)]


class Echo:
    """A record of the form of each twin that is read, so that the output has the same forms in turn."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self._twins = twins_of(encoding)
        self._decoder = codecs.getincrementaldecoder(encoding)("ignore")
        self._forms: defaultdict[str, deque[bytes]] = defaultdict(deque)
        self._last = {character: forms[0] for character, forms in self._twins.items()}

    def note(self, raw: bytes) -> None:
        """Record the forms of the twins in the input's next bytes."""
        if not self._twins:
            return
        for start in range(0, len(raw), SCAN_BYTES):
            block = raw[start : start + SCAN_BYTES]
            state = self._decoder.getstate()
            if _any_twin(self._encoding).search(self._decoder.decode(block)):
                self._decoder.setstate(state)
                self._note_each_character(block)

    def _note_each_character(self, block: bytes) -> None:
        for byte in (block[k : k + 1] for k in range(len(block))):
            form = self._decoder.getstate()[0] + byte
            if (character := self._decoder.decode(byte)) in self._twins:
                self._forms[character].append(form)

    def encode(self, text: str, encode_plainly: Callable[[str], bytes]) -> bytes:
        """Encode text, with each twin in its next recorded form and all else by `encode_plainly`."""
        fragments = _any_twin(self._encoding).split(text) if self._twins else [text]
        return b"".join(self._next_form(x) if x in self._twins else encode_plainly(x) for x in fragments)

    def _next_form(self, character: str) -> bytes:
        """Return the twin's next recorded form. Once those run out, the last one repeats."""
        if self._forms[character]:
            self._last[character] = self._forms[character].popleft()
        return self._last[character]
