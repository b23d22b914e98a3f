"""Each hint in a refusal is followed here, and must lead to the right result."""

import re
import shlex
from pathlib import Path

import pytest

import crftool

from corpora import CLEAN, MISREAD, RECORDS, SENTENCES, TOOLS, as_rows, entities, lines_of, records_in
from support import ROOT, scores, write

PLAIN = as_rows("{word} {label}")
TAGS = ["O", *sorted({label for rows in SENTENCES for _, label in rows} - {"O"})]
COMMALESS = [[row for row in rows if row[0] != ","] for rows in SENTENCES]
WORD_LISTS = [{"tokens": [word for word, _ in rows]} for rows in SENTENCES]


def with_labels(name, spelled):
    return [
        each | {name: [spelled(x) for _, x in rows]} for each, rows in zip(WORD_LISTS, SENTENCES, strict=True)
    ]


def with_more_spans(more):
    """The records, of which the first has further spans."""
    return lines_of(RECORDS[0] | {"label": RECORDS[0]["label"] + more}, *RECORDS[1:])


def as_objects(record, **fields):
    return [{"start": start, "end": end, "label": label, **fields} for start, end, label in record["label"]]


def by_two_annotators(record):
    careless = [span | {"end": span["start"] + 1} for span in as_objects(record, user=2)]
    return {"text": record["text"], "entities": as_objects(record, user=1) + careless}


def one_answer_for_each_span():
    answers = [(each["text"], [span]) for each in RECORDS for span in as_objects(each)]
    return lines_of(*({"text": x, "spans": y, "_view_id": "ner", "answer": "accept"} for x, y in answers))


# The hint, and a file that draws it. With the hint's options, each must teach the whole corpus.
LEARNING = [
    ("--encoding latin-1", (PLAIN + "\ncafé O\n").encode("latin-1")),
    ("--encoding utf-32", PLAIN.encode("utf-32")),
    ("--separator ','", "word,tag\n" + as_rows("{word},{label}", sentences=COMMALESS)),
    ("--separator ';'", as_rows("{word};{label}")),
    ("--comments '#'", PLAIN.replace("# O\n", "").replace("leave O\n", "leave O\n# a remark here\n")),
    ("--header", "Wort Marke\n" + PLAIN),
    ("--ragged", as_rows("{word} _ _ {label}").replace("leave _", "leave _ _")),
    ("--label-column 1", "word label tag\n" + as_rows("{word} {label} _")),
    ("--label-column ner", lines_of(*(x | {"tags": x["tokens"]} for x in with_labels("ner", str)))),
    ("--word-column content", lines_of(*({"content": x["text"], "label": x["label"]} for x in RECORDS))),
    (f"--label-names {','.join(TAGS)}", lines_of(*with_labels("ner_tags", TAGS.index))),
    ("--skip-bad-spans", with_more_spans([[900, 904, "X"]])),
    ("--annotator 1", lines_of(*map(by_two_annotators, RECORDS))),
    ("--unlabelled skip", lines_of(*RECORDS, *[{"text": "Kiel lies north of Ulm.", "label": []}] * 40)),
    ("--unlabelled outside", lines_of(*RECORDS, *[{"text": "It rained.", "label": []}] * 40)),
    ("--unlabelled outside", one_answer_for_each_span()),
    (
        "--trust-predictions",
        lines_of(*({"text": x["text"], "spans": as_objects(x, probability=0.9)} for x in RECORDS)),
    ),
]
# The values of these depend on the file, so the message can only give an example.
EXAMPLES_ONLY = ("--encoding", "--label-names")


@pytest.mark.parametrize(("hint", "content"), LEARNING, ids=[hint for hint, _ in LEARNING])
def test_the_hint_teaches_the_whole_corpus(cli, hint, content):
    options = shlex.split(hint)
    message = cli.refused("learn", "-c", write("f", content))
    assert (options[0] if options[0] in EXAMPLES_ONLY else hint) in message
    cli.ok("learn", "-c", "f", "--l2", "0.01", *options)
    report = scores(cli, CLEAN, "--comments", "none")
    assert (report["gold"], report["found"], report["correct"]) == (25, 25, 25)


