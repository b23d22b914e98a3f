"""Exports of doccano, Label Studio, Prodigy and brat, and the limits on JSON."""

import json
from pathlib import Path

import pytest

import crftool
from crftool.base import limits

from corpora import entities, lines_of
from support import CASES, scores, start, write

OTHER = CASES / "other"
TEXT = "Marie Curie was born in Warsaw."


def test_awkward_spans_are_exact_and_an_overlap_can_be_flattened(cli):
    file = OTHER / "awkward-spans.jsonl"
    assert "two layers" in cli.ok("learn", "-c", file).err
    places = [f"{name}/LOC" for name in ("Oslo", "Bergen", "Tromsø", "Paris", "Rome")]
    assert entities(file, overlaps="longest") == [*places, "Bank of England/ORG"]
    assert entities(file, overlaps="shortest") == [*places, "England/LOC"]
    said = cli.ok("learn", "-c", file, "--overlaps", "longest").err
    assert "overlapping spans (the longest stays): 1" in said
    assert "warning" not in said


def test_shifted_offsets_are_read_and_written_in_their_own_unit(cli):
    file = OTHER / "shifted-spans.jsonl"
    assert entities(file) == ["Lyon/LOC", "Geneva/LOC"] * 2
    assert "offsets in utf-16" in cli.ok("learn", "-c", file, "--l2", "0.01").err
    assert cli.ok("tag", file).text == file.read_text()


def test_offsets_that_fit_two_ways_are_refused_unless_the_file_or_the_user_tells(cli):
    unclear = {"text": "🙂我去北京玩了", "label": [[4, 6, "LOC"]]}
    assert "--offsets utf-16 or --offsets code-points" in cli.refused(
        "learn", "-c", write("a", lines_of(unclear))
    )
    assert entities([unclear], offsets="utf-16") == ["北 京/LOC"]
    assert entities([{"text": "🙂 to Lyon now", "label": [[6, 10, "LOC"]]}, unclear])[1] == "北 京/LOC"
    assert entities(
        [{"text": unclear["text"], "spans": [{"start": 4, "end": 6, "label": "LOC", "text": "北京"}]}]
    ) == ["北 京/LOC"]


def test_spans_that_fit_no_token_are_shown_by_line_and_never_count_as_found(cli):
    whole = {"text": "in Paris now", "label": [[3, 8, "LOC"]]}
    write("spans", lines_of(whole, {"text": "in Parisian now", "label": [[3, 8, "LOC"]]}, whole))
    said = cli.ok("learn", "-c", "spans", "--l2", "0.01").err
    assert "widened (see --tokeniser): 1 (line 2, 'Paris' (LOC) to 'Parisian')" in said
    assert [scores(cli, "spans")[name] for name in ("gold", "found", "correct")] == [3, 3, 2]
    assert "warning" not in cli.ok("learn", "-c", "spans", "--tokeniser", "characters").err


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ({"start": 24, "end": 99, "label": "LOC"}, "not within the text"),
        ({"start": 23, "end": 29, "label": "LOC", "text": "Warsaw"}, "should be 'Warsaw'"),
        ({"start": "24", "end": 30, "label": "LOC"}, "whole numbers"),
        ({"start": 24, "end": 30}, "one label"),
        ({"start": 24, "end": 30, "label": "L\nOC"}, "not plain text"),
    ],
)
def test_a_bad_span_is_refused_by_line(cli, span, cause):
    message = cli.refused(
        "learn", "-c", write("bad", lines_of({"text": "a", "spans": []}, {"text": TEXT, "spans": [span]}))
    )
    assert "bad:2:" in message
    assert cause in message


def test_prodigys_rejected_records_are_counted_left_out_and_written_back(cli, recogniser):
    tokens = [
        {"text": "Marie", "start": 0, "end": 5, "id": 0},
        {"text": "Curie", "start": 6, "end": 11, "id": 1},
    ]
    good = {
        "text": TEXT,
        "spans": [{"start": 0, "end": 11, "label": "PER"}],
        "tokens": tokens,
        "answer": "accept",
    }
    bad = {
        "text": TEXT,
        "spans": [{"start": 12, "end": 15, "label": "NO"}],
        "answer": "reject",
        "_task_hash": -5,
    }
    write("tasks", lines_of(good, bad, {"text": "", "answer": "ignore"}))
    assert "left out rejected records: 1; left out ignored records: 1" in cli.ok("learn", "-c", "tasks").err
    assert crftool.load("model.crf").labels == ["B-PER", "I-PER", "O"]
    first, second, third = map(json.loads, cli.ok("tag", "-m", recogniser, "tasks").text.splitlines())
    assert (first["tokens"], first["spans"][0]["token_start"], first["spans"][0]["token_end"]) == (
        tokens,
        0,
        1,
    )
    assert (second["_task_hash"], [span["text"] for span in second["spans"]]) == (
        -5,
        ["Marie Curie", "Warsaw"],
    )
    assert third == {"text": "", "spans": []}


