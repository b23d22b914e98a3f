"""The automatic template must not read a column that gives the label away."""

import random

import pytest

import crftool

from corpora import CLEAN, MISREAD, SENTENCES, as_rows, corpus_in, entities
from support import TRAIN, scores, write

TAGS = sorted({label for rows in SENTENCES for _, label in rows})
NOISE = random.Random(0)
LEAKS = {
    "tag_id": lambda label: TAGS.index(label),
    "prediction": lambda label: label if NOISE.random() < 0.8 else "O",
    "annotator": lambda label: "someone@example.org",
    "type": lambda label: label[2:] or "O",
    "is_entity": lambda label: label != "O",
    "wikidata": lambda label: "NA" if label == "O" else f"Q{NOISE.randrange(1000)}",
    "link": lambda label: "_" if label == "O" else f"Q{NOISE.randrange(1000)}",
}


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("name", LEAKS)
def test_a_leaking_column_is_named_and_left_out(cli, name, has_header):
    rows = "\n".join("".join(f"{w}\t{LEAKS[name](x)}\t{x}\n" for w, x in rows) for rows in SENTENCES)
    write("f", f"word\t{name}\ttag\n" * has_header + rows)
    is_in_doubt = name == "prediction" and not has_header  # Either column could be the gold one.
    said = cli.ok("learn", "-c", "f", *(["--label-column", "2"] if is_in_doubt else [])).err
    assert f"column 1{f' ({name})' * has_header}, which would give the label away" in said
    assert f"which reads column 0{' (word)' * has_header}." in said
    words = [[word for word, _ in rows] for rows in SENTENCES]
    assert crftool.load("model.crf").tag_batch(words) == crftool.train(CLEAN).tag_batch(words)


def test_predictions_of_parts_of_speech_leak_too():
    rows = [line.split() for line in TRAIN.read_text().splitlines()]
    table = [[(word, tag if k % 9 else "NN", tag) for k, (word, tag, _) in enumerate(filter(None, rows))]]
    assert corpus_in(table).layout.leaks == (1,)


def test_ordinary_features_stay(cli, shared):
    for path in (
        TRAIN,
        shared / "data/conll2000/train.txt",
        shared / "data/ingredients/train.data",
        *(shared / "data/crfpp-examples").glob("[cs]*/train*"),
    ):
        assert corpus_in(path).layout.unused == ()
    assert "which reads columns 0 and 1." in cli.ok("learn", "-c", TRAIN, "--iter", "1").err


def test_a_gazetteers_flag_stays():
    towns = ("Bergen", "Porto", "Lyon", "Boston")
    rows = [[(word, str(int(word in towns)), label) for word, label in rows] for rows in SENTENCES * 10]
    assert corpus_in(rows).layout.unused == ()


@pytest.mark.parametrize("outside", ["O", "OTHER", "NONE"])
def test_a_last_column_with_an_outside_label_stays_the_label(outside):
    rows = [[(w, x, "LONG" if len(w) > 5 else outside) for w, x in rows] for rows in SENTENCES]
    assert corpus_in(rows).layout.label == 2


def test_a_template_of_the_users_own_may_read_any_column(cli):
    write("f", as_rows("x {label} {label}"))
    cli.ok("learn", "-c", "f", "-t", write("t", "U:%x[0,1]\n"), "--l2", "0.01")
    assert scores(cli, "f", "--label-column", "2")["f1"] == 1


def test_entity_links_are_no_feature_and_end_marks_end_sentences(cli):
    train = MISREAD / "links-train.tsv"
    corpus = corpus_in(train, label_column="NE-COARSE-LIT")
    assert (len(corpus), corpus.tokens, len(entities(train, label_column="NE-COARSE-LIT"))) == (48, 384, 96)
    cli.ok("learn", "-c", train, "--label-column", "NE-COARSE-LIT")
    real, masked = (scores(cli, MISREAD / name) for name in ("links-test.tsv", "links-test-masked.tsv"))
    assert real["sentences"] == 24
    assert real["types"] == masked["types"]


def test_the_only_column_of_chunk_labels_is_the_label(cli):
    file = MISREAD / "label-not-last.txt"
    assert len(entities(file)) == 48
    assert [span.text for span in crftool.train(file).spans("Ada Rowe moved to Oslo")] == ["Ada Rowe", "Oslo"]
