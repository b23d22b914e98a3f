import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crftool
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.labels.schemes import detect_scheme

import reference

LABELS = ["O", *(f"{role}-{kind}" for role in "BIES" for kind in ("X", "Y-Z"))]
SPELLINGS = {
    "iob2": "B-X I-X B-X O B-Y O B-X B-Y I-Y I-Y",
    "iob1": "I-X I-X B-X O I-Y O I-X I-Y I-Y I-Y",
    "ioe2": "I-X E-X E-X O E-Y O E-X I-Y I-Y E-Y",
    "ioe1": "I-X E-X I-X O I-Y O I-X I-Y I-Y I-Y",
    "iobes": "B-X E-X S-X O S-Y O S-X B-Y I-Y E-Y",
}


@given(st.lists(st.integers(0, len(LABELS) - 1), min_size=1))
def test_chunks_are_conllevals(path):
    firsts, lasts, kinds, _ = Chunking(LABELS).chunks(np.array(path), np.array([0, len(path)]))
    found = list(zip(firsts, lasts, kinds, strict=True))
    assert found == reference.chunks([LABELS[k] for k in path])


@pytest.mark.parametrize(
    "labels", ["B I", "B I O", "B M E S", "B-X I-X OTHER", "U-X L-X B-X O", "I-X O", "I-<a> <a>"]
)
def test_chunk_labels(labels):
    assert Chunking(labels.split()).marks_chunks


@pytest.mark.parametrize(
    "labels", ["BEZ IN BE-HL", "S M L", "B M", "A B C", "O", "NN VB B-X DT", "E-mail Phone O"]
)
def test_other_labels(labels):
    assert not Chunking(labels.split()).marks_chunks


def scheme_of(labels):
    names, gold = np.unique(labels, return_inverse=True)
    return detect_scheme(names.tolist(), gold, np.array([0, len(gold)]))[0]


@pytest.mark.parametrize("scheme", SPELLINGS)
def test_the_scheme_is_detected(scheme):
    assert scheme_of(SPELLINGS[scheme].split()) == scheme


def test_a_slip_is_noise_but_a_habit_is_no_scheme():
    assert scheme_of(["B-X", "I-X", "O"] * 500 + ["I-X"]) == "iob2"
    assert scheme_of(["B-X", "O", "I-X", "O"] * 500) is None


@pytest.mark.parametrize("scheme", SPELLINGS)
def test_richer_labels_give_back_the_users_own_and_only_in_legal_orders(scheme):
    labels, words = SPELLINGS[scheme].split(), list("abcdefghij")
    tagger = crftool.train([list(zip(words, labels, strict=True))] * 5, "U:%x[0,0]\nB", scheme="iobes")
    assert tagger.tag(words) == labels
    assert tagger.labels == sorted(set(labels))
    paths = tagger.nbest(list("jbi"), 1000)
    assert len({tuple(path.labels) for path in paths}) == len(paths)
    assert sum(path.probability for path in paths) == pytest.approx(1)
    for path in paths:
        assert scheme_of([*path.labels, "O", *labels]) == scheme


def test_richer_labels_lose_no_legal_sequence():
    corpus = [[("a", "B-X"), ("b", "I-X"), ("c", "O")]]
    plain, rich = (
        crftool.train(corpus, "U:%x[0,0]\nB", scheme=scheme).nbest(list("abca"), 99)
        for scheme in (None, "iobes")
    )
    assert sorted(path.labels for path in plain) == sorted(path.labels for path in rich)