def test_doccanos_entities_keep_their_ids_and_relations(cli, recogniser):
    own = [
        {"id": 7, "label": "PER", "start_offset": 0, "end_offset": 11},
        {"id": 9, "label": "EVENT", "start_offset": 16, "end_offset": 20},
    ]
    record = {
        "id": 1,
        "text": TEXT,
        "entities": own,
        "relations": [{"id": 1, "from_id": 7, "to_id": 9, "type": "x"}],
    }
    assert entities([record]) == ["Marie Curie/PER", "born/EVENT"]
    written = json.loads(cli.ok("tag", "-m", recogniser, stdin=lines_of(record).encode()).out)
    found = {"id": 10, "label": "LOC", "start_offset": 24, "end_offset": 30}
    assert written == record | {"entities": [*own, found]}


def test_label_studio_gets_predictions_beside_its_annotations(cli, recogniser):
    def annotation(start, end, label, **more):
        value = {"start": start, "end": end, "text": TEXT[start:end], "labels": [label]}
        relation = {"type": "relation", "from_id": "a", "to_id": "b", "labels": []}
        return {
            "result": [{"from_name": "ner", "to_name": "body", "type": "labels", "value": value}, relation],
            **more,
        }

    data = {"body": TEXT, "source": "letters"}
    tasks = [
        {
            "id": 1,
            "data": data,
            "annotations": [annotation(0, 11, "PER", ground_truth=True), annotation(0, 5, "X")],
        },
        {"id": 2, "data": data, "annotations": [annotation(0, 5, "X", was_cancelled=True)]},
        {"id": 3, "data": data, "annotations": []},
    ]
    write("export.json", json.dumps(tasks, indent=2))
    said = cli.ok("learn", "-c", "export.json").err
    assert "cancelled tasks: 1" in said
    assert "tasks that are not annotated: 1" in said
    assert entities("export.json") == ["Marie Curie/PER"]
    written = json.loads(cli.ok("tag", "-m", recogniser, "export.json").out)
    predictions = [task.pop("predictions") for task in written]
    assert written == tasks
    result = predictions[2][0]["result"][1]
    assert result["value"] == {"start": 24, "end": 30, "text": "Warsaw", "labels": ["LOC"]}
    assert (result["from_name"], result["to_name"], result["type"]) == ("ner", "body", "labels")
    assert 0.5 < result["score"] < 1


def test_brat(cli, recogniser):
    Path("corpus").mkdir()
    write("corpus/a.txt", "The Red\r\nCross left.\r\n\r\n" + TEXT)
    notes = "T1\tORG 4 7;9 14\tRed Cross\nT2\tPER 24 35\tMarie Curie\nR1\tKnows Arg1:T1 Arg2:T2\n"
    write("corpus/a.ann", notes)
    write("corpus/b.txt", TEXT)
    for source in ("corpus", "corpus/a.ann", "corpus/a.txt"):
        assert entities(source) == ["Red Cross/ORG", "Marie Curie/PER"]
    assert "texts without an .ann file: 1" in cli.ok("learn", "-c", "corpus").err

    added = cli.ok("tag", "-m", recogniser, "corpus/a.txt").text.removeprefix(notes)
    assert added.startswith("T3\tLOC 48 54\tWarsaw\n#3\tAnnotatorNotes T3\tmodel-labelled, probability 0.")
    assert "-o" in cli.refused("tag", "-m", recogniser, "corpus")
    assert "also uses" in cli.refused("tag", "-m", recogniser, "corpus", "-o", "corpus")
    assert "also uses" in cli.refused("tag", "-m", recogniser, "corpus/a.txt", "-o", "corpus/a.ann")
    cli.ok("tag", "-m", recogniser, "corpus", "-o", "tagged")
    assert entities("tagged") == ["Red Cross/ORG", *["Marie Curie/PER", "Warsaw/LOC"] * 2]

    write("corpus/a.ann", notes.replace("24 35", "23 34"))
    assert "a.ann:2: the span from 23 to 34" in cli.refused(
        "learn", "-c", "corpus", "--offsets", "code-points"
    )


def test_spans_are_constraints_and_the_rest_is_filled_in(cli, recogniser):
    given = lines_of({"text": TEXT, "label": [[24, 30, "ORG"]]}).encode()
    assert json.loads(cli.ok("tag", "-m", recogniser, "--constrain", stdin=given).out)["label"] == [
        [0, 11, "PER"],
        [24, 30, "ORG"],
    ]


def test_several_lists_of_labels_are_all_named(cli):
    record = {"tokens": ["to", "Oslo"], "upos": ["ADP", "PROPN"], "chunks": ["B-PP", "B-NP"]}
    assert "--label-column upos or --label-column chunks" in cli.refused(
        "learn", "-c", write("f", lines_of(record))
    )
    cli.ok("learn", "-c", "f", "--label-column", "upos")
    assert json.loads(cli.ok("tag", stdin=b'{"tokens": ["Oslo"]}').out) == {
        "tokens": ["Oslo"],
        "upos": ["PROPN"],
    }
    assert "f:2: 'upos' has 1 items for 2 tokens" in cli.refused(
        "eval", write("f", lines_of(record, record | {"upos": ["X"]}))
    )


