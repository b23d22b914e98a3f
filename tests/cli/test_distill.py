import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

import crftool
from crftool.cli.commands import distill
from crftool.learning import distillation
from crftool.model.files.catalogue import load_model
from crftool.sample import sample_path
from crftool.tagging.labeller import Labeller

import lexicon
from support import CASES, SMALL, TEST, TRAIN, scores, sentences_of, write

ENTITIES = sample_path("entities")
CLEAN = CASES / "same/clean.txt"
LEARNED = sentences_of(TRAIN.read_text())


def as_columns(sentences):
    return "".join("".join(" ".join(row) + "\n" for row in rows) + "\n" for rows in sentences)


def weights_of(path):
    return load_model(path).nodes.weights.tobytes()


def shape_of(path):
    return replace(load_model(path).shape, labels_in_features=None)


@pytest.fixture
def texts(cli):
    lines = ENTITIES.read_text("utf-8").splitlines()
    return write("texts.txt", "".join(json.loads(line)["text"] + "\n" for line in lines))


def test_the_student_learns_the_teachers_labels_and_not_the_pools(cli, chunker):
    write("bare", as_columns([[row[:2] for row in rows] for rows in LEARNED]))
    write("wrong", as_columns([[[*row[:2], "B-PP"] for row in rows] for rows in LEARNED]))
    printed = cli.ok("distill", "-m", chunker, "bare", "-o", "a.crf").text
    assert re.fullmatch(
        r"Agreement with the teacher on \d+ held-out sentences: F1 \d+\.\d\d, accuracy \d+\.\d\d\n"
        r"Tokens a second: teacher [\d,]+, student [\d,]+\n",
        printed,
    )
    cli.ok("distill", "-m", chunker, "wrong", "-o", "b.crf")
    assert weights_of("a.crf") == weights_of("b.crf")
    assert scores(cli, "-m", "a.crf", TEST)["f1"] > scores(cli, "-m", chunker, TEST)["f1"] - 0.05


@pytest.mark.parametrize("labelled", sorted((CASES / "same").iterdir()), ids=lambda path: path.name)
def test_the_student_reads_what_its_teacher_reads(cli, texts, labelled):
    cli.ok("learn", "-c", labelled, "--l2", 0.1, "-m", "teacher")
    options = ["-c", labelled, "--dev", labelled, "--l2", 0.1]
    assert (
        "besides 4 sentences" in cli.ok("distill", "-m", "teacher", *options, "--text", texts, "-o", "s").err
    )
    assert shape_of("s") == shape_of("teacher")
    assert scores(cli, "-m", "s", labelled)["f1"] > 0.9
    spans = json.loads(cli.ok("tag", "-m", "s", "--text", stdin=b"Marie Curie was born in Warsaw.\n").out)
    assert [span["text"] for span in spans["spans"]] == ["Marie Curie", "Warsaw"]
    cli.ok("distill", "-m", "teacher", labelled, "-o", "s")


@pytest.mark.parametrize(
    ("corpus", "options"),
    [
        (CASES / "other/misc-key.conllu", []),
        (CASES / "other/segmented.txt", ["--input-format", "segmented"]),
        (TEST, ["--classify"]),
        (TEST, ["--scheme", "iobes"]),
        (TEST, ["--type", "wsabie"]),
    ],
)
def test_other_kinds_of_teacher(cli, corpus, options):
    reading = options if "--input-format" in options else []
    cli.ok("learn", "-c", corpus, *options, "-m", "teacher")
    cli.ok("distill", "-m", "teacher", corpus, *reading, "-o", "s")
    assert shape_of("s") == shape_of("teacher")
    assert scores(cli, "-m", "s", corpus, *reading)["accuracy"] > 0.5


def test_a_teacher_from_crfpp(cli):
    cli.ok("crf_learn", write("t", SMALL), TRAIN, "teacher")
    cli.ok("convert", "teacher", "foreign", "--to", "crfpp-text")
    cli.ok("distill", "-m", "foreign", "-c", TEST, TRAIN, "-o", "s")
    assert scores(cli, "-m", "s", TEST)["f1"] > 0.9


