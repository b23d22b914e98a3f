"""The tokeniser, which cuts raw text into tokens and sentences as a model's corpus was cut.

The rules themselves are in kernels/text/tokens.py and kernels/text/sentences.py.
"""

import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Flags, Ids, Offsets, offsets_of
from crftool.base.errors import InputError
from crftool.base.safe_text import quoted
from crftool.base.settings import BY_CHARACTERS, BY_WORDS, CUT
from crftool.corpus.text.characters import (
    HALF_CHARACTER,
    code_points,
    lexicon_of,
    readable,
    readable_words,
    survey,
    table_of,
)
from crftool.corpus.text.column import Column
from crftool.corpus.text.normalisation import NFC, NormalText, is_normal_but_for_quotes, normalised
from crftool.kernels.text import characters, cutting
from crftool.kernels.text.characters import Text
from crftool.kernels.text.cutting import MOST_BYTES, NO_LIMIT, Cut, Rules, cut_texts
from crftool.kernels.text.sentences import NO_BREAK, SentenceRules, TokenArrays, mark_stops
from crftool.kernels.text.spans import CutTexts, mark_attached
from crftool.kernels.text.strings import SLACK
from crftool.kernels.text.tokens import TokenRules

# These are values for Tokeniser.whole_up_to, the most tokens that a text may have and stay whole.
ALWAYS_CUT = 0
LONG_TEXT = 200


class LongSentenceError(InputError):
    """A sentence of raw text has more tokens than the limit."""

    text_number = 0  # which of the texts that were split together has the sentence


class Tokens(NamedTuple):
    """The tokens of several texts."""

    words: Column
    starts: Offsets  # [N] in code points, each within its own text
    ends: Offsets  # [N]
    text_offsets: Offsets  # [texts + 1] each text's first token
    opens_sentence: Flags  # [N]

    def in_texts(self, texts: Sequence[str]) -> CutTexts:
        """Return the tokens together with the texts that they came from, as kernels take them."""
        return CutTexts(
            readable("\n".join(texts)), _starts_of(texts), self.text_offsets, self.starts, self.ends
        )

    @property
    def sentence_offsets(self) -> Offsets:
        return np.append(np.flatnonzero(self.opens_sentence), len(self.starts))


@dataclass(frozen=True)
class Tokeniser:
    """The rules by which raw text is cut into tokens and sentences.

    The defaults cut finely, so that nearly any span that a person marks is made of whole tokens.
    """

    unit: str = BY_WORDS
    joiners: str = "."  # marks that stay inside a word
    leaders: str = ""  # marks that stay at the start of a word, such as @
    kept: tuple[str, ...] = ()  # tokens such as Mr., n't or l'; or, by characters, the spaces that are tokens
    keeps_initials: bool = False  # Initials such as J. and U.S. are single tokens.
    keeps_units: bool = False  # A number with its unit, such as 10kg, is a single token.
    # If the corpus has its unspaced scripts cut into words already, this is the most characters in a word.
    longest_word: int | None = None
    whole_up_to: int = LONG_TEXT  # A text, or else a line, of no more tokens than this is one sentence.
    runs_on: tuple[str, ...] = ()  # words after which a stop ends no sentence, since names run on past it
    is_segmenter: bool = False  # The model finds words, so a space always ends a sentence.
    # Text is cut as if it were in normal form: NFD is that, with each accent or jamo apart. None is literal.
    normal_form: str | None = None

    def with_sentences(self, rule: str) -> "Tokeniser":
        """Return a tokeniser that cuts all texts into sentences or keeps them whole, as --sentences says."""
        return replace(self, whole_up_to=ALWAYS_CUT if rule == CUT else limits.SENTENCE_ROWS)

    def split(self, texts: Sequence[str]) -> Tokens:
        """Cut texts into tokens and sentences. Words and offsets are those of the texts as given."""
        whole, text_starts = "\n".join(texts), _starts_of(texts)
        codes = code_points(whole)
        if not self.must_rewrite(whole, survey(codes, self.normal_form)):
            return self._split(whole, codes, text_starts)
        whole = HALF_CHARACTER.sub("\ufffd", whole)
        if self.normal_form is None:
            return self._split(whole, readable(whole).codes, text_starts)
        normal = NormalText.of(whole) if self.normal_form == NFC else NormalText.of(whole).decomposed()
        text = readable(normal.text, self.normal_form)
        normal_starts = np.searchsorted(normal.starts, text_starts)
        normal_starts[-1] += 1  # The last text has no newline after it.
        tokens = self._split(normal.text, text.codes, normal_starts)
        cut = CutTexts(text, normal_starts, tokens.text_offsets, tokens.starts, tokens.ends)
        return _in_original(tokens, cut, normal, whole, text_starts)

    def must_rewrite(self, text: str, traits: int) -> bool:
        """Whether a text whose characters have these traits must be put in normal form before it is cut.

        Curly quotes need no rewriting, since the kernels see them as straight ones.
        """
        if not traits & characters.UNSTABLE:
            return False
        return (
            self.normal_form != NFC or not is_normal_but_for_quotes(text) or bool(HALF_CHARACTER.search(text))
        )

    def _split(self, whole: str, codes: Ids, text_starts: Offsets) -> Tokens:
        """Cut the texts that start at `text_starts` in `whole`, whose code points have been surveyed."""
        out = empty_cut(len(codes), len(text_starts) - 1)
        count = cut_texts(rules_of(self), Text(codes, table_of(self.normal_form)), text_starts, out)
        words = Column.of_spans(
            out.data[: out.bounds[count] + SLACK], out.bounds[:count], out.bounds[1 : count + 1]
        )
        starts, ends = out.tokens.starts[:count], out.tokens.ends[:count]
        tokens = Tokens(words, starts, ends, out.text_offsets, out.opens_sentence[:count])
        if count > limits.SENTENCE_ROWS:
            _check_sentence_lengths(tokens, whole, text_starts)
        return tokens

    def lacks_spaces(self, words: Column) -> bool:
        """Whether these are whole phrases of an unspaced script, where the model knows only words."""
        if self.longest_word is None:
            return False
        return cutting.lacks_spaces(*readable_words(words), len(words.codes), rules_of(self).longest_word)


