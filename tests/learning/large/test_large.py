"""A corpus on disk, against the same in memory."""

import errno
import itertools
import os
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftool
from crftool.base import scratch
from crftool.base.settings import Settings
from crftool.corpus.reading import Reading
from crftool.features.template_files import parse_template
from crftool.learning import plan
from crftool.learning.backends import OnDisk
from crftool.learning.data import loading
from crftool.learning.data.loading import Inputs
from crftool.learning.large import on_disk, spooled, survey, tally
from crftool.learning.large.stored import StoredDataset
from crftool.learning.run import Training

from support import CASES, MIXED, SMALL, TEST, TRAIN, joined, last_record, sentences_of, training_of, write


def load(sources, template=SMALL, initial=None, **options):
    parsed = parse_template(template.split("\n"), "template") if template else None
    reading = Reading.pop_from(options)
    names = [str(source) if isinstance(source, Path) else source for source in sources]
    return loading.load_task(Inputs(names, reading, parsed, initial=initial), Settings(**options))[0]


def contents(task):
    data = task.data
    if isinstance(data, StoredDataset):
        data = data.read(np.arange(len(data.part_bytes)))
    arrays = (
        data.offsets,
        *data.nodes,
        *data.edges,
        data.targets.codes,
        data.targets.sets,
        *task.origins.values(),
    )
    strings = [each.strings.as_texts() for each in (task.features.nodes, task.features.edges)]
    template = task.features.template
    remembered = task.shape, template.texts, template.spellings
    return (
        [x.tolist() for x in arrays],
        strings,
        remembered,
        task.labels,
        task.notes,
        task.fingerprint,
        task.data.sizes,
    )


def assert_same_task(too_large, *arguments, **options):
    whole = load(*arguments, **options)
    with too_large():
        parted = load(*arguments, **options)
    assert isinstance(parted.data, StoredDataset)
    assert not isinstance(whole.data, StoredDataset)
    assert contents(parted) == contents(whole)


@pytest.mark.parametrize(
    "options",
    [{}, {"min_count": 3}, {"scheme": "iobes"}, {"classify": True}, {"template": MIXED, "min_count": 2}],
    ids=str,
)
def test_the_task_is_the_one_that_memory_gives(too_large, options):
    assert_same_task(too_large, [TRAIN, TEST], **options)


def test_so_it_is_from_an_initial_model_and_from_other_formats(too_large, tmp_path):
    assert_same_task(too_large, [TRAIN], None, crftool.train(TEST, MIXED)._model, min_count=2)
    for name in ("doccano.jsonl", "sentence-on-each-row.csv", "word-slash-tag.txt"):
        sources = [CASES / "same/label-first.bio", *[CASES / "same" / name] * 5]
        assert_same_task(too_large, sources, "U:%x[0,1]\nB")


def test_what_only_late_parts_show_is_learned_on_disk_too(too_large, tmp_path):
    filler = [[("we", "x", "O"), ("saw", "x", "O"), ("Oslo", "x", "B-LOC"), (".", "x", "O")]]
    second_part = [[("a", "x", "O"), ("so-called", "x", "O"), ("Mr.", "x", "O")]] * 2
    name = [
        [("Yahoo", "x", "B-LOC"), ("!", "x", "I-LOC"), ("Inc", "x", "I-LOC"), ("it\u2019s", "O", "O")]
    ] * 2
    many_tags = [[("we", f"t{k}", "O") for k in range(start, start + 10)] for start in range(0, 600, 10)]
    corpus = filler * 150 + second_part + filler * 300 + name + many_tags
    listed = f'U:%x[0,1]\nU1:%in[0,0,"{write(tmp_path / "list", "Inc")}"]'
    for template in (None, listed):
        assert_same_task(too_large, [corpus], template)
    with too_large():
        task = load([corpus], None)
    tokeniser = task.shape.tokeniser
    assert (tokeniser.joiners, tokeniser.kept, tokeniser.runs_on) == ("-.", ("Mr.",), ("Yahoo",))
    assert (task.shape.labels_in_features, task.features.template.spellings) == (("O",), ("\u2019",))


ROWS = st.tuples(st.sampled_from("abcdef"), st.sampled_from(["B-X", "B-X", "O", "B-Y", "_"]))


