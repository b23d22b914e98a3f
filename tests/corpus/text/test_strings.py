import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crftool.corpus.text.strings import Strings, StringSet

ITEMS = st.lists(st.binary(max_size=20) | st.sampled_from([b"", b"\0", b"a" * 8, b"a" * 9, b"a" * 16]))


@given(ITEMS, ITEMS)
def test_a_set_numbers_strings_as_a_dict_does(added, asked):
    numbers, known = {}, StringSet()
    assert known.add(Strings.of_bytes(added)).tolist() == [numbers.setdefault(x, len(numbers)) for x in added]
    copy = pickle.loads(pickle.dumps(known))
    assert copy.numbers(Strings.of_bytes(asked)).tolist() == [numbers.get(x, -1) for x in asked]
    assert copy.strings.as_bytes() == list(numbers)


def test_a_set_grows_and_tells_apart_strings_with_one_hash():
    items = [b"%d" % n for n in range(300_000)] + [b"x" * 5_000_000]  # about 20 pairs share their 31 bits
    known = StringSet()
    assert (known.add(Strings.of_bytes(items + items)) == np.tile(np.arange(len(items)), 2)).all()


def test_take_puts_endings_in_rotation():
    assert Strings.of(["a", "", "ccc"]).take(np.array([2, 1, 0]), b"\t\n").as_texts() == [
        "ccc\t",
        "\n",
        "a\t",
    ]
