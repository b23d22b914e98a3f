import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crftool.corpus.strings import StringSet
from crftool.features.dicts import dataset_of, encode_tokens

NAMES = st.sampled_from(["a", "b", "a:b", "", "é", "nul\0", b"a"])
VALUES = st.one_of(NAMES, st.booleans(), st.sampled_from([0, 1, 2, -0.5, np.float32(3)]), st.lists(NAMES))
TOKENS = st.one_of(
    st.lists(NAMES), st.dictionaries(NAMES, st.one_of(VALUES, st.dictionaries(NAMES, VALUES)), max_size=4)
)


def totals(bags, attributes):
    """[tokens, attributes]"""
    table = np.zeros((len(bags.starts) - 1, len(attributes)))
    tokens = np.repeat(np.arange(len(table)), np.diff(bags.starts))
    np.add.at(table, (tokens, bags.ids), bags.values if len(bags.values) else 1)
    return table


@given(st.lists(TOKENS, min_size=1, max_size=4), st.lists(TOKENS, min_size=1, max_size=4))
def test_the_short_way_for_a_few_tokens_gives_what_the_general_one_does(learned, tagged):
    attributes = StringSet()
    dataset_of([learned], attributes, add=True)
    for tokens in (learned, tagged):
        short = dataset_of([tokens], attributes, add=False).nodes
        general = encode_tokens(tokens, attributes, add=False)
        assert (totals(short, attributes) == totals(general, attributes)).all()
