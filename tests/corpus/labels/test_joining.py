"""Labels that join several columns, from the cells' escapes to every command."""

import json
from itertools import product
from pathlib import Path
from urllib.parse import unquote

import pytest

import crftool
from crftool.corpus.labels.joining import join_cells, split_label

from support import write

# Each row is a word, its UPOS, its FEATS and its entity.
SENTENCES = [
    [("he's", "pps+bez", "Case=Nom|Person=3", "O"), ("here", "ADV", "_", "O"), (".", "PUNCT", "_", "O")],
    [("Oslo", "PROPN", "Case=Nom", "B-LOC"), ("sleeps", "VERB", "Rate=5%2B", "O"), (".", "PUNCT", "_", "O")],
    [("see", "VERB", "Mood=Imp", "O"), ("New", "PROPN", "Case=Acc", "B-LOC"), ("York", "X", "_", "I-LOC")],
]


def table(form, header="", sentences=SENTENCES):
    """A file with a row for each token, in which w, u, f and e stand for its cells, and n for its number."""
    return header + "".join(
        "".join(form.format(n=n, w=w, u=u, f=f, e=e) + "\n" for n, (w, u, f, e) in enumerate(rows, 1)) + "\n"
        for rows in sentences * 4
    )


def treebank(upos="{u}", feats="{f}", misc="_"):
    return table(f"{{n}}\t{{w}}\t_\t{upos}\t_\t{feats}\t0\tdep\t_\t{misc}", "# text = +\n")


def saved(name, text):
    Path(name).write_text(text)
    return name


def learn(cli, name, text, columns, *options):
    return cli.ok("learn", "-c", saved(name, text), "--label-column", columns, "--l2", 0.01, *options)


def scores(cli, *arguments):
    return json.loads(cli.ok("eval", "--json", *arguments).text)


def test_any_cells_survive_the_round_trip():
    for cells in product(["a", "+", "%", "%2B", "%25", "%+2B", "\\", "_", ""], repeat=2):
        if any(cells):
            label = join_cells(*cells)
            assert split_label(label) == [*cells] == [*map(unquote, label.split("+"))]


@pytest.mark.parametrize("columns", ["UPOS+FEATS", "3+5", "feats+upos"])
def test_a_treebank_gets_each_cell_back(cli, columns):
    learn(cli, "t.conllu", treebank(), columns)
    assert cli.ok("tag", saved("u.conllu", treebank("_", "_"))).text == treebank()
    assert scores(cli, "t.conllu")["columns"] == {"UPOS": 1, "FEATS": 1}


def test_keys_are_joined_and_other_pairs_stay(cli):
    gold = treebank(misc="A=b|NER={e}")
    learn(cli, "t.conllu", gold, "UPOS+FEATS:Case+MISC:NER+FEATS:Person")
    feats = gold.replace("Case=Nom|Person=3", "_")
    untagged = feats.replace("Case=Acc", "Case=Dat").replace("|NER=B-LOC", "").replace("PROPN", "_")
    assert cli.ok("tag", saved("u.conllu", untagged)).text == gold
    assert scores(cli, "t.conllu")["unit"] == "token"


def test_each_column_has_its_own_accuracy(cli):
    learn(cli, "t.conllu", treebank(), "UPOS+FEATS")
    test = saved("u.conllu", treebank().replace("Case=Acc", "Case=Dat").replace("ADV", "_"))
    report = scores(cli, test)
    assert (report["unknown"], report["accuracy"]) == (4, 7 / 8)
    assert report["columns"] == {"UPOS": 1, "FEATS": 7 / 8}
    assert "accuracy by column: UPOS 100.00%, FEATS 87.50%" in cli.ok("eval", test).text


def test_constraints_keep_whole_labels(cli):
    learn(cli, "t.conllu", treebank(), "UPOS+FEATS")
    given = treebank("_", "_").replace("Oslo\t_\t_", "Oslo\t_\tADV")
    expected = treebank().replace("PROPN\t_\tCase=Nom", "ADV\t_\t_")
    assert cli.ok("tag", "--constrain", saved("u.conllu", given)).text == expected


def test_untagged_sentences_teach_no_label(cli):
    learn(cli, "t.conllu", treebank() + treebank("_", "_"), "UPOS+FEATS")
    assert "_+_" not in crftool.load("model.crf").labels


