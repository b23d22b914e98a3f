"""Small models, and the labels and attributes that Wapiti 1.5 gives with them."""

import pytest

import crftool
from crftool.corpus.sentences import Sentences
from crftool.features.feature_map import FeatureMap
from crftool.features.template import WAPITI, Template

from support import CASES, write


@pytest.mark.parametrize("name", ["wapiti-decimal", "wapiti-me"])
def test_wapitis_labels(cli, name):
    model = CASES / f"other/{name}.model"
    cli.ok("convert", model, "native")
    for path in (model, "native"):
        tagged = cli.ok("tag", "-m", path, CASES / "same/clean.txt").text
        assert tagged.split() == model.with_suffix(".out").read_text().split()


def model_of(pattern, attribute, weights):
    """Labels A and B, and one attribute."""
    strings = [f"{len(text)}:{text}," for text in (pattern, attribute)]
    lines = ["#mdl#2#2", "#rdr#1/0/0", strings[0], "#qrk#2", "1:A,", "1:B,", "#qrk#1", strings[1]]
    return write("model.crf", "\n".join([*lines, f"0={weights[0]}", f"1={weights[1]}", ""]))


@pytest.mark.parametrize(
    ("weights", "label"), [(("0.5", "0x1.cp-2"), "A"), (("10", "0x0bp0"), "B"), (("1e-1", "1"), "B")]
)
def test_a_weight_is_hexadecimal_only_after_0x(cli, weights, label):
    model_of("u:%x[0,0]", "u:w", weights)
    assert cli.ok("tag", stdin=b"w\n").text == f"w\t{label}\n\n"


@pytest.mark.parametrize(
    ("pattern", "word", "attribute"),
    [
        (r'u:%m[0,0,"^a?ab"]/x', "abcd", "u:abc/x"),
        (r'u:%m[0,0,"^a?ab"]/x', "ab", "u:ab"),
        (r'u:%m[0,0,"\d?\d\d"]/x', "a12bc", "u:12bc/x"),
        (r'u:%m[0,0,"^.?.?.?"]/x', "abcd", "u:abc/x"),
    ],
)
def test_a_match_is_as_long_as_wapiti_counts_it(cli, pattern, word, attribute):
    features, _, _ = FeatureMap(Template.of([(1, pattern)], "model", WAPITI)).extended(
        Sentences.of([[word]]), 1
    )
    assert features.nodes.strings.as_texts() == [attribute]
    model_of(pattern, attribute, ("1", "2"))
    assert crftool.load("model.crf").tag([word]) == ["B"]
    assert cli.ok("tag", stdin=word.encode()).text == f"{word}\tB\n\n"
