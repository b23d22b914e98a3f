"""A plain tokeniser, of regular expressions and numpy, to which the kernels are held equal."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array, Flags, Offsets, offsets_of, ranges
from crftool.base.lazy import cached_property
from crftool.base.settings import BY_CHARACTERS, BY_SPACES, BY_WORDS
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.spans.document import Span
from crftool.corpus.text import tokeniser
from crftool.corpus.text.column import Column, number_distinct
from crftool.corpus.text.memo import translation_table
from crftool.corpus.text.normalisation import NormalText, is_normal, normalised

NFC, NFD = "NFC", "NFD"

BLANK = r"\s\x00-\x1f\u200b\ufeff"
# These scripts are written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3005-\u3007\u3040-\u30ff\u3400-\u4dbf"
    r"\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # what is left of an emoji that a program cut in two
INITIALS = re.compile(r"(?:[^\W\d_]\.)+")
LINE_BREAK = re.compile(r"[\n\u2029]")
PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n|\u2029")
STOPS, WIDE_STOPS = ".!?\u2026\u0964\u061f\u06d4", "\u3002\uff01\uff1f"
QUOTE_AFTER_WIDE_STOP = re.compile(f'[{WIDE_STOPS}]"')
ZERO_WIDTH_JOINER = "\u200d"  # It makes one emoji of two.
FIRST_SKIN_TONE, LAST_SKIN_TONE = "\U0001f3fb", "\U0001f3ff"  # the modifiers that follow an emoji
LONGEST_ABBREVIATION = 3  # in characters, for one such as Mrs that has no stop inside
CLOSERS = "\"')]\u00bb\u2019\u201d\u300d\u300f\uff09"


def _outline_of(character: str) -> str:
    """Return a for a letter, 0 for a digit, m for what attaches to the one before, or else the character."""
    category = unicodedata.category(character)
    if category[0] == "M" or category == "Cf" or FIRST_SKIN_TONE <= character <= LAST_SKIN_TONE:
        return "m"
    return {"L": "a", "N": "0"}.get(category[0], straightened(character))


_OUTLINES = translation_table(_outline_of)


def outline(text: str) -> str:
    """Return the text with a for each letter, 0 for each digit, and m for each mark that attaches."""
    return text.translate(_OUTLINES)


def straightened(text: str) -> str:
    """Return the text with straight apostrophes in place of curly ones."""
    return text.replace("\u2019", "'")


class Tokens(NamedTuple):
    """The tokens of several texts."""

    words: Column
    starts: Offsets  # [N] in code points, each within its own text
    ends: Offsets  # [N]
    text_offsets: Offsets  # [texts + 1] each text's first token
    opens_sentence: Flags  # [N]

    def are_attached(self) -> Flags:
        """Return [N - 1] whether each token after the first is one accent or emoji with the token before."""
        is_mark = self.words.where(lambda word: outline(word[:1]) == "m")
        joins_next = self.words.where(lambda word: word.endswith(ZERO_WIDTH_JOINER))
        gaps = self.starts[1:] - self.ends[:-1]  # negative if both tokens come from one character
        attached: Flags = (gaps < 0) | ((gaps == 0) & (is_mark[1:] | joins_next[:-1]))
        return attached

    def past_marks(self, cuts: Offsets) -> Offsets:
        """Return the cuts, each moved on until it parts no accent or emoji. A cut is the token after it."""
        may_cut = np.ones(len(self.starts) + 1, bool)
        may_cut[1:-1] = ~self.are_attached()
        may_cut[self.text_offsets] = True
        allowed = np.flatnonzero(may_cut)
        moved: Offsets = allowed[np.searchsorted(allowed, cuts)]
        return moved

    @property
    def sentence_offsets(self) -> Offsets:
        return np.append(np.flatnonzero(self.opens_sentence), len(self.starts))


class Tokeniser(tokeniser.Tokeniser):
    def split(self, texts: Sequence[str]) -> Tokens:
        """Cut texts into tokens and sentences. Words and offsets are those of the texts as given."""
        whole = HALF_CHARACTER.sub("\ufffd", "\n".join(texts))
        text_starts = offsets_of([len(text) + 1 for text in texts])
        if self.normal_form is None or (self.normal_form == NFC and is_normal(whole)):
            tokens = self._split(whole, text_starts)
        else:
            normal = NormalText.of(whole) if self.normal_form == NFC else NormalText.of(whole).decomposed()
            tokens = _in_original(
                self._split(normal.text, np.searchsorted(normal.starts, text_starts)), normal, whole
            )
        text_start = np.repeat(text_starts[:-1], np.diff(tokens.text_offsets))
        return tokens._replace(starts=tokens.starts - text_start, ends=tokens.ends - text_start)

    def _split(self, whole: str, text_starts: Offsets) -> Tokens:
        """Cut the texts that start at `text_starts` in `whole`. The tokens' offsets are into `whole`."""
        words, starts, ends = self._find_tokens(whole)
        text_offsets = np.searchsorted(starts, text_starts)
        lengths = np.diff(text_offsets)

        is_spaced = starts > np.append(0, ends[:-1])
        may_open = np.zeros(len(starts), bool)
        for k, own in enumerate(itertools.starmap(slice, itertools.pairwise(text_offsets))):
            may_open[own] = starts_after_stops(words.take(own), is_spaced[own], frozenset(self.runs_on))
            if self.normal_form and QUOTE_AFTER_WIDE_STOP.search(whole, text_starts[k], text_starts[k + 1]):
                extent = np.array([0, lengths[k]])
                _keep_opening_quotes(may_open[own], words.take(own), is_spaced[own], extent)
            if lengths[k]:  # The blanks before a text's first token do not count.
                first = starts[own][0]
                rest = whole[first : text_starts[k + 1]]
                may_open[own] |= _tokens_after(PARAGRAPH_BREAK, rest, starts[own] - first)
        opens = is_spaced.copy() if self.is_segmenter else np.zeros(len(starts), bool)
        opens[text_offsets[:-1][lengths > 0]] = True
        # What is too long is cut between its lines first, and then within them.
        for breaks in (may_open & _tokens_after(LINE_BREAK, whole, starts), may_open):
            sentence_lengths = np.diff(np.flatnonzero(opens), append=len(starts))
            opens |= breaks & np.repeat(sentence_lengths > self.whole_up_to, sentence_lengths)
        return Tokens(words, starts, ends, text_offsets, opens)

    def _find_tokens(self, text: str) -> tuple[Column, Offsets, Offsets]:
        gaps_and_fragments = self._fragment_pattern.split(text)
        bounds = offsets_of(np.fromiter(map(len, gaps_and_fragments), np.int64))
        fragment_starts = bounds[1:-1:2]
        fragments, codes = number_distinct(gaps_and_fragments[1::2])

        # The distinct fragments' tokens lie end to end in `tokens`. `picks` chooses them for each occurrence.
        cut = [self._cut(fragment) for fragment in fragments]
        tokens = list(itertools.chain.from_iterable(cut))
        counts = np.array(list(map(len, cut)), np.int64)
        first_tokens = offsets_of(counts)[:-1]
        lengths = np.array(list(map(len, tokens)), np.int64)
        token_starts = offsets_of(lengths)[:-1]
        within_fragment = token_starts - np.repeat(token_starts[first_tokens], counts)
        picks = ranges(first_tokens[codes], counts[codes])
        starts = np.repeat(fragment_starts, counts[codes]) + within_fragment[picks]
        return Column.of(tokens).take(picks), starts, starts + lengths[picks]

    @cached_property
    def _fragment_pattern(self) -> re.Pattern[str]:
        """The pattern of one fragment, in a group so that splitting by it keeps the fragments."""
        if self.unit == BY_CHARACTERS:
            return re.compile(f"({'|'.join([f'[^{BLANK}]', *map(re.escape, self.kept)])})")
        if self.unit == BY_SPACES or self.longest_word:
            return re.compile(f"([^{BLANK}]+)")
        return re.compile(f"([^{BLANK}{UNSPACED}]+|[{UNSPACED}])")

    @cached_property
    def _token_pattern(self) -> re.Pattern[str]:
        """The pattern of one token, which is matched against the outline of a fragment."""
        letters = "[a0][a0m]*"
        inner_marks = ["(?<=0)[,:.](?=0)", *map(re.escape, self.joiners)]
        if "/" in self.joiners:
            inner_marks.append("://")
        leader = f"(?:(?<![a0m])[{re.escape(self.leaders)}])?" if self.leaders else ""
        word = f"{leader}{letters}(?:(?:{'|'.join(inner_marks)}){letters})*"
        number_before_unit = [] if self.keeps_units else ["0+(?:[,.]0+)*(?=a)"]
        return re.compile(
            "|".join([*number_before_unit, word, r"\.{2,}", "-{2,}", r"([=*_~])\1{2,}", "(?s:.)m*"])
        )

    @cached_property
    def _kept(self) -> frozenset[str]:
        return frozenset(self.kept)

    def _cut(self, fragment: str) -> list[str]:
        """Return the tokens of a fragment."""
        if self.unit != BY_WORDS or fragment.isalpha():
            return [fragment]
        tokens: list[str] = []
        for match in self._token_pattern.finditer(outline(fragment)):
            token = fragment[match.start() : match.end()]
            if tokens and self._is_kept(tokens[-1] + token):
                tokens[-1] += token
            else:
                tokens += self._without_clitics(token)
        return tokens

    def _is_kept(self, token: str) -> bool:
        """Whether this stays one token, because it is in `kept` or is initials that are kept whole."""
        is_initials = token.isupper() and INITIALS.fullmatch(token)
        return straightened(token) in self._kept or bool(self.keeps_initials and is_initials)

    def _without_clitics(self, word: str) -> list[str]:
        """Return a word cut in two near its apostrophe if one side is a kept token, and otherwise whole."""
        apostrophe = straightened(word).find("'")
        if 0 < apostrophe < len(word) - 1:
            for at in (apostrophe - 1, apostrophe):  # These give "do n't" and "John 's".
                if at and self._is_kept(word[at:]):
                    return [word[:at], word[at:]]
            if self._is_kept(word[: apostrophe + 1]):  # This gives "l' eau".
                return [word[: apostrophe + 1], word[apostrophe + 1 :]]
        return [word]

    def lacks_spaces(self, words: Column) -> bool:
        """Whether these are whole phrases of an unspaced script, where the model knows only words."""
        if self.longest_word is None:
            return False
        lengths = unspaced_lengths(words)
        return bool(2 * lengths[lengths > self.longest_word].sum() > lengths.sum())


