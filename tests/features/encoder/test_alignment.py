"""Words become sub-words, and sub-words windows, with nothing lost."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crftool.base.arrays import offsets_of
from crftool.features.encoder.alignment import SubWords


def letters(words):
    return [list(map(ord, word)) for word in words]


def test_each_word_has_its_first_and_last_sub_word():
    words = ["a", "cat", "<" + "x" * 500 + ">", "a"]
    sub_words = SubWords.of(words, np.array([0, 3, 4]), letters)
    assert ["".join(map(chr, ids)) for ids in sub_words.ids[sub_words.word_ends]] == ["aa", "ct", "<>", "aa"]
    assert sub_words.sentence_offsets.tolist() == [0, 20, 21]


@given(st.lists(st.integers(0, 200), min_size=1, max_size=5), st.integers(1, 40))
def test_windows_use_each_sub_word_once_and_with_context(lengths, capacity):
    offsets = offsets_of(np.array(lengths))
    windows = list(SubWords.of(["a"] * sum(lengths), offsets, letters).windows(capacity))
    places = range(sum(lengths))
    assert [place for window in windows for place in places[window.used]] == list(places)
    for window in windows:
        read, used = window
        ((first, last),) = [(a, b) for a, b in itertools.pairwise(offsets) if a <= used.start < b]
        assert places[read][window.used_within] == places[used]
        assert len(places[read]) == min(capacity, last - first)
        assert first <= read.start <= max(first, used.start - capacity // 8)
        assert last >= read.stop >= min(last, used.stop + capacity // 8)
