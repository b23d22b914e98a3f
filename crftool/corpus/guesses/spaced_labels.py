"""Whether the extra cells of some rows are the rest of a label that holds a space, such as B-Full Name."""

import numpy as np

from crftool.corpus.cells import Cells
from crftool.labels.chunks import OUTSIDE, Spelling

LABEL_STUDIO_COLUMN = "-X-"  # follows the word in Label Studio's CoNLL export, whose labels often have spaces


def with_spaced_labels(cells: Cells, width: int) -> Cells:
    """Return the rows with such labels joined if every wider row has one, and otherwise as they are.

    A stray cell after a label looks the same. But that label also occurs without it, and only once with it.
    """
    is_wider = cells.widths > width
    if width < 2 or cells.widths.min(initial=width) < width or not is_wider.any():
        return cells
    first_words = cells.ragged_column(width - 1)
    opens_label = first_words.where(_opens_label)
    if not opens_label[is_wider].all():
        return cells
    joined = cells.with_last_joined(width)
    labels = joined.ragged_column(-1)
    if labels.where(lambda label: "\t" in label or any(map(_is_label, label.split()[1:]))).any():
        return cells
    if cells.ragged_column(1).where(LABEL_STUDIO_COLUMN.__eq__).all():
        return joined
    occurs_alone = np.isin(first_words.codes, first_words.codes[~is_wider])
    recurs = labels.counts()[labels.codes] > 1
    return joined if (recurs | ~occurs_alone)[is_wider].all() and recurs[is_wider].any() else cells


def _opens_label(word: str) -> bool:
    parts = Spelling().split(word)
    return bool(parts and parts.kind)


def _is_label(word: str) -> bool:
    return word == OUTSIDE or _opens_label(word)
