"""Labels that are given, around which the others are chosen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crftool.arrays import Ids
from crftool.errors import InputError
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.labels.label_set import LabelSet
from crftool.safe_text import quoted
from crftool.text.column import Column

ALIEN = -2


class Constraints(NamedTuple):
    known: Ids  # [N] each token's number among the user's labels, or UNKNOWN
    blank: str | None  # how the user writes an unknown one
    error: Callable[[str, int], InputError]  # from a cause and a token

    @classmethod
    def of(
        cls, given: Column, labels: LabelSet, blank: str | None, error: Callable[[str, int], InputError]
    ) -> "Constraints":
        """An empty label is unknown too."""
        known = given.numbered({**labels.numbers, blank or "": UNKNOWN, "": UNKNOWN}, ALIEN)
        if len(tokens := np.flatnonzero(known == ALIEN)):
            cause = f"the model has no label {quoted(given[tokens[0]])}; write {blank} where it is unknown"
            raise error(cause, int(tokens[0]))
        return cls(known, blank, error)

    def contradiction(self, labels: LabelSet, token: int) -> InputError:
        cause = f"no sequence that {labels.scheme} allows has the labels given up to here"
        return self.error(f"{cause}; change one, or make it {self.blank}", token)
