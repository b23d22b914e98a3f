"""Corpora as people bring them, through every command that reads one."""

import gzip
import json
import os
from pathlib import Path

import pytest

from crftool.base import limits

from support import SMALL, TRAIN, last_record, scores, start, write

CLEAN = "\n\n".join(TRAIN.read_text().split("\n\n")[:25]) + "\n\n"
TRAINERS = {
    "learn": ["learn", "-q", "-t", "t", "-m", "out", "-c"],
    "tune": ["tune", "-q", "-t", "t", "-m", "out", "--l2", "1", "--folds", "2", "-c"],
    "crf_learn": ["crf_learn", "t"],
}
READERS = {
    **TRAINERS,
    "dev": ["learn", "-q", "-t", "t", "-m", "out", "-c", "clean", "--dev"],
    "template": ["template", "-c"],
    "tag": ["tag"],
    "eval": ["eval", "--confusions", "0"],
    "explain": ["inspect", "--top", "1", "--explain"],
    "crf_test": ["crf_test", "-m", "model.crf"],
}
NATIVE = [name for name in READERS if not name.startswith("crf_")]


@pytest.fixture(autouse=True)
def _files(cli, chunker):
    write("t", SMALL)
    write("clean", CLEAN)
    write("model.crf", chunker.read_bytes())


def arguments(command, file):
    before = ["bench", "-q", "-c"] if command == "bench" else READERS[command]
    return [*before, file, *["out"] * (command == "crf_learn")]


def outcome(cli, command, file, *options, stdin=b""):
    """The model that the command saves, or else what it prints."""
    printed = cli.ok(*arguments(command, file), *options, stdin=stdin).out
    return Path("out").read_bytes() if "out" in arguments(command, file) else printed


SAME = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed ends": CLEAN.replace("O\n\n", "O\r\n\r").replace("NP\n", "NP\r\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "no final newline": CLEAN.rstrip(),
    "runs of blanks": CLEAN.replace(" ", " \t "),
    "outer spaces": "".join(f"  {line} \n" for line in CLEAN.splitlines()),
    "blank lines": "\n\n" + CLEAN.replace("\n\n", "\n\t\t\n \n\n"),
}


@pytest.mark.parametrize("command", READERS)
def test_files_as_people_save_them_give_the_same(cli, command):
    expected = outcome(cli, command, "clean")
    for name, content in SAME.items():
        assert outcome(cli, command, write("variant", content)) == expected, name
    assert outcome(cli, command, write("año.gz", gzip.compress(CLEAN.encode()))) == expected
    assert outcome(cli, command, "-", stdin=CLEAN.encode()) == expected


@pytest.mark.parametrize("command", NATIVE)
@pytest.mark.parametrize("separator", [",", ";"])
def test_other_separators(cli, command, separator):
    rows = ([f'"{cell}"' if "," in cell else cell for cell in line.split()] for line in CLEAN.splitlines())
    quoted = "".join(separator.join(row) + "\n" for row in rows)
    write("variant", quoted.replace("\n\n", f"\n{separator * 2}\n"))
    assert f"--separator '{separator}'" in cli.refused(*arguments(command, "variant"))
    expected = outcome(cli, command, "clean")
    write("clean", quoted)
    assert outcome(cli, command, "variant", "--separator", separator) == expected


@pytest.mark.parametrize("command", NATIVE)
def test_tokens_with_spaces(cli, command):
    write("variant", CLEAN.replace(" ", "\t").replace("baker", "master baker"))
    write("clean", CLEAN.replace(" ", "\t"))
    assert outcome(cli, command, "variant") == outcome(cli, command, "variant", "--separator", "tab")
    assert "variant:2:" in cli.refused(*arguments(command, "variant"), "--separator", "space")


def test_a_token_with_a_space_may_come_long_after_the_sample(cli):
    tabbed = CLEAN.replace(" ", "\t")
    tagged = cli.ok("tag", write("late", tabbed * 100 + tabbed.replace("baker", "master baker"))).text
    assert tagged.count("master baker\tNN\tI-NP\tI-NP\n") == 1


def test_several_corpora_are_one(cli):
    first, second = CLEAN[: CLEAN.index("\n\n")], CLEAN[CLEAN.index("\n\n") :]
    assert outcome(cli, "learn", write("a", first), "-c", write("b", second)) == outcome(
        cli, "learn", "clean"
    )
    assert "b:1: expected 3 columns, as in training, found 2" in cli.refused(
        *arguments("learn", "a"), "-c", write("b", "x Y\n")
    )


