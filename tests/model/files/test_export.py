import struct
from pathlib import Path

import numpy as np
import pytest

import crftool
from crftool.corpus.text.strings import Strings
from crftool.model.files.catalogue import load_model

from support import MIXED, SMALL, TEST, TRAIN, write


def parse_binary(content):
    """A CRF++ model's parts, by its documented layout."""
    version, kind, factor, weights, _, trie_bytes = struct.unpack_from("<IidIII", content)
    assert (version, kind, factor) == (100, 0, 1.0)
    at = 28
    for _ in range(2):
        at += 4 + struct.unpack_from("<I", content, at)[0]
    assert at % 4 == 0
    assert len(content) == at + trie_bytes + 4 * weights
    return list(struct.iter_unpack("<iI", content[at : at + trie_bytes])), np.frombuffer(
        content, "<f4", weights, at + trie_bytes
    )


def walk(cells, key):
    base = cells[0][0]
    for byte in key:
        if cells[base + byte + 1][1] != base:
            return None
        base = cells[base + byte + 1][0]
    return -cells[base][0] - 1 if cells[base][1] == base and cells[base][0] < 0 else None


def test_our_trie_answers_the_documented_walk(cli):
    write("train", TRAIN.read_bytes().replace(b"the", b"\xff\x01e"))
    cli.ok("crf_learn", "-t", write("t", MIXED), "train", "model")
    cells, weights = parse_binary(Path("model").read_bytes())
    _, _, _, features, numbers = Path("model.txt").read_bytes().split(b"\n\n")
    offsets = {key: int(offset) for offset, key in (line.split(b" ", 1) for line in features.split(b"\n"))}
    assert list(offsets) == sorted(offsets)
    for key in offsets:
        for probe in (key, key[:-1], key + b"s", key + b"\xff"):
            assert walk(cells, probe) == offsets.get(probe)
    assert len(cells) > max(base for base, _ in cells) + 256
    np.testing.assert_allclose(np.array(numbers.split(), float), weights, atol=1e-15)


STRANGE = "cat NN\n\n. .\nof IN\nvery RB\n. .\ndogs NNS\n\n"


@pytest.mark.parametrize("form", ["crfpp", "crfpp-text", "native"])
@pytest.mark.parametrize(
    "options", ["", "--scheme iobes", "--sparse", "--l1 1", "--l1 1000", "--type cnf --iter 9"]
)
def test_an_export_gives_the_same_labels(cli, form, options):
    cli.ok("learn", "-t", write("t", MIXED + "*x%x[ +1, 1, 0]\n"), "-c", TRAIN, *options.split())
    cli.ok("convert", "model.crf", "exported", "--to", form)
    for file in (TEST, write("strange", STRANGE)):
        expected = cli.ok("tag", file).out
        assert cli.ok("crf_test", "-m", "exported", file).out == expected


def test_an_export_carries_the_ban(cli):
    write("train", "a B-X\nb I-X\nc O\n\n" * 30)
    cli.ok("learn", "-t", write("t", "U:%x[0,0]\n"), "-c", "train")
    cli.ok("convert", "model.crf", "exported", "--to", "crfpp")
    cli.ok("crf_learn", "t", "train", "plain")
    assert cli.ok("tag", "-m", "plain", stdin=b"b\nc\nb\n").out.count(b"I-X") == 2
    assert cli.ok("tag", "-m", "exported", stdin=b"b\nc\nb\n").out == cli.ok("tag", stdin=b"b\nc\nb\n").out
    assert b"O\nb\tI-X" not in cli.ok("tag", stdin=b"b\nc\nb\n").out


@pytest.mark.parametrize(
    ("template", "options", "cause"),
    [
        ("U:%lower[0,0]", "", "only plain %x"),
        ("U:%x[@1,0]", "", "only plain %x"),
        ("U:%x[9,0]", "", "at most 8 rows"),
        (SMALL, "--type neural", "no neural models"),
        (SMALL, "--classify", "neighbours"),
        ("U a:%x[0,0]", "", "at a space"),
    ],
)
def test_an_export_that_would_change_predictions_is_refused(cli, template, options, cause):
    cli.ok("learn", "-t", write("t", template), "-c", TRAIN, "--iter", "1", *options.split())
    assert cause in cli.refused("convert", "model.crf", "exported", "--to", "crfpp-text")


def test_encodings_of_foreign_models(cli):
    text = "ñu A\nélan Ñ\n\n" * 3
    cli.ok("learn", "-t", write("t", "Ué:%x[0,0]\n"), "-c", write("train", text))
    cli.ok("convert", "model.crf", "latin", "--to", "crfpp", "--encoding", "latin-1")
    expected = cli.ok("tag", "train").text
    assert cli.ok("crf_test", "-m", "latin", stdin=text.encode("latin-1")).out.decode("latin-1") == expected
    assert "--encoding" in cli.refused("tag", "-m", "latin", "train")
    cli.ok("convert", "latin", "back", "--encoding", "latin-1")
    assert cli.ok("tag", "-m", "back", "train").text == expected
    assert crftool.load("back").labels == ["A", "Ñ"]


def test_a_continued_export_can_be_exported_again(cli, chunker):
    cli.ok("convert", chunker, "first", "--to", "crfpp")
    cli.ok("learn", "--init", "first", "-c", TEST)
    cli.ok("convert", "model.crf", "second", "--to", "crfpp")
    assert cli.ok("crf_test", "-m", "second", TRAIN).out == cli.ok("tag", TRAIN).out


def test_a_small_job_finds_attributes_in_the_trie_and_a_large_one_by_hash(cli, chunker, either_way):
    cli.ok("convert", chunker, "exported", "--to", "crfpp")
    attributes = load_model("exported").features.nodes
    known = load_model(chunker).features.nodes.strings.as_texts()[:300]
    asked = Strings.of([*known, *(text[:-1] for text in known), *(text + "\xff" for text in known), "", "B"])
    in_trie = attributes.numbers(asked)
    assert "index" not in vars(attributes)
    assert attributes.strings.take(in_trie[:300]).as_texts() == known
    assert attributes.numbers(asked).tolist() == in_trie.tolist()
