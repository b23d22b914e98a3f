import dataclasses
import gzip
import inspect
import json
import math
import re
from pathlib import Path
from typing import Any

import click
import pytest

from crftool.base.settings import Settings
from crftool.cli import main
from crftool.cli import options as shared_options
from crftool.cli.main import crftool
from crftool.corpus.reading import Reading

from support import MIXED, SMALL, TEST, TRAIN, last_record, scores, write

SENTENCE = b"The DT\nold JJ\ncat NN\nsleeps VBZ\n\n"


@pytest.mark.parametrize("command", [*crftool.commands, "crf_learn", "crf_test"])
def test_help_has_an_example(cli, command):
    assert re.search(rf"Example:\n.*{command}", cli.ok(command, "--help").text)


def test_learn_reports_on_standard_error_and_logs_each_pass(cli):
    result = cli.ok("learn", "-t", "chunking", "-c", TRAIN, "--log", "log", "--iter", "3")
    assert result.out == b""
    assert re.fullmatch(
        r"Read .*\nThe labels follow IOB2.*\n254 sentences.*weights\n(pass \d: objective .*\n){3}"
        r"Stopped .*limit on passes.\nSaved.*\n",
        result.err,
    )
    assert [json.loads(line)["passes"] for line in Path("log").read_text().splitlines()] == [1, 2, 3]
    assert last_record("log").keys() >= {
        "objective",
        "seconds",
        "sentences",
        "tokens",
        "labels",
        "attributes",
        "weights",
    }
    assert cli.ok("learn", "-q", "-t", "chunking", "-c", TRAIN).err == ""


@pytest.mark.parametrize("value", ["nan", "inf", "-1", "0,5"])
@pytest.mark.parametrize("option", ["--l2", "--l1", "--tolerance", "--iter", "-f", "--threads", "--seed"])
def test_senseless_numbers_are_refused(cli, option, value):
    assert option.replace("-f", "--min-count") in cli.refused("learn", "-c", TRAIN, option, value)


@pytest.mark.parametrize(
    "arguments",
    [
        "tag -n 10001",
        "tag -n -1",
        "tag --top 0",
        "tag -n2 --top 2",
        "tag --encoding hex",
        "tag --separator ab",
        "crf_test -c nan",
        "crf_test -c 0",
    ],
)
def test_senseless_tagging_options_are_refused(cli, chunker, arguments):
    assert "error" in cli.refused(*arguments.split(), "-m", chunker, TEST)


@pytest.mark.parametrize(
    "command",
    [
        ["learn", "-t", "t", "-c", "train", "-m"],
        ["tune", "-t", "t", "-c", "train", "-m"],
        ["crf_learn", "t", "train"],
        ["convert", "old"],
    ],
    ids=lambda c: c[0],
)
def test_a_model_replaces_only_a_model(cli, chunker, command):
    for name, content in {
        "t": SMALL,
        "train": TEST.read_bytes(),
        "notes": "mine",
        "old": chunker.read_bytes(),
    }.items():
        write(name, content)
    Path("link").symlink_to("old" if command[0] == "convert" else "train")
    for path, cause in {
        "no/folder": "cannot be written",
        ".": "folder",
        "link": "also uses",
        "notes": "not a model",
    }.items():
        assert cause in cli.refused(*command, path)


def test_other_outputs_never_replace_an_input(cli, chunker):
    write("test", TEST.read_bytes())
    write("model.crf", chunker.read_bytes())
    for arguments in (
        "tag test -o test",
        "tag test -o model.crf",
        "crf_test -m model.crf test -o ./test",
        "learn -c test --log test",
        "learn -c test -m new --log new",
        "learn -c test --init model.crf",
    ):
        assert "also uses" in cli.refused(*arguments.split())
    assert "is a model" in cli.refused("tag", "-m", chunker, "test", "-o", "model.crf")
    assert "not a log" in cli.refused("learn", "-c", TRAIN, "--log", "test")


def test_an_output_file_is_whole_or_untouched_and_keeps_its_mode(cli, chunker):
    Path(write("out", "earlier")).chmod(0o600)
    cli.refused("tag", "-m", chunker, "-o", "out", TEST, write("bad", "a b c\nd\n"))
    cli.ok("tag", "-m", chunker, "-o", "out", TEST, TEST)
    assert Path("out").read_bytes() == 2 * cli.ok("tag", "-m", chunker, TEST).out
    assert Path("out").stat().st_mode & 0o777 == 0o600


def test_many_batches_on_threads_keep_their_order(cli, chunker):
    answer = cli.ok("tag", "-m", chunker, TRAIN).out
    assert (
        cli.ok("tag", "-m", chunker, "--threads", "3", write("big", TRAIN.read_bytes() * 200)).out
        == answer * 200
    )


