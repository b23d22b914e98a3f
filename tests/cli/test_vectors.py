import gzip
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import crftool
from crftool.features.vectors import preparation

from lexicon import DIMENSIONS, SEEN, UNSEEN, VECTORS, as_binary, as_columns, as_text
from support import scores, start, write

WORDS = [[word for word, _ in rows] for rows in UNSEEN]


@pytest.fixture(autouse=True)
def files(cli):
    write("train.txt", as_columns(SEEN))
    write("test.txt", as_columns(UNSEEN))
    write("words.vec", as_text())


@pytest.mark.parametrize("options", [[], ["-t", "ner"], ["--type", "neural"], ["--classify"]], ids=str)
def test_vectors_tell_what_unseen_words_are(cli, options):
    cli.ok("learn", "-c", "train.txt", *options, "--iter", 16)
    assert scores(cli, "test.txt")["accuracy"] < 0.6
    assert (
        "100.0% of the tokens" in cli.ok("learn", "-c", "train.txt", "--vectors", "words.vec", *options).err
    )
    Path("words.vec").unlink()
    assert scores(cli, "test.txt")["accuracy"] > 0.95
    assert json.loads(cli.ok("inspect", "--json", "model.crf").out)["vectors"] == len(VECTORS)


@pytest.mark.parametrize("kind", ["crf", "neural"])
def test_the_model_is_the_same_from_any_file_and_on_any_threads(cli, kind, monkeypatch):
    monkeypatch.setattr(preparation, "BATCH_NUMBERS", 25 * DIMENSIONS)
    cli.ok("vectors", write("words.bin.gz", gzip.compress(as_binary())), "-o", "prepared")
    models = set()
    for path, threads in [("words.vec", 1), ("words.bin.gz", 3), ("prepared", 2)]:
        cli.ok(
            "learn", "-c", "train.txt", "--vectors", path, "--type", kind, "--threads", threads, "--iter", 3
        )
        models.add(Path("model.crf").read_bytes())
    assert len(models) == 1


def test_a_pipe_is_read(cli):
    _, err = start("vectors", "/dev/stdin", "-o", "prepared", "--words", 7).communicate(as_binary())
    assert b"word2vec's binary, with 7 words of 12 numbers" in err
    vectors = crftool.load_vectors("prepared")
    assert [word for word in VECTORS if word in vectors] == list(VECTORS)[:7]


def test_a_small_job_with_vectors_needs_no_compiler(cli):
    cli.ok("learn", "-c", "train.txt", "--vectors", "words.vec", "--type", "neural")
    homeless = {"HOME": os.devnull, "PYTHONPROFILEIMPORTTIME": "1"}
    out, imports = start("tag", env=homeless).communicate("\n".join(WORDS[0]).encode())
    assert out.decode() == as_columns(UNSEEN[:1]).replace(" ", "\t")
    assert b"numpy" in imports and b"llvmlite" not in imports


def test_a_word_is_sought_as_written_then_in_lower_case_then_with_a_capital():
    lines = ["us 1 0 0", "US 0 1 0", "Oslo 0 0 1", "us -1 0 0", "we 2 0 0", "nil 0 0 0"]
    table = crftool.load_vectors(write("few.vec", "\n".join(lines)))._table
    assert table.rows_of(["us", "US", "Us", "OSLO", "oslo", "we", "nil", "x"]).tolist() == [
        0,
        1,
        0,
        2,
        2,
        0,
        3,
        -1,
    ]


def test_a_template_with_cluster_lines_gets_no_more(cli):
    write("own", "U0:%cluster[0,0,256]\nB\n")
    assert "%cluster needs word vectors" in cli.refused("learn", "-c", "train.txt", "-t", "own")
    tagger = crftool.train("train.txt", "own", vectors="words.vec")
    assert tagger._model.features.template.texts == ["U0:%cluster[0,0,256]", "B"]
    assert tagger.evaluate("test.txt").accuracy > 0.95
    write("own", "U0:%cluster[0,0,100]\n")
    assert "one of 64, 128" in cli.refused("learn", "-c", "train.txt", "-t", "own", "--vectors", "words.vec")


