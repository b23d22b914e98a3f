import threading

import pytest

import crftool
from crftool.corpus import sentences
from crftool.tagging.labeller import Labeller

from support import SMALL, TEST, TRAIN, write


@pytest.fixture(autouse=True)
def many_batches(tiny_parts, monkeypatch):
    monkeypatch.setattr(sentences, "SMALL_BATCH_TOKENS", 0)


def test_the_report_is_the_same_on_any_number_of_threads(cli, chunker):
    crftool.train(TEST, SMALL).save("other.crf")
    for options in (["--top", 2, "--json"], ["-m", "other.crf"]):
        reports = {cli.ok("eval", "-m", chunker, *options, "--threads", n, TRAIN).out for n in (1, 2, 5)}
        assert len(reports) == 1


def test_so_is_the_first_error(cli, chunker):
    write("bad", TRAIN.read_text() + "one\n\n" + TRAIN.read_text() + "two\n")
    assert len({cli.refused("eval", "-m", chunker, "--threads", n, "bad") for n in (1, 4)}) == 1


@pytest.mark.parametrize("way", ["command", "evaluate", "compare"])
def test_batches_are_tagged_at_the_same_time(cli, chunker, monkeypatch, way):
    real, first_two = Labeller.decoder_input, iter([threading.Barrier(2, timeout=60)] * 2)

    def decoder_input(labeller, sentences):
        if barrier := next(first_two, None):
            barrier.wait()
        return real(labeller, sentences)

    monkeypatch.setattr(Labeller, "decoder_input", decoder_input)
    if way == "command":
        cli.ok("eval", "-m", chunker, "--threads", 2, TRAIN)
    elif way == "evaluate":
        tagger = crftool.load(chunker)
        assert tagger.evaluate(TRAIN, threads=2) == tagger.evaluate(TRAIN, threads=1)
    else:
        models = [chunker, chunker]
        assert crftool.compare(models, TRAIN, threads=2) == crftool.compare(models, TRAIN, threads=1)
    assert not next(first_two, None)


def test_a_senseless_number_is_refused(chunker):
    with pytest.raises(crftool.CrftoolError, match="--threads must be"):
        crftool.load(chunker).evaluate(TEST, threads=0)
