import json
from pathlib import Path

import pytest

import crftool
from crftool.api import suggestion
from crftool.corpus.text import decoding

from support import CASES, TEST, TRAIN, scores, sentences_of, write

CLEAN = CASES / "same/clean.txt"
KNOWN, NEW = "Ferries leave Bergen for Stavanger at dawn.", "Then \U0001f600 Xqz  met Wvk Jjy."


def texts_of(*texts):
    return [{"text": each} for each in texts]


def test_doubt_is_what_the_marginals_say_and_picks_the_first(chunker):
    tagger, pool = (
        crftool.load(chunker),
        [[row[:2] for row in rows] for rows in sentences_of(TEST.read_text())],
    )
    doubts = [sum(1 - max(token.values()) for token in tokens) for tokens in tagger.marginals_batch(pool)]
    best = max(range(len(pool)), key=lambda k: doubts[k] / (len(pool[k]) + suggestion.OVERHEAD))
    (chosen,) = crftool.suggest(tagger, pool, 1)
    assert (chosen.rows, chosen.labels) == (list(map(tuple, pool[best])), tagger.tag(pool[best]))
    assert chosen.doubt == pytest.approx(doubts[best])


def test_choices_are_unlike_each_other():
    """The model doubts every word but two, and all alike."""
    tagger = crftool.train([[("yes", "Y"), ("no", "N")]], "U0:%x[0,0]\n", l2=0.01)
    pool = [["a", "b", "c"], ["A", "b", "d"], ["yes", "no", "no"], ["x", "y", "yes"]]
    assert [each.text for each in crftool.suggest(tagger, pool)] == ["a b c", "x y yes", "A b d", "yes no no"]


def test_repeats_and_what_is_labelled_are_left_out(cli, recogniser):
    write("pool", f"{NEW}\n" * 100 + f"{KNOWN}\n\nRain fell on Lima.\n")
    lines = cli.ok("suggest", "-m", recogniser, "-n", 3, "--text", "pool", "--skip", CLEAN).out.splitlines()
    assert [(x["text"], x["meta"]["line"]) for x in map(json.loads, lines)] == [
        (NEW, 1),
        ("Rain fell on Lima.", 103),
    ]


def test_a_pool_in_many_batches_gives_the_same_choices(cli, chunker, monkeypatch):
    write("pool", TEST.read_text() * 100 + TRAIN.read_text())
    whole = cli.ok("suggest", "-m", chunker, "-n", 3, "pool").out
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 3000)
    assert cli.ok("suggest", "-m", chunker, "-n", 3, "pool").out == whole


@pytest.mark.parametrize("form", ["doccano", "prodigy", "label-studio", "columns"])
def test_the_tasks_hold_the_models_guesses_and_are_read_back(cli, recogniser, form):
    write("pool", f"{NEW}\n{KNOWN}\n")
    cli.ok("suggest", "-m", recogniser, "--text", "pool", "--format", form, "-o", "tasks")
    crftool.suggest(recogniser, "pool", input_format="text").save("again", form)
    assert Path("again").read_bytes() == Path("tasks").read_bytes()
    if form == "label-studio":  # as if each were accepted
        tasks = json.loads(Path("tasks").read_text())
        write("tasks", json.dumps([{"data": x["data"], "annotations": x["predictions"]} for x in tasks]))
    report = scores(cli, "-m", recogniser, "tasks", "--trust-predictions")
    assert report["gold"] == report["correct"] == len(crftool.load(recogniser).spans(NEW)) + 2 > 2


@pytest.mark.parametrize("file", sorted((CASES / "same").iterdir()), ids=lambda path: path.name)
def test_every_layout_is_a_pool(recogniser, file):
    def chosen(pool):
        return [(x.text, x.rows, x.spans) for x in crftool.suggest(recogniser, pool, 5)]

    assert chosen(file) == chosen(CLEAN)


def test_a_long_text_is_offered_sentence_by_sentence(recogniser):
    chosen = crftool.suggest(recogniser, texts_of(f"{KNOWN} " * 100 + NEW))
    assert [each.text for each in chosen] == [NEW, KNOWN]
    assert [KNOWN[span.start : span.end] for span in chosen[1].spans] == ["Bergen", "Stavanger"]


def test_only_columns_keep_further_inputs_and_no_gold_label_gets_in(cli, chunker):
    assert "--format columns" in cli.ok("suggest", "-m", chunker, TEST).err
    cli.ok("suggest", "-m", chunker, TEST, "-n", 4, "--format", "columns", "-o", "tasks")
    assert {len(row) for rows in sentences_of(Path("tasks").read_text()) for row in rows} == {3}
    assert scores(cli, "-m", chunker, "tasks")["accuracy"] == 1


def test_what_cannot_be_done_is_refused(cli, recogniser):
    write("pool", KNOWN), write("done", CLEAN.read_bytes())
    for output in ("pool", "done"):
        assert "also uses" in cli.refused(
            "suggest", "-m", recogniser, "--text", "pool", "--skip", "done", "-o", output
        )
    with pytest.raises(crftool.CrftoolError, match="also uses"):
        crftool.suggest(recogniser, "done").save("done")
    cli.ok("learn", "-c", CASES / "other/segmented.txt")
    assert "no types" in cli.refused("suggest", "--text", "pool")
    cli.ok("learn", "-c", CLEAN, "--type", "wsabie")
    assert "no probabilities" in cli.refused("suggest", "done")


def test_a_project_can_be_both_the_pool_and_what_is_skipped(cli, recogniser):
    tasks = [
        {"data": {"text": "Ann left."}, "annotations": [{"result": []}]},
        {"data": {"text": "Bo left."}, "annotations": [{"result": [], "was_cancelled": True}]},
        {"data": {"text": "Cy left."}, "predictions": [{"result": []}]},
        {"data": {"text": "Di left."}, "annotations": []},
    ]
    project = write("project.json", json.dumps(tasks))
    assert [(x.text, x.record) for x in crftool.suggest(recogniser, project, skip=project)] == [
        ("Di left.", 4)
    ]


def test_a_program_asks_for_raw_text_as_the_command_does(cli, recogniser):
    lines = ["Ada sailed to Oslo.", "Ferries leave Bergen."]
    assert len(crftool.suggest(recogniser, write("pool", "\n".join(lines)), text=True)) == 2
    with pytest.raises(crftool.CrftoolError, match="a list of strings names files"):
        crftool.suggest(recogniser, lines)
