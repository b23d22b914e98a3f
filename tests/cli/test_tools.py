"""Offsets as the annotation tools count them, and files that those tools can import."""

import csv
import json
from pathlib import Path

import pytest

import crftool
from crftool.corpus.spans.offsets import positions

from corpora import CLEAN, MISREAD, TOOLS, as_rows, entities, lines_of, records_in
from support import scores, write

TWO_CONTROLS = TOOLS / "ls-two-controls-train.json"


def marked_in(folder):
    """The text at each span's offsets, which brat counts in the file as it is; and the span's own quote."""
    text = (folder / "a.txt").read_bytes().decode()
    for line in (folder / "a.ann").read_bytes().decode().split("\n"):
        if line.startswith("T"):
            _, extents, quote = line.split("\t")
            pieces = [map(int, piece.split()) for piece in extents.partition(" ")[2].split(";")]
            yield [text[start:end] for start, end in pieces], quote


def test_brat_counts_a_byte_order_mark(cli):
    assert entities(TOOLS / "brat-bom")[:2] == ["Ada Rowe/PER", "Oslo/LOC"]
    cli.ok("learn", "-c", TOOLS / "brat-bom", "--l2", "0.01")
    Path("new").mkdir()
    write("new/a.txt", (TOOLS / "brat-bom/a.txt").read_bytes())
    cli.ok("tag", "new", "-o", "tagged")
    assert list(marked_in(Path("tagged"))) == list(marked_in(TOOLS / "brat-bom"))
    assert len(list(marked_in(Path("tagged")))) == 16


def test_brat_is_written_in_the_unit_that_its_file_counts(cli, recogniser):
    Path("notes").mkdir()
    write("notes/a.txt", "Hello.\r\n" * 9 + "Marie Curie left Bergen.\r\n")
    write("notes/a.ann", "T1\tPER 63 74\tMarie Curie\n")
    cli.ok("tag", "-m", recogniser, "notes", "-o", "tagged")
    assert entities("tagged")[-2:] == ["Marie Curie/PER", "Bergen/LOC"]
    assert Path("tagged/a.ann").read_text().count("Marie") == 1


def test_pubtator_is_written_in_the_unit_that_is_given(cli, recogniser):
    write("f", "1|t|\U0001f600 Ferries leave Bergen.\n1|a|Yes.\n")
    assert "\t17\t23\tBergen\tLOC" in cli.ok("tag", "-m", recogniser, "f", "--offsets", "utf-16").text


@pytest.mark.parametrize("offsets", [None, "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.jsonl", lines_of({"text": "😀我在北京", "entities": [{"text": "北京", "label": "LOC"}]})),
        ("f.xml", "<all><item>😀我在<LOC>北京</LOC></item></all>"),
        ("f.txt", '😀我在<ENAMEX TYPE="LOC">北京</ENAMEX>\n'),
    ],
    ids=["strings", "xml", "enamex"],
)
def test_a_file_without_offsets_has_no_unit(cli, name, content, offsets):
    assert entities(write(name, content), offsets=offsets) == ["北 京/LOC"]


def test_entities_as_strings_keep_each_records_own_shape(cli, recogniser):
    shapes = [{"LOC": ["Bergen"]}, [{"text": "Bergen", "label": "LOC"}], [["Bergen", "LOC"]]]
    records = [{"text": "Ferries leave Bergen.", "entities": each} for each in shapes]
    assert records_in(cli.ok("tag", "-m", recogniser, write("f.jsonl", lines_of(*records))).text) == records


def test_a_table_of_texts_keeps_its_rows_and_is_not_taken_for_prodigys(cli, recogniser):
    write("pool.csv", 'text\nFerries leave Bergen.\n""\nof the and the\n')
    rows = list(csv.reader(cli.ok("tag", "-m", recogniser, "pool.csv").text.splitlines()))
    assert [len(json.loads(spans)) for _, spans in rows[1:]] == [1, 0, 0]
    suggested = records_in(cli.ok("suggest", "-m", recogniser, "pool.csv", "--format", "prodigy").text)
    assert [span["text"] for record in suggested for span in record["spans"]] == ["Bergen"]


def test_types_keeps_the_spans_that_mark_the_outside(cli, recogniser):
    record = {"text": "Ferries leave Bergen.", "label": [[14, 20, "O"]]}
    write("f.jsonl", lines_of(record))
    tagged = cli.ok("tag", "-m", recogniser, "--constrain", "--types", "LOC", "f.jsonl")
    assert json.loads(tagged.out)["label"] == []