def _in_original(tokens: Tokens, normal: NormalText, original: str) -> Tokens:
    """Return tokens of a text's normal form with the offsets and the spelling that the original has."""
    starts, ends = normal.starts[tokens.starts], normal.ends[tokens.ends - 1]
    # An invisible mark must not come between an accent and its letter.
    attached = 1 + np.flatnonzero(tokens.are_attached())
    starts[attached] = np.minimum(starts[attached], ends[attached - 1])

    # Only the tokens that have a changed character need a second look.
    is_changed = _code_points(normal.text) != _code_points(original)[normal.starts]
    changes = offsets_of(is_changed)
    is_respelled = changes[tokens.ends] > changes[tokens.starts]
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
    return tokens._replace(
        words=Column.chain([tokens.words, spelled]).take(picks).compacted(), starts=starts, ends=ends
    )


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _keep_opening_quotes(may_open: Flags, words: Column, is_spaced: Flags, text_offsets: Offsets) -> None:
    """Move back each sentence's start that follows an opening quote, so that the quote begins it.

    Without spaces, only counting tells a straight quote that opens from one that closes.
    """
    is_quote = words.where('"'.__eq__)
    earlier = offsets_of(is_quote)
    earlier_in_text = earlier[:-1] - np.repeat(earlier[text_offsets[:-1]], np.diff(text_offsets))
    opens_quotation = is_quote & (earlier_in_text % 2 == 0)
    quotes = np.flatnonzero(opens_quotation[:-1] & may_open[1:] & ~is_spaced[1:])
    may_open[quotes], may_open[quotes + 1] = True, False


