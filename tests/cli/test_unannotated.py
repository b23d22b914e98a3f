"""Text that nobody labelled must not be learned, or scored, as holding no entity."""

import json
from pathlib import Path

import pytest

import crftool
from crftool.corpus import backlog
from crftool.corpus.spans import reader

from corpora import CLEAN, MISREAD, RECORDS, TOOLS, corpus_in, entities, lines_of, records_in, rows_in
from support import scores, sentences_of, write

HALF_DONE = MISREAD / "doccano-half-done.jsonl"


@pytest.fixture(scope="module")
def spanish(shared):
    """The first 2,000 sentences, as doccano exports them."""
    records = []
    for rows in sentences_of((shared / "data/conll2002/esp.train").read_text("utf-8"))[:2000]:
        text, spans = "", []
        for word, *_, label in rows:
            if label.startswith("I-") and spans:
                spans[-1][1] = len(text + word)
            elif label != "O":
                spans.append([len(text), len(text + word), label[2:]])
            text += word + " "
        records.append({"text": text, "label": spans})
    return records


def test_the_unvisited_end_of_a_project_is_left_out_and_counted(cli):
    assert (len(corpus_in(HALF_DONE)), len(entities(HALF_DONE))) == (12, 24)
    assert "nobody seems to have annotated (see --unlabelled): 60" in cli.ok("learn", "-c", HALF_DONE).err
    assert scores(cli, HALF_DONE)["sentences"] == 12
    assert len(corpus_in(HALF_DONE, unlabelled="outside")) == 72


def test_the_same_goes_for_a_pipe_and_for_a_file_that_waits_on_disk(cli, monkeypatch):
    cli.ok("learn", "-c", HALF_DONE, "-m", "plain")
    monkeypatch.setattr(reader, "BATCH_CHARACTERS", 100)
    monkeypatch.setattr(backlog, "BATCHES_IN_MEMORY", 2)
    cli.ok("learn", "-c", "-", "-m", "piped", stdin=HALF_DONE.read_bytes())
    assert Path("piped").read_bytes() == Path("plain").read_bytes()


def test_empty_ann_files_are_left_out_likewise(cli):
    Path("corpus").mkdir()
    for record in records_in(HALF_DONE.read_text()):
        text = record["text"]
        write(f"corpus/{record['id']:02}.txt", text)
        lines = (f"T{k}\t{x} {a} {b}\t{text[a:b]}\n" for k, (a, b, x) in enumerate(record["label"], 1))
        write(f"corpus/{record['id']:02}.ann", "".join(lines))
    assert rows_in("corpus") == rows_in(HALF_DONE)


def test_a_half_done_project_teaches_what_its_finished_part_does(spanish):
    done = spanish[:500]
    while not done[-1]["label"]:  # These cannot be told from the unvisited ones that follow.
        done.pop()
    assert rows_in(done + [each | {"label": []} for each in spanish[len(done) :]]) == rows_in(done)


def test_negative_examples_at_the_end_are_never_dropped_unasked():
    firms = [{"text": f"Apple rose {k} percent.", "label": [[0, 5, "ORG"]]} for k in range(72)]
    pies = [{"text": f"Apple pie takes {k} eggs.", "label": []} for k in range(15)]
    with pytest.raises(crftool.CrftoolError, match=r"15 records have no spans.*--unlabelled outside"):
        corpus_in(firms + pies)
    assert len(corpus_in(firms * 10 + pies)) == 735


def test_scattered_records_without_entities_stay(spanish):
    assert sum(not each["label"] for each in spanish) > 400
    assert rows_in(spanish) == rows_in(spanish, unlabelled="outside")


def test_a_project_that_was_visited_in_random_order_is_asked_about(spanish):
    with pytest.raises(crftool.CrftoolError, match="--unlabelled skip"):
        corpus_in([each | {"label": []} if k % 2 else each for k, each in enumerate(spanish)])


def test_suggest_chooses_from_the_unvisited_texts_of_the_file_that_it_skips(cli, recogniser):
    records = records_in(HALF_DONE.read_text())
    write("export", lines_of(*records, {"text": "Ada Rowe left Quito .", "label": []}))
    chosen = {each.text for each in crftool.suggest(recogniser, "export", skip="export")}
    assert chosen == {each["text"] for each in records[12:]} - {x["text"] for x in records[:12]} | {
        "Ada Rowe left Quito ."
    }