@pytest.mark.parametrize("form", ["{w}", "{w}\t{u}\t{f}", "{w}\t_\t_", "{n}\t{w}\t{f}\t{u}"])
def test_a_table_gains_a_column_for_each(cli, form):
    learn(cli, "t.txt", table("{w} {u} {f}"), "1+2")
    assert cli.ok("tag", saved("u.txt", table(form))).text == table(form + "\t{u}\t{f}")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("u.txt", table("{w} {u} {f}")),
        ("u.txt", table("{n} {w} {f} {u}")),
        ("u.csv", table("{f},{w},{u}", "feats,word,upos\n")),
        ("u.conllu", treebank()),
    ],
    ids=["same", "moved", "csv", "conllu"],
)
@pytest.mark.parametrize("is_from_treebank", [False, True])
def test_any_layout_is_scored_and_learned_from(cli, name, text, is_from_treebank):
    first = ("t.conllu", treebank(), "3+5") if is_from_treebank else ("t.txt", table("{w} {u} {f}"), "1+2")
    learn(cli, *first, "-c", saved(name, text), "--dev", name)
    assert len(crftool.load("model.crf").labels) == 8
    assert scores(cli, name)["accuracy"] == 1


def test_columns_after_the_labels_are_inputs_and_the_labels_are_not(cli):
    learn(cli, "t.txt", table("{w} {u} {f} {w}s"), "2+1")
    assert cli.ok("tag", saved("u.txt", table("{w} {w}s"))).text == table("{w}\t{w}s\t{f}\t{u}")
    tagger = crftool.load("model.crf")
    for row in [("Oslo", "Oslos"), ("Oslo", "_", "_", "Oslos")]:
        assert tagger.tag([row]) == ["Case=Nom+PROPN"]


def test_a_copy_of_one_joined_column_is_no_feature(cli):
    assert "give the label away" in learn(cli, "t.txt", table("{w} {u} {f} {f}"), "1+2").err


def test_a_header_names_the_columns_and_the_predictions(cli):
    learn(cli, "t.csv", table("{w},{u},{f}", "mot,cat,traits\n"), "cat+traits")
    tagged = table("{w},{u},{f},{u},{f}", "mot,cat,traits,prediction_cat,prediction_traits\n")
    assert cli.ok("tag", "t.csv").text == tagged
    assert scores(cli, "--tagged", saved("u.csv", tagged))["columns"] == {"cat": 1, "traits": 1}


def test_a_heading_with_a_plus_is_one_column(cli):
    learn(cli, "t.csv", table("{w},{e},{f},{u}", "word,a,b,a+b\n"), "a+b")
    assert "pps+bez" in crftool.load("model.crf").labels


def test_a_tagged_table_is_scored_as_the_hint_says(cli):
    learn(cli, "t.txt", table("{w} {u} {f}"), "1+2")
    saved("u.txt", cli.ok("tag", "t.txt").text.replace("Case=Acc", "Case=Dat", 1))
    hint = cli.refused("eval", "u.txt").split("; use ")[1].split()
    assert scores(cli, *hint, "u.txt")["columns"] == {"1": 1, "2": 35 / 36}
    assert "columns of predictions" in cli.refused("eval", *hint, "t.txt")


def test_rows_of_blanks_in_a_table_are_asked_about(cli):
    text = table("{w} {u} {f}") + "what _ _\nnow _ _\n\n"
    assert "--unknown _" in cli.refused("learn", "-c", saved("t.txt", text), "--label-column", "1+2")
    for mark, count in [("_", 8), ("none", 9)]:
        learn(cli, "t.txt", text, "1+2", "--unknown", mark)
        assert len(crftool.load("model.crf").labels) == count


@pytest.mark.parametrize(
    ("name", "text", "columns", "untagged"),
    [
        ("t.conllu", treebank(), "UPOS+FEATS", treebank("_", "_")),
        ("t.txt", table("{w} {u} {f}"), "1+2", table("{w}")),
    ],
    ids=["conllu", "table"],
)
def test_other_commands_need_no_option(cli, name, text, columns, untagged):
    learn(cli, name, text, columns)
    pool = saved("pool" + Path(name).suffix, untagged.replace("Oslo", "Bergen").replace("he", "she"))
    expected = cli.ok("tag", name).text
    cli.ok("learn", "-c", name, "--init", "model.crf", "-m", "next.crf")
    cli.ok("distill", "-m", "model.crf", "-c", name, pool, "-o", "student.crf", "--l2", 0.01)
    for model in ("next.crf", "student.crf"):
        assert cli.ok("tag", "-m", model, name).text == expected
    assert cli.ok("suggest", pool).out
    cli.ok("review", "-c", name, "--label-column", columns)