def _tokens_after(gap: re.Pattern[str], text: str, starts: Offsets) -> Flags:
    """Return [N] whether each token is the first after a match of `gap`."""
    follows = np.zeros(len(starts) + 1, bool)
    follows[np.searchsorted(starts, [match.end() for match in gap.finditer(text)])] = True
    return follows[:-1]


def unspaced_lengths(words: Column) -> Array:
    """Return [N] how many characters of unspaced scripts each token has."""
    lengths = [len(word) - len(UNSPACED_RUN.sub("", word)) for word in words.values.as_texts()]
    return np.array(lengths, np.int64)[words.codes]


def starts_after_stops(words: Column, is_spaced: Flags, runs_on: Collection[str] = ()) -> Flags:
    """Return [N] whether each token follows the end of a sentence.

    `is_spaced` marks the tokens with a space before them. A stop after a word in `runs_on` ends no sentence,
    unless it is a full-width one.
    """
    values = [value or " " for value in words.values.as_texts()]  # A table may have empty cells.
    is_stop = np.array([not value.strip(STOPS + WIDE_STOPS) for value in values], bool)[words.codes]
    opens = np.zeros(len(is_stop), bool)
    for stop in (1 + np.flatnonzero(is_stop[1:-1])).tolist():
        mark = values[words.codes[stop]]
        after = stop + 1
        while after < len(opens) and not is_spaced[after] and values[words.codes[after]] in CLOSERS:
            after += 1
        if after == len(opens) or is_stop[after]:
            continue
        if mark[-1] in WIDE_STOPS:
            opens[after] = True
            continue
        before, following = values[words.codes[stop - 1]], values[words.codes[after]]
        is_abbreviation = mark == "." and not is_spaced[stop] and _may_be_abbreviation(before, following)
        goes_on = following[0].islower() or following[0].isdigit() or following[0] in ",;:)"
        opens[after] = is_spaced[after] and not (is_abbreviation or goes_on or before in runs_on)
    return opens