def test_prodigys_single_answers_are_merged_and_leave_the_rest_unknown(cli):
    teach = TOOLS / "prodigy-teach.jsonl"
    assert (len(corpus_in(teach)), len(entities(teach))) == (31, 57)
    assert rows_in(teach)[0][:3] == [["Ferries", "_"], ["leave", "_"], ["Bergen", "B-LOC"]]
    assert "add a fully annotated file" in cli.refused("learn", "-c", teach)
    cli.ok("learn", "-c", CLEAN, "-c", teach, "--l2", "0.01")
    assert scores(cli, teach, "--unlabelled", "outside")["f1"] > 0.9


def test_json_min_keeps_the_tasks_that_were_annotated_as_having_no_spans():
    tasks = json.loads((TOOLS / "ls-json-min.json").read_text())
    assert len(corpus_in(tasks)) == len(tasks) > sum("label" in task for task in tasks)
    assert len(corpus_in([*tasks, {"text": "Not visited.", "id": 99}])) == len(tasks)


@pytest.mark.parametrize("form", ["doccano", "prodigy"])
def test_suggestions_are_no_gold_until_one_is_changed(cli, recogniser, form):
    write("pool", lines_of(*RECORDS))
    cli.ok("suggest", "-m", recogniser, "pool", "--format", form, "-o", "next")
    for command in (["learn", "-c"], ["eval", "-m", recogniser]):
        assert "no record shows a correction" in cli.refused(*command, "next")
    write("next", Path("next").read_text().replace('"LOC"', '"PER"', 1))
    assert scores(cli, "-m", recogniser, "next")["correct"] == 24


def test_the_output_of_tag_is_no_gold_until_somebody_has_worked_on_it(cli, recogniser):
    texts = "".join(each["text"] + "\n" for each in RECORDS).encode()
    found = records_in(cli.ok("tag", "-m", recogniser, "--text", stdin=texts).text)
    assert "--trust-predictions" in cli.refused("eval", "-m", recogniser, write("f", lines_of(*found)))
    assert len(entities([each | {"answer": "accept"} for each in found])) == 25
    found[0]["spans"].append({"start": 0, "end": 7, "label": "X"})
    assert len(entities(found)) == 26


def test_spacys_dash_and_hugging_faces_minus_one_are_unknown(cli, recogniser):
    dashes = MISREAD / "dash-unknown.txt"
    assert len(entities(dashes)) == 38
    assert crftool.train(dashes).labels == ["B-LOC", "B-PER", "I-LOC", "I-PER", "O"]
    assert cli.ok("tag", "-m", recogniser, "--constrain", stdin=b"leave O\nBergen -\n").text.endswith(
        "B-LOC\n\n"
    )
    said = cli.ok("learn", "-c", TOOLS / "hf-minus1.jsonl", "--label-names", "O,B-LOC").err
    assert "3 of 6 labels are unknown" in said


def test_a_dash_among_parts_of_speech_is_a_label():
    assert crftool.train([[("well", "RB"), ("-", "-"), ("known", "VBN")]]).labels == ["-", "RB", "VBN"]


def test_unknown_none_is_never_a_label(cli, recogniser):
    write("some", lines_of({"text": "Kiel lies north of Ulm", "label": [[0, 4, "LOC"]]}))
    assert (
        "4 of 125 labels are unknown"
        in cli.ok("learn", "-c", CLEAN, "--partial", "some", "--unknown", "none").err
    )
    assert crftool.load("model.crf").labels == crftool.load(recogniser).labels
    filled = cli.ok("tag", "-m", recogniser, "--constrain", "--unknown", "none", "some").text
    assert filled == cli.ok("tag", "-m", recogniser, "--constrain", "some").text
    arguments = ["tag", "-m", recogniser, "--constrain", "--unknown", "none"]
    assert "no label 'none'" in cli.refused(*arguments, stdin=b"to\tO\nOslo\tnone\n")


def test_labelled_records_after_many_bare_ones_train(tiny_parts, tmp_path):
    write(tmp_path / "f", lines_of(*[{"text": "Nobody has seen this."}] * 900, *RECORDS))
    assert rows_in(tmp_path / "f") == rows_in(RECORDS)