def test_brat_gets_no_span_across_a_line_break_and_knows_every_type(cli):
    names = ["Niels Bohr", "Marie Curie", "Charles Darwin"]
    crftool.train(
        [{"text": f"{x} sailed", "label": [[0, len(x), "A.N Other"]]} for x in names], l2=0.01
    ).save("m")
    cli.ok("tag", "-m", "m", TOOLS / "brat-form-feed", "-o", "tagged", "--sentences", "whole")
    marked = list(marked_in(Path("tagged")))
    assert marked[0] == (["Niels", "Bohr"], "Niels Bohr")
    assert all(len(piece.splitlines()) == 1 for pieces, _ in marked for piece in pieces)
    assert (
        Path("tagged/annotation.conf").read_text().startswith("[entities]\nA_N_Other\nPER\nLOC\n[relations]")
    )


def test_brat_gets_no_span_that_overlaps_one_that_is_there(cli, recogniser):
    write("a.txt", "Ferries leave Bergen for Stavanger.\n")
    own = write("a.ann", "T1\tEVENT 8 20\tleave Bergen\n")
    lines = cli.ok("tag", "-m", recogniser, own).text.splitlines()
    assert [line for line in lines if line.startswith("T")][1:] == ["T2\tLOC 25 34\tStavanger"]


def test_a_folder_without_a_configuration_gets_one(cli, recogniser):
    Path("texts").mkdir()
    write("texts/a.txt", "Ferries leave Bergen.\n")
    cli.ok("tag", "-m", recogniser, "texts", "-o", "tagged")
    sections = Path("tagged/annotation.conf").read_text().split()
    assert sections == ["[entities]", "LOC", "[relations]", "[events]", "[attributes]"]


def test_one_unit_holds_for_a_whole_file():
    assert set(entities(MISREAD / "emoji-utf16.jsonl")) == {"北 京/LOC", "《 红 楼 梦 》/BOOK"}
    assert set(entities(MISREAD / "emoji-codepoints.jsonl")) == {"Oslo/LOC", "50 %/PCT"}
    last_first = records_in((MISREAD / "emoji-utf16.jsonl").read_text())[::-1]
    assert entities(last_first)[0] == "《 红 楼 梦 》/BOOK"


def test_records_that_count_differently_are_both_named(cli):
    joined = (MISREAD / "emoji-utf16.jsonl").read_bytes() + (MISREAD / "emoji-codepoints.jsonl").read_bytes()
    message = cli.refused("learn", "-c", write("f", joined))
    assert "f:26: these spans count code-points, but those of f:1 count utf-16" in message


def test_doccanos_grapheme_mode_is_read_remembered_and_written(cli):
    file = TOOLS / "doccano-graphemes.jsonl"
    assert [each.replace(" ", "") for each in entities(file)[-3:]] == ["दिल्ली/LOC", "राम/PER", "กรุงเทพ/LOC"]
    cli.ok("learn", "-c", file, "--l2", "0.01")
    records = records_in(file.read_text())
    assert (
        records_in(cli.ok("tag", write("f", lines_of(*(x | {"label": []} for x in records)))).text) == records
    )


@pytest.mark.parametrize(
    ("text", "graphemes"),
    [
        ("e\u0301e", 2),
        ("a\r\nb", 3),
        ("👩\u200d🔬👍🏽", 2),
        ("🇳🇴🇸🇪", 2),
        ("\u1112\u1161\u11ab", 1),
        ("น้ำ", 1),
    ],
)
def test_graphemes_are_counted_as_unicode_defines_them(text, graphemes):
    assert positions(text, "graphemes")[-1] == graphemes


def test_one_of_label_studios_controls_is_learned_and_scored(cli):
    assert "--label-column verb:text): 17" in cli.ok("learn", "-c", TWO_CONTROLS).err
    assert scores(cli, TOOLS / "ls-two-controls-test.json")["gold"] == 23
    cli.ok("learn", "-c", TWO_CONTROLS, "--label-column", "verb:text")
    assert scores(cli, TOOLS / "ls-two-controls-test.json")["gold"] == 6


