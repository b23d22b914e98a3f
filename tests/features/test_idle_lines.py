"""Patterns and word lists that would never match."""

import re

import pytest

import crftool
from crftool.base.errors import InputError
from crftool.features.extraction import Extractor
from crftool.features.patterns import Pattern
from crftool.features.template import WAPITI, Template
from crftool.features.template_files import parse_template

from support import write

WORDS = ["", "7", "42", "2020", "12345", "mg", "Mg", "MG", "7a", "a7", "7+", "aab"]


def refusal(pattern, macro="t"):
    try:
        parse_template([f'U:%{macro}[0,0,"{pattern}"]'], "t")
    except InputError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    "regex", [r"^\d+$", "^[A-Z]", r"^\d{4}$", r"^\d{2,4}$", r"^\d{3,}$", "^[A-Z][a-z]+$", "[^0-9]", "^a{,2}b"]
)
def test_following_the_advice_gives_the_regular_expressions_meaning(regex):
    macro = re.match(r"t:1: position 3: .* use %(\w+) for Python's", refusal(regex))[1]
    ours = Extractor(parse_template([f'U:%{macro}[0,0,"{regex}"]'], "t"), "utf-8").functions.popitem()[1]
    assert [ours(word) == "true" for word in WORDS] == [bool(re.search(regex, word)) for word in WORDS]


@pytest.mark.parametrize("text", ["C++", "[sic]", "(a|b)", "x{2}", "a|b"])
def test_following_the_escapes_matches_the_signs_themselves(text):
    pattern = f"^{text}$"
    assert refusal(pattern)
    while message := refusal(pattern):
        wrong, right = re.search(r"lack (\S+);.* or write (\S+) to match", message).groups()
        pattern = pattern.replace(wrong, right)
    assert Pattern(pattern, as_in_wapiti=False).search(text) == text


def test_the_advice_for_a_match_names_the_macro_that_gives_one():
    assert "use %find " in refusal(r"\d+", "m")


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        *((pattern, "use %re ") for pattern in ("^(mg|ml)$", "[aeiou]", "(?i)mg", r"\p{Lu}")),
        (r"\bmg", r"no \b"),
        ("a\u00ad", "U+00AD"),
    ],
)
def test_other_syntax_is_refused(pattern, advice):
    assert advice in refusal(pattern)


@pytest.mark.parametrize(
    "pattern", ["+", r"^+\d*$", "^($", "]", "^|$", "{", r"^$\d", r"a\+", r"\\b", r"\[a]"]
)
def test_a_sign_that_can_only_mean_itself_is_accepted(pattern):
    assert refusal(pattern) is None


def test_a_models_own_patterns_are_not_judged():
    for dialect in ("crftool", WAPITI):
        assert Template.of([(1, r'U:%t[0,0,"\d+"]')], "model", dialect).views[0].argument == r"\d+"


CORPUS = "to O\nNew B-LOC\nYork I-LOC\n\nin O\nOslo B-LOC\n\n" * 3


@pytest.mark.parametrize(
    ("macro", "entries", "advice", "mended"),
    [
        ("in", "Oslo,Norway\nBonn,Germany\n", "looks like CSV", ("in", "Oslo\tNorway\n")),
        ("Phrase", "New York;US\n", "looks like CSV", ("Phrase", "New York\tUS\n")),
        ("in", "oslo\n", "use %In", ("In", "oslo\n")),
        ("lookup", "OSLO\t1\n", "use %Lookup", ("Lookup", "OSLO\t1\n")),
        ("in", "New York\n", "use %phrase", ("phrase", "New York\n")),
        ("phrase", "\n", "is empty", ("phrase", "Oslo\n")),
    ],
)
def test_a_list_that_matches_nothing_is_refused_with_a_way_out(cli, macro, entries, advice, mended):
    def command(macro, entries):
        write("list", entries)
        return "learn", "-q", "-c", write("train", CORPUS), "-t", write("t", f'U:%{macro}[0,0,"list"]\n')

    message = cli.refused(*command(macro, entries))
    assert "'list' matches no token of column 0" in message and advice in message
    assert cli.ok(*command(*mended)).err == ""


def test_beside_a_list_that_matches_it_draws_a_warning_unless_it_is_csv(cli):
    write("towns", "Oslo\n")
    write("t", 'U0:%in[0,0,"towns"]\nU1:%in[0,0,"rivers"]\n')
    command = "learn", "-q", "-c", write("train", CORPUS), "-t", "t"
    write("rivers", "Nile\n")
    assert cli.ok(*command).err.startswith("warning: t: 'rivers' matches no token")
    write("rivers", "Nile,Egypt\n")
    assert "CSV" in cli.refused(*command)


def test_a_list_may_first_match_late_in_the_corpus(cli):
    write("list", "Oslo\n")
    tagger = crftool.train([[("a", "O")] * 10] * 1100 + [[("Oslo", "LOC")]] * 9, 'U:%phrase[0,0,"list"]')
    assert tagger.tag(["a", "Oslo"]) == ["O", "LOC"]