def test_a_title_is_to_be_deleted_and_nothing_else_is_called_one(cli):
    assert "if this line is a title, delete it" in cli.refused(
        "learn", "-c", write("f", "My own corpus\n" + PLAIN)
    )
    for odd_first_row in ("New York B-LOC\n" + PLAIN, "Oslo B-LOC x\n" + PLAIN + "Lima B-LOC y\n"):
        assert "title" not in cli.refused("learn", "-c", write("f", odd_first_row))


def test_ragged_is_not_offered_where_it_would_change_a_label(cli):
    rows = as_rows("{word} x x {label}").replace("B-LOC\n", "B-LOC extra\n", 1)
    assert "--ragged" not in cli.refused("learn", "-c", write("f", rows))


def test_a_dash_is_asked_about_where_it_may_be_the_outside_label(cli):
    write("f", PLAIN.replace(" O\n", " -\n"))
    assert "--outside - or --unknown -" in cli.refused("learn", "-c", "f")
    cli.ok("learn", "-c", "f", "--outside", "-", "--l2", "0.01")
    assert [scores(cli, "f")[name] for name in ("gold", "correct", "unknown")] == [25, 25, 0]
    assert "labels are unknown" in cli.ok("learn", "-c", "f", "--unknown", "-").err


def test_a_zero_beside_the_letter_is_asked_about(cli, recogniser):
    write("f", PLAIN.replace("leave O", "leave 0"))
    for command in (["learn", "-c"], ["eval", "-m", recogniser]):
        assert "f:2: the label '0' looks like a slip for the letter O" in cli.refused(*command, "f")
    assert "0" in crftool.train("f", outside="O").labels


def test_lone_tokens_are_examples_only_if_the_user_says_so(cli):
    write("f", as_rows("{word} {label}\n"))
    assert "--classify" in cli.refused("learn", "-c", "f")
    cli.ok("learn", "-c", "f", "--classify", "--l2", "0.01")
    assert scores(cli, "f")["accuracy"] > 0.95


def test_offsets_that_fit_two_ways_are_read_in_the_unit_that_is_named(cli):
    write("f", lines_of({"text": "🙂我去北京玩了", "label": [[4, 6, "LOC"]]}))
    assert "--offsets utf-16 or" in cli.refused("learn", "-c", "f")
    assert entities("f", offsets="utf-16") == ["北 京/LOC"]


def test_spans_within_words_are_learned_by_characters(cli):
    write(
        "f",
        lines_of(
            *({"text": f"un{stem}able", "label": [[2, 6, "STEM"]]} for stem in ("read", "bear", "lock"))
        ),
    )
    assert "--tokeniser characters" in cli.refused("learn", "-c", "f")
    cli.ok("learn", "-c", "f", "--tokeniser", "characters", "--l2", "0.01")
    assert [span.text for span in crftool.load("model.crf").spans("unbearable")] == ["bear"]


def test_inclusive_ends_are_right_once_one_is_added(cli):
    file = MISREAD / "inclusive-ends.jsonl"
    assert "as 'Ada Row' does of 'Ada Rowe', so the ends are inclusive; add 1" in cli.refused(
        "learn", "-c", file
    )
    records = records_in(file.read_text())
    for span in (span for record in records for span in record["spans"]):
        span["end"] += 1
    assert entities(records)[:2] == ["Ada Rowe/PER", "Oslo/LOC"]


def test_skipping_bad_spans_is_offered_only_where_they_are_few(cli):
    stale = MISREAD / "brat-one-stale-quote"
    assert "(1 of 16) with --skip-bad-spans" in cli.refused("learn", "-c", stale)
    assert len(entities(stale, skip_bad_spans=True)) == 15
    assert "spans that do not match their text: 1" in cli.ok("learn", "-c", stale, "--skip-bad-spans").err

    message = cli.refused("learn", "-c", MISREAD / "brat-crlf-bad-offsets")
    assert "a.ann:1: the span from 0 to 7 is 'Ada Row', and should be 'Ada Rowe'" in message
    assert "--" not in message


def test_shifted_spans_are_refused_even_though_most_lie_within_their_texts(cli):
    shifted = [each | {"text": "A " + each["text"]} for each in RECORDS]
    message = cli.refused("learn", "-c", write("f", lines_of(*shifted)))
    assert "was the text changed" in message
    assert "--skip-bad-spans" not in message


