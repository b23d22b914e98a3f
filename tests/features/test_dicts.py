from collections import Counter, OrderedDict
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftool.corpus.attributes import flat, spell
from crftool.corpus.text.strings import Strings

NAMES = st.sampled_from(["a", "b", "a:b", "", "é", "long" * 20, "\ud83d"])
NUMBERS = st.one_of(st.booleans(), st.integers(-(2**31), 2**31 - 1), st.floats(-1e9, 1e9))
ODD_NAMES = st.sampled_from(["nul\0tail", b"\xff", np.str_("a")])
ODD_NUMBERS = st.sampled_from([np.float32(3), np.True_, 2**40, Decimal("0.5")])


def tokens_of(names, numbers):
    leaves = st.one_of(names, numbers, st.lists(names), st.tuples(names))
    values = st.recursive(leaves, lambda inner: st.dictionaries(names, inner, max_size=3), max_leaves=8)
    return st.lists(st.one_of(st.lists(names), st.dictionaries(names, values, max_size=4)), max_size=4)


def spelled_out(tokens):
    text, bounds, values, starts = spell(tokens)
    names, totals = Strings(text, bounds).as_bytes(), [Counter() for _ in tokens]
    for total, (first, last) in zip(totals, pairwise(starts), strict=True):
        for k in range(first, last):
            total[names[k]] += float(values[k])
    return list(map(dict, totals))


@given(st.one_of(tokens_of(NAMES, NUMBERS), tokens_of(NAMES | ODD_NAMES, NUMBERS | ODD_NUMBERS)))
def test_the_kernel_spells_what_python_does(either_way, tokens):
    assert spelled_out(tokens) == [pytest.approx(flat(token), rel=1e-6, abs=1e-30) for token in tokens]


def test_plain_tokens_never_take_the_slow_way(monkeypatch):
    monkeypatch.setattr("crftool.corpus.attributes.flat", None)
    tokens = [{"a": "b", "c": {"d": -2, "e": ["f"], "g": {}}, "h": False, "i": -0.25}, ("j", "j"), {}]
    assert spelled_out(tokens) == [{b"a:b": 1, b"c:d": -2, b"c:e:f": 1, b"h": 0, b"i": -0.25}, {b"j": 2}, {}]


def test_other_containers_and_any_depth():
    deep = "end"
    for _ in range(20):
        deep = {"k": deep}
    tokens = [OrderedDict(a={"y", "x"}), {"p": 1}.keys(), deep]
    assert spelled_out(tokens) == [{b"a:x": 1, b"a:y": 1}, {b"p": 1}, {b"k:" * 20 + b"end": 1}]
