"""A stand-in for CRF++'s Python binding: write `from crftool import CRFPP` in place of `import CRFPP`.

As in CRF++, a constructor that fails raises RuntimeError. Other calls return False or None, and `what` says
why.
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

VERSION = "0.59"  # the version of CRF++ that this stands in for

BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
LONG_OPTIONS = {"--model": "-m", "--nbest": "-n", "--verbose": "-v", "--cost-factor": "-c"}


@public("crftool.CRFPP")
class Model:
    """A loaded model with crf_test's options. Any number of taggers can share one."""

    def __init__(self, arguments: str) -> None:
        """Load the model that crf_test's arguments name, as in "-m model -v 3 -n2"."""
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
    """A tagger that holds one sentence at a time, so each thread needs its own."""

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
        """Return the cause of the last failure."""
        return self._failure

    def clear(self) -> bool:
        self._rows: list[list[str]] = []
        self._result: tuple[ScoredSentence, Ids] | None = None
        self._paths: Iterator[Ids] = iter(())
        return True

    def add(self, line: str | bytes) -> bool:
        """Add a token's row, given as a line of columns."""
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
            lines = filter(CELL.search, sentence.split("\n"))
            if not all(map(self.add, lines)) or not self.parse():
                return None
            outputs.append(self.toString())
        return "".join(outputs)

    def toString(self) -> str:
        """Return crf_test's output for the rows that were added."""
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
        """Return the scored sentence and its current path."""
        if not self._result:
            raise RuntimeError("add rows and call parse() first")
        return self._result

    def size(self) -> int:
        return len(self._rows)

    def empty(self) -> bool:
        return not self._rows

    def xsize(self) -> int:
        """Return how many columns the template needs."""
        return self._labeller.model.features.template.columns_needed

    def ysize(self) -> int:
        """Return how many labels the model has."""
        return len(self._labeller.model.labels)

    def dsize(self) -> int:
        """Return how many weights the model has."""
        return self._labeller.model.weight_count

    def x(self, i: int, j: int) -> str:
        """Return column j of token i."""
        return self._rows[i][j]

    def y(self, i: int) -> int:
        """Return the number of token i's label on the current path."""
        return int(self._parsed()[1][i])

    result = y

    def answer(self, i: int) -> int:
        """Return 0 as token i's gold label. CRF++ does too, since it reads gold labels only in training."""
        return [0 for _ in self._rows][i]  # Indexing checks that the token exists.

    def y2(self, i: int) -> str:
        """Return the name of token i's label on the current path."""
        return self.yname(self.y(i))

    def yname(self, j: int) -> str:
        return self._labeller.model.labels.outputs[j]

    def prob(self, i: int | None = None, j: int | None = None) -> float:
        """Return the probability of the current path, of its label at token i, or of label j at token i."""
        sentence, path = self._parsed()
        if i is None:
            return sentence.probability(path)
        return float(sentence.state_marginals[i, path[i] if j is None else j])

    def alpha(self, i: int, j: int) -> float:
        """Return the forward log score of label j at token i."""
        return float(self._parsed()[0].tables[0][i, j])

    def beta(self, i: int, j: int) -> float:
        """Return the backward log score of label j at token i. As in CRF++, it includes the token's own."""
        return float(self._parsed()[0].tables[1][i, j]) + self.emission_cost(i, j)

    def Z(self) -> float:
        """Return the logarithm of the partition function."""
        return self._parsed()[0].tables[2]

    def emission_cost(self, i: int, j: int) -> float:
        """Return the score of label j at token i. What CRF++ calls a cost is better when it is higher."""
        return float(self._parsed()[0].nodes[i, j])

    def next_transition_cost(self, i: int, j: int, k: int) -> float:
        """Return the score of going from label j at token i to label k at the next token."""
        return float(self._parsed()[0].edges[i + 1, j, k])

    def prev_transition_cost(self, i: int, j: int, k: int) -> float:
        """Return the score of coming to label j at token i from label k at the token before."""
        return float(self._parsed()[0].edges[i, k, j])

    def best_cost(self, i: int, j: int) -> float:
        """Return the score of the best path up to label j at token i."""
        sentence = self._parsed()[0]
        best = sentence.nodes[0].astype(np.float64)
        for t in range(1, i + 1):
            best = (best[:, None] + sentence.edges[t]).max(axis=0) + sentence.nodes[t]
        return float(best[j])

    def cost_factor(self) -> float:
        return self._cost_factor

    def set_cost_factor(self, factor: float) -> None:
        """Scale the model's original weights by this factor. One that is not positive is ignored."""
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
