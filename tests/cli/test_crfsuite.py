"""CRFsuite's models and data, on the command line."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crftool
from crftool.corpus.reading import Reading
from crftool.corpus.whole import read_corpus

from support import SMALL, TEST, TRAIN, features_of, joined, scores, sentences_of, write

pycrfsuite = pytest.importorskip("pycrfsuite")

LEARNED, UNSEEN = (sentences_of(path.read_text()) for path in (TRAIN, TEST))


def escaped(name):
    return name.replace("\\", "\\\\").replace(":", "\\:")


def data_of(sentences):
    def line(token, row):
        fields = (escaped(name) + ("" if value == 1 else f":{value}") for name, value in token.items())
        return "\t".join([row[-1], *fields]) + "\n"

    items = (pycrfsuite.ItemSequence(features_of(rows)).items() for rows in sentences)
    return "".join(
        "".join(map(line, tokens, rows)) + "\n" for tokens, rows in zip(items, sentences, strict=True)
    )


def labels_in(text):
    return [[line.split("\t")[0] for line in block.split("\n")] for block in text.strip().split("\n\n")]


def peer_of(path):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.fixture
def peer(cli):
    """The real package, with a model that it trained. The same data is in the files train and test."""
    write("train", data_of(LEARNED))
    write("test", data_of(UNSEEN))
    trainer = pycrfsuite.Trainer(params={"delta": 1e-8}, verbose=False)
    for rows in LEARNED:
        trainer.append(features_of(rows), [row[-1] for row in rows])
    trainer.train("theirs")
    return peer_of("theirs")


def test_its_model_tags_its_data_and_only_the_labels_change(cli, peer):
    tagged = cli.ok("tag", "-m", "theirs", "test").text
    assert labels_in(tagged) == [peer.tag(features_of(rows)) for rows in UNSEEN]
    for new, old in zip(tagged.split("\n"), Path("test").read_text().split("\n"), strict=True):
        assert new.partition("\t")[2] == old.partition("\t")[2]
    right = [a == row[-1] for a, row in zip(joined(labels_in(tagged)), joined(UNSEEN), strict=True)]
    assert scores(cli, "-m", "theirs", "test")["accuracy"] == pytest.approx(sum(right) / len(right))


def test_learn_reaches_its_model_and_exports_it(cli, peer):
    said = cli.ok("learn", "-c", "train", "--dev", "test", "--iter", 2).err
    assert "CRFsuite's format" in said and "template" not in said
    cli.ok("learn", "-c", "train", "--sparse", "--l2", 2, "--tolerance", 1e-8)
    cli.ok("convert", "model.crf", "ours", "--to", "crfsuite")
    assert peer_of("ours").info().state_features == pytest.approx(peer.info().state_features, abs=2e-3)
    assert cli.ok("tag", "test").out == cli.ok("tag", "-m", "ours", "test").out


def test_n_best_constraints_and_inspect(cli, peer):
    write("one", data_of(UNSEEN[:1]))
    peer.set(features_of(UNSEEN[0]))
    for path in json.loads(cli.ok("tag", "-m", "theirs", "-n3", "--format", "jsonl", "one").out)["paths"]:
        assert path["probability"] == pytest.approx(peer.probability(path["labels"]), abs=1e-5)

    write("known", data_of([[[*row[:-1], "B-VP" if t == 1 else "_"] for t, row in enumerate(UNSEEN[0])]]))
    [labels] = labels_in(cli.ok("tag", "-m", "theirs", "--constrain", "known").text)
    assert labels[1] == "B-VP" != peer.tag()[1] and "_" not in labels

    best = json.loads(cli.ok("inspect", "theirs", "--json").out)["strongest"]["B-NP"][0]
    assert best["weight"] == pytest.approx(peer.info().state_features[best["attribute"], "B-NP"], abs=1e-5)
    assert "tag:" in cli.ok("inspect", "theirs", "--explain", "one").text


def test_a_warm_start_keeps_what_the_model_knew_and_can_go_back(cli, peer):
    write("new", "B-NEW\tbias\tword\\:zorg\nO\tbias\tword\\:.\n\n" * 20)
    cli.ok("learn", "--init", "theirs", "-c", "new")
    cli.ok("convert", "model.crf", "ours", "--to", "crfsuite")
    assert peer_of("ours").tag([["bias", "word:zorg"], ["bias", "word:."]]) == ["B-NEW", "O"]
    assert scores(cli, "test")["accuracy"] > scores(cli, "-m", "theirs", "test")["accuracy"] - 0.05


def test_python_gives_such_a_model_dicts(peer):
    tagger, tokens = crftool.load("theirs"), features_of(UNSEEN[0])
    assert tagger.tag(tokens) == peer.tag(tokens) == tagger.nbest(tokens, 2)[0].labels
    assert tagger.tag(tokens, constrain=["O"] * len(tokens)) == ["O"] * len(tokens)
    assert [x.label for x in tagger.explain(tokens)] == tagger.tag(tokens) and tagger.chunks(tokens)
    pairs = [list(zip(features_of(rows), [row[-1] for row in rows], strict=True)) for rows in UNSEEN]
    assert tagger.evaluate(pairs).f1 == tagger.evaluate("test").f1
    assert crftool.train(pairs, init=tagger).evaluate(pairs).f1 > tagger.evaluate(pairs).f1


def test_what_does_not_go_together_is_refused(cli, peer, chunker):
    as_data = "--input-format", "crfsuite"
    assert "no template" in cli.refused("tag", "-m", "theirs", "--input-format", "columns", TEST)
    assert "no template" in cli.refused("tag", "-m", "theirs", "--text", write("text", "A text.\n"))
    assert "not CRFsuite" in cli.refused("tag", "-m", "theirs", TEST)
    tabbed = write("tabbed", TEST.read_text().replace(" ", "\t"))
    assert "knows none" in cli.refused("tag", "-m", "theirs", tabbed)
    unlabelled = "".join(line.partition("\t")[2] + "\n" for line in Path("test").read_text().split("\n"))
    assert "start with an attribute" in cli.refused("tag", "-m", "theirs", write("unlabelled", unlabelled))
    assert "makes its own" in cli.refused("tag", "-m", chunker, *as_data, "test")
    assert "no template" in cli.refused("learn", "-t", write("template", SMALL), *as_data, "-c", "train")
    assert "hold no template" in cli.refused("convert", chunker, "out", "--to", "crfsuite")
    assert "--to crfsuite" in cli.refused("convert", "theirs", "out", "--to", "crfpp")
    assert "shows people words" in cli.refused("suggest", "-m", "theirs", "test")
    cli.ok("learn", "-c", "train", "--scheme", "iobes")
    assert "cannot ban" in cli.refused("convert", "model.crf", "out", "--to", "crfsuite")


@pytest.mark.parametrize(
    ("line", "cause"),
    [("A\turl=http://x", "colon"), ("A\tx:nan", "colon"), ("@weight:2", "same weight"), ("\tx", "empty")],
)
def test_a_line_that_would_be_misread_is_refused_by_number(cli, line, cause):
    write("data", f"A\tx\n\nB\ty\n{line}\nB\tz\n")
    message = cli.refused("learn", "--input-format", "crfsuite", "-c", "data")
    assert "data:4:" in message and cause in message


NAMES = st.text("ab:\\= é", min_size=1, max_size=5).filter(str.strip)
TOKENS = st.tuples(
    NAMES.map(str.strip), st.lists(st.tuples(NAMES, st.sampled_from([1, 0, -2.5])), max_size=3)
)


@given(
    st.lists(st.lists(TOKENS, min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_names_and_values_are_read_back(tmp_path, sentences, newline):
    sentences = [[("A", [("first", 1)])], *sentences]

    def line(label, attributes):
        fields = (escaped(name) + ("" if value == 1 else f":{value}") for name, value in attributes)
        return "\t".join([escaped(label), *fields]) + newline

    text = newline.join("".join(line(*token) for token in tokens) for tokens in sentences)
    corpus = read_corpus([str(write(tmp_path / "data", text))], Reading(input_format="crfsuite"))
    labels, attributes = zip(*joined(sentences), strict=True)
    assert corpus.labels.texts() == list(labels) and len(corpus) == len(sentences)
    read = corpus.attributes
    assert list(zip(read.names.texts(), read.values.tolist(), strict=True)) == joined(attributes)
    assert (read.starts[1:] - read.starts[:-1]).tolist() == list(map(len, attributes))


def test_columns_of_named_values_are_still_columns(cli):
    rows = "".join(f"{word}\tpos={tag}\tsize={len(word)}\t{label}\n" for word, tag, label in joined(LEARNED))
    assert "as columns" in cli.ok("learn", "-c", write("columns", rows), "--iter", 1).err


@pytest.mark.parametrize(
    "data",
    [
        "B-NP\tbias\tword_The\tlen:3\nI-NP\tbias\tword_cat\tlen:3\nO\tbias\tword_.\tlen:1\n",
        "Number\tdigits\\:all\tstart\tw=12\nStreet\tw=Main\tnext=St\nType\tw=St\tbefore=Main\tend\t__EOS__\n",
    ],
)
def test_its_data_is_known_however_little_there_is(cli, data):
    assert "CRFsuite's format" in cli.ok("learn", "-c", write("data", data)).err


def test_a_file_named_for_it_is_in_its_format_or_else_that_is_said(cli, peer, chunker):
    cli.ok("learn", "-c", "train", "-m", "learned.crfsuite")
    said = cli.ok("convert", "theirs", "pruned.crfsuite", "--prune", "--largest-value", 10).err
    crftool.load("theirs").save("saved.crfsuite")
    crftool.CRF.load("theirs").save("estimator.crfsuite")
    for name in ("learned", "pruned", "saved", "estimator"):
        assert set(peer_of(f"{name}.crfsuite").labels()) == set(peer.labels())
    infos = peer_of("pruned.crfsuite").info(), peer.info()
    assert "{:,} of {:,} weights".format(*(len(x.state_features) + len(x.transitions) for x in infos)) in said
    assert "CRFsuite cannot open" in cli.ok("convert", chunker, "chunker.crfsuite").err