@settings(max_examples=40)
@given(st.lists(st.lists(ROWS, min_size=1, max_size=5), max_size=12), st.integers(1, 9), st.integers(1, 3))
def test_no_cut_into_parts_changes_the_task(more, part_tokens, min_count):
    """Two lines give the same strings, and labels and unknown ones may first come in any part."""
    corpus = [[("a", "B-X"), ("a", "I-X"), ("a", "O")], *more]
    template, options = "U:%x[0,0]\nU:%x[1,0]\nB:%x[0,0]", {"scheme": "iobes", "min_count": min_count}
    whole = load([corpus], template, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "_tokens_that_fit", lambda *_: 0)
        patch.setattr(survey, "PART_TOKENS", part_tokens)
        patch.setattr("crftool.corpus.guesses.tokens.SAMPLE_TOKENS", 3 * part_tokens)
        assert contents(load([corpus], template, **options)) == contents(whole)


def test_the_fingerprint_tells_any_change():
    corpus = [[("a", "P"), ("b", "Q")], [("c", "P")], [("b", "Q")]]
    others = [corpus[::-1], [joined(corpus)], corpus[:2], [[("a", "Q"), ("b", "P")], *corpus[1:]]]
    assert len({load([each], "U:%x[0,0]").fingerprint for each in (corpus, *others)}) == 5


def test_a_fault_in_a_late_part_is_named_with_its_line(cli, too_large):
    text = TRAIN.read_text().replace(" ", "\t") + "last\tNN\t\n"
    with too_large():
        message = cli("learn", "-q", "-c", TEST, "-c", write("late", text), "-t", write("t", SMALL)).err
    assert f"late:{len(text.splitlines())}:" in message


def test_rare_attributes_are_never_all_in_memory(too_large, monkeypatch):
    sizes, real = [], tally.merged

    def merged(tallies, min_count):
        tallies = list(tallies)
        sizes.append(len(real(tallies).counts))
        return real(tallies, min_count)

    monkeypatch.setattr(tally, "merged", merged)
    with too_large():
        load([TRAIN], "\n".join(f"U{k}:%x[{k},0]" for k in range(9)), min_count=5)
    assert max(sizes) < sum(sizes) / 3


def test_too_many_attributes_are_refused_while_counting(cli, too_large, monkeypatch):
    monkeypatch.setattr(spooled, "TABLE_COPIES", 1000)
    with too_large():
        assert "try -f 3" in cli.refused("learn", "-q", "-t", "chunking", "-c", TRAIN)


@pytest.mark.parametrize(
    ("template", "options", "margin"),
    [
        (SMALL, {}, 1e-4),
        (MIXED, {"sparse": True, "l1": 0.2, "l2": 0.2}, 1e-4),
        (MIXED, {"learner": "lbfgs"}, 1e-4),
        (SMALL, {"learner": "sgd"}, 0.02),
        (SMALL, {"type": "cnf", "iterations": 5}, 1e-3),
        (SMALL, {"type": "neural", "iterations": 5}, 1e-3),
    ],
    ids=str,
)
def test_the_objective_is_that_of_memory(too_large, template, options, margin):
    whole = crftool.train(TRAIN, template, **options).training
    with too_large():
        parted = crftool.train(TRAIN, template, **options).training
    assert parted["objective"] == pytest.approx(whole["objective"], rel=margin)
    assert (parted["learner"], parted["weights"]) == (whole["learner"], whole["weights"])
    assert parted["passes"] <= 2 * whole["passes"]


def test_documents_keep_their_messages_on_disk(too_large):
    sentences = sentences_of(TRAIN.read_text())
    documents = [joined(sentences[k : k + 20]) for k in range(0, len(sentences), 20)]
    with too_large():
        parted = crftool.train(documents, SMALL).training
    assert parted["objective"] == pytest.approx(
        crftool.train(documents, SMALL).training["objective"], rel=1e-4
    )


@pytest.mark.parametrize("options", [{"learner": "mira"}, {"type": "wsabie"}], ids=str)
def test_the_other_learners_do_as_well(too_large, options):
    whole = crftool.train(TRAIN, SMALL, **options).evaluate(TEST).accuracy
    with too_large():
        assert crftool.train(TRAIN, SMALL, **options).evaluate(TEST).accuracy > whole - 0.02


