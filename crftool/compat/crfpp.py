"""CRF++'s Python binding: write `from crftool import CRFPP` in place of `import CRFPP`.

As there, a constructor that fails raises RuntimeError; other calls return False or None, and `what` says why.
"""

import getopt
import re
from collections.abc import Iterator

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Ids
from crftool.base.errors import CrftoolError
from crftool.base.pickles import public
from crftool.corpus.cells import CELL
from crftool.corpus.formats import literal
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.decoding import RAW
from crftool.corpus.text.strings import to_text
from crftool.model.files.catalogue import load_model
from crftool.model.files.crfpp_models import scaled
from crftool.tagging.labeller import Labeller
from crftool.tagging.output.writer import Writer
from crftool.tagging.request import Request
from crftool.tagging.scored import ScoredSentence

VERSION = "0.59"  # of the CRF++ whose place this takes

BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
LONG_OPTIONS = {"--model": "-m", "--nbest": "-n", "--verbose": "-v", "--cost-factor": "-c"}


@public("crftool.CRFPP")
class Model:
    """Any number of taggers can share one."""

    def __init__(self, arguments: str) -> None:
        """The arguments are crf_test's, as in "-m model -v 3 -n2"."""
        try:
            long_names = [f"{name[2:]}=" for name in LONG_OPTIONS]
            pairs, _ = getopt.gnu_getopt(arguments.split(), "m:n:v:c:", long_names)
            given = {LONG_OPTIONS.get(name, name): value for name, value in pairs}
            if "-m" not in given:
                raise CrftoolError("name a model with -m")
            self.nbest, self.vlevel = int(given.get("-n", 0)), int(given.get("-v", 0))
            self.unscaled = load_model(given["-m"], RAW)
            self.cost_factor = float(given.get("-c", 1))
            self.labeller = Labeller(scaled(self.unscaled, self.cost_factor))
            self.labeller.decoder.need_probabilities("CRFPP.Tagger")
        except (getopt.GetoptError, ValueError, OSError, CrftoolError) as error:
            raise RuntimeError(str(error)) from None

    def createTagger(self) -> "Tagger":
        return Tagger(self)

    def getTemplate(self) -> str:
        return "".join(line + "\n" for line in self.unscaled.features.template.texts)

    def what(self) -> str:
        return ""


@public("crftool.CRFPP")
class Tagger:
    """Holds one sentence at a time, so each thread needs its own."""

    def __init__(self, arguments: str | Model) -> None:
        self._failure = ""
        self.set_model(arguments if isinstance(arguments, Model) else Model(arguments))
        self.clear()

    def set_model(self, model: Model) -> bool:
        self._model = model
        self._labeller = model.labeller
        self._cost_factor = model.cost_factor
        self._nbest, self._vlevel = model.nbest, model.vlevel
        return True

    def what(self) -> str:
        """Why the last call that failed did so."""
        return self._failure

    def clear(self) -> bool:
        self._rows: list[list[str]] = []
        self._result: tuple[ScoredSentence, Ids] | None = None
        self._paths: Iterator[Ids] = iter(())
        return True

    def add(self, line: str | bytes) -> bool:
        cells = CELL.findall(line if isinstance(line, str) else to_text(line))
        needed = max(self.xsize(), 1)
        if len(cells) < needed:
            self._failure = f"expected at least {needed} columns, found {len(cells)}"
            return False
        self._rows.append(cells)
        return True

    def parse(self, text: str | bytes | None = None) -> bool | str | None:
        """Tag the rows that were added. Given text instead, return crf_test's output."""
        if text is not None:
            return self._parse_text(text if isinstance(text, str) else to_text(text))
        if not self._rows:
            return True
        try:
            sentence = next(self._labeller.scored(self._sentences()))
        except CrftoolError as error:
            self._failure = str(error)
            return False
        self._result = (sentence, sentence.best_path)
        self._paths = sentence.best_paths(limits.BEST_PATHS)
        return True

    def _parse_text(self, text: str) -> str | None:
        outputs = []
        for sentence in BLANK_LINE.split(text.strip(" \t\r\n")):
            self.clear()
            if not all(map(self.add, filter(CELL.search, sentence.split("\n")))) or not self.parse():
                return None
            outputs.append(self.toString())
        return "".join(outputs)

    def toString(self) -> str:
        """crf_test's output for the rows that were added."""
        writer = Writer(self._labeller, Request(self._vlevel, min(self._nbest, limits.BEST_PATHS)))
        return to_text(b"".join(writer.render(self._sentences()))) if self._rows else ""

    def _sentences(self) -> Sentences:
        return literal.of_rows(self._rows)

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
        return len(self._labeller.model.labels)

    def dsize(self) -> int:
        """How many weights the model has."""
        return self._labeller.model.weight_count

    def x(self, i: int, j: int) -> str:
        return self._rows[i][j]

    def y(self, i: int) -> int:
        return int(self._parsed()[1][i])

    result = y

    def answer(self, i: int) -> int:
        """CRF++ reads gold labels only in training, and gives 0 for every token that it tags."""
        return [0 for _ in self._rows][i]

    def y2(self, i: int) -> str:
        return self.yname(self.y(i))

    def yname(self, j: int) -> str:
        return self._labeller.model.labels.outputs[j]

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

    def next_transition_cost(self, i: int, j: int, k: int) -> float:
        """From label j at token i to label k at the next."""
        return float(self._parsed()[0].edges[i + 1, j, k])

    def prev_transition_cost(self, i: int, j: int, k: int) -> float:
        """To label j at token i from label k at the one before."""
        return float(self._parsed()[0].edges[i, k, j])

    def best_cost(self, i: int, j: int) -> float:
        """The score of the best path up to label j at token i."""
        sentence = self._parsed()[0]
        best = sentence.nodes[0].astype(np.float64)
        for t in range(1, i + 1):
            best = (best[:, None] + sentence.edges[t]).max(axis=0) + sentence.nodes[t]
        return float(best[j])

    def cost_factor(self) -> float:
        return self._cost_factor

    def set_cost_factor(self, factor: float) -> None:
        if factor > 0:
            self._labeller = Labeller(scaled(self._model.unscaled, factor))
            self._cost_factor = factor

    def vlevel(self) -> int:
        return self._vlevel

    def set_vlevel(self, level: int) -> None:
        self._vlevel = level

    def nbest(self) -> int:
        return self._nbest

    def set_nbest(self, count: int) -> None:
        self._nbest = count