def test_a_controls_spans_are_read_in_its_own_text():
    file = TOOLS / "ls-two-texts.json"
    assert entities(file) == ["Niels Bohr/PER"]
    assert entities(file, label_column="tner") == ["Oslo/LOC"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("text-is-url", "holds the URL"),
        ("text-is-url-unquoted", "holds the URL"),
        ("hypertext", "hypertextlabels"),
    ],
)
def test_tasks_without_a_plain_text_are_refused_by_name(cli, recogniser, name, cause):
    for command in (["learn", "-c"], ["tag", "-m", recogniser]):
        assert cause in cli.refused(*command, TOOLS / f"ls-{name}.json")


def test_a_models_span_gives_way_to_a_related_entity(cli, recogniser):
    file = TOOLS / "doccano-relation.jsonl"
    assert "Niels Bohr" in [
        span.text for span in crftool.load(recogniser).spans("Niels Bohr sailed to Copenhagen.")
    ]
    assert records_in(cli.ok("tag", "-m", recogniser, file).text) == records_in(file.read_text())


def test_doccanos_entities_always_come_with_relations(cli):
    cli.ok("learn", "-c", TOOLS / "doccano-relation.jsonl")
    (record,) = records_in(cli.ok("suggest", "--text", stdin=b"Niels Bohr sailed to Oslo.\n").text)
    assert (bool(record["entities"]), record["relations"]) == (True, [])


def controls_of(task):
    return {(x["from_name"], x["to_name"]) for x in task["predictions"][0]["result"]}


def test_suggestions_keep_the_pools_names_and_data(cli, recogniser):
    pool = TOOLS / "ls-pool-review.json"
    (task,) = json.loads(
        cli.ok("suggest", "-m", recogniser, pool, "--skip", pool, "--format", "label-studio").out
    )
    assert (task["data"]["review"], task["data"]["stars"]) == ("The African Union meets in Addis Ababa.", 3)
    assert (task["data"]["meta"]["id"], controls_of(task)) == (2, {("ner", "txt")})


def test_label_studios_names_can_be_given(cli, recogniser):
    given = ["-m", recogniser, "--label-column", "ner:txt"]
    tasks = write("f.json", json.dumps([{"data": {"text": "Ferries leave Bergen."}}]))
    for command in (["tag", tasks], ["suggest", "--text", "--format", "label-studio"]):
        (task,) = json.loads(cli.ok(*command, *given, stdin=b"Ferries leave Bergen.\n").out)
        assert controls_of(task) == {("ner", "txt")}


def test_a_suggestion_says_where_in_which_record_it_is(cli, recogniser):
    pool = TOOLS / "suggest-id.jsonl"
    whole = json.loads(pool.read_text())["text"]
    records = records_in(cli.ok("suggest", "-m", recogniser, pool).text)
    assert sorted((x["meta"]["id"], x["meta"]["start"]) for x in records) == [("doc7", 0), ("doc7", 17)]
    assert all(whole[x["meta"]["start"] :].startswith(x["text"]) for x in records)
    assert crftool.suggest(recogniser, [{"id": 5, "tokens": ["Oslo"]}])[0].id == 5


def test_suggestions_are_the_same_on_any_number_of_threads(cli, recogniser, monkeypatch):
    monkeypatch.setattr("crftool.corpus.text.decoding.BLOCK_BYTES", 20_000)
    write("pool", "\n".join(as_rows("{word}" + str(k)) for k in range(300)))
    one, many = (cli.ok("suggest", "-m", recogniser, "pool", "--threads", n).out for n in (1, 3))
    assert one == many != b""


def test_prodigys_spans_lie_on_its_tokens_and_carry_no_answer(cli, recogniser):
    (record,) = records_in(cli.ok("tag", "-m", recogniser, TOOLS / "prodigy-tokens.jsonl").text)
    assert "answer" not in record
    assert [(x["text"], x["start"], x["end"], x["token_start"], x["token_end"]) for x in record["spans"]] == [
        ("Niels Bohr", 0, 10, 0, 1),
        ("Copenhagen_DK", 21, 34, 4, 4),
    ]


def test_a_vertical_bar_in_misc_is_escaped(cli):
    cli.ok("learn", "-c", write("f", CLEAN.read_text().replace("-LOC", "-LOC|city")), "--l2", "0.01")
    rows = "".join(f"{k}\t{x}\t_\tX\t_\t_\t0\troot\t_\t_\n" for k, x in enumerate(["leave", "Bergen"], 1))
    written = cli.ok("tag", write("f.conllu", rows)).text
    assert written.splitlines()[1].endswith("\tLabel=B-LOC\\pcity")
    assert entities(write("g.conllu", written), label_column="Label") == ["Bergen/LOC|city"]
