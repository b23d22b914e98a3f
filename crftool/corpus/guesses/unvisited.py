"""Finding the records that have no spans because nobody looked at them.

doccano and brat export a text that nobody visited just as they do one that holds no entity. The texts tell
them apart. Some words, here called *names*, occur in the annotated records only within spans. An unvisited
text has names about as often as an annotated one, and a text that really holds no entity seldom has any.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from crftool.base.errors import InputError
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Document, Status
from crftool.corpus.text.characters import UNSPACED

# In scripts without spaces, each pair of neighbouring characters stands for a word.
WORD = re.compile(f"(?=([{UNSPACED}]{{2}}))|([^\\W{UNSPACED}]+)")
SAMPLE_CHARACTERS = 1 << 20  # The names are learned from about this much annotated text.
# On 150 samples of 16 fully annotated corpora, these cut-offs left out no record and asked no question.
CERTAIN_LOG_ODDS = math.log(1e6)  # Above these log odds, records count as unvisited.
LIKELY_LOG_ODDS = math.log(1e3)  # Above these, the user is asked.
LEAST_RATE_RATIO = 1.5  # Names tell nothing unless they are this many times as frequent in unvisited text.
# The next three are ratios of records without spans to annotated ones. People add texts that have names and
# no spans on purpose, as negative examples. Below the first ratio, suspects are kept as such examples; from
# the second, they are left out; and in between, the user is asked.
FEW_NEGATIVES, MORE_THAN_NEGATIVES = 0.05, 0.5
HARMLESS_SHARE = 0.2  # Where the evidence is weaker, fewer records than this are not worth a question.
HAVE_NAMES = "{:,} records have no spans, and yet have words that the others mark"

Word = tuple[str, str]  # the two groups of a match of WORD, of which one is empty


@dataclass
class _Run:
    """A run of consecutive records without spans."""

    numbers: range
    place: Place
    characters: int = 0
    names: int = 0  # how often names occur in them


class _Names:
    """The names of one half of some annotated records, and how often the other half has them."""

    def __init__(self, annotated: list[Document]) -> None:
        half = len(annotated) // 2
        inside, outside = _words_of(annotated[:half])
        self._names = set(inside) - set(outside)
        inside, outside = _words_of(annotated[half:])
        characters = sum(len(each.text) for each in annotated[half:]) + 1
        # Rates are per character. Adding one keeps a small sample from ruling anything out.
        self._rate_if_visited = (self._count(outside) + 1) / characters
        self._rate_if_unvisited = self._rate_if_visited + self._count(inside) / characters

    def _count(self, words: Iterable[Word]) -> int:
        return sum(map(self._names.__contains__, words))

    def count_in(self, text: str) -> int:
        return self._count(WORD.findall(text))

    def log_odds_of_unvisited(self, names: int, characters: int) -> float:
        """Return the log-likelihood ratio for text with so many names, whose count is a Poisson variable."""
        ratio = self._rate_if_unvisited / self._rate_if_visited
        if ratio < LEAST_RATE_RATIO:
            return 0.0
        return names * math.log(ratio) - (self._rate_if_unvisited - self._rate_if_visited) * characters


def _words_of(documents: list[Document]) -> tuple[list[Word], list[Word]]:
    """Return the words within the spans, and those between them."""
    inside, outside = [], []
    for document in documents:
        done = 0
        for span in sorted(document.spans, key=lambda span: span.start):
            outside += WORD.findall(document.text[done : span.start])
            inside += WORD.findall(document.text[span.start : span.end])
            done = max(done, span.end)
        outside += WORD.findall(document.text[done:])
    return inside, outside


def may_be_unvisited(document: Document) -> bool:
    """Whether a record has no spans, and nothing to say that anybody has worked on it."""
    return not document.spans and document.status is Status.UNSTATED


def unvisited_records(documents: Iterable[Document]) -> set[int]:
    """Return the numbers of the records that nobody visited, or raise an InputError that asks the user.

    The documents are gone through twice.
    """
    sample: list[Document] = []
    total = empty = characters = 0
    for document in documents:
        total += 1
        empty += may_be_unvisited(document)
        if document.spans and not document.is_partial and characters < SAMPLE_CHARACTERS:
            sample.append(document)
            characters += len(document.text)
    if not (empty and sample):
        return set()

    names = _Names(sample)
    annotated = total - empty
    suspects: list[_Run] = []
    others: list[_Run] = []
    for run in _runs(documents, names):
        is_suspect = names.log_odds_of_unvisited(run.names, run.characters) > CERTAIN_LOG_ODDS
        (suspects if is_suspect else others).append(run)
    unvisited = {number for run in suspects for number in run.numbers}
    _check_are_plausible(others, names, annotated)
    if len(unvisited) >= MORE_THAN_NEGATIVES * annotated:
        return unvisited
    if len(unvisited) >= FEW_NEGATIVES * annotated:
        raise _question(suspects[0].place, HAVE_NAMES.format(len(unvisited)))
    return set()


def _runs(documents: Iterable[Document], names: _Names) -> Iterator[_Run]:
    """Yield each run of records that may be unvisited, with its counts of characters and names."""
    for is_empty, members in groupby(enumerate(documents), key=lambda each: may_be_unvisited(each[1])):
        if not is_empty:
            continue
        run = None
        for number, document in members:
            run = run or _Run(range(number, number), document.place)
            run.numbers = range(run.numbers.start, number + 1)
            run.characters += len(document.text)
            run.names += names.count_in(document.text)
        assert run
        yield run


def _check_are_plausible(runs: list[_Run], names: _Names, annotated: int) -> None:
    """Ask about records that would be learned as holding no entity, if there is reason to doubt them."""
    empty = sum(len(run.numbers) for run in runs)
    if empty < HARMLESS_SHARE * annotated:
        return
    count, characters = sum(run.names for run in runs), sum(run.characters for run in runs)
    if names.log_odds_of_unvisited(count, characters) > LIKELY_LOG_ODDS:
        raise _question(max(runs, key=lambda run: run.names).place, HAVE_NAMES.format(empty))

    longest = max(runs, key=lambda run: len(run.numbers))
    length = len(longest.numbers)
    # A run can start after any annotated record, and goes on at the rate of empty records elsewhere.
    # That rate has add-one smoothing.
    rate_elsewhere = (empty - length + 1) / (empty - length + annotated + 2)
    log_chance = math.log(annotated) + length * math.log(rate_elsewhere)
    if length >= HARMLESS_SHARE * annotated and log_chance < -CERTAIN_LOG_ODDS:
        raise _question(longest.place, f"{length:,} records in a row have no spans, unlike those around them")


def _question(place: Place, cause: str) -> InputError:
    """Return the error that asks the user what records without spans mean."""
    return place.error(
        f"{cause}; if nobody has annotated them yet, use --unlabelled skip, and if they hold no entity,"
        " --unlabelled outside"
    )
