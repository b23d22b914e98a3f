"""The Tagger of CRF++'s Python binding: write `from crftool import CRFPP` in place of `import CRFPP`.

As there, failures are RuntimeErrors.
"""

import getopt
import re
from collections.abc import Iterator
from dataclasses import replace

from crftool import limits
from crftool.arrays import Ids
from crftool.corpus.layout import Layout
from crftool.corpus.reading import LITERAL
from crftool.corpus.sentences import Sentences
from crftool.corpus.strings import to_text
from crftool.corpus.text import RAW
from crftool.errors import CrftoolError
from crftool.formats.catalogue import load_model
from crftool.formats.crfpp_models import scaled
from crftool.tagging.labeller import Labeller
from crftool.tagging.output import Request, Writer
from crftool.tagging.sentence import ScoredSentence

CELL = re.compile(r"[^ \t\r\n]+")
BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
LONG_OPTIONS = {"--model": "-m", "--nbest": "-n", "--verbose": "-v", "--cost-factor": "-c"}


class Tagger:
    """Holds one sentence at a time, so each thread needs its own."""

    def __init__(self, arguments: str) -> None:
        """The arguments are crf_test's, as in "-m model -v 3 -n2"."""
        try:
            pairs, _ = getopt.gnu_getopt(
                arguments.split(), "m:n:v:c:", [f"{name[2:]}=" for name in LONG_OPTIONS]
            )
            given = {LONG_OPTIONS.get(name, name): value for name, value in pairs}
            if "-m" not in given:
                raise CrftoolError("name a model with -m")
            self._nbest, self._vlevel = int(given.get("-n", 0)), int(given.get("-v", 0))
            self._labeller = Labeller(scaled(load_model(given["-m"], RAW), float(given.get("-c", 1))))
            self._labeller.need_probabilities("CRFPP.Tagger")
        except (getopt.GetoptError, ValueError, OSError, CrftoolError) as error:
            raise RuntimeError(str(error)) from None
        self._labels = self._labeller.model.labels
        self.clear()

    def clear(self) -> bool:
        self._rows: list[list[str]] = []
        self._result: tuple[ScoredSentence, Ids] | None = None
        self._paths: Iterator[Ids] = iter(())
        return True

    def add(self, line: str | bytes) -> bool:
        cells = CELL.findall(line if isinstance(line, str) else to_text(line))
        if len(cells) < max(self.xsize(), 1):
            raise RuntimeError(f"expected at least {max(self.xsize(), 1)} columns, found {len(cells)}")
        self._rows.append(cells)
        return True

    def parse(self, text: str | None = None) -> bool | str:
        """Tag the rows that were added. Given text instead, return crf_test's output."""
        if text is not None:
            self.clear()
            first, *others = BLANK_LINE.split(text.strip(" \t\r\n"))
            if others:
                return "".join(str(self.parse(sentence)) for sentence in (first, *others))
            for line in filter(CELL.search, first.split("\n")):
                self.add(line)
        if not self._rows:
            return True if text is None else ""
        width = min(map(len, self._rows))
        sentences = Sentences.of([[row[:width] for row in self._rows]])
        sentences = replace(sentences, layout=Layout(LITERAL, width))
        try:
            sentence = next(self._labeller.scored(sentences))
            self._result, self._paths = (sentence, sentence.best_path), sentence.best_paths(limits.BEST_PATHS)
            if text is None:
                return True
            return to_text(
                b"".join(Writer(self._labeller, Request(self._vlevel, self._nbest)).render(sentences))
            )
        except CrftoolError as error:
            raise RuntimeError(str(error)) from None

    def next(self) -> bool:
        """Move to the next of the best paths; the first call gives the best."""
        path = next(self._paths, None)
        if path is not None:
            self._result = self._parsed()[0], path
        return path is not None

    def _parsed(self) -> tuple[ScoredSentence, Ids]:
        if not self._result:
            raise RuntimeError("add rows and call parse() first")
        return self._result

    def size(self) -> int:
        return len(self._rows)

    def empty(self) -> bool:
        return not self._rows

    def xsize(self) -> int:
        return self._labeller.model.features.template.columns_needed

    def ysize(self) -> int:
        return len(self._labels)

    def x(self, i: int, j: int) -> str:
        return self._rows[i][j]

    def y(self, i: int) -> int:
        return int(self._parsed()[1][i])

    result = y

    def y2(self, i: int) -> str:
        return self.yname(self.y(i))

    def yname(self, j: int) -> str:
        return self._labels.outputs[j]

    def prob(self, i: int | None = None, j: int | None = None) -> float:
        """Of the path; of its label at token i; or of label j there."""
        sentence, path = self._parsed()
        if i is None:
            return sentence.probability(path)
        return float(sentence.state_marginals[i, path[i] if j is None else j])

    def alpha(self, i: int, j: int) -> float:
        return float(self._parsed()[0].tables[0][i, j])

    def beta(self, i: int, j: int) -> float:
        """As in CRF++, it includes the token's own score."""
        return float(self._parsed()[0].tables[1][i, j]) + self.emission_cost(i, j)

    def Z(self) -> float:
        """The logarithm of the partition function."""
        return self._parsed()[0].tables[2]

    def emission_cost(self, i: int, j: int) -> float:
        return float(self._parsed()[0].nodes[i, j])

    def vlevel(self) -> int:
        return self._vlevel

    def set_vlevel(self, level: int) -> None:
        self._vlevel = level

    def nbest(self) -> int:
        return self._nbest

    def set_nbest(self, count: int) -> None:
        self._nbest = count
