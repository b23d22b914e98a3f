"""Signals, pipes and full disks, on real processes."""

import fcntl
import os
import pty
import random
import resource
import shlex
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

import crftool

from support import CASES, COMMAND, SMALL, TEST, TRAIN, start, write

ENDLESS = ["learn", "-t", "chunking", "-c", TRAIN, "--learner", "sgd", "--iter", "1000000"]


@pytest.fixture(autouse=True)
def heeding_ctrl_c():
    """A background job starts with SIGINT ignored, and so would the commands that run in this process."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def wait_for(stream, beginning):
    assert any(line.startswith(beginning) for line in stream)


def test_help_does_not_load_numba():
    code = "import sys; from crftool.cli import main, crf_learn, crf_test; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"


def test_a_second_process_compiles_nothing(cli):
    for arguments in (["learn", "-t", "chunking", "-c", TRAIN], ["tag", "-v1", TEST]):
        cli.ok(*arguments)
        process = start(*arguments)
        assert b"Compiling" not in process.communicate()[1]
        assert process.returncode == 0


@pytest.mark.parametrize(
    "options", [[], ["-v2"], ["-n3"], ["--format", "jsonl"], ["--text"], ["--posterior"]], ids=str
)
def test_a_small_job_needs_no_compiler_and_no_cache(cli, recogniser, options):
    text = b"Ferries leave Oslo.\n" if "--text" in options else b"Ferries\nleave\nOslo\n"
    homeless = {"HOME": os.devnull, "PYTHONPROFILEIMPORTTIME": "1"}
    out, imports = start("tag", "-m", recogniser, *options, env=homeless).communicate(text)
    assert b"Oslo" in out and b"numpy" in imports
    assert b"numba" not in imports and b"llvmlite" not in imports


def test_after_compile_no_tagging_or_default_learning_compiles(cli, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    folder = subprocess.check_output([*COMMAND, "compile"], env=environment, text=True)
    compiled = sorted(Path(folder.strip()).iterdir())
    write("long.txt", TRAIN.read_bytes() * 30)
    write("lines.txt", "Ferries leave Oslo. They are late.\n" * 10_000)
    for arguments in (
        ["learn", "-t", "chunking", "-c", TRAIN, "--dev", TEST],
        ["learn", "-c", CASES / "same/doccano.jsonl", "-m", "ner.crf"],
        ["tag", "-m", "ner.crf", "--text", "lines.txt"],
        ["tag", "-v2", "-n2", "long.txt"],
        ["tag", "--format", "jsonl", "long.txt"],
        ["eval", "long.txt"],
    ):
        process = start(*arguments, env=environment)
        assert b"Compiling" not in process.communicate()[1], arguments
        assert process.returncode == 0
    assert sorted(compiled[0].parent.iterdir()) == compiled


def test_compile_says_nothing_of_the_samples_that_it_works_on():
    process = start("compile", "--all", "-q")
    folder, said = process.communicate()
    assert Path(folder.decode().strip()).is_dir()
    assert said == b""


def test_tag_answers_a_sentence_without_waiting_for_more(chunker):
    with start("tag", "-m", chunker) as process:
        for ending in (b"\n\n", b"\r\n\r\n"):
            process.stdin.write(b"cats NNS" + ending)
            process.stdin.flush()
            assert [process.stdout.readline(), process.stdout.readline()] == [b"cats\tNNS\tB-NP\n", b"\n"]


def test_a_closed_pipe_ends_tag_quietly(cli, chunker):
    with start("tag", "-q", "-m", chunker, write("big", TRAIN.read_bytes() * 300)) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_gets_a_bar(cli):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 120, 0, 0))
    start("learn", "-t", "chunking", "-c", TRAIN, "--iter", "3", stderr=theirs).communicate()
    shown = os.read(ours, 10_000)
    assert b"0/3" in shown
    assert b"pass 1:" not in shown


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_last_pass_beside_the_old_model(cli, chunker, number):
    write("model.crf", chunker.read_bytes())
    with start(*ENDLESS) as process:
        wait_for(process.stderr, b"pass 3:")
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 128 + number
    assert Path("model.crf").read_bytes() == chunker.read_bytes()
    assert crftool.load("model.crf.interrupted").training["passes"] >= 3


def test_a_kill_while_saving_leaves_the_old_model_or_the_new(cli, chunker):
    arguments, chance = ["learn", "-t", "chunking-bigram", "-c", TRAIN, "--iter", "1"], random.Random(0)
    cli.ok(*arguments)
    whole = {Path("model.crf").read_bytes(), chunker.read_bytes()}
    for _ in range(6):
        write("model.crf", chunker.read_bytes())
        with start(*arguments) as process:
            wait_for(process.stderr, b"Stopped")
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
        assert Path("model.crf").read_bytes() in whole


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_old_output_and_no_other_file(cli, chunker, number):
    write("out", "earlier")
    with start("tag", "-m", chunker, "-o", "out") as process:
        process.stdin.write(TRAIN.read_bytes() * 20)  # more than a pipe holds, so it is being read
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert cli.files() == {Path("out"): b"earlier"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["learn", "-q", "-t", "t", "-c", TRAIN, "-m", "old"],
        ["convert", "model.crf", "old", "--to", "crfpp"],
        ["tag", "-q", TRAIN, "-o", "out"],
    ],
    ids=lambda a: a[0],
)
def test_a_full_disk_damages_nothing(cli, chunker, arguments):
    for name, content in {
        "t": SMALL,
        "old": chunker.read_bytes(),
        "model.crf": chunker.read_bytes(),
        "out": "earlier",
    }.items():
        write(name, content)
    before = cli.files()
    process = start(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert process.communicate()[1].decode().endswith(": File too large\n")
    assert process.returncode == 1
    assert cli.files() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "command",
    [
        ["learn", "-t", "t", "-c", TEST],
        ["tune", "--l2", "1", "-t", "t", "-c", TEST],
        ["crf_learn", "t", TEST, "model.crf"],
    ],
    ids=lambda command: command[0],
)
def test_a_signal_while_saving_waits_for_the_model(cli, monkeypatch, command, number):
    write("t", SMALL)
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(number))
    assert cli(*command).status == 128 + number
    assert sorted(map(str, cli.files())) == ["model.crf", "t"]
    assert crftool.load("model.crf").tag([("the", "DT")]) == ["B-NP"]


def shell(line):
    """Runs a command line in which `crftool` is ours, for what only a shell's redirections can set up."""
    return subprocess.run(
        ["bash", "-c", line.replace("crftool ", shlex.join(COMMAND) + " ")], capture_output=True
    )


