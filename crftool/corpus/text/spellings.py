"""The ways in which a corpus writes its characters, for tools that compare text without normalising it."""

import itertools
import re
from collections.abc import Collection, Iterator

import numpy as np

from crftool.corpus.text.normalisation import NormalText, is_normal, normalised
from crftool.corpus.text.strings import Strings, to_text
from crftool.corpus.text.twins import MOST_FORMS


def spellings_in(strings: Strings) -> set[str]:
    """Return the strings' characters as they are written, taking together those that NFC changes together."""
    text = to_text(strings.take(np.arange(len(strings)), endings=b"\n").content.tobytes())
    if is_normal(text):
        return set(text)
    _, starts, ends = NormalText.of(text)
    return {text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)}


def varying(spellings: Collection[str]) -> tuple[str, ...]:
    """Return the spellings of only those characters that have some spelling besides their normal form."""
    respelled = {normalised(spelling) for spelling in spellings if not is_normal(spelling)}
    return tuple(sorted(spelling for spelling in spellings if normalised(spelling) in respelled))


class Respeller:
    """A converter from text in normal form to each of the ways of writing it that some spellings allow."""

    def __init__(self, spellings: Collection[str]) -> None:
        self._choices: dict[str, list[str]] = {}
        for spelling in spellings:
            self._choices.setdefault(normalised(spelling), []).append(spelling)
        longest_first = sorted(self._choices, key=len, reverse=True)
        self._varying = re.compile(f"({'|'.join(map(re.escape, longest_first))})")

    def forms(self, text: str) -> Iterator[str]:
        """Yield the ways of writing a text that is in normal form, up to MOST_FORMS of them."""
        choices = [self._choices.get(fragment, [fragment]) for fragment in self._varying.split(text)]
        return map("".join, itertools.islice(itertools.product(*choices), MOST_FORMS))