@pytest.mark.parametrize(("learn", "tag"), [("learn", "tag"), ("crf_learn", "crf_test")])
def test_odd_characters_and_long_lines_are_data(cli, learn, tag):
    odd = [
        "#",
        ":",
        "@x",
        "/",
        "%s",
        "\u3000",
        "\u00a0",
        "a\u0085b",
        "\u2028",
        "\x0b",
        "\x1b[31m",
        "x" * 9000,
    ]
    write(
        "odd", "".join(f"{text} T{k} {text}{k}\n" for k, text in enumerate(odd * 5) for k in [k % len(odd)])
    )
    cli.ok(*arguments(learn, "odd"))
    expected = [f"{text}\tT{k}\t{text}{k}\t{text}{k}" for k, text in enumerate(odd)] * 5
    assert cli.ok(tag, "-m", "out", "odd").text.split("\n") == [*expected, "", ""]
    assert cli.ok(tag, "-v2", "-m", "out", "odd").text.count("%s4/") == 65
    record = cli.ok("tag", "-m", "out", "--format", "jsonl", "odd").text
    assert len(record.splitlines()) == 1
    assert json.loads(record)["tokens"] == odd * 5
    for report in (["eval", "-m", "out", "odd"], ["inspect", "out"], ["inspect", "out", "--explain", "odd"]):
        assert cli.ok(*report).text.replace("\n", "").isprintable()


