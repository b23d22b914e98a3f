"""Templates as people write them."""

import json
from pathlib import Path

import pytest

from crftool.learning import plan

from support import CASES, SMALL, TEST, TRAIN, scores, write

COMMANDS = {
    "learn": lambda template, corpus: ["learn", "-q", "-t", template, "-c", corpus],
    "tune": lambda template, corpus: ["tune", "-q", "-t", template, "-c", corpus],
    "bench": lambda template, corpus: ["bench", "-q", "-t", template, "-c", corpus],
    "crf_learn": lambda template, corpus: ["crf_learn", template, corpus, "model.crf"],
}


def learned(cli, template, command="learn"):
    warnings = cli.ok(*COMMANDS[command](write("t", template), TEST)).err
    return cli.ok("tag", "-v1", TEST).out, warnings


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + SMALL,
        SMALL.replace("\n", "\r\n"),
        "  " + SMALL.replace("\n", "\n\t"),
        SMALL.lower(),
        SMALL.replace("[0,0]", "[ 0, 0]").replace("[0,1]", "[+0,1,0]"),
        "# words\n\n" + SMALL.rstrip(),
    ],
)
def test_slips_change_nothing(cli, variant):
    assert learned(cli, variant) == learned(cli, SMALL)


def test_offsets_past_eight(cli):
    cli.ok("learn", "-t", write("t", "U:%x[-12,0]\n"), "-c", TRAIN)
    assert "U:_B-12" in cli.ok("inspect").text


@pytest.mark.parametrize("prose", ["These are my features", "Bigram features, 100% mine", "* a bullet"])
def test_prose_is_skipped_with_a_warning(cli, prose):
    output, warnings = learned(cli, f"{SMALL}{prose}\n")
    assert output == learned(cli, SMALL)[0]
    assert warnings.startswith("warning: t:5: skipped")


def test_two_lines_with_one_name_draw_a_warning(cli):
    assert (
        learned(cli, SMALL + "U0:%x[1,0]\n")[1]
        == "warning: t:5: has the name of line 1, so they share weights\n"
    )


def test_crf_learn_skips_what_crfpp_skips_and_says_so(cli):
    output, warnings = learned(cli, f"\ufeffU7:%x[1,0]\n{SMALL} U8:%x[1,1]\nu9:%x[2,1]\n", "crf_learn")
    assert output == learned(cli, SMALL, "crf_learn")[0]
    assert [line.split(":")[2] for line in warnings.splitlines()] == ["1", "6", "7"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("B\nU:%x[0,2]", "t:2: position 3: column 2 is the label"),
        ("U:%x[0,0]/%x[0,3]", "t:1: position 11: column 3 does not exist"),
        ("U:%x[0;0]", "t:1: position 3: malformed macro"),
        ("U:%x[0,0", "t:1: position 3: malformed macro"),
        ("U:%y[0,0]", "t:1: position 3: unknown macro"),
        ('U:%t[0,0,"**"]', "t:1: position 3: a * or ?"),
        ("U:%x[5000,0]", "at most 1,000 rows"),
        ("# nothing\n", "no template lines"),
        ("B\n" * 5001, "t:5001: more than 5,000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_template_is_refused(cli, command, template, message):
    assert message in cli.refused(*COMMANDS[command](write("t", template), TEST))


@pytest.mark.parametrize("command", COMMANDS)
def test_swapped_files_are_recognised(cli, command):
    write("t", "# Unigram\n" + SMALL)
    assert "swapped" in cli.refused(*COMMANDS[command](TEST, "t"))
    assert "swapped" in cli.refused(*COMMANDS[command]("t", "t"))


@pytest.mark.parametrize("command", ["learn", "tune", "crf_learn"])
def test_weights_that_cannot_fit_are_refused_with_what_helps(cli, command, monkeypatch):
    monkeypatch.setattr(plan, "available_bytes", lambda _: 1e9)
    write("train", "".join(f"w{k} L{k % 300}\n" + "\n" * (k % 10 == 9) for k in range(30_000)))
    message = cli.refused(*COMMANDS[command](write("t", "U0:%x[0,0]\nB1:%x[0,0]\n"), "train"))
    assert all(part in message for part in ("GB", "'B1:%x[0,0]' (line 2", "--sparse", "-f 3"))
    cli.ok("learn", "-t", "t", "-c", "train", "--sparse", "--iter", "1")


def test_the_automatic_template_can_be_printed_and_reused(cli):
    assert "crftool template -c" in cli.ok("learn", "-c", TRAIN, "-m", "automatic").err
    cli.ok("learn", "-c", TRAIN, "-t", write("t", cli.ok("template", "-c", TRAIN).out))
    assert Path("automatic").read_bytes() == Path("model.crf").read_bytes()
    assert "%class" in cli.ok("template", "-c", write("characters", "日 B\n本 I\nの B\n")).text


def test_bundled_templates_are_listed_and_a_wrong_name_says_which_exist(cli):
    assert [line.split()[0] for line in cli.ok("template").text.splitlines()] == [
        "chunking",
        "chunking-bigram",
        "chunking-rich",
        "ner",
        "pos",
        "segmentation",
    ]
    assert "chunking-rich" in cli.refused("learn", "-t", "chunkin", "-c", TRAIN)


def test_a_word_table_travels_in_the_model(cli):
    write(
        "table",
        "".join(
            dict.fromkeys(
                f"{line.split()[0]}\t{line.split()[1]}\n" for line in TEST.read_text().splitlines() if line
            )
        ),
    )
    cli.ok("learn", "-t", write("t", 'U:%lookup[0,0,"table"]\nB\n'), "-c", TEST)
    Path("table").unlink()
    assert scores(cli, TEST)["accuracy"] > 0.85


def test_comments_after_a_line_are_left_out_as_in_wapiti(cli):
    plain = learned(cli, "u:%x[0,0]\nb\n")
    assert learned(cli, (CASES / "other/wapiti-comments.template").read_text()) == plain
    assert learned(cli, "u:%x[0,0]\t# was %x[1,0], 100% useless\nB # transitions\n") == plain
    cli.ok("learn", "-c", TEST, "-t", write("t", 'u1:%t[0,0," #"] # c\nU2:%x[0,0] # %x[1,0]\nU3:#%x[0,0]\n'))
    assert json.loads(cli.ok("inspect", "--json").out)["template"] == [
        'U1:%t[0,0," #"]',
        "U2:%x[0,0] # %x[1,0]",
        "U3:#%x[0,0]",
    ]


def test_init_does_not_ignore_a_list_that_has_changed(cli):
    write("towns.txt", "Oslo\n"), write("train", "to O\nOslo B-LOC\n\nto O\nRome B-LOC\n")
    command = "learn", "-c", "train", "-t", write("t", 'U:%in[0,0,"towns.txt"]\nB\n')
    cli.ok(*command, "-m", "old.crf")
    cli.ok(*command, "--init", "old.crf")
    write("towns.txt", "Oslo\nRome\n")
    assert "its own word lists" in cli.refused(*command, "--init", "old.crf")
