import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftool
from crftool.base.errors import CrftoolError
from crftool.corpus.sentences import Sentences
from crftool.features.feature_map import FeatureMap
from crftool.features.patterns import Pattern
from crftool.features.phrases import PhraseList
from crftool.features.placing import placed
from crftool.features.tables import IndexKind, indexed
from crftool.features.template import WAPITI, Template
from crftool.features.template_files import bundled_names, load_template, parse_template

from support import write


def attributes(template, *words):
    features, _, _ = FeatureMap(template).extended(Sentences.of([words]), 1)
    return features.nodes.strings.as_texts()


@pytest.mark.parametrize(
    ("macro", "word", "expected"),
    [
        ("%lower[0,0]", "ÉCOLE", "école"),
        ("%X[0,0]", "ÉCOLE", "école"),
        ("%prefix[0,0,2]", "Ñandú", "Ña"),
        ("%Suffix[0,0,2]", "ÑANDÚ", "dú"),
        ("%suffix[0,0,9]", "ab", "ab"),
        ("%shape[0,0]", "Élan-42x", "Aa-0a"),
        ("%shape[0,0]", "Cafe\u0301s", "Aa"),
        ("%class[0,0]", "食べる", "han+hiragana"),
        ("%class[0,0]", "コーヒーｶ", "katakana"),
        ("%class[0,0]", "\uff21b3\uff13!", "latin+digit+punctuation"),
        (r'%t[0,0,"^\u"]', "Élan", "true"),
        (r'%t[0,0,"\d"]', "Élan", "false"),
        ('%M[0,0,"^.?.?"]', "ÉLAN", "él"),
        ('%m[0,0,"z"]', "abc", ""),
        (r'%m[0,0,"\"."]', 'a"bc', '"b'),
        ('%re[0,0,"^[A-Z][a-z]+$"]', "Elan", "true"),
        ('%Re[0,0,"^(mg|ml)$"]', "MG", "true"),
        (r'%find[0,0,"\d+(,\d{3})*"]', "$12,500.75", "12,500"),
        (r'%Find[0,0,"\"\w+"]', 'a"BC d', '"bc'),
        ("%magnitude[0,0]", "-300", "-256"),
        ("%shape[-1,0]", "a", "_B-1"),
        ("%x[ +1 , 0 , -0.5 ]", "a", "_B+1"),
    ],
)
def test_macros(macro, word, expected):
    assert attributes(parse_template([f"U:{macro}"], "template"), word) == [f"U:{expected}"]


def test_wapitis_dialect_works_on_bytes_and_on_its_own_padding():
    lines = ['u:%m[0,0,"^.?.?.?"]', "u:%X[0,0]", "u:%x[-5,0]", r'u:%t[1,0,"\d"]']
    template = Template.of(list(enumerate(lines)), "model", WAPITI)
    assert attributes(template, "ÉLAN") == ["u:ÉL", "u:Élan", "u:_x-#", "u:true"]


def test_word_lists_and_tables_are_found_beside_the_template(tmp_path):
    (tmp_path / "towns").write_text("Oslo\nNew York\n")
    (tmp_path / "clusters").write_text("oslo 0110\nnew 10\n")
    lines = ['Ua:%in[0,0,"towns"]', 'Ub:%In[0,0,"towns"]', 'Uc:%Lookup[0,0,"clusters"]']
    (tmp_path / "template").write_text("\n".join(lines))
    template = load_template(str(tmp_path / "template"))
    assert attributes(template, "OSLO") == ["Ua:false", "Ub:true", "Uc:0110"]
    assert attributes(template, "New York") == ["Ua:true", "Ub:true", "Uc:_none"]
    assert attributes(template, "New") == ["Ua:false", "Ub:false", "Uc:10"]


ATOMS = {"a": "a", "b": "b", ".": ".", r"\d": r"\d", r"\D": r"\D", r"\u": "[A-Z]", r"\.": r"\."}
STEPS = st.lists(st.tuples(st.sampled_from(sorted(ATOMS)), st.sampled_from(["", "*", "?"])), max_size=5)


@settings(max_examples=1500)
@given(st.sampled_from(["", "^"]), STEPS, st.sampled_from(["", "$"]), st.text("ab1A.", max_size=8))
def test_patterns_match_as_backtracking_does(start, steps, end, text):
    ours = start + "".join(atom + repeat for atom, repeat in steps) + end
    theirs = start + "".join(ATOMS[atom] + repeat.replace("*", "*?") for atom, repeat in steps) + end
    match = re.search(theirs, text)
    assert Pattern(ours, as_in_wapiti=False).search(text) == (match[0] if match else None)


def test_a_pattern_that_backtracking_would_never_finish():
    assert Pattern("a*" * 40 + "a?" * 40 + "b", as_in_wapiti=False).search("a" * 50_000) is None


