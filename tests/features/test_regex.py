import re
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftool
from crftool.base.errors import CrftoolError
from crftool.features import regex
from crftool.features.regex import Regex
from crftool.features.template import Template

from support import write

ATOMS = ["a", "b", "A", ".", r"\d", r"\W", "[ab]", "[^a]", "^", "$", r"\b", r"\B", "(?<=a)", "(?<!b.)", ""]
REPEATS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}?"]
GROUPS = ["(", "(?:", "(?i:", "(?=", "(?!"]
if sys.version_info >= (3, 11, 5):  # Before that, `re` lacked these or got them wrong.
    REPEATS += ["*+", "{1,2}+"]
    GROUPS += ["(?>"]

patterns = st.recursive(
    st.sampled_from(ATOMS),
    lambda parts: st.one_of(
        st.lists(parts, min_size=2, max_size=4).map("".join),
        st.builds("(?:{}|{})".format, parts, parts),
        st.builds("(?:{}){}".format, parts, st.sampled_from(REPEATS)),
        st.builds("{}{})".format, st.sampled_from(GROUPS), parts),
    ),
    max_leaves=10,
)


@settings(max_examples=1500)
@given(patterns, st.lists(st.text("abA1 ", max_size=8), min_size=3, max_size=3), st.sampled_from([0, 2000]))
def test_a_search_finds_what_re_finds(pattern, texts, most_paths):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(regex, "MOST_PATHS", most_paths or 0.5)
        try:
            ours = Regex(pattern)
        except ValueError as error:
            assert "can match nothing" in str(error)
            return
    assert [ours.search(x) for x in texts] == [(found := re.search(pattern, x)) and found[0] for x in texts]


@pytest.mark.parametrize(
    "pattern", ["(a+)+b", "(a|aa)*b", "(?:a|a){60}b", "a*" * 40 + "b", "(?=(a+)+b)", "a?" * 60 + "a{60}b"]
)
@pytest.mark.parametrize("length", [31, 64, 100_000])
def test_a_pattern_that_would_hang_re_is_answered(pattern, length):
    assert Regex(pattern).search("a" * length) is None


def test_only_the_start_of_a_very_long_cell_is_read():
    assert Regex("b+").search("a" * 999 + "bbb") == "b"


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a", "malformed regular expression: missing"),
        (r"(a)\1", "a reference to a group"),
        ("(a*)*", "can match nothing"),
        ("(?:a{999}){999}", "5,000 characters in all"),
        ("a{99999999999}", "malformed"),
        ("(" * 2000 + ")" * 2000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_bad_pattern_is_refused_in_a_model_as_in_a_template(pattern, cause):
    with pytest.raises(CrftoolError, match=f"model:1: position 3: .*{cause}"):
        Template.of([(1, f'U:%re[0,0,"{pattern}"]')], "model")


def test_the_limit_is_on_all_of_a_templates_expressions():
    lines = [(k, f'U{k}:%re[0,0,"{k}a{{900}}"]') for k in range(1, 9)]
    with pytest.raises(CrftoolError, match=r"model:6: .*5,000 characters in all"):
        Template.of(lines, "model")


def test_a_regular_expression_travels_in_the_model_and_finds_new_words(cli):
    write("train", "take O\n5mg B-DOSE\nnow O\n\n12ml B-DOSE\nmg O\n5km O\n\n" * 3)
    cli.ok("learn", "-c", "train", "-t", write("t", 'U:%re[0,0,"^[0-9]+(mg|ml)$"]  # a dose\nB\n'))
    Path("t").unlink()
    assert crftool.load("model.crf").tag(["7km", "250ml", "ml"]) == ["O", "B-DOSE", "O"]
