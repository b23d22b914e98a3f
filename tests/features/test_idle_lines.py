"""Patterns and word lists that would never match."""

import re

import pytest

import crftool
from crftool.base.errors import InputError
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
    pattern = regex
    assert refusal(pattern).startswith("t:1: position 3: ")
    while message := refusal(pattern):
        wrong, right = re.search(r"regular expression (\S+); write (\S+), or", message).groups()
        pattern = pattern.replace(wrong, right)
    ours = Pattern(pattern, as_in_wapiti=False)
    assert [ours.search(word) is None for word in WORDS] == [re.search(regex, word) is None for word in WORDS]


@pytest.mark.parametrize("text", ["C++", "[sic]", "(a|b)", "x{2}", "a|b"])
def test_following_the_escapes_matches_the_signs_themselves(text):
    pattern = f"^{text}$"
    assert refusal(pattern)
    while message := refusal(pattern):
        wrong, right = re.search(r"expression (\S+);.* or write (\S+) to match", message).groups()
        pattern = pattern.replace(wrong, right)
    assert Pattern(pattern, as_in_wapiti=False).search(text) == text


def test_the_advice_for_a_match_takes_the_whole_run():
    advised = re.search(r"; write (\S+) ", refusal(r"\d+", "m"))[1]
    assert Pattern(advised, as_in_wapiti=False).search("a123b") == "123"


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("^(mg|ml)$", "a template line of its own"),
        ("[aeiou]", "a template line of its own"),
        ("(?i)mg", "leave out the brackets"),
        (r"\p{Lu}", "use one of the classes"),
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
