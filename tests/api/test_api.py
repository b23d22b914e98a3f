import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crftool

from support import SMALL, TEST, TRAIN, joined, sentences_of, write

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


def test_chunks_are_those_that_the_command_prints(cli, chunker):
    printed = cli.ok("tag", "-m", chunker, "--format", "jsonl", TEST).text.splitlines()
    tagger = crftool.load(chunker)
    for chunks, line in zip(tagger.chunks_batch(SENTENCES), printed, strict=True):
        expected = [
            (x["start"], x["end"], x["type"], x["text"], pytest.approx(x["probability"]))
            for x in json.loads(line)["chunks"]
        ]
        assert chunks == expected
    assert tagger.chunks_batch([[], SENTENCES[1]]) == [[], tagger.chunks(SENTENCES[1])]


def test_known_labels_are_kept_as_by_the_command(cli, chunker):
    tagger, rows = crftool.load(chunker), [row[:-1] for row in SENTENCES[0]]
    known = [None, "B-VP", *[None] * (len(rows) - 2)]
    write("known.txt", "".join(f"{w} {t} {x or '_'}\n" for (w, t), x in zip(rows, known, strict=True)))
    [printed] = sentences_of(cli.ok("tag", "-m", chunker, "--constrain", "known.txt").text)
    assert tagger.tag(rows, constrain=known) == [row[-1] for row in printed] != tagger.tag(rows)
    assert tagger.marginals(rows, constrain=known)[1]["B-VP"] == pytest.approx(1)
    assert {path.labels[1] for path in tagger.nbest(rows, 5, constrain=known)} == {"B-VP"}
    assert (1, "VP") in [(chunk.start, chunk.type) for chunk in tagger.chunks(rows, constrain=known)]


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        (["B-NP"], "for each token"),
        ("OO", "for each"),
        ([None, "B-X"], "no label"),
        (["O", "I-NP"], "allows"),
    ],
)
def test_known_labels_that_cannot_hold_are_refused(chunker, known, cause):
    with pytest.raises(crftool.CrftoolError, match=cause):
        crftool.load(chunker).tag([("The", "DT"), ("cat", "NN")], constrain=known)


def test_top_posterior_and_explain_agree_with_the_marginals(chunker):
    tagger, sentence = crftool.load(chunker), SENTENCES[0]
    ranked = [sorted(token, key=token.get, reverse=True)[:2] for token in tagger.marginals(sentence)]
    assert tagger.top(sentence, 2) == ranked
    assert tagger.tag(sentence, posterior=True) == [best for best, _ in ranked]
    explained = tagger.explain(sentence, top=3)
    assert [(x.token, x.label) for x in explained] == [
        (row[0], label) for row, label in zip(sentence, tagger.tag(sentence), strict=True)
    ]
    assert all(len(x.attributes) == 3 and x.runner_up != x.state for x in explained)


def test_tune_finds_what_the_command_does(cli):
    tuning = crftool.tune(TRAIN, SMALL, l2=[0.1, 100], folds=2)
    arguments = "-t", write("template", SMALL), "-c", TRAIN, "--l2", "0.1,100", "--folds", 2
    cli.ok("tune", *arguments, "-m", "command.crf")
    tuning.tagger.save("api.crf")
    assert Path("api.crf").read_bytes() == Path("command.crf").read_bytes()
    assert tuning.best == max(tuning.trials, key=lambda trial: trial.f1)
    assert [trial.l2 for trial in sorted(tuning.trials)] == [0.1, 100]


CELLS = st.sampled_from(["The", "cat", "DT", "B-NP", "", "a b", "\ud83d", "é"])
ROWS = st.one_of(CELLS, st.lists(CELLS, max_size=4), st.tuples(CELLS, st.none()))


@given(st.one_of(*(st.lists(rows, max_size=4) for rows in (ROWS, st.tuples(CELLS, CELLS)))))
def test_an_answer_does_not_depend_on_earlier_calls(chunker, sentence):
    def answer(tagger):
        try:
            return tagger.marginals(sentence)
        except crftool.CrftoolError as error:
            return str(error)

    practised = crftool.load(chunker)
    for width in (2, 3):
        practised.tag([row[:width] for row in SENTENCES[0]])
    assert answer(practised) == answer(crftool.load(chunker))


def test_a_child_that_is_forked_while_another_thread_tags_can_tag(recogniser):
    program = f"""
import itertools, os, signal, threading, crftool
tagger = crftool.load({str(recogniser)!r})
work = lambda: [tagger.tag([f"word{{n}}"] * 3) for n in itertools.count()]
threading.Thread(target=work, daemon=True).start()
for _ in range(15):
    if not os.fork():
        signal.alarm(30)
        os._exit(len(tagger.tag(["new", "words"])))
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("options", [{}, {"sparse": True}, {"scheme": "iobes"}, {"type": "cnf"}], ids=str)
def test_one_sentence_gets_the_labels_that_a_batch_does(either_way, options):
    tagger = crftool.train(TRAIN, SMALL + "U9:%Suffix[0,0,2]", iterations=5, **options)
    sentences = [*SENTENCES[:8], [("x" * 500, "NN", "O")], joined(SENTENCES)]
    assert [tagger.tag(sentence) for sentence in sentences] == tagger.tag_batch(sentences)


def test_dir_lists_the_names_that_are_imported_on_first_use():
    assert {"train", "load", *crftool.__all__} <= set(dir(crftool))


@pytest.mark.parametrize(
    ("module", "call"),
    [
        ("kernels.runtime.loader", "tag_batch([['a', 'b']] * 50_000)"),
        ("tagging.texts", "spans('a b')"),
        ("tagging.redaction", "redact('a b')"),
        ("api.inspection.explanation", "explain(['a'])"),
    ],
)
def test_a_fork_waits_for_a_module_that_another_thread_is_importing(recogniser, module, call):
    program = f"""
import os, signal, sys, threading, time, crftool
tagger, importing = crftool.load({str(recogniser)!r}), threading.Event()
def pause(event, arguments):
    if event == "exec" and arguments[0].co_filename.endswith({module.replace(".", "/") + ".py"!r}):
        importing.set(), time.sleep(0.3)
sys.addaudithook(pause)
threading.Thread(target=lambda: tagger.{call}).start()
assert importing.wait(60)
if not os.fork():
    signal.alarm(60)
    tagger.{call}
    os._exit(2)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=200)
    assert finished.returncode == 0 and "Traceback" not in finished.stderr, finished.stderr