def test_each_annotator_can_be_chosen(cli):
    file = TOOLS / "doccano-two-annotators.jsonl"
    assert "two annotators; choose with --annotator 1 or --annotator 2" in cli.refused("learn", "-c", file)
    assert entities(file, annotator=1)[:2] == ["Ada Rowe/2", "Oslo/1"]
    assert entities(file, annotator=2)[:2] == ["Ada/2", "Oslo/1"]


def test_chunk_labels_before_another_tag_are_asked_about(cli):
    write(
        "f",
        "\n".join("".join(f"{w} {x} {'cap' if len(w) > 4 else 'low'}\n" for w, x in y) for y in SENTENCES),
    )
    assert "--label-column 1 or --label-column 2" in cli.refused("learn", "-c", "f")
    assert len(entities("f", label_column=1)) == 25
    assert crftool.train("f", label_column=2).labels == ["cap", "low"]


def test_names_before_a_particle_are_learned_by_characters(cli):
    write("f", lines_of(*({"text": f"김철수{x} 왔다", "label": [[0, 3, "PER"]]} for x in "가는도")))
    assert "--tokeniser characters" in cli.refused("learn", "-c", "f")
    assert set(entities("f", tokeniser="characters")) == {"김 철 수/PER"}


def test_running_text_is_tagged_as_text(cli, recogniser):
    write("f", "".join(each["text"] + "\n" for each in RECORDS))
    assert "use --text" in cli.refused("tag", "-m", recogniser, "f")
    found = records_in(cli.ok("tag", "-m", recogniser, "f", "--text").text)
    assert [span["text"] for span in found[0]["spans"]] == ["Bergen", "Stavanger"]


def test_a_tagged_file_is_scored_as_one(cli, recogniser):
    write("f", cli.ok("tag", "-m", recogniser, CLEAN).out)
    assert "use --tagged" in cli.refused("eval", "-m", recogniser, "f")
    assert scores(cli, "--tagged", "f")["correct"] == 25


def test_a_first_row_that_only_looks_like_a_header_can_be_kept(cli):
    write("f", "Wort Marke\n" + PLAIN)
    assert "--no-header" in cli.refused("learn", "-c", "f")
    assert "Marke" in crftool.train("f", header=False).labels


def test_even_rows_that_read_like_prose_can_be_insisted_on(cli, recogniser):
    write("f", "Bergen is very cold\nStavanger was rather wet\n")
    assert "--input-format columns" in cli.refused("tag", "-m", recogniser, "f")
    assert cli.ok("tag", "-m", recogniser, "f", "--input-format", "columns").text.startswith("Bergen\tis\t")


def test_a_span_that_no_layer_can_keep_as_a_constraint_has_a_way_on(cli, recogniser):
    write("f", with_more_spans([[0, 20, "LOC"], [8, 20, "LOC"]]))
    assert "--overlaps longest or" in cli.refused("tag", "-m", recogniser, "--constrain", "f")
    kept = cli.ok("tag", "-m", recogniser, "--constrain", "f", "--overlaps", "longest").text
    assert [0, 20, "LOC"] in records_in(kept)[0]["label"]


def test_a_type_that_the_corpus_lacks_is_answered_with_those_that_it_has(cli):
    assert (
        "has no type PERS; it has LOC, ORG, PER" in cli.ok("learn", "-c", CLEAN, "--rename", "PERS=NAME").err
    )
    assert "B-NAME" in crftool.train(CLEAN, rename={"PER": "NAME"}).labels
    assert "check --types" in cli.refused("learn", "-c", CLEAN, "--types", "PERS")
    assert sorted(crftool.train(CLEAN, types=["PER"]).labels) == ["B-PER", "I-PER", "O"]


def test_every_option_that_a_reader_mentions_is_followed_here():
    def options_in(text):
        return set(re.findall(r"--[a-z][a-z-]+", text))

    sources = [path for path in (ROOT / "crftool/corpus").rglob("*.py") if path.name != "reading.py"]
    messages = " ".join(re.sub(r'(?s)""".*?"""', "", path.read_text()) for path in sources)
    assert options_in(messages) - options_in(Path(__file__).read_text()) == set()


def test_a_file_to_skip_is_not_told_to_use_an_option_of_the_pool(cli, recogniser):
    write(
        "raw",
        "Ferries leave Bergen for the north at dawn.\nThe harbour was quiet all night, they said.\n" * 3,
    )
    assert "it needs labels" in cli.refused("suggest", "-m", recogniser, "--text", "raw", "--skip", "raw")
