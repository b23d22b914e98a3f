"""An open model is safe from whatever is done to its file, and processes share one copy of it."""

import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import crftool
from crftool.base import mapped_file
from crftool.base.errors import ModelError
from crftool.model.files import crfpp_models

from support import TEST, TRAIN, sentences_of

SENTENCES = sentences_of(TEST.read_text())
AS_IF_LARGE = "from crftool.base import mapped_file; mapped_file.SMALL_BYTES = 0\n"
WORKER = AS_IF_LARGE + "import crftool; tagger = crftool.load('served.crf'); print(flush=True); input()"


@pytest.fixture
def served(cli, chunker, tmp_path, monkeypatch):
    """The path of a model that is treated as a large one."""
    for name in ("disk", "memory"):
        Path(name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "disk"))
    monkeypatch.setattr(mapped_file, "SHARED_MEMORY", str(tmp_path / "memory"))
    monkeypatch.setattr(mapped_file, "SMALL_BYTES", 0)
    return Path(shutil.copy(chunker, "served.crf"))


def copies(parent="disk"):
    return list(Path(parent).glob("*/*"))


def python(code, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", code, *arguments], **pipes)


@pytest.mark.parametrize("share", [0, 1])
def test_writing_into_an_open_model_changes_no_label(served, share):
    tagger = crftool.load(served)
    expected = tagger.tag_batch(SENTENCES)
    served.write_bytes(b"\x7f" * (share * served.stat().st_size))
    assert tagger.tag_batch(SENTENCES) == [tagger.tag(rows) for rows in SENTENCES] == expected
    tagger.save("again.crf")
    assert crftool.load("again.crf").tag_batch(SENTENCES) == expected


def test_a_model_that_is_copied_over_an_open_one_is_the_next_to_be_opened(served, recogniser):
    old = crftool.load(served)
    shutil.copyfile(recogniser, served)
    assert crftool.load(served).labels == crftool.load(recogniser).labels != old.labels


def test_a_command_finishes_with_the_model_that_it_began_with(cli, served, recogniser):
    expected = cli.ok("tag", "-m", served, TRAIN).out
    with python(AS_IF_LARGE + "from crftool.cli.main import main; main()", "tag", "-m", served) as process:
        process.stdin.write(b"cats NNS B-NP\n\n")
        process.stdin.flush()
        assert process.stdout.readline()
        assert process.stdout.readline() == b"\n"
        shutil.copyfile(recogniser, served)
        assert process.communicate(TRAIN.read_bytes())[0] == expected
    assert process.returncode == 0
    gc.collect()
    assert not copies()


def test_workers_share_one_copy_which_goes_with_the_last(served):
    workers = [python(WORKER) for _ in range(3)]
    for worker in workers:
        assert worker.stdout.readline()
    (copy,) = copies()
    for worker in workers:
        (mapping,) = (m for m in psutil.Process(worker.pid).memory_maps() if m.path == str(copy.absolute()))
        assert mapping.shared_clean + mapping.shared_dirty > 0.9 * copy.stat().st_size
    assert copy.parent.stat().st_mode & 0o777 == 0o700
    for worker in workers:
        assert copies() == [copy]
        worker.communicate(b"\n")
    assert not copies()


def test_the_copy_of_a_killed_process_is_neither_trusted_nor_kept(served):
    with python(WORKER) as worker:
        worker.stdout.readline()
        worker.kill()
    (copy,) = copies()
    copy.write_bytes(bytes(copy.stat().st_size))
    assert crftool.load(served).tag([("the", "DT")]) == ["B-NP"]
    gc.collect()
    assert not copies()


@pytest.mark.parametrize("obstacle", ["missing", "open to others", "a link"])
def test_an_unfit_folder_is_passed_over(served, obstacle):
    ours = Path(f"disk/crftool-{os.geteuid()}")
    if obstacle == "missing":
        ours.parent.rmdir()
    elif obstacle == "a link":
        Path("disk/elsewhere").mkdir(0o700)
        ours.symlink_to("elsewhere")
    else:
        ours.mkdir()
        ours.chmod(0o777)
    tagger = crftool.load(served)
    assert (len(copies()), len(copies("memory"))) == (0, 1)
    assert tagger.tag([("the", "DT")]) == ["B-NP"]


def test_without_room_for_a_snapshot_the_process_has_a_copy_of_its_own(served, monkeypatch):
    def fill_disk(source, target):
        target.write(source.read(100))
        raise OSError("No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", fill_disk)
    tagger = crftool.load(served)
    served.write_bytes(b"")
    assert tagger.tag([("the", "DT")]) == ["B-NP"]
    assert not copies() and not copies("memory")


def test_a_model_without_checksums_is_refused_if_it_changes_while_it_is_opened(cli, chunker, monkeypatch):
    cli.ok("convert", chunker, "theirs", "--to", "crfpp")
    os.utime("theirs", (1, 1))
    real = crfpp_models.to_model

    def to_model(*arguments):
        with Path("theirs").open("r+b") as file:
            file.seek(-4, os.SEEK_END)
            file.write(bytes(4))
        return real(*arguments)

    monkeypatch.setattr(crfpp_models, "to_model", to_model)
    with pytest.raises(ModelError, match="open it again"):
        crftool.load("theirs")
    monkeypatch.setattr(crfpp_models, "to_model", real)
    assert crftool.load("theirs").tag([("the", "DT")]) == ["B-NP"]