def test_a_corpus_on_disk_has_the_same_labels(cli, too_large):
    learn(cli, "t.conllu", treebank() + treebank("_", "_"), "UPOS+FEATS")
    assert cli.ok("tag", saved("u.conllu", treebank("_", "_"))).text == treebank()


@pytest.mark.parametrize(
    ("name", "text"), [("t.conllu", treebank()), ("t.txt", table("{w} {u} {f}"))], ids=["conllu", "table"]
)
def test_comments_after_the_last_sentence_pass_through(cli, name, text):
    learn(cli, name, text, "1+2" if name == "t.txt" else "3+5")
    assert cli.ok("tag", saved(name, text + "# end = yes\n")).text.endswith("\n\n# end = yes\n")


def test_a_program_joins_the_columns_of_its_rows():
    tagger = crftool.train([[row[:3] for row in rows] for rows in SENTENCES * 4], label_column="1+2", l2=0.01)
    assert tagger.tag(["he's", "here"]) == ["pps%2Bbez+Case=Nom|Person=3", "ADV+_"]


@pytest.mark.parametrize(
    ("name", "columns", "cause"),
    [
        ("t.conllu", "UPOS+3", "has UPOS twice"),
        ("t.conllu", "FEATS+FEATS:Case", "has FEATS:Case twice"),
        ("t.conllu", "FORM+UPOS", "identifies the word"),
        ("t.conllu", "UPOS+FEETS", "FEETS"),
        ("t.conllu", "UPOS+", "no column or key"),
        ("t.txt", "1+1", "column 1 twice"),
        ("t.txt", "2+3", "does not exist"),
        ("t.txt", "1+", "each side"),
        ("t.txt", "0+1", "seems to hold the words"),
        ("t.txt", "0+1+2", "no column for the words"),
    ],
)
def test_wrong_columns_are_refused(cli, name, columns, cause):
    saved(name, table("{w} {u} {f}") if name == "t.txt" else treebank())
    assert cause in cli.refused("learn", "-c", name, "--label-column", columns)


def test_a_template_may_not_read_a_joined_column(cli):
    options = ["-t", saved("own.template", "U0:%x[0,0]\nU1:%x[0,5]\n"), "--label-column", "UPOS+FEATS"]
    assert "column 5 is part of the label" in cli.refused(
        "learn", "-c", saved("t.conllu", treebank()), *options
    )


def test_the_columns_must_be_as_many_as_the_models(cli):
    learn(cli, "t.conllu", treebank(), "UPOS+FEATS")
    assert "not made of 3 columns" in cli.refused("tag", "t.conllu", "--label-column", "3+4+5")
    assert "join the columns UPOS+FEATS" in cli.refused("eval", "t.conllu", "--label-column", "UPOS")


def test_all_else_in_a_treebank_is_written_back_byte_for_byte(cli):
    learn(cli, "t.conllu", treebank(), "UPOS+FEATS")
    rest = "\t_" * 8
    others = f"#\ta\n #\tb\n1-2\tx{rest}\n 10-11\tx{rest}\n8.1\tx{rest}\n"
    form = others + "100\t Oslo \t_\t{}\t_\t{}\t0\tdep\t_\t_\t\t\n"
    given = saved("u.conllu", form.format(" _ ", ""))
    assert cli.ok("tag", given).text == form.format("PROPN", "Case=Nom") + "\n"


def test_the_models_columns_cannot_be_given_in_another_order(cli):
    cli.ok("learn", "-c", write("t.conllu", treebank()), "--label-column", "UPOS+FEATS")
    again = "learn", "-c", "t.conllu", "--init", "model.crf", "-m", "new.crf"
    for command in (again, ("eval", "t.conllu"), ("tag", "t.conllu")):
        assert "join the columns UPOS+FEATS" in cli.refused(*command, "--label-column", "FEATS+UPOS")
        cli.ok(*command, "--label-column", "upos+feats")
    assert "join the columns UPOS+FEATS" in cli.refused(*again, "--label-column", "UPOS+DEPREL")