@pytest.mark.parametrize("locale", ["C", "de_DE.UTF-8"])
def test_the_locale_changes_nothing(cli, locale):
    write("año", CLEAN.replace("NP", "ÑP"))
    cli.ok("learn", "-t", "t", "-c", "año", "-m", "aquí", "--l2", "0.5")
    expected, environment = (
        cli.ok("tag", "-v1", "-m", "aquí", "año").out,
        os.environ | {"LC_ALL": locale, "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
    )
    assert start(
        "learn", "-q", "-t", "t", "-c", "año", "-m", "allí", "--l2", "0.5", env=environment
    ).communicate() == (b"", b"")
    assert start("tag", "-v1", "-m", "allí", "año", env=environment).communicate() == (expected, b"")


@pytest.mark.parametrize(("encoding", "word"), [("latin-1", "año"), ("euc-jp", "日本"), ("gbk", "中文")])
def test_other_encodings(cli, encoding, word):
    text = CLEAN.replace("baker", word).replace("VP", word)
    write("utf8", text)
    write("other", text.encode(encoding))
    for command in [*NATIVE, "bench"]:
        message = cli.refused(*arguments(command, "other"))
        assert "other:2:" in message
        assert "--encoding" in message
    assert outcome(cli, "learn", "other", "--encoding", encoding) == outcome(cli, "learn", "utf8")
    expected = cli.ok("tag", "-m", "out", "utf8").text
    assert cli.ok("tag", "-m", "out", "--encoding", encoding, "other").out == expected.encode(encoding)
    cli.ok("crf_learn", "t", "other", "raw")
    assert f"\tB-{word}\n".encode(encoding) in cli.ok("crf_test", "-m", "raw", "other").out


def test_100000_rows_without_a_blank_line(cli):
    write("long", (CLEAN.replace("\n\n", "\n") * 500))
    cli.ok("learn", "-t", "t", "-c", "long", "--iter", "30", "--log", "log")
    assert last_record("log")["sentences"] == 1
    assert last_record("log")["tokens"] > 100_000
    assert scores(cli, "long")["accuracy"] > 0.99
    output = cli.ok("tag", "-v1", "-n2", "long").text
    assert output.count("\n") == 2 * (last_record("log")["tokens"] + 2)
    assert "nan" not in output


@pytest.mark.parametrize("command", [*READERS, "bench"])
def test_a_bad_row_is_named(cli, command):
    cases = {
        "variant:2: expected 3 columns, found 2": CLEAN.replace("baker NN", "baker"),
        "variant:2: expected 3 columns, found 4": CLEAN.replace("baker NN", "baker NN NN"),
        "variant:1: expected 3 columns, found 2; if this line is a title": "My corpus\n\n" + CLEAN,
        "variant:1: holds a NUL": CLEAN.encode("utf-16-le"),
    }
    if command == "crf_test":  # like CRF++, it needs only the columns that the template reads
        cases = {"variant:2: expected at least 2 columns, found 1": CLEAN.replace("baker NN I-NP", "baker")}
    for message, content in cases.items():
        assert message in cli.refused(*arguments(command, write("variant", content)))
    assert "cut short" in cli.refused(
        *arguments(command, write("cut.gz", gzip.compress(CLEAN.encode())[:-20]))
    )
    assert "nowhere: No such file" in cli.refused(*arguments(command, "nowhere"))


def test_a_header_in_another_language_is_named(cli):
    write("variant", "Wort Wortart Phrase\n" + CLEAN)
    assert "variant:1: this row looks like a header" in cli.refused(*arguments("learn", "variant"))
    assert cli.ok("learn", "-c", "variant", "--header").err.count("206 tokens") == 1
    assert cli.ok("learn", "-c", "variant", "--no-header").err.count("207 tokens") == 1


@pytest.mark.parametrize("top", ["Word POS Label\n", "# Saved: today\n# By: me\n", "-DOCSTART- -X- O\n\n"])
def test_what_cannot_be_data_is_left_out_and_written_back(cli, top):
    expected = scores(cli, "--confusions", "0", "clean")
    assert scores(cli, "--confusions", "0", write("variant", top + CLEAN)) == expected
    tagged = cli.ok("tag", "variant").text
    assert tagged.endswith(cli.ok("tag", "clean").text)
    assert tagged.split()[: len(top.split())] == top.split()
    assert scores(cli, "--confusions", "0", "--tagged", write("tagged", tagged)) == expected


@pytest.mark.parametrize("command", TRAINERS)
def test_what_cannot_be_learned_from_is_refused(cli, command):
    words = "".join(f"DT NN word{k}\n" for k in range(3000))
    cases = {"no rows": "\n \n", "one column": "a\nb\n", "at least two": "a b O\nc d O\n"}
    if command != "crf_learn":  # which guesses nothing
        cases["are these words"] = words
    for cause, content in cases.items():
        assert cause in cli.refused(*arguments(command, write("variant", content)))


@pytest.mark.parametrize("command", ["tag", "crf_test", "explain"])
def test_an_empty_file_has_an_empty_answer(cli, command):
    assert cli(*arguments(command, write("variant", ""))) == (0, b"", "")


@pytest.mark.parametrize("command", ["tag", "crf_test", "eval", "explain"])
@pytest.mark.parametrize("foreign", [False, True])
def test_a_missing_feature_column_is_refused(cli, command, foreign):
    if foreign:
        cli.ok("crf_learn", "t", "clean", "model.crf")
    write("variant", "".join(" ".join(line.split()[::2]) + "\n" for line in CLEAN.splitlines()))
    assert "variant:1:" in cli.refused(*arguments(command, "variant"))


@pytest.mark.parametrize("command", ["learn", "crf_learn"])
def test_labels_may_be_a_feature_if_they_were_in_training(cli, command):
    cli.ok(*arguments(command, write("stacked", "a X X\nb Y Y\nc X Z\n\n" * 4)))
    assert cli.ok("tag", "-m", "out", stdin=b"a X\nb Y\n").text == "a\tX\tX\nb\tY\tY\n\n"


def test_a_gold_label_that_training_never_saw(cli):
    assert (
        scores(cli, write("variant", CLEAN.replace("baker NN I-NP", "baker NN I-LST")))["types"]["LST"][
            "gold"
        ]
        == 1
    )


@pytest.mark.parametrize("command", ["learn", "tag", "eval", "crf_learn", "crf_test"])
def test_limits_on_size(cli, command, monkeypatch):
    assert "line is longer" in cli.refused(
        *arguments(command, write("bomb.gz", gzip.compress(b"a" * 5_000_000)))
    )
    assert "sentence has more" in cli.refused(
        *arguments(command, write("bomb.gz", gzip.compress(b"a b C\n" * 2_500_000)))
    )
    assert "columns" in cli.refused(*arguments(command, write("wide", "a " * 5000)))
    monkeypatch.setattr(limits, "CORPUS_BYTES", 1000)
    holds_it_all = command in TRAINERS and command != "learn"
    assert ("holds more than" in cli(*arguments(command, "clean")).err) == holds_it_all


CONLLU = """# text = It's fine
1-2\tIt's\t_\t_\t_\t_\t_\t_\t_\t_
1\tIt\tit\tPRON\tPRP\t_\t3\tnsubj\t_\t_
2\t's\tbe\tAUX\tVBZ\t_\t3\tcop\t_\t_
2.1\tgone\t_\t_\t_\t_\t_\t_\t_\t_
3\tso fine\tfine\tADJ\tJJ\t_\t0\troot\t_\tSpaceAfter=No

"""


@pytest.mark.parametrize(
    ("options", "tags"), [([], ["PRON", "AUX", "ADJ"]), (["--label-column", "xpos"], ["PRP", "VBZ", "JJ"])]
)
def test_conllu_is_written_back_with_one_column_filled_in(cli, options, tags):
    cli.ok("learn", "-c", write("train.conllu", CONLLU * 3), *options)
    blank = CONLLU
    for tag in tags:
        blank = blank.replace(tag, "_")
    assert cli.ok("tag", write("blank.conllu", blank * 2)).text == CONLLU * 2
    assert cli.ok("tag", "--conllu", stdin=blank.rstrip().encode()).text == CONLLU
    assert (
        json.loads(cli.ok("tag", "--format", "jsonl", "blank.conllu").text.splitlines()[0])["tokens"][2]
        == "so fine"
    )
    assert cli.ok("tag", stdin=blank.encode()).text == CONLLU


def test_the_label_may_be_any_column(cli):
    write("moved", "".join(" ".join(line.split()[::-1]) + "\n" for line in CLEAN.splitlines()))
    cli.ok("learn", "-c", "moved", "--label-column", "0", "-t", write("t", "U0:%x[0,2]\nU1:%x[0,1]\nB\n"))
    report = scores(cli, "moved")
    assert report["f1"] > 0.9
    assert (
        scores(cli, "--tagged", "--label-column", "0", write("tagged", cli.ok("tag", "moved").out))["f1"]
        == report["f1"]
    )


def test_a_model_of_words_alone_serves_conllu_and_plain_files(cli):
    write("plain", "It\tPRON\n's\tAUX\nso fine\tADJ\n\n" * 3)
    for corpus, options in ((write("train.conllu", CONLLU * 3), []), ("plain", ["--separator", "tab"])):
        cli.ok("learn", "-t", "pos", "-c", corpus, *options)
        assert (
            scores(cli, "train.conllu")["accuracy"]
            == scores(cli, "plain", "--separator", "tab")["accuracy"]
            == 1
        )
        assert cli.ok("tag", "--separator", "tab", stdin=b"so fine\n").text == "so fine\tADJ\n\n"


def test_a_model_of_more_columns_serves_only_its_own_kind_of_file(cli):
    assert "give it plain columns" in cli.refused("tag", write("train.conllu", CONLLU * 3))
    assert "both the word" in cli.refused("learn", "-t", "chunking", "-c", "train.conllu")
    cli.ok("learn", "-t", write("t", "U:%x[0,1]\n"), "-c", "train.conllu")
    assert "give it CoNLL-U" in cli.refused("tag", "clean")


def test_a_classifier_leaves_conllu_whole_across_batches(cli, monkeypatch):
    monkeypatch.setattr("crftool.corpus.text.decoding.BLOCK_BYTES", 50)
    cli.ok("learn", "--classify", "-c", write("train.conllu", CONLLU * 3))
    assert cli.ok("tag", "train.conllu").text == CONLLU * 3


def test_a_spreadsheets_empty_cells(cli):
    rows, options = (
        "yes,sunny,hot,\nno,rain,,\n" * 6,
        ["--separator", ",", "--classify", "--label-column", "0"],
    )
    hint = cli.ok("learn", "-c", write("sheet", rows), *options).err
    assert "template -c sheet --separator , --label-column 0 --classify >" in hint
    assert (
        cli.ok("tag", "--separator", ",", stdin=b",rain,\n_,sunny,hot\n").text
        == "\train\t\tno\n_\tsunny\thot\tyes\n"
    )
    assert "sheet:13: the label" in cli.refused(
        "learn", "-c", write("sheet", rows + ",sunny,hot\n"), *options
    )
    assert "header" in cli.refused("learn", "-c", write("sheet", "Play,Sky,Heat\n" + rows), *options)


def test_a_label_column_before_the_features_may_be_left_out(cli):
    cli.ok(
        "learn",
        "-c",
        write("first", "X a p\nY b q\n"),
        "--label-column",
        "0",
        "-t",
        write("t", "U:%x[0,1]\n"),
    )
    assert cli.ok("tag", stdin=b"a p\nb q\n").text == "a\tp\tX\nb\tq\tY\n\n"
    assert cli.ok("tag", stdin=b"_ a p\n_ b q\n").text == "_\ta\tp\tX\n_\tb\tq\tY\n\n"


def test_exports_with_quotes_are_named(cli):
    quoted = "".join("\t".join(f'"{cell}"' for cell in line.split()) + "\n" for line in CLEAN.splitlines())
    assert "in quotes" in cli.refused("tag", write("variant", quoted))


def test_tagged_output_is_not_taken_for_gold(cli):
    assert "use --tagged" in cli.refused("eval", write("tagged", cli.ok("tag", "clean").out))
    assert "-v or -n" in cli.refused("eval", "--tagged", write("tagged", cli.ok("tag", "-v1", "clean").out))
    assert "name it with -m" in cli.refused("tag", "model.crf", "clean")


def test_output_can_be_gzipped(cli):
    cli.ok("tag", "clean", "-o", "out.gz")
    assert gzip.decompress(Path("out.gz").read_bytes()) == cli.ok("tag", "clean").out
