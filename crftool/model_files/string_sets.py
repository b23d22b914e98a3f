"""Sets of strings in an archive, with their index, so that they are used where they lie."""

import numpy as np

from crftool.arrays import Array, Offsets
from crftool.kernels.text.strings import NUMBER_BITS, SLACK
from crftool.model_files.archive import Archive
from crftool.model_files.checks import are_offsets, require
from crftool.text.strings import Strings, StringSet


def strings_arrays(strings: Strings, folder: str) -> dict[str, Array]:
    return {f"{folder}/text": np.pad(strings.content, (0, SLACK)), f"{folder}/bounds": strings.bounds}


def string_set_arrays(known: StringSet, folder: str) -> dict[str, Array]:
    return strings_arrays(known.strings, folder) | {f"{folder}/slots": known.index.slots}


def read_strings(archive: Archive, folder: str) -> Strings:
    return checked_strings(archive.array(f"{folder}/text", "u1"), archive.array(f"{folder}/bounds", "<i8"))


def read_string_set(archive: Archive, folder: str) -> StringSet:
    strings = read_strings(archive, folder)
    slots = archive.array(f"{folder}/slots", "<i8")
    numbers = slots.view("<u4")[::2]  # each one more than a string's, or 0
    has_an_end = np.count_nonzero(slots) == np.count_nonzero(numbers) == len(strings) < len(slots)
    require(has_an_end and numbers.max() <= len(strings) < NUMBER_BITS >> 1, "its index is broken")
    return StringSet.indexed(strings, slots)


def checked_strings(text: Array, bounds: Offsets) -> Strings:
    require(are_offsets(bounds, len(text) - SLACK), "its strings' lengths do not add up")
    return Strings(text, bounds)
