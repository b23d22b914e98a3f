import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import crftool

from support import SMALL, TEST, TRAIN, sentences_of

SENTENCES = sentences_of(TEST.read_text())


def test_rows_files_and_the_command_give_one_model(cli):
    cli.ok("learn", "-t", "chunking", "-c", TRAIN, "--l2", "0.5", "-f", "2")
    for corpus in (TRAIN, [str(TRAIN)], sentences_of(TRAIN.read_text())):
        crftool.train(corpus, "chunking", l2=0.5, min_count=2).save("api.crf")
        assert Path("api.crf").read_bytes() == Path("model.crf").read_bytes()


def test_answers_agree_with_each_other_and_with_the_command(cli, chunker):
    tagger, sentence = crftool.load(chunker), SENTENCES[0]
    printed = sentences_of(cli.ok("tag", "-m", chunker, TEST).text)
    assert tagger.tag_batch(SENTENCES) == [[row[-1] for row in rows] for rows in printed]
    assert tagger.nbest(sentence, 3)[0].labels == tagger.tag(sentence)
    assert tagger.marginals_batch([[], sentence, []]) == [[], tagger.marginals(sentence), []]
    assert tagger.nbest_batch([[], sentence], 2) == [[], tagger.nbest(sentence, 2)]
    assert tagger.tag([]) == tagger.tag_batch([]) == tagger.nbest(sentence, 0) == []


@pytest.mark.parametrize("kind", ["crf", "cnf", "neural", "wsabie"])
def test_a_tagger_can_be_pickled_and_shared_between_threads(kind):
    tagger = crftool.train(TRAIN, SMALL + "U9:%Suffix[0,0,2]", type=kind, iterations=8)
    expected, copy = tagger.tag_batch(SENTENCES), pickle.loads(pickle.dumps(tagger))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(copy.tag, SENTENCES * 4)) == expected * 4


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("the cat", "not one string"),
        (["the"], "at least 2 columns"),
        ([("a", "DT"), ("b",)], "found 1"),
        ([("a", 3)], "string"),
        ([{"word": "a"}], "a row must be"),
    ],
)
def test_bad_rows_are_refused(chunker, sentence, cause):
    with pytest.raises(crftool.CrftoolError, match=cause):
        crftool.load(chunker).tag(sentence)


def test_numpys_numbers_and_generators_are_welcome(tmp_path):
    crftool.train(TRAIN, SMALL, min_count=np.int64(2), l2=np.float32(2)).save(tmp_path / "model")
    tagger = crftool.load(tmp_path / "model")
    assert tagger.tag_batch(iter(SENTENCES)) == tagger.tag_batch(SENTENCES)


@pytest.mark.parametrize(
    "options", [{"l2": "1"}, {"label_column": "nowhere"}, {"template": "B\n", "classify": True}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(crftool.CrftoolError):
        crftool.train(TRAIN, **options)