def _may_be_abbreviation(word: str, following: str) -> bool:
    """Whether a word before a stop may be an abbreviation, as Dr and J are.

    An acronym such as USA is not one, unless the following word is in capitals too.
    """
    if "." in word or len(word) == 1:
        return True
    is_acronym = word.isupper() and not (following.isupper() and len(following) > 1)
    return len(word) <= LONGEST_ABBREVIATION and word[0].isupper() and not is_acronym


def spans_of(chunks, tokens: Tokens, texts: Sequence[str]) -> list[list[Span]]:
    """Return a model's chunks as spans, in one list for each text that the tokens came from."""
    firsts, afters = tokens.past_marks(np.stack([chunks.firsts, chunks.lasts + 1]))
    owners = (np.searchsorted(tokens.text_offsets, chunks.firsts, side="right") - 1).tolist()
    starts = tokens.starts[np.minimum(firsts, afters - 1)].tolist()
    ends = tokens.ends[afters - 1].tolist()
    probabilities = [None] * len(owners) if chunks.probabilities is None else chunks.probabilities.tolist()
    spans: list[list[Span]] = [[] for _ in texts]
    for k in np.flatnonzero(firsts < afters).tolist():  # The other chunks hold only marks.
        text = texts[owners[k]][starts[k] : ends[k]]
        spans[owners[k]].append(Span(starts[k], ends[k], chunks.types[k], text, probabilities[k]))
    return spans


def words_of(texts: Sequence[str], tokens: Tokens, tagging) -> list[list[str]]:
    """Return each text's words, cutting where the labels start one. A token in no chunk is a word too."""
    chunking = Chunking(tagging.labels.values.as_texts())
    path = tagging.labels.codes
    opens, _ = chunking.boundaries(path, tokens.sentence_offsets)
    cuts = tokens.past_marks(np.flatnonzero(opens | ~chunking.inside[path]))
    firsts = np.unique(cuts[cuts < len(path)])
    starts = tokens.starts[firsts].tolist()
    bounds = np.searchsorted(firsts, tokens.text_offsets).tolist()
    words = []
    for text, (first, end) in zip(texts, itertools.pairwise(bounds), strict=True):
        edges = [0, *starts[first + 1 : end], len(text)]
        words.append(
            [word for start, stop in itertools.pairwise(edges) if (word := text[start:stop].strip())]
        )
    return words
