"""The words into which a segmenter's labels cut raw text.

Throughout, `path` has each token's label, and joins[a, b] says whether a word goes on from label a to b.
"""

from codecs import utf_32_le_decode
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from crftool.base.arrays import Flags, Ids, grouped
from crftool.corpus.text.cutter import Cutter
from crftool.corpus.text.tokeniser import Tokens
from crftool.kernels.runtime.jit import with_first
from crftool.kernels.text.spans import JoinedWords, join_words

NEWLINE = ord("\n")


class WordMaker:
    """A maker of the words of the text that a cutter has just cut, from the labels then in `path`."""

    def __init__(self, cutter: Cutter, path: Ids, joins: Flags) -> None:
        self._joined = out = _empty(cutter.most_characters, cutter.most_characters, texts=1)
        self._codes, self._offsets = out.codes.data, out.text_offsets.data
        self._join = with_first(join_words, cutter.last_cut, cutter.opens_sentence, path, joins, out)

    def words(self) -> list[str]:
        text = _decoded(self._codes[: self._join()])
        return _split(text, self._joined, self._offsets[1])


def word_lists(texts: Sequence[str], tokens: Tokens, path: Ids, joins: Flags) -> list[list[str]]:
    """Return each text's words."""
    joined = _joined(texts, tokens, path, joins)
    offsets = joined.text_offsets.tolist()
    return grouped(_split(_decoded(joined.codes.data), joined, offsets[-1]), offsets)


def spaced_lines(texts: Sequence[str], tokens: Tokens, path: Ids, joins: Flags) -> str:
    """Return a line for each text, with a space between its words."""
    joined = _joined(texts, tokens, path, joins)
    ends = joined.bounds[joined.text_offsets[1:]]
    is_empty = np.diff(joined.text_offsets) == 0
    joined.codes[ends[~is_empty] - 1] = NEWLINE
    codes = np.insert(joined.codes, ends[is_empty], NEWLINE) if is_empty.any() else joined.codes
    return _decoded(codes.data)


def _empty(characters: int, tokens: int, texts: int) -> JoinedWords:
    """Return the arrays for some texts' words. Even a text with no token may have one, of control codes."""
    words = tokens + texts
    return JoinedWords(
        np.empty(characters + words, np.int32), np.empty(words + 1, np.int64), np.empty(texts + 1, np.int64)
    )


def _joined(texts: Sequence[str], tokens: Tokens, path: Ids, joins: Flags) -> JoinedWords:
    cut = tokens.in_texts(texts)
    out = _empty(len(cut.text.codes), len(path), len(texts))
    return out._replace(codes=out.codes[: join_words(cut, tokens.opens_sentence, path, joins, out)])


def _decoded(codes: memoryview) -> str:
    return utf_32_le_decode(codes, "surrogatepass", True)[0]


def _split(text: str, joined: JoinedWords, count: int) -> list[str]:
    """Return the `count` words of their joined text."""
    words = text.split(" ")
    words.pop()
    if len(words) == count:
        return words
    # Some word holds a space, as happens next to a control code. Slicing is slower than splitting.
    return [text[start : end - 1] for start, end in pairwise(joined.bounds[: count + 1].tolist())]