def test_a_teacher_of_attributes(cli):
    data = "".join("".join(f"{z}\tbias\tw={x}\tt={y}\n" for x, y, z in rows) + "\n" for rows in LEARNED)
    write("data", data.replace(":", "-"))
    cli.ok("learn", "-c", "data", "--input-format", "crfsuite", "-m", "teacher")
    assert f"has {len(LEARNED)} sentences" in cli.ok("distill", "-m", "teacher", "data", "-o", "s").err
    assert scores(cli, "-m", "s", "data")["f1"] > 0.85


def test_the_student_needs_no_column_that_the_teacher_does_not(cli, texts):
    cli.ok("learn", "-c", TRAIN, "-t", "ner", "-m", "teacher")
    cli.ok("distill", "-m", "teacher", "-c", TRAIN, "--text", texts, "-o", "s")
    cli.ok("tag", "-m", "s", "--text", texts)
    message = cli.refused("distill", "-m", "teacher", "-t", "chunking", "--text", texts, "-o", "s")
    assert "reads column 1, which the teacher does not" in message


def test_a_labelled_sentence_keeps_its_own_labels(cli, recogniser, texts):
    write("mine", "Marie O\nCurie O\nwas O\nborn O\nin O\nWarsaw B-ORG\n. _\n")
    write("pool", Path(texts).read_bytes() + b"Marie Curie was born in Warsaw.\n" * 20)
    told = cli.ok("distill", "-m", recogniser, "-c", "mine", "--text", "pool", "--l2", 0.01, "-o", "s").err
    assert "labels are unknown" in told
    assert [span.label for span in crftool.load("s").spans("Marie Curie was born in Warsaw.")] == ["ORG"]


def test_the_teacher_labels_each_sentence_once_and_shows_the_time_left(cli, chunker, monkeypatch):
    asked = []
    real = Labeller.decoder_input

    def spy(labeller, sentences):
        if labeller.model.features.template.texts == load_model(chunker).features.template.texts:
            asked.extend(sentences.unspaced(0))
        return real(labeller, sentences)

    monkeypatch.setattr(Labeller, "decoder_input", spy)
    monkeypatch.setattr(distillation, "BATCH_TOKENS", 500)
    monkeypatch.setattr(distill, "SECONDS_BETWEEN_LINES", 0)
    told = cli.ok("distill", "-m", chunker, TRAIN, TRAIN, "-o", "s").err
    assert asked == list(dict.fromkeys("".join(row[0] for row in rows) for rows in LEARNED))
    assert len(re.findall(r"labelled \d+%; about \d+ s left", told)) > 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("pool -o teacher", "also uses"),
        ("pool -o pool", "also uses"),
        ("pool -c labelled -o labelled", "also uses"),
        ("pool --dev labelled -o labelled", "also uses"),
        ("pool -o labelled", "not a model"),
        ("teacher -o s", "is a model"),
        ("missing -o s", "missing"),
        ("pool --dev missing -o s", "missing"),
        ("pool --vectors missing -o s", "missing"),
        ("pool --patience 2 -o s", "--dev"),
        ("pool -c foreign -o s", "does not hold the model's labels"),
        ("pool -c pool -o s", "at least 2 different sentences"),
        ("empty -o s", "at least 2 different sentences"),
        ("--text pool -o s", "raw text gives only the word"),
    ],
)
def test_mistakes_are_refused_before_the_teacher_starts(cli, chunker, monkeypatch, arguments, cause):
    write("teacher", chunker.read_bytes())
    write("pool", TRAIN.read_bytes())
    write("labelled", TEST.read_bytes())
    write("foreign", "Ada NNP B-PER\nleft VBD I-PER\n")
    write("empty", "")
    monkeypatch.delattr(Labeller, "decoder_input")
    assert cause in cli.refused("distill", "-m", "teacher", *arguments.split())


