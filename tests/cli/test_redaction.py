import json
from pathlib import Path

import pytest

import crftool

from corpora import lines_of
from support import scores, write

NAMES = ["Ann Lee", "Bo Diaz", "Cy Wong", "Di Roth"]
RECORDS = [
    {"text": f"We saw {name} in {town} today .", "label": [[7, 14, "NAME"], [18, 22, "TOWN"]]}
    for name in NAMES
    for town in ("Oslo", "Graz", "Lyon")
]
TEXT, REDACTED = " We  saw Ann Lee in Oslo today .\t", " We  saw [NAME] in [TOWN] today .\t"
LABEL_STUDIO = {
    "id": 1,
    "data": {"text": TEXT, "title": "Ann Lee"},
    "annotations": [
        {
            "result": [
                {
                    "from_name": "label",
                    "to_name": "text",
                    "type": "labels",
                    "value": {"start": 9, "end": 16, "text": "Ann Lee", "labels": ["NAME"]},
                }
            ]
        }
    ],
}


@pytest.fixture
def tagger(cli):
    cli.ok("learn", "-c", write("train.jsonl", lines_of(*RECORDS)), "--l2", "0.01")
    return crftool.load("model.crf")


def test_all_but_the_masked_stretches_stays_as_it_is(cli, tagger):
    assert tagger.redact(TEXT) == REDACTED
    assert tagger.redact_batch(["", TEXT, " "]) == ["", REDACTED, " "]
    lines = f"{TEXT}\r\n\r\n{TEXT}\r\n"
    assert cli.ok("tag", "--text", "--redact", stdin=lines.encode()).text == lines.replace(TEXT, REDACTED)


def test_a_token_is_masked_by_its_probability_and_not_by_the_best_path():
    tagger, text = crftool.train(RECORDS, l2=3), "Zed met Yan near Rome"
    inside = {token.text: 1 - token.marginals["O"] for token in tagger.tokens(text)}
    for threshold in inside.values():
        left = tagger.redact(text, threshold=threshold * 0.999).split()
        assert [word for word in left if word in inside] == [
            x for x in inside if inside[x] < threshold * 0.999
        ]
    assert not {"Zed", "Yan", "Rome"} & set(tagger.redact(text).split())


@pytest.mark.parametrize(
    "content",
    [
        lines_of({"text": TEXT, "label": [[9, 16, "NAME"]], "meta": {"patient": "Ann Lee"}}),
        lines_of({"text": TEXT, "spans": [{"start": 9, "end": 16, "label": "NAME", "text": "Ann Lee"}]}),
        lines_of({"text": TEXT, "_input_hash": 1, "spans": [], "answer": "accept", "html": "<b>Ann Lee</b>"}),
        json.dumps([LABEL_STUDIO]),
    ],
    ids=["doccano", "spans", "prodigy", "label studio"],
)
def test_no_other_field_of_a_record_survives(cli, tagger, content):
    out = cli.ok("tag", "--redact", write("notes.json", content)).text
    assert json.dumps(REDACTED) in out and "Ann" not in out and "Oslo" not in out
    assert json.loads(out)


def test_a_brat_folder_gives_only_its_texts(cli, tagger):
    Path("notes").mkdir()
    write("notes/a.txt", f"{TEXT}\n{TEXT}\n")
    write("notes/a.ann", "T1\tNAME 9 16\tAnn Lee\n")
    cli.ok("tag", "--redact", "notes", "-o", "safe")
    assert {path.name: path.read_text() for path in Path("safe").iterdir()} == {"a.txt": f"{REDACTED}\n" * 2}


def test_a_redacted_file_in_a_folder_is_named_for_what_it_holds(cli, tagger):
    Path("notes").mkdir()
    write("notes/a.pubtator", "1|t|We saw Ann Lee in Oslo today .\n1|a|Yes.\n")
    write("notes/b.tsv", "id\ttext\n1\tWe saw Ann Lee in Oslo today .\n")
    write("notes/c.jsonl", lines_of({"text": TEXT}))
    cli.ok("tag", "--redact", "notes", "-o", "safe")
    paths = sorted(Path("safe").iterdir())
    assert [path.name for path in paths] == ["a.pubtator.jsonl", "b.tsv.jsonl", "c.jsonl"]
    assert all("[NAME]" in json.loads(path.read_text())["text"] for path in paths)


@pytest.mark.parametrize("content", ["Ann\tann\nLee\tlee\n", lines_of({"tokens": ["Ann"], "text": "Ann"})])
def test_files_of_tokens_are_refused(cli, tagger, content):
    result = cli("tag", "--redact", write("tokens", content))
    assert result.status and not result.out and "with --text" in result.err


def test_eval_counts_what_is_exposed_and_what_is_masked_needlessly(cli, tagger):
    text = RECORDS[0]["text"]
    partly = {"text": text, "label": [[3, 14, "NAME"]]}  # "saw" is left, and "Oslo" is masked needlessly.
    report = scores(cli, "--redact", write("test.jsonl", lines_of(RECORDS[0], partly)))
    expected = {
        "spans": 3,
        "exposed_spans": 1,
        "documents": 2,
        "exposed_documents": 1,
        "needlessly_masked": 4,
    }
    assert {name: report[name] for name in expected} == expected


def test_types_are_kept_and_renamed_in_training_and_the_model_remembers(cli):
    write("train.jsonl", lines_of(*RECORDS))
    cli.ok("learn", "-c", "train.jsonl", "--types", "NAME", "--rename", "NAME=PER", "--l2", "0.01")
    assert sorted(crftool.load("model.crf").labels) == ["B-PER", "I-PER", "O"]
    assert [scores(cli, "train.jsonl")[name] for name in ("gold", "correct")] == [12, 12]
    assert "NAEM" in cli.refused("learn", "-c", "train.jsonl", "--types", "NAEM", "-m", "other")


def test_types_are_kept_and_renamed_in_tagging(cli, tagger):
    def redacted(*options):
        return cli.ok("tag", "--text", "--redact", *options, stdin=b"We saw Ann Lee in Oslo today .\n").text

    assert redacted("--types", "NAME") == "We saw [NAME] in Oslo today .\n"
    assert redacted("--rename", "NAME=X", "--rename", "TOWN=X") == "We saw [X] in [X] today .\n"
    assert [scores(cli, "train.jsonl", "--types", "TOWN")[x] for x in ("gold", "found")] == [12, 12]


def test_neighbours_whose_types_merge_stay_two_chunks(cli):
    write("train", "Ann I-PER\nOslo I-LOC\nis O\n\n" * 5)
    cli.ok("learn", "-c", "train", "--rename", "PER=X", "--rename", "LOC=X")
    assert [chunk.text for chunk in crftool.load("model.crf").chunks(["Ann", "Oslo", "is"])] == [
        "Ann",
        "Oslo",
    ]


def test_a_span_of_the_outside_label_is_no_identifier(cli, tagger):
    marked = {**RECORDS[0], "label": [[0, 6, "O"], *RECORDS[0]["label"]]}
    plain = scores(cli, "--redact", write("plain.jsonl", lines_of(RECORDS[0])))
    assert scores(cli, "--redact", write("marked.jsonl", lines_of(marked))) == plain


def test_two_files_of_a_folder_never_share_an_output(cli, tagger):
    Path("notes").mkdir()
    (
        write("notes/a.csv", "id,text\n1,We saw Ann Lee .\n"),
        write("notes/a.csv.jsonl", lines_of({"text": TEXT})),
    )
    assert "would replace another's" in cli.refused("tag", "--redact", "notes", "-o", "safe")
