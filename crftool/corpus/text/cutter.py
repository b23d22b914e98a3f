"""A fast way to cut one short text, in buffers that are reused."""

from codecs import utf_32_le_encode

import numpy as np

from crftool.base import limits
from crftool.corpus.text.characters import survey, table_of
from crftool.corpus.text.tokeniser import Tokeniser, empty_cut, rules_of
from crftool.kernels.runtime.jit import with_first
from crftool.kernels.text.characters import Text
from crftool.kernels.text.cutting import UNCHECKED, cut_one
from crftool.kernels.text.spans import CutTexts

MOST_CHARACTERS = 1 << 14
DECLINED = -1


class Cutter:
    """A tokeniser of one text at a time. Each thread needs its own, and each call overwrites its arrays.

    After `cut`, token t is data[starts[t]:ends[t]] in UTF-8, and sentence s has the tokens from offsets[s] up
    to offsets[s + 1].
    """

    def __init__(self, tokeniser: Tokeniser, most_characters: int = MOST_CHARACTERS) -> None:
        self._tokeniser = tokeniser
        self.most_characters = most = min(most_characters, limits.SENTENCE_ROWS)
        text = Text(np.empty(most, np.int32), table_of(tokeniser.normal_form))
        self._code_bytes = text.codes.data.cast("B")
        text_starts = np.zeros(2, np.int64)
        out = empty_cut(most, texts=1)
        self.data, self.starts, self.ends = out.data, out.bounds[:-1], out.bounds[1:]
        self.offsets = np.empty(most + 1, np.int64)
        self.opens_sentence = out.opens_sentence
        self.last_cut = CutTexts(text, text_starts, out.text_offsets, out.tokens.starts, out.tokens.ends)
        self._cut_one = with_first(cut_one, rules_of(tokeniser), text, text_starts, out, self.offsets)

    def cut(self, text: str) -> int:
        """Cut a text, and return its number of sentences.

        The result is negative for a text that is left to `Tokeniser.split`: one that is too long, needs
        rewriting in normal form, or lacks spaces.
        """
        size = len(text)
        if size > self.most_characters:
            return DECLINED
        self._code_bytes[: 4 * size] = utf_32_le_encode(text, "surrogatepass")[0]
        sentences: int = self._cut_one(size, False)
        if sentences == UNCHECKED:
            traits = survey(self.last_cut.text.codes[:size], self._tokeniser.normal_form)
            return DECLINED if self._tokeniser.must_rewrite(text, traits) else self._cut_one(size, True)
        return sentences