def test_constraints(cli, chunker):
    def constrained(*labels):
        rows = zip(SENTENCE.decode().splitlines(), labels, strict=False)
        return (
            "tag",
            "-m",
            chunker,
            "--constrain",
            write("c", "".join(f"{row} {label}\n" for row, label in rows)),
        )

    lines = cli.ok(*constrained("_", "_", "B-VP", "_"), "-v1").text.splitlines()
    assert lines[1].split("\t")[-1].startswith("B-NP/")
    assert lines[3].endswith("B-VP/1.000000")
    assert cli.ok(*constrained("B-NP", "I-NP", "I-NP", "B-VP"), "-n5").text.count("#") == 1
    assert "c:3: no sequence" in cli.refused(*constrained("_", "O", "I-NP", "_"))
    assert "c:2: the model has no label 'X'" in cli.refused(*constrained("_", "X", "_", "_"))
    assert "add the labels" in cli.refused("tag", "-m", chunker, "--constrain", stdin=SENTENCE)


def test_jsonl_top_and_posterior_agree_with_the_marginals(cli, chunker):
    record = json.loads(
        cli.ok("tag", "-m", chunker, "--format", "jsonl", "-v2", "--top", "2", stdin=SENTENCE).out
    )
    assert [(chunk["type"], chunk["text"]) for chunk in record["chunks"]] == [
        ("NP", "The old cat"),
        ("VP", "sleeps"),
    ]
    assert record["probability"] < record["chunks"][0]["probability"] < min(record["confidences"][:3])
    ranked = [sorted(token, key=token.get, reverse=True)[:2] for token in record["marginals"]]
    assert record["top"] == ranked
    for options, count in ((["--top", "2"], 2), (["--posterior"], 1)):
        lines = cli.ok("tag", "-m", chunker, *options, stdin=SENTENCE).text.splitlines()[:-1]
        assert [line.split("\t")[2:] for line in lines] == [labels[:count] for labels in ranked]


def test_eval_equals_scoring_the_output_of_tag(cli, chunker):
    assert scores(cli, "-m", chunker, TEST) == scores(
        cli, "--tagged", write("tagged", cli.ok("tag", "-m", chunker, TEST).out)
    )


def test_inspect(cli, chunker):
    facts = json.loads(cli.ok("inspect", "--json", chunker).out)
    assert (facts["scheme"], facts["training"]["l2"], len(facts["template"])) == ("iob2", 1, 20)
    assert facts["weights"] == facts["training"]["weights"]
    assert (facts["transitions"][0]["from"], facts["transitions"][0]["to"]) == ("B-NP", "I-NP")
    assert "U12:IN" in [entry["attribute"] for entry in facts["strongest"]["B-PP"]]


def test_explained_effects_add_up_to_the_lead_over_the_runner_up(cli):
    cli.ok("learn", "-t", write("t", MIXED), "-c", TRAIN)
    tokens = json.loads(cli.ok("inspect", "--explain", "-", "--json", "--top", "99", stdin=SENTENCE).out)
    paths = json.loads(cli.ok("tag", "--format", "jsonl", "-n", "9999", stdin=SENTENCE).out)["paths"]
    labels = [token["label"] for token in tokens]
    rival = next(p for p in paths if p["labels"] == [*labels[:2], tokens[2]["runner_up"], labels[3]])
    lead = math.log(paths[0]["probability"] / rival["probability"])
    assert sum(entry["effect"] for entry in tokens[2]["attributes"]) == pytest.approx(lead, abs=1e-4)


@pytest.mark.parametrize(
    "options", ["--type neural", "--type wsabie", "--type cnf", "--l1 1", "--l1 1000", "--scheme iobes"]
)
def test_every_kind_of_model_can_be_inspected(cli, options):
    cli.ok("learn", "-t", write("t", MIXED), "-c", TRAIN, "--iter", "5", *options.split())
    assert "U2:%x[-1,1]/%x[0,1]" in cli.ok("inspect").text
    assert cli.ok("inspect", "--explain", "-", stdin=SENTENCE).text.count("rather than") == 4


def test_crf_learn_takes_crfpps_spellings_and_prints_its_log(cli):
    write("t", SMALL)
    log = cli.ok("crf_learn", "-f2", "-c", "4", "-p1", "-t", "t", TRAIN, "one", "-m", "3").text
    cli.ok(
        "crf_learn",
        "--freq=2",
        "--cost",
        "4",
        "--maxiter=3",
        "--algorithm=CRF-L2",
        "-H",
        "5",
        "--eta=0.0001",
        "t",
        TRAIN,
        "two",
    )
    cli.ok("crf_learn", "-C", "one.txt", "three")
    assert Path("one").read_bytes() == Path("two").read_bytes()
    assert (
        cli.ok("crf_test", "--model=three", TEST, "-v", "3", "-n2").out
        == cli.ok("crf_test", "-v2", "--nbest", "2", "-m", "one", TEST).out
    )
    assert "\nNumber of sentences: 254\nNumber of features:  " in log
    assert "\nC:                   4.00000\n" in log
    assert re.findall(
        r"(?m)^iter=(\d) terr=0\.\d{5} serr=0\.\d{5} act=\d+ obj=\d+\.\d{5} diff=\d\.\d{5}$", log
    ) == ["0", "1", "2"]


def test_the_cost_factor_sharpens_probabilities(cli, chunker):
    plain, sharp = (
        float(cli.ok("crf_test", "-v1", "-c", c, "-m", chunker, stdin=SENTENCE).text.split()[1])
        for c in (1, 3)
    )
    assert plain < sharp


