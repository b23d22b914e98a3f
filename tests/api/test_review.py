import json
from pathlib import Path

import pytest

import crftool

from support import CASES, TRAIN, sentences_of, write

SAME = sorted((CASES / "same").iterdir())
SENTENCES = sentences_of(TRAIN.read_text())


def reviewed(cli, *arguments):
    return [
        json.loads(line) for line in cli.ok("review", "--json", "--folds", 4, *arguments).out.splitlines()
    ]


def test_planted_errors_come_first_with_their_files_and_lines(cli):
    good = "Anna B-PER\nleft O\nNew B-LOC\nYork I-LOC\ntoday O\n\n" * 10
    write("one", good + "Anna B-PER\nleft O\nNew B-PER\nYork I-PER\ntoday O\n\n" + good)
    write(
        "two",
        "# a note\nAnna O\nleft O\nNew B-LOC\nYork I-LOC\ntoday _\n\n" + good + "New B-LOC\nYork B-LOC\n",
    )
    doubts = reviewed(cli, "-c", "one", "-c", "two")
    assert sorted(list(doubt.values())[:-1] for doubt in doubts) == [
        ["one", 63, None, "New York", "Anna left [New York] today", ["B-PER", "I-PER"], ["B-LOC", "I-LOC"]],
        ["two", 2, None, "Anna", "[Anna] left New York today", ["O"], ["B-PER"]],
        ["two", 68, None, "New York", "[New York]", ["B-LOC", "B-LOC"], ["B-LOC", "I-LOC"]],
    ]
    probabilities = [doubt["probability"] for doubt in doubts]
    assert (
        probabilities == sorted(probabilities, reverse=True)
        and 0.5 < probabilities[-1] < probabilities[0] < 1
    )
    assert [doubt._asdict() for doubt in crftool.review(["one", "two"], top=2, folds=4)] == doubts[:2]
    assert (
        "one:63: Anna left [New York] today\n    given B-PER I-PER, proposed"
        in cli.ok("review", "-c", "one").text
    )
    assert cli.ok("review", "-c", write("clean", good)).text == "The models dispute no label.\n"


@pytest.mark.parametrize("options", [{}, {"scheme": "iobes"}, {"classify": True}], ids=str)
def test_a_tag_or_a_mistyped_label_is_found(options):
    sentences = [list(rows) for rows in SENTENCES]
    sentences[7][-1] = [*sentences[7][-1][:2], "B-NPP"]
    doubts = crftool.review(sentences, top=10, folds=3, **options)
    assert (sum(map(len, sentences[:8])), ["B-NPP"], ["O"]) in [(x.line, x.given, x.proposed) for x in doubts]


def test_labels_that_mark_no_chunks_are_disputed_one_by_one():
    sentences = [[("the", "DT"), ("dog", "NN"), ("house", "NN")]] * 20 + [
        [("the", "DT"), ("dog", "VB"), ("house", "VB")]
    ]
    assert sorted(doubt.text for doubt in crftool.review(sentences)) == ["dog", "house"]


@pytest.mark.parametrize("file", SAME, ids=lambda path: path.name)
def test_every_layout_gives_the_same_doubts_at_its_own_lines(cli, file):
    doubts, lines = reviewed(cli, "-c", file), file.read_text().splitlines()
    expected = reviewed(cli, "-c", CASES / "same/clean.txt")
    assert [doubt["context"] for doubt in doubts] == [doubt["context"] for doubt in expected] != []
    for doubt in doubts:
        word = doubt["text"].split()[0]
        assert word in lines[doubt["line"] - 1] or json.dumps(word)[1:-1] in lines[doubt["line"] - 1]
        assert (
            all(label in file.read_text() for label in doubt["given"] + doubt["proposed"])
            or "json" in file.name
        )


def test_a_record_of_an_array_on_one_line_is_named_by_its_number(cli):
    records = [{"text": "They love Oslo.", "label": [[10, 14, "LOC"]]} for _ in range(12)]
    records[6]["label"] = []
    write("array.json", json.dumps(records))
    write("columns", "They O\nlove O\nOslo B-LOC\n\nOslo B-LOC\n. O\n")
    (doubt,) = reviewed(cli, "-c", "columns", "-c", "array.json")
    assert (doubt["file"], doubt["line"], doubt["record"]) == ("array.json", 1, 7)
    assert "array.json:1: record 7: They love [Oslo] ." in cli.ok("review", "-c", "array.json").text


def test_brats_lines_are_those_of_its_texts(cli):
    Path("brat").mkdir()
    for name in "abcdef":
        write(f"brat/{name}.txt", "We left.\r\n\r\nThey love Oslo.\r\n")
        write(f"brat/{name}.ann", "" if name == "c" else "T1\tLOC 22 26\tOslo\n")
    (doubt,) = reviewed(cli, "-c", "brat")
    assert (doubt["file"], doubt["line"], doubt["text"]) == ("brat/c.txt", 3, "Oslo")


def test_what_cannot_be_reviewed_is_refused(cli):
    assert "two sentences" in cli.refused("review", "-c", write("one", "a B-X\nb O\n"))
    assert "no probabilities" in cli.refused("review", "-c", TRAIN, "--type", "wsabie")
    with pytest.raises(crftool.CrftoolError, match="folds must"):
        crftool.review(TRAIN, folds=1)


def test_a_label_that_others_contradict_comes_before_one_that_is_only_rare():
    usual = [[("met", "O"), (word, "O")] for word in "abcdefgh" * 10]
    usual += [[("saw", "O"), ("Anna", "B-PER")]] * 12
    rare, wrong = [("met", "O"), ("zork", "B-PER")], [("saw", "O"), ("Anna", "O")]
    doubts = crftool.review([*usual, rare, wrong])
    assert [doubt.text for doubt in doubts] == ["Anna", "zork"]
