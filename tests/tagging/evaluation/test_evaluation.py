import json

import pytest

import crftool

from support import CASES, scores, write


def scored(cli, gold, predicted):
    rows = zip(gold.split(), predicted.split(), strict=True)
    return scores(
        cli,
        "--tagged",
        write("tagged", "".join("\n" if a == "|" else f"w{k} {a} {b}\n" for k, (a, b) in enumerate(rows))),
    )


@pytest.mark.parametrize(
    ("gold", "predicted", "counts", "types"),
    [
        ("B-X I-X O B-Y", "I-X I-X O I-Y", (2, 2, 2), ["X", "Y"]),
        ("B-X I-X | B-X", "B-X I-X | I-X", (2, 2, 2), ["X"]),
        ("B-X I-X I-X", "B-X I-Y I-X", (1, 3, 0), ["X", "Y"]),
        ("B-X E-X S-X", "B-X I-X E-X", (2, 1, 0), ["X"]),
        ("B-X L-X U-X O", "B-X L-X O U-X", (2, 2, 1), ["X"]),
        ("B M E S", "B E S S", (2, 3, 1), [""]),
        ("B I B", "B I I", (2, 1, 0), [""]),
        ("B-A-B I-A-B B-A-C", "B-A-B I-A-B B-A-B", (2, 2, 1), ["A-B", "A-C"]),
    ],
)
def test_chunks(cli, gold, predicted, counts, types):
    report = scored(cli, gold, predicted)
    assert (report["unit"], report["gold"], report["found"], report["correct"]) == ("chunk", *counts)
    assert report["f1"] == pytest.approx(2 * counts[2] / (counts[0] + counts[1]))
    assert list(report["types"]) == types


def test_other_labels_are_scored_by_token_and_keep_every_letter(cli):
    report = scored(cli, "BEZ IN BE-HL IN", "BEZ IN IN IN")
    assert (report["unit"], report["accuracy"], report["f1"]) == ("token", 0.75, None)
    assert list(report["types"]) == ["BE-HL", "BEZ", "IN"]
    assert report["types"]["IN"]["precision"] == pytest.approx(2 / 3)


def test_confusions_come_commonest_first_with_examples(cli):
    first, second = scored(cli, "A N N | N V", "V V N | V V")["confusions"]
    assert (first["gold"], first["predicted"], first["count"], second["gold"]) == ("N", "V", 2, "A")
    assert first["examples"] == [{"line": 2, "text": "w0 [w1] w2"}, {"line": 5, "text": "[w4] w5"}]


def test_columns_that_are_not_labels_are_refused(cli):
    assert "no label in common" in cli.refused("eval", "--tagged", stdin=b"the DT B-NP\n" * 30)
    assert "no rows" in cli.refused("eval", "--tagged", stdin=b"\n")


def test_a_stray_label_is_a_chunk_and_its_line_is_named(cli):
    result = cli.ok("eval", "--tagged", "--json", CASES / "other/stray-label.tagged")
    assert "stray-label.tagged:6: the label 'LOC' has no role" in result.err
    assert [json.loads(result.out)[name] for name in ("unit", "gold", "found", "correct")] == [
        "chunk",
        3,
        3,
        2,
    ]


def test_a_program_is_told_of_a_stray_label_too(recogniser, caplog):
    crftool.load(recogniser).evaluate([[("to", "O"), ("Oslo", "B-LOC")], [("Bergen", "LOC")]])
    assert "<rows>:3: the label 'LOC' has no role" in caplog.text


def test_underscores_mark_roles_too(cli):
    report = scores(cli, "--tagged", CASES / "other/underscore-labels.tagged")
    assert [report[name] for name in ("unit", "gold", "found", "correct")] == ["chunk", 2, 2, 1]


@pytest.mark.parametrize(
    ("gold", "predicted", "f1"),
    [
        ("B-PER M-PER E-PER O W-PER", "B-PER M-PER E-PER O O", 2 / 3),
        ("B-PER O DATE DATE", "B-PER O O O", 2 / 3),
    ],
)
def test_every_label_but_the_outside_one_counts(cli, gold, predicted, f1):
    assert scored(cli, gold, predicted)["f1"] == pytest.approx(f1)


def test_a_hyphen_does_not_make_a_role(cli):
    assert list(scored(cli, "E-mail Phone O", "E-mail O O")["types"]) == ["E-mail", "O", "Phone"]


def test_the_first_stray_label_is_named_whatever_its_file_is_called(cli, recogniser, caplog):
    crftool.load(recogniser).evaluate([write(name, "Oslo B-LOC\nto O\nRome LOC\n") for name in "za"])
    assert "z:3: the label 'LOC'" in caplog.text


def test_an_example_from_a_json_array_has_its_record(cli, recogniser):
    records = [{"text": "Ferries leave Bergen.", "label": [[14, 20, kind]]} for kind in ("LOC", "PER")]
    (confusion,) = scores(cli, "-m", recogniser, write("a.json", json.dumps(records)))["confusions"]
    assert confusion["examples"] == [{"line": 1, "text": "Ferries leave [Bergen] .", "record": 2}]