def test_a_gzipped_model_is_a_model_wherever_one_is_named(cli, chunker):
    write("old.crf.gz", gzip.compress(chunker.read_bytes()))
    assert "is a model" in cli.refused("tag", "-m", chunker, TEST, "-o", "old.crf.gz")
    assert "is a model" in cli.refused("tag", "-m", chunker, "old.crf.gz")
    assert "not a model" in cli.refused(
        "learn", "-c", TEST, "-m", write("corpus.gz", gzip.compress(b"a B\n"))
    )
    for name in ("old.crf.gz", "new.gz", "plain"):
        cli.ok("learn", "-c", TEST, "-t", "chunking", "-m", name)
    cli.ok("convert", "plain", "converted.gz")
    for name in ("old.crf.gz", "new.gz", "converted.gz"):
        assert gzip.decompress(Path(name).read_bytes()) == Path("plain").read_bytes()


def options_with_one_value():
    for name, command in crftool.commands.items():
        for option in command.params:
            if isinstance(option, click.Option) and not option.is_flag and not option.multiple:
                yield name, option.opts[0], option.opts[-1]


def test_no_repeated_option_is_dropped_silently(cli, chunker):
    for command, first, second in options_with_one_value():
        assert "given 2 times" in cli.refused(command, first, "1", second, "2"), (command, first)
    assert "given 2 times" in cli.refused("learn", "-c", TEST, "--header", "--no-header")
    assert "given 2 times" in cli.ok("crf_test", "-m", "nowhere", "-m", chunker, TEST).err
    cli.ok("tag", "-q", "-q", "-m", chunker, TEST)


def test_with_several_corpora_an_error_names_its_own_file(cli):
    for name, rows in {"a.csv": "w,X\nv,Y\n", "b.csv": "w,X\nv,Y\nu,\n"}.items():
        write(name, rows)
    assert "b.csv:3: the label" in cli.refused("learn", "-c", "a.csv", "-c", "b.csv", "-c", "a.csv")


def test_crf_learn_takes_odd_numbers_as_crfpp_does(cli):
    write("t", SMALL)
    assert "iter=" not in cli.ok("crf_learn", "-m", "0", "-t", "t", TEST, "untrained").text
    assert set(Path("untrained.txt").read_text().split("\n\n")[-1].split()) == {"0.0000000000000000"}
    result = cli.ok("crf_learn", "-f", "3.0", "-m", "2", "t", TEST, "one")
    cli.ok("crf_learn", "-m", "2", "t", TEST, "two")
    assert "nothing is dropped" in result.err
    assert Path("one").read_bytes() == Path("two").read_bytes()


def test_help_lists_each_option_once_and_under_a_heading_for_its_purpose(cli):
    for name, command in main.crftool.commands.items():
        assert f"\n  {name} " in cli.ok("--help").text
        flag = "--help-all" if any(each.name == "help_all" for each in command.params) else "--help"
        listed = re.findall(r"(?m)^  (?:-\w, )?(--?[\w-]+)", cli.ok(name, flag).text.partition("Options:")[2])
        options = [each.opts[-1] for each in command.params if each.opts[0].startswith("-")]
        assert sorted(listed) == sorted([*options, "--help"])
        assert cli.ok(name, "-h").text == cli.ok(name, "--help").text
    assert all("Usage" in cli.ok(*command, "-h").text for command in ([], ["crf_learn"], ["crf_test"]))
    own, _, rest = cli.ok("learn", "--help-all").text.partition("What is learned:")
    assert own.count("\n  -") < 6 and rest.index("--l2") < rest.index("Reading files") < rest.index(
        "--header"
    )


def test_the_help_of_learn_fits_a_screen_and_says_where_the_rest_is(cli):
    lines = cli.ok("learn", "--help").text.splitlines()
    assert len(lines) <= 36 and "--help-all" in lines[-1]
    assert all(any(option in line for line in lines) for option in ("--corpus", "--template", "--encoder"))


def test_learn_has_an_option_for_every_field():
    options = {option.name for option in crftool.commands["learn"].params}
    names = {field.name for group in (Settings, Reading) for field in dataclasses.fields(group)}
    assert names - options == {"shrinking"}  # This one is crf_learn's.


@pytest.mark.parametrize("name", crftool.commands)
def test_every_parameter_of_a_command_has_a_name_and_a_type(name):
    for parameter in inspect.signature(crftool.commands[name].callback).parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation not in (parameter.empty, Any)


def test_shared_options_reach_a_command_as_settings_and_reading():
    received = []

    @click.command()
    @shared_options.training
    @shared_options.reading
    def command(settings, reading):  # An option that was no field would be an unexpected argument.
        received.extend([settings, reading])

    words = "--iter 3 -f 2 --no-averaging --memory 2G --conllu --separator tab --ragged"
    command.main(words.split(), standalone_mode=False)
    assert received == [
        Settings(iterations=3, min_count=2, averaging=False, memory=2 * 10**9),
        Reading(input_format="conllu", separator="\t", ragged=True),
    ]