PIECES = [
    "U",
    "b",
    "*",
    "%x",
    "%t",
    "%M",
    "%suffix",
    "%",
    "[",
    "]",
    "[0,0",
    ",",
    "-",
    "@",
    "9",
    '"',
    "\\",
    "?",
    " ",
    "\n",
    "#",
    "é",
    ',"',
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_a_working_template_or_is_refused(text):
    with contextlib.suppress(CrftoolError):
        template = parse_template(("U" + text).split("\n"), "template")
        placed(template, Sentences.of([[("word", "label")]]))
        assert Template.of(list(enumerate(template.texts)), "again").texts == template.texts
        assert all(name.startswith("U") for name in attributes(template, "one", "two"))


@pytest.mark.parametrize("name", bundled_names())
def test_bundled_templates_draw_no_warning(name, caplog):
    assert load_template(name).lines
    assert not caplog.records


def test_chunking_has_crfpps_attributes_and_a_bigram_twin(shared):
    ours = load_template("chunking").texts
    assert ours == load_template(str(shared / "data/crfpp-examples/chunking/template")).texts
    assert load_template("chunking-bigram").texts == ["B" + text[1:] for text in ours]


def test_a_table_entry_without_a_value_is_refused(tmp_path):
    (tmp_path / "table").write_text("the 01\nfoo\n")
    with pytest.raises(CrftoolError, match="table:2: 'foo' has no value"):
        parse_template(['U:%lookup[0,0,"table"]'], "template", tmp_path)


@pytest.mark.parametrize("remembered", [0, 400, 100_000])
def test_macros_give_the_same_from_batch_to_batch(monkeypatch, remembered):
    monkeypatch.setattr("crftool.features.memo.WORD_BYTES", remembered)
    template = parse_template(["Ua:%lower[0,0]", "Ub:%suffix[0,0,1]"], "template")
    features, _, _ = FeatureMap(template).extended(Sentences.of([["ab", "Ac", "BC"]]), 1)
    for words in (["BC", "AB"], ["ab"], ["aC", "BC", "Ab", "bc", "AB"], ["AB", "bC"]):
        found = [features.nodes.strings[a] for a in features.encode(Sentences.of([words])).nodes.ids]
        expected = [name for word in words for name in (f"Ua:{word.lower()}", f"Ub:{word[-1]}")]
        assert found == [name for name in expected if name != "Ub:B"]


def phrase_places(entries, sentences, ignore_case=False):
    table = dict(entry.partition("\t")[::2] for entry in entries)
    rows = Sentences.of(sentences)
    (index,) = indexed(table, [IndexKind(of_phrases=True, ignores_case=ignore_case)]).values()
    return " ".join(PhraseList(index, ignore_case).places(rows.words, rows.offsets).texts())


@pytest.mark.parametrize(
    ("entries", "tokens", "places"),
    [
        (["New York", "New York Times", "York"], "the New York Times of York", "O B I E O S"),
        (["New York\tLOC", "Ford\tORG"], "Ford in New York", "S-ORG O B-LOC E-LOC"),
        (["St. Louis"], "St . Louis or St. Louis", "B I E O B E"),
        (["Togo", "New York"], "To go NewYork", "O O O"),
        (["北京", "北京大学", "大学生"], "北 京 大 学 生", "B I I E E"),
        (["a b", "b c"], "a b c", "B E E"),
    ],
)
def test_phrase_gives_the_place_in_the_longest_match(entries, tokens, places):
    assert phrase_places(entries, [tokens.split()]) == places


@given(
    st.lists(st.lists(st.sampled_from(["aa", "bb", "Aa"]), min_size=1, max_size=4), max_size=6),
    st.lists(st.lists(st.sampled_from(["aa", "bb", "Aa"]), min_size=1, max_size=7), min_size=1, max_size=3),
    st.booleans(),
)
def test_phrase_equals_trying_every_run_of_every_sentence(phrases, sentences, ignore_case):
    fold = str.lower if ignore_case else str
    listed, expected = {fold(" ".join(phrase)) for phrase in phrases}, []
    for words in sentences:
        for t in range(len(words)):
            runs = [(a, b) for a in range(t + 1) for b in range(t, len(words))]
            matches = [(a, b) for a, b in runs if fold(" ".join(words[a : b + 1])) in listed]
            first, last = max(matches, key=lambda run: run[1] - run[0], default=(None, None))
            expected.append("IEBS"[2 * (t == first) + (t == last)] if matches else "O")
    assert phrase_places(map(" ".join, phrases), sentences, ignore_case) == " ".join(expected)


def test_a_phrase_list_travels_in_the_model_and_finds_names_that_training_never_saw(cli):
    write("towns", "Le Havre\nRio de Janeiro\nSan Luis Obispo\n")
    write("train", "to O\nLe B-LOC\nHavre I-LOC\n\nRio B-LOC\nde I-LOC\nJaneiro I-LOC\nis O\nLe O\n\n" * 3)
    cli.ok("learn", "-c", "train", "-t", write("t", 'U:%Phrase[0,0,"towns"]\nB\n'))
    Path("towns").unlink()
    assert [span.text for span in crftool.load("model.crf").spans("San Luis or SAN LUIS OBISPO")] == [
        "SAN LUIS OBISPO"
    ]


def test_nfkc_folds_widths_and_ligatures():
    corpus = [[("A1", "X")], [("fi", "Y")], [("ガ", "Z")]]
    wide = ["\uff21\uff11", "\ufb01", "\uff76\uff9e"]
    assert crftool.train(corpus, "U:%nfkc[0,0]").tag(wide) == ["X", "Y", "Z"]
    assert crftool.train(corpus, "U:%Nfkc[0,0]").tag(["\uff26\uff29"]) == ["Y"]