def test_neither_threads_nor_the_budget_nor_a_pipe_changes_a_bit(cli, too_large, monkeypatch):
    with too_large():
        cli.ok("learn", "-t", "chunking", "-c", TRAIN, "-m", "first", "--threads", 1)
    monkeypatch.setattr(loading, "_tokens_that_fit", lambda *_: 1500)
    monkeypatch.setattr(spooled, "memory_within", lambda _: 5_000_000)
    result = cli.ok("learn", "-t", "chunking", "-c", "-", "--threads", 3, stdin=TRAIN.read_bytes())
    assert "temporary files" in result.err
    assert Path("first").read_bytes() == Path("model.crf").read_bytes()


def test_init_knows_its_corpus_on_disk(too_large):
    early = crftool.train(TRAIN, SMALL, iterations=2)
    with too_large():
        assert not crftool.train(TRAIN, init=early, iterations=1).training["anchor"]
        assert crftool.train([TRAIN, TEST], init=early, iterations=1).training["anchor"]


def short_of_memory(monkeypatch):
    """Twenty times the sample, with room for the weights but not for the dual learner's state."""
    task = training_of(sentences_of(TRAIN.read_text()) * 20, SMALL).task
    monkeypatch.setattr(plan, "available_bytes", lambda _: plan.HEADROOM + 5e6)
    monkeypatch.setattr(on_disk, "BATCH_BYTES", 300_000)
    return task


def test_the_state_alone_goes_to_disk_and_the_plan_foresees_the_memory(tiny_parts, monkeypatch):
    """With real values, which only a corpus in memory can have."""
    task = training_of(sentences_of(TRAIN.read_text()) * 20, SMALL).task
    nodes = task.data.nodes
    task = replace(task, data=replace(task.data, nodes=nodes._replace(values=1 + nodes.ids.astype("f") % 7)))
    optimum = Training(task, Settings()).finish().training["objective"]
    short_of_memory(monkeypatch)
    training = Training(task, Settings(threads=2))
    tracemalloc.start()
    try:
        reached = training.finish().training["objective"]
        used = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert isinstance(training.plan.backend, OnDisk)
    assert reached == pytest.approx(optimum, rel=1e-3)
    assert training.plan.peak_bytes / 3 < used <= training.plan.peak_bytes


def test_without_space_for_the_state_a_slower_learner_does(cli, too_large, monkeypatch):
    monkeypatch.setattr(scratch, "free_space", lambda: 150_000)
    arguments = "learn", "-t", write("t", SMALL), "-c", TRAIN, "--iter", 2
    with too_large():
        assert "slower learner" in cli.ok(*arguments, "--log", "log").err
        assert last_record("log")["learner"] == "lbfgs"
        assert "the learner's state needs" in cli.refused(*arguments, "-q", "--learner", "dual")


def test_a_disk_that_fills_loses_neither_the_old_model_nor_the_passes(cli, too_large, monkeypatch):
    arguments = "learn", "-t", write("t", SMALL), "-c", TRAIN
    cli.ok(*arguments)
    old, real, calls = Path("model.crf").read_bytes(), scratch.ScratchFile._transfer, itertools.count()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def filling(file, call, *given):
        return real(file, full if call.__name__ == "write" and next(calls) > 400 else call, *given)

    monkeypatch.setattr(scratch.ScratchFile, "_transfer", filling)
    with too_large():
        result = cli(*arguments)
    assert result.status == 1
    assert "No space left on device" in result.err.splitlines()[-1]
    assert Path("model.crf").read_bytes() == old
    assert crftool.load("model.crf.interrupted").training["passes"] > 1


@pytest.mark.parametrize(("size", "expected"), [("600M", 6e8), ("1.5gb", 1.5e9), ("2 GiB", 2 << 30), (7, 7)])
def test_sizes(size, expected):
    assert Settings(memory=size).memory == expected


@pytest.mark.parametrize(("size", "cause"), [("600", "such as"), ("-1G", "such as"), ("5M", "--memory")])
def test_a_budget_that_cannot_work_is_refused(cli, size, cause):
    assert cause in cli.refused("learn", "-q", "-c", TRAIN, f"--memory={size}")