def test_the_student_takes_vectors(cli):
    write("words.vec", lexicon.as_text())
    write("train", lexicon.as_columns(lexicon.SEEN))
    write("test", lexicon.as_columns(lexicon.UNSEEN))
    cli.ok("learn", "-c", "train", "-m", "teacher")
    cli.ok("distill", "-m", "teacher", "train", "--vectors", "words.vec", "--type", "neural", "-o", "s")
    assert scores(cli, "-m", "s", "test")["accuracy"] > 0.9


def test_the_pool_and_the_dev_file_may_be_pipes(cli, recogniser):
    reader, writer = os.pipe()
    os.write(writer, CLEAN.read_bytes())
    os.close(writer)
    arguments = ["-", "--dev", f"/dev/fd/{reader}", "-o", "s"]
    assert "dev F1" in cli.ok("distill", "-m", recogniser, *arguments, stdin=CLEAN.read_bytes()).err
    os.close(reader)


def test_a_large_pool_is_learned_from_disk(cli, chunker, too_large):
    cli.ok("distill", "-m", chunker, TRAIN, "-o", "small")
    with too_large():
        assert "temporary files" in cli.ok("distill", "-m", chunker, TRAIN, "-o", "large").err
    assert shape_of("large") == shape_of(chunker)
    assert load_model("large").attribute_count == load_model("small").attribute_count


def test_a_label_that_the_teacher_lacks_is_refused(cli, chunker):
    write("renamed", TRAIN.read_text().replace("-NP", "-NOUN"))
    message = cli.refused("distill", "-m", chunker, "-c", "renamed", TEST, "-o", "a.crf")
    assert "renamed:1: the teacher has no label" in message and "B-NOUN" in message


@pytest.mark.parametrize("scheme", [None, "none"])
def test_labelled_files_are_rewritten_in_the_teachers_scheme(cli, scheme):
    def as_iob1(rows):
        types = ["", *(row[-1][2:] for row in rows)]
        for (*inputs, label), before in zip(rows, types, strict=False):
            yield [*inputs, label if label[2:] == before else label.replace("B-", "I-")]

    crftool.train(TRAIN, "chunking", scheme=scheme).save("teacher.crf")
    # The teacher must know every label of the file in IOB1.
    known = set(crftool.load("teacher.crf").labels)
    usable = [rows for rows in LEARNED if {row[-1] for row in as_iob1(rows)} <= known]
    write("iob2", as_columns(usable))
    write("iob1", as_columns(map(as_iob1, usable)))
    assert "IOB2" in cli.ok("distill", "-m", "teacher.crf", "-c", "iob1", TEST, "-o", "a.crf").err
    cli.ok("distill", "-m", "teacher.crf", "-c", "iob2", TEST, "-o", "b.crf")
    assert weights_of("a.crf") == weights_of("b.crf")


@pytest.mark.parametrize(("last", "single"), ["ES", "LU"])
def test_labelled_files_may_have_roles_that_the_teacher_lacks(cli, chunker, last, single):
    def with_ends(rows):
        for (*inputs, label), after in zip(rows, [*(row[-1] for row in rows[1:]), "O"], strict=True):
            role = label[0] if after[0] == "I" else {"B": single, "I": last, "O": "O"}[label[0]]
            yield [*inputs, role + label[1:]]

    write("ends", as_columns(map(with_ends, LEARNED)))
    assert "IOB2" in cli.ok("distill", "-m", chunker, "-c", "ends", TEST, "-o", "a.crf").err
    cli.ok("distill", "-m", chunker, "-c", TRAIN, TEST, "-o", "b.crf")
    assert weights_of("a.crf") == weights_of("b.crf")


def test_a_wrong_outside_label_is_refused_before_the_teacher_works(cli, chunker):
    assert "not a label of the teacher" in cli.refused(
        "distill", "-m", chunker, "--outside", "X", TEST, "-o", "a"
    )
