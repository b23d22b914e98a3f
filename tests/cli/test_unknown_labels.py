"""When _ is a label, and when it says that nobody gave one."""

import json

import pytest

import crftool

from support import CASES, scores, sentences_of, write

CLEAN = CASES / "same/clean.txt"
SENTENCES = sentences_of(CLEAN.read_text())


def hidden(marker="_"):
    """The corpus twice over, with every other label hidden, and the others the second time."""
    rows = (
        "".join(f"{word} {marker if k % 2 == turn else label}\n" for k, (word, label) in enumerate(rows))
        for turn in (0, 1)
        for rows in SENTENCES
    )
    return "\n".join(rows)


@pytest.mark.parametrize("options", [[], ["--scheme", "iobes"], ["--dev", "half"]])
def test_beside_o_it_is_unknown_and_is_never_output(cli, options):
    said = cli.ok("learn", "-c", write("half", hidden()), "--l2", "0.1", *options).err
    assert "120 of 240 labels are unknown" in said
    assert "_" not in crftool.load("model.crf").labels
    assert scores(cli, CLEAN)["f1"] > 0.9


def test_eval_leaves_unknown_tokens_out_and_says_how_many(cli, recogniser):
    write("half", hidden())
    for arguments in (
        ["-m", recogniser, "half"],
        ["--tagged", write("out", cli.ok("tag", "-m", recogniser, "half").out)],
    ):
        report = scores(cli, *arguments)
        assert [report[name] for name in ("sentences", "tokens", "unknown", "accuracy", "f1")] == [
            28,
            120,
            120,
            1,
            1,
        ]
        assert "120 more have no label" in cli.ok("eval", *arguments).text


def test_the_option_overrules(cli):
    cli.ok("learn", "-c", write("half", hidden()), "--unknown", "none")
    assert "_" in crftool.load("model.crf").labels
    assert scores(cli, "half")["unknown"] == 0
    cli.ok("learn", "-c", write("asked", hidden("?")), "--unknown", "?")
    assert "?" not in crftool.load("model.crf").labels


def test_in_conllu_it_is_unknown_in_upos_and_a_value_in_feats(cli):
    rows = "1\tIt\tit\tPRON\t_\tCase=Nom\t2\tx\t_\t_\n2\tis\tbe\t_\t_\t_\t0\tx\t_\t_\n"
    rows += "3\tso\tso\tADV\t_\t_\t2\tx\t_\t_\n\n"
    write("t.conllu", rows * 3)
    assert crftool.train("t.conllu").labels == ["ADV", "PRON"]
    assert crftool.train("t.conllu", label_column="FEATS").labels == ["Case=Nom", "_"]
    assert "every label is unknown" in cli.refused("learn", "-c", "t.conllu", "--label-column", "XPOS")


def test_where_it_is_unclear_the_user_is_asked_and_crf_learn_learns_it(cli):
    write("tags", "the DT\ncat _\nsat VB\n\n" * 4)
    assert "tags:2: _ may be a label" in cli.refused("learn", "-c", "tags")
    cli.ok("crf_learn", write("t", "U:%x[0,0]\n"), "tags", "model.crf")
    assert "_" in crftool.load("model.crf").labels


def test_a_span_file_can_be_declared_partly_annotated(cli):
    record = {"text": "Tove Jansson sailed from Helsinki .", "label": [[0, 12, "PER"]]}
    write("some", (json.dumps(record) + "\n") * 5)

    def found(*arguments):
        cli.ok("learn", "-c", CLEAN, *arguments)
        return [span.text for span in crftool.load("model.crf").spans(record["text"])]

    assert found("--partial", "some") == ["Tove Jansson", "Helsinki"]
    assert found("-c", "some") == ["Tove Jansson"]
    assert len(crftool.train(CLEAN, partial=[record] * 5).spans(record["text"])) == 2
    assert "fully annotated" in cli.refused("learn", "-c", "some", "--partial", "some")