@pytest.mark.parametrize("redirection", ["2>&-", ">&- <&-", "2>/dev/full", "2>&1 | true", "--log /dev/full"])
def test_the_model_is_saved_though_nobody_listens(cli, redirection):
    shell(f"crftool learn -t chunking -c {TEST} {redirection}")
    assert crftool.load("model.crf").training["stopped"] != "interrupted"


def test_a_stream_is_written_to_and_never_replaced(cli, chunker):
    write("all", "earlier\n")
    Path("link").symlink_to("/dev/stdout")
    tag = f"crftool tag -q -m {chunker} {TEST} -o"
    assert shell(f"{tag} /dev/stdout >> all && ({tag} link; echo end) >> all").returncode == 0
    assert Path("all").read_text() == "earlier\n" + 2 * cli.ok("tag", "-m", chunker, TEST).text + "end\n"

    write("job.log", "earlier\n")
    learn = f"crftool learn -q -t chunking -c {TEST} --iter 2"
    assert shell(f"{learn} --log /dev/stderr -m /dev/fd/3 2>> job.log 3>> model.crf").returncode == 0
    assert [line[:9] for line in Path("job.log").read_text().splitlines()] == [
        "earlier",
        '{"passes"',
        '{"passes"',
    ]
    assert crftool.load("model.crf").training["passes"] == 2


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("in >&-", "closed"), ("<&-", "closed"), ("in -o loop", "symbolic links"), ("in >> in", "also uses")],
)
def test_an_output_that_cannot_work_gives_one_line(cli, chunker, ending, cause):
    write("in", TEST.read_bytes())
    Path("loop").symlink_to("loop")
    finished = shell(f"crftool tag -q -m {chunker} {ending}")
    assert (finished.returncode, finished.stderr.count(b"\n")) == (1, 1)
    assert cause in finished.stderr.decode()
    assert Path("in").read_bytes() == TEST.read_bytes()


@pytest.mark.parametrize(
    ("options", "count"),
    [
        (["--l2=1", "--l2", "2", "--l2=3"], 3),
        (["-qf2", "--min-count", "3"], 2),
        (["--header", "--header", "--no-header"], 3),
    ],
    ids=str,
)
def test_repeats_are_counted_in_any_spelling(cli, options, count):
    assert f"given {count} times" in cli.refused("learn", "-c", TEST, *options)


def test_a_value_that_looks_like_an_option_is_no_repeat(cli, chunker):
    write("-m", TEST.read_bytes())
    cli.ok("tag", "-m", chunker, "-o", "-o", "--", "-m")
    assert Path("-o").is_file()