def test_records_are_answered_as_they_arrive(recogniser):
    with start("tag", "-m", recogniser) as process:
        for number in range(2):
            process.stdin.write(lines_of({"id": number, "text": TEXT}).encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == number


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('{"text": "b", "label": [}\n{"text": "c"}\n', "not valid JSON"),
        ('{"text": "b"\n{"text": "c"}\n', "not valid JSON"),
        ('{"text": "b', "not valid JSON"),
        ("17\n", "expected a JSON object"),
        ('{"label": []}\n', "found no text"),
        ('{"text": "b", "x": ' + "[" * 101 + "]" * 101 + "}\n", "nested more than 100"),
        ('{"text": "b", "x": ' + "[" * 500_000, "nested more than 100"),
        ('{"text": "' + "b" * (limits.RECORD_BYTES + 1), "longer than 16 MiB"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_json_is_refused_by_line(cli, second, cause):
    message = cli.refused("learn", "-c", write("f", '{"text": "a", "label": [[0, 1, "X"]]}\n' + second))
    assert "f:2:" in message
    assert cause in message


def test_an_array_that_is_cut_short_is_refused(cli):
    assert "cut short" in cli.refused(
        "learn", "-c", write("f", '[{"text": "a b", "label": [[0, 1, "X"]]},\n')
    )


def test_records_without_spans_are_left_out_and_a_wrong_field_is_named(cli, recogniser):
    write("f", lines_of({"text": TEXT, "label": [[0, 11, "PER"]]}, {"text": TEXT}))
    assert scores(cli, "-m", recogniser, "f")["sentences"] == 1
    assert "records without 'lable': 2" in cli.refused("learn", "-c", "f", "--label-column", "lable")
    assert "no rows" in cli.refused("eval", "-m", recogniser, "f", "--label-column", "lable")
    assert "there are label" in cli.refused(
        "learn", "-c", CASES / "same/label-studio.json", "--label-column", "ner"
    )


def test_a_model_remembers_the_names_of_fields_and_tags(cli):
    span = {"start": 0, "end": 11, "labels": ["PER"]}
    write("f", lines_of({"content": TEXT, "ner": [span], "tokens": TEXT.split()}))
    cli.ok("learn", "-c", "f", "--word-column", "content", "--l2", "0.1")
    assert scores(cli, "f")["f1"] == 1

    result = {"from_name": "ner", "to_name": "txt", "value": span}
    cli.ok(
        "learn", "-c", write("f", lines_of({"data": {"body": TEXT}, "annotations": [{"result": [result]}]}))
    )
    task = json.loads(cli.ok("tag", stdin=lines_of({"data": {"body": TEXT, "title": "x"}}).encode()).out)
    assert [task["predictions"][0]["result"][0][name] for name in ("from_name", "to_name")] == ["ner", "txt"]


def test_hugging_faces_other_lists_and_ignored_tokens(cli, recogniser):
    first = {"tokens": ["Oslo"], "ner_tags": [1], "spans": ["LOC: Oslo"]}
    write(
        "f",
        lines_of(first, {"tokens": ["to", "Oslo", "##s"], "ner_tags": [0, 1, -100], "spans": ["LOC: Oslo"]}),
    )
    for options in ([], ["--init", recogniser]):
        assert (
            "1 of 4 labels are unknown"
            in cli.ok("learn", "-c", "f", "--label-names", "O,B-LOC", *options).err
        )
        assert scores(cli, "f")["unknown"] == 1


def test_json_of_another_shape_is_named_as_such(cli):
    assert "expected a pair" in cli.refused("learn", "-c", write("f", '[["Oslo", {"entities": []}, 1]]'))


def test_a_record_that_lacks_its_list_of_labels_is_named(cli, recogniser):
    records = lines_of(
        {"tokens": ["Oslo"], "tags": ["B-LOC"]}, {"tokens": ["Oslo"]}, {"tokens": ["a"], "tags": 1}
    )
    assert "records:" in cli.refused("eval", "-m", recogniser, write("records", records))


def test_an_empty_array_comes_back_empty(cli, recogniser):
    assert json.loads(cli.ok("tag", "-m", recogniser, write("none.json", "[]\n")).out) == []


def test_an_empty_name_for_the_output_is_no_folder(cli, recogniser):
    Path("texts").mkdir()
    write("texts/a.txt", "Oslo\n")
    assert "name that with -o" in cli.refused("tag", "-m", recogniser, "texts", "-o", "")
    assert cli.ok("tag", "-m", recogniser, "texts/a.txt", "-o", "").text.startswith("Oslo\t")
