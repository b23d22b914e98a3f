from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.corpus.sentences import Sentences
from crftool.features.feature_map import FeatureMap
from crftool.features.template import EDGE, NODE, Template

import reference

CELLS = st.sampled_from(["a", "b", "a/b", "/", "_B-1", "\u3000", "long" * 25, "", "0"])
CORPORA = st.lists(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), min_size=1, max_size=8)
MACROS = st.builds(
    "%x[{}{},{}]".format, st.sampled_from(["", "", "@"]), st.integers(-10, 10), st.integers(0, 1)
)
LINES = st.builds(
    lambda name, macros, glue: name + glue.join(macros),
    st.sampled_from(["U", "U0", "U0:", "B", "B0:"]),
    st.lists(MACROS, max_size=3),
    st.sampled_from(["/", "", " "]),
)


def by_strings(template, corpus, kind):
    return [
        [reference.expand(line, rows, t) for line in template.of_kind(kind) if t or kind == NODE]
        for rows in corpus
        for t in range(len(rows))
    ]


def by_kernels(features, data, kind):
    names, rows = features.attributes(kind).strings.as_texts(), data.nodes if kind == NODE else data.edges
    if kind == EDGE and data.shared_edges:
        return [[] if t in data.offsets else [names[a] for a in rows.ids] for t in range(data.tokens)]
    return [[names[a] for a in rows.ids[rows.starts[t] : rows.starts[t + 1]]] for t in range(data.tokens)]


@settings(max_examples=200)
@given(st.lists(LINES, min_size=1, max_size=5), CORPORA, CORPORA, st.integers(1, 3))
def test_expansion_equals_building_every_string(either_way, lines, corpus, other, min_count):
    template = Template.of(list(enumerate(lines, 1)), "template")
    features, data, _ = FeatureMap(template).extended(Sentences.of(corpus), min_count)
    for kind in (NODE, EDGE):
        counts = Counter(name for token in by_strings(template, corpus, kind) for name in token)
        kept = {name for name, count in counts.items() if count >= min_count}
        assert sorted(features.attributes(kind).strings.as_texts()) == sorted(kept)
        for rows, encoded in ((corpus, data), (other, features.encode(Sentences.of(other)))):
            expected = [
                [name for name in token if name in kept] for token in by_strings(template, rows, kind)
            ]
            assert by_kernels(features, encoded, kind) == expected