def test_vectors_follow_the_words_to_another_column(cli):
    write("numbered.txt", as_columns([[(str(k), *row) for k, row in enumerate(rows, 1)] for rows in SEEN]))
    cli.ok("learn", "-c", "numbered.txt", "--vectors", "words.vec", "--type", "neural")
    assert scores(cli, "test.txt")["accuracy"] > 0.95


def test_continuing_and_tuning_keep_the_vectors(cli):
    cli.ok("tune", "-c", "train.txt", "--vectors", "words.vec", "--l2", "1", "--folds", 2)
    cli.ok("learn", "-c", write("more.txt", as_columns(SEEN[:5])), "--init", "model.crf", "-m", "more.crf")
    assert scores(cli, "-m", "more.crf", "test.txt")["accuracy"] > 0.95
    again = "learn", "-c", "train.txt", "--init", "model.crf", "-m", "more.crf", "--vectors", "words.vec"
    assert "leave out --vectors" in cli.refused(*again)
    assert "CRF++" in cli.refused("convert", "model.crf", "exported", "--to", "crfpp")


def test_vectors_of_other_words_are_doubted(cli):
    few = write("few.vec", as_text(dict(list(VECTORS.items())[:30])))
    assert "warning: only " in cli.ok("learn", "-c", "train.txt", "--vectors", few).err
    assert (
        "same language" in cli("learn", "-c", "train.txt", "--vectors", write("no.vec", "x 1 2\ny 2 1\n")).err
    )
    latin = write("latin.vec", as_text().decode().encode("latin-1"))
    assert "--encoding" in cli.ok("vectors", latin, "-o", "prepared").err
    assert "warning" not in cli.ok("vectors", latin, "-o", "prepared", "--encoding", "latin-1").err


def test_no_file_is_lost(cli):
    for output in ("words.vec", "train.txt"):
        assert "choose another name" in cli.refused("vectors", "words.vec", "-o", output)
    assert "also uses" in cli.refused("learn", "-c", "train.txt", "--vectors", "words.vec", "-m", "words.vec")
    cli.ok("vectors", "words.vec", "-o", "prepared")
    assert "not a model" in cli.refused("learn", "-c", "train.txt", "-m", "prepared")
    write("prepared", Path("prepared").read_bytes()[:-200])
    assert "cut short" in cli.refused("learn", "-c", "train.txt", "--vectors", "prepared")


def test_a_hidden_layer_scores_alike_by_every_way_in(cli):
    tagger = crftool.train(SEEN, vectors=crftool.load_vectors("words.vec"), type="neural", iterations=3)
    tagger.save("model.crf")

    def table(marginals):
        return np.array([list(token.values()) for tokens in marginals for token in tokens])

    expected = table(tagger.marginals_batch(WORDS * 5)[: len(WORDS)])
    for other in (crftool.load("model.crf"), pickle.loads(pickle.dumps(tagger)), tagger.pruned(1e-9)):
        np.testing.assert_allclose(table(map(other.marginals, WORDS)), expected, atol=1e-5)
    assert tagger.pruned(100)._model.dense_network.weight_count == tagger._model.dense_network.weight_count
    (why,), (shares,) = tagger.explain(WORDS[0][:1], top=1000), tagger.marginals(WORDS[0][:1])
    lead = np.log(shares[why.label] / shares[why.runner_up])
    assert sum(effect for _, effect in why.attributes) == pytest.approx(lead, abs=1e-4)


def test_held_out_data_picks_the_hidden_layers_pass(cli):
    options = "--vectors", "words.vec", "--type", "neural", "--dev", "test.txt", "--patience", 2
    cli.ok("learn", "-c", "train.txt", *options, "--log", "log")
    passes = [
        record
        for record in map(json.loads, Path("log").read_text().splitlines())
        if record["learner"] == "adam"
    ]
    best = max(passes, key=lambda record: record["dev_f1"])
    assert crftool.load("model.crf").training["passes"] == best["passes"] == passes[-1]["passes"] - 2
    assert scores(cli, "test.txt")["f1"] == best["dev_f1"]
