"""Permissions, and what must work without the calls that only POSIX has."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import crftool
from crftool.base import scratch
from crftool.base.files import atomic_write, new_folder

from support import SMALL, TRAIN, write


def test_a_file_is_private_until_it_has_the_mode_of_the_one_it_replaces(cli, monkeypatch):
    Path(write("old", "")).chmod(0o640)
    before, real = [], Path.chmod
    monkeypatch.setattr(
        Path, "chmod", lambda path, mode: (before.append(path.stat().st_mode), real(path, mode))
    )
    with atomic_write("old"):
        pass
    assert [mode & 0o777 for mode in (*before, Path("old").stat().st_mode)] == [0o600, 0o640]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
def test_only_the_models_group_gets_the_groups_access(cli, monkeypatch):
    def written_like_model(name):
        with atomic_write(name, like="model"):
            pass
        return Path(name).stat().st_gid, Path(name).stat().st_mode & 0o777

    def refuse(*_):
        raise PermissionError

    Path(write("model", "")).chmod(0o640)
    os.chown("model", -1, 4321)
    assert written_like_model("first") == (4321, 0o640)
    monkeypatch.setattr(os, "chown", refuse)
    assert written_like_model("second") == (os.getegid(), 0o600)


def test_an_empty_folder_is_replaced_where_nothing_can_be_renamed_onto_one(cli, monkeypatch):
    real = os.rename

    def as_on_windows(source, target):
        if Path(target).is_dir():
            raise PermissionError
        real(source, target)

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, as_on_windows)
    Path("out").mkdir(0o700)
    with new_folder(Path("out")) as folder:
        write(folder / "a", "text")
    assert cli.files() == {Path("out/a"): b"text"}
    assert Path("out").stat().st_mode & 0o777 == 0o700


def test_training_on_disk_needs_no_call_or_folder_that_windows_lacks(tmp_path, too_large, monkeypatch):
    with too_large():
        expected = crftool.train(TRAIN, SMALL, iterations=3).training
        for name in ("preadv", "pwritev", "pread", "pwrite", "readv", "writev", "chown", "fchmod"):
            monkeypatch.delattr(os, name)
        monkeypatch.delenv("TMPDIR", raising=False)
        monkeypatch.setattr(scratch, "ON_DISK", str(tmp_path / "missing"))
        assert scratch.folder() == tempfile.gettempdir()
        assert crftool.train(TRAIN, SMALL, iterations=3).training == expected


WITHOUT_POSIX = """
import os, sys, click, numpy, secrets, shutil, tempfile
sys.platform = "win32"
sys.modules["fcntl"] = sys.modules["resource"] = None
del os.geteuid, os.sched_getaffinity, os.register_at_fork, os.chown
from crftool.base import mapped_file
mapped_file.SMALL_BYTES = 0
import crftool
print(*crftool.load(sys.argv[1]).tag([("the", "DT")]))
"""


def test_a_large_model_opens_without_flock(chunker):
    assert subprocess.check_output([sys.executable, "-c", WITHOUT_POSIX, chunker]) == b"B-NP\n"