@functools.lru_cache(maxsize=16)
def rules_of(tokeniser: Tokeniser) -> Rules:
    """Return a tokeniser's settings as kernels take them."""
    by_words, longest_word = tokeniser.unit == BY_WORDS, tokeniser.longest_word
    cuts_unspaced = by_words and not longest_word
    for_tokens = TokenRules(
        by_characters=tokeniser.unit == BY_CHARACTERS,
        by_words=by_words,
        fragment_enders=characters.BLANK | (characters.UNSPACED if cuts_unspaced else 0),
        joiners=code_points(tokeniser.joiners),
        leaders=code_points(tokeniser.leaders),
        kept=lexicon_of(tokeniser.kept),
        keeps_initials=tokeniser.keeps_initials,
        keeps_units=tokeniser.keeps_units,
    )
    for_sentences = SentenceRules(
        whole_up_to=_clipped(tokeniser.whole_up_to),
        runs_on=lexicon_of(tokeniser.runs_on),
        is_segmenter=tokeniser.is_segmenter,
        counts_quotes=tokeniser.normal_form is not None,
    )
    return Rules(for_tokens, for_sentences, NO_LIMIT if longest_word is None else _clipped(longest_word))


def _clipped(count: int) -> int:
    """Return a count from a model's file within the range that kernels can hold."""
    return min(max(count, 0), sys.maxsize)


def empty_cut(size: int, texts: int) -> Cut:
    """Return the arrays for cutting so many texts, of `size` characters in all."""
    tokens = TokenArrays(
        np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, bool), np.empty(size, np.uint8)
    )
    data = np.empty(MOST_BYTES * size + SLACK, np.uint8)
    return Cut(
        tokens, np.empty(size, bool), np.empty(texts + 1, np.int64), data, np.empty(size + 1, np.int64)
    )


def _starts_of(texts: Sequence[str]) -> Offsets:
    """Return where each text starts once they are joined by newlines, and where another would."""
    return offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)


def _in_original(
    tokens: Tokens, cut: CutTexts, normal: NormalText, original: str, text_starts: Offsets
) -> Tokens:
    """Return tokens of the texts' normal form with the offsets and the spelling that the original has."""
    counts = np.diff(tokens.text_offsets)
    bases = np.repeat(cut.text_starts[:-1], counts)
    normal_starts, normal_ends = bases + tokens.starts, bases + tokens.ends
    starts, ends = normal.starts[normal_starts], normal.ends[normal_ends - 1]
    # An invisible mark must not come between an accent and its letter.
    is_attached = np.empty(len(starts), bool)
    mark_attached(cut, is_attached)
    attached = np.flatnonzero(is_attached)
    starts[attached] = np.minimum(starts[attached], ends[attached - 1])

    # Only the tokens that have a changed character need a second look.
    is_changed = cut.text.codes != code_points(original)[normal.starts]
    changes = offsets_of(is_changed)
    is_respelled = changes[normal_ends] > changes[normal_starts]
    respelled = np.flatnonzero(is_respelled | (ends - starts != tokens.ends - tokens.starts))
    words = tokens.words.take(respelled).texts()
    written = map(original.__getitem__, map(slice, starts[respelled].tolist(), ends[respelled].tolist()))
    # Where one character became several tokens, they keep their normal form.
    spelled = Column.of(
        spelling if normalised(spelling) == word else word
        for spelling, word in zip(written, words, strict=True)
    )
    picks = np.arange(len(starts))
    picks[respelled] = len(starts) + np.arange(len(respelled))
    all_words = Column.chain([tokens.words, spelled]).take(picks).compacted()
    bases = np.repeat(text_starts[:-1], counts)
    return tokens._replace(words=all_words, starts=starts - bases, ends=ends - bases)


def _check_sentence_lengths(tokens: Tokens, whole: str, text_starts: Offsets) -> None:
    offsets = tokens.sentence_offsets
    is_too_long = np.diff(offsets) > limits.SENTENCE_ROWS
    if is_too_long.any():
        first = offsets[is_too_long.argmax()]
        text_number = int(np.searchsorted(tokens.text_offsets, first, side="right")) - 1
        sentence = f"the sentence {quoted(whole[text_starts[text_number] + tokens.starts[first] :], 10)}"
        error = LongSentenceError(
            f"{sentence} has more than {limits.SENTENCE_ROWS:,} tokens; split the text into shorter ones"
        )
        error.text_number = text_number
        raise error


def starts_after_stops(words: Column) -> Flags:
    """Return [N] whether each token follows the end of a sentence, if all have spaces between them."""
    text, starts, ends = readable_words(words)
    tokens = TokenArrays(starts, ends, np.ones(len(starts), bool), np.empty(len(starts), np.uint8))
    mark_stops(text, lexicon_of(()), tokens, len(starts))
    follows: Flags = tokens.breaks != NO_BREAK
    return follows
